"""The NumPy target: array statements that run a whole batch at once."""
