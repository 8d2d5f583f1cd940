"""Running many modules of the Numba target in one namespace, so that a helper compiles once."""

import re

from fuzz.unjitted import TOP_LEVEL

_IS_OWN = re.compile(r"^(def (f|_f_\w+)\(|class Fuzz\b)", re.MULTILINE)
_names = {}
_helpers = {"__name__": "fuzzed"}  # as they were before anything was forced
_pieces_run = set()


def run_module(source):
    """Return the globals of a module whose doorway is `f`. They serve until the next call."""
    _names.clear()
    _names.update(_helpers)
    for piece in TOP_LEVEL.split(source):
        if piece not in _pieces_run:
            exec(piece, _names)
        if not _IS_OWN.search(piece):
            _pieces_run.add(piece)
    _helpers.update({name: x for name, x in _names.items() if not name.startswith("_f_")})
    return _names


def has_compiled():
    """Return whether Numba has compiled a kernel of the last module."""
    kernels = (x for name, x in _names.items() if name.startswith("_f_"))
    return any(getattr(kernel, "signatures", None) for kernel in kernels)
