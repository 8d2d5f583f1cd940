"""Compiling an environment's doorway again, from the sources that its module holds."""

import inspect
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from hilbertc.loading import lock
from hilbertc.loading.loader import load_sources
from hilbertc.options import Options


def module_names(doorway: "partial[Any]") -> dict[str, Any]:
    names: dict[str, Any] = inspect.unwrap(doorway.func).__globals__
    return names


def can_recompile(doorway: "partial[Any]") -> bool:
    """Return whether a doorway has its sources, and no function of Python's own around it."""
    names = module_names(doorway)
    return "_SOURCES" in names and names.get(doorway.func.__name__) is doorway.func


def sources_of(doorway: "partial[Any]") -> dict[str, str]:
    """Return the text of each file, by its path. The doorway's own comes first."""
    return dict(module_names(doorway)["_SOURCES"])


def recompiled(
    doorway: "partial[Any]",
    shapes: Mapping[str, tuple[int, ...]] | None = None,
    changed: Mapping[str, str] | None = None,
) -> "partial[Any]":
    """Return a doorway with the same keywords, for more pinned `shapes` or some `changed` files."""
    options = Options(**module_names(doorway)["_OPTIONS"])
    pinned = tuple(sorted({**dict(options.shapes), **(shapes or {})}.items()))
    # Counts that the shapes make known must not unroll loops that were left alone before.
    options = replace(options, shapes=pinned, unroll=options.unroll or 1)
    with lock.exclusively():
        module = load_sources({**sources_of(doorway), **(changed or {})}, options)
    return partial(getattr(module, doorway.func.__name__), **doorway.keywords)
