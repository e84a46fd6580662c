"""An artist's fixes: what they state, and how they are applied to whatever tracks a run has found."""
