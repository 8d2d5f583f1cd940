"""What stored pickles call. They name this module and these functions, so none may change."""

from types import ModuleType
from typing import Any


def _imported_name(stem: str, text: str) -> str:
    """Import the text of a module, and return the name that it was given."""
    from hilbertc.loading.importing import import_text  # which names these in its pickles

    return import_text(stem, text).__name__


def _blank_model(module: ModuleType, name: str) -> Any:
    """Return a model that has no state yet."""
    return object.__new__(getattr(module, name))
