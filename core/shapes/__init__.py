"""Body parts, and the splines that an artist can take over."""
