"""What `load` and `loads` do beside compiling: the cache, importing, and machine code."""
