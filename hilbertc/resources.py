"""Where the prelude and the templates are."""

from pathlib import Path


def folder(name: str) -> Path:
    """Return a data folder: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).resolve().parent
    return package / name if (package / name).is_dir() else package.parent / name
