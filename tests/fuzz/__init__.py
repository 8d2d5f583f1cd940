"""Differential testing: random programs, run in every way, against plain NumPy."""
