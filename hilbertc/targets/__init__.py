"""The only code that prints Python expressions: one folder for each target."""
