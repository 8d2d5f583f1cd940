"""The only code that spells Python expressions: one folder for each target."""
