"""From trees to a program: modules, names and ranks."""
