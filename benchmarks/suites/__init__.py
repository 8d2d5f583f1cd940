"""One file a suite: see run.py."""
