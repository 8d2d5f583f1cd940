"""The cuda target: kernels for an NVIDIA card, and the calls that launch them."""
