"""What `load` and `loads` do beside compiling: the cache, and importing."""
