"""An artist's fixes: taking them down, and carrying them out on whatever tracks a run has found."""
