"""The layered model: likelihoods, depth order, the graph cut and soft edges."""
