"""The stages, and the settings, recipe, status and forecast that derive from them."""
