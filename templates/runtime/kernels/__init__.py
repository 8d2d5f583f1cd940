"""What a module of the Numba target needs to turn its kernels into machine code, and run them."""
