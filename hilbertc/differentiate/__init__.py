"""Replacing each `derivative` in the IR by ordinary nodes that compute it. See `driver.py`."""
