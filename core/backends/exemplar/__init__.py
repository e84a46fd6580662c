"""One performer, found from a single exemplar by concurrent matching and segmentation (Jiang)."""
