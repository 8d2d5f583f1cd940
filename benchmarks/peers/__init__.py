"""What a user would write by hand instead of compiling Hilbert."""
