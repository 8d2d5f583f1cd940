"""Running many generated modules on one copy of the runtime, which is then built only once."""

import ast
import itertools
import linecache
import re
from functools import cache

from hilbertc.emit.linking import _runtime, runtime_files

_TOP_LEVEL = re.compile(r"(?<=\n\n\n)(?=\S)")
_numbers = itertools.count()


@cache
def runtime(_copy="", has_card=False):
    """Return the globals of the whole runtime, and what they were before any was changed."""
    names = {"__name__": "runtime"}
    for path in runtime_files(has_card):
        tree = ast.parse(path.read_text(encoding="utf-8"))
        tree.body = [each for each in tree.body if not getattr(each, "level", 0)]
        exec(compile(tree, str(path), "exec"), names)
        names["_lines_of"] = lambda function: linecache.getlines(function.__code__.co_filename)
    return names, dict(names)


def run_module(source, copy="", changes=()):
    """Return the globals of a generated module.

    `changes` maps names in that `copy` of the runtime to functions of their first values.
    """
    has_card = "\n@_on_the_card\n" in source or "\n    @_on_the_card\n" in source
    shared, first = runtime(copy, True) if has_card else runtime(copy)
    shared.update({name: change(first[name]) for name, change in dict(changes).items()})
    own = without_runtime(source)
    names, file = shared | {"__name__": "generated"}, f"generated{next(_numbers)}.py"
    linecache.cache[file] = len(own), None, own.splitlines(keepends=True), file
    exec(compile(own, file, "exec"), names)
    del linecache.cache[file]
    return names


def without_runtime(source):
    """Return a module's text without the helpers that any module may hold."""
    return "".join(x for x in _TOP_LEVEL.split(source) if not _is_of_the_runtime(x))


def _is_of_the_runtime(piece):
    return piece.startswith("# The linker") or piece.rstrip() + "\n" in _helpers()


@cache
def _helpers():
    return {each.rstrip() + "\n" for x in (False, True) for each in _runtime(x)[1].values()}


def built_kernels(names):
    """Return the names of a module's kernels that have machine code."""
    return [
        name for name, x in names.items() if name.endswith("_kernel") and getattr(x, "built", 0)
    ]
