"""The Zarr layout, fingerprints and the reading API."""
