"""What changed in a period, and why. The past is scored again from state, and no copy of it is kept."""
