"""The kernel IR: loops over scalars and buffers, how regions lower to it, and its passes."""
