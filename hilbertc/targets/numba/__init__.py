"""The Numba target: kernels, and the calls that launch them."""
