"""The helpers of the cuda target. Each takes the place of any other of its name."""
