"""Saying how to install an optional dependency that is missing."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needing(extra: str, user: str, *packages: str) -> Iterator[None]:
    """Turn a failure to import one of `packages` into the line that installs their `extra`."""
    try:
        yield
    except ModuleNotFoundError as failure:
        missing = (failure.name or "").partition(".")[0]
        if missing not in packages:
            raise
        advice = f'{user} needs {missing}: run pip install ".[{extra}]" in a clone of hilbertc'
        raise ModuleNotFoundError(advice, name=missing) from None
