"""What helps people to read and write Hilbert: reference, highlighting, notebooks and editors."""
