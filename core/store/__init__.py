"""A film's Zarr store: its layout, its shots' records, its lock, the artists' fixes and the reading API."""
