"""The ways to find people: the protocols, and the back ends that implement them."""
