"""Finding people, following them, and estimating their poses."""
