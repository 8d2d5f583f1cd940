"""From IR to the text of a Python module."""
