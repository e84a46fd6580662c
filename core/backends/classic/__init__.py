"""The classic models (Alahari et al. 2013, section 3): a detector, poses and masks that learn from a studio's clips."""
