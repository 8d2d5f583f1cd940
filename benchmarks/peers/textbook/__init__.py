"""What a user would write in Numba for each program in programs/textbook, for one thread."""
