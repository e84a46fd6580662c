"""Training the edge network on drawn figures: `python -m stereoroto.core.matting.training FOLDER`."""
