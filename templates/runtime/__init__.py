"""Helpers that are copied, one definition at a time, into the modules that use them."""
