"""A doorway's parameters and results, read from its generated text without running it."""

import ast
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from hilbertc.loading import lock


@dataclass(frozen=True)
class Parameter:
    """What a doorway tells its module's `_Call.take` about a parameter."""

    name: str
    shape: str
    batch: str = "free"
    broadcasts: bool = False

    @property
    def rank(self) -> int:
        return len(self.shape.split(", ")) if self.shape else 0


class Interface:
    """`name` is the doorway's in Hilbert."""

    def __init__(self, text: str, function: str) -> None:
        with lock.exclusively():
            module = ast.parse(text)
        functions = [x for x in module.body if isinstance(x, ast.FunctionDef)]
        (self._function,) = [each for each in functions if each.name == function]
        opening: list[Any] = self._function.body[1 : 2 + len(self._function.args.args)]
        begun, *taken = (statement.value for statement in opening)
        self.name: str = ast.literal_eval(begun.args[0])
        self.parameters = list(map(_parameter, taken))

    def empty_results(self, size_of: Callable[[str], int]) -> Any:
        """Return the results for a batch of no instances, or None if only a call can tell them."""
        returns = (ast.get_docstring(self._function) or "").rpartition("\nReturns:\n")[2]
        found = re.findall(r"(\w+) (?:scalar|\[(.*)\])", returns.partition("\n\n")[0])
        code = ast.walk(self._function)
        if any(isinstance(x, ast.keyword) and x.arg == "optional" for x in code):
            return None
        if any("?" in shape for _, shape in found):
            return None

        def length(size: str) -> int:
            terms = [each.replace("- ", "+ -").split(" + ") for each in size.split(" or ")]
            sums = [sum(size_of(x) if x.isidentifier() else int(x) for x in xs) for xs in terms]
            return int(np.broadcast_shapes(*sums)[0])

        leaves = (
            np.empty((0, *map(length, shape.split(", ") if shape else ())), dtype)
            for dtype, shape in found
        )
        return _like(self._function.returns, leaves)


def _parameter(take: ast.Call) -> Parameter:
    name, _, shape = take.args
    options = {
        x.arg: ast.literal_eval(x.value) for x in take.keywords if x.arg and x.arg != "dtype"
    }
    return Parameter(ast.literal_eval(name), ast.literal_eval(shape), **options)


def _like(annotation: ast.expr | None, leaves: Iterator[Any]) -> Any:
    match annotation:
        case ast.Subscript(slice=ast.Tuple(elts=items)):
            return tuple(_like(each, leaves) for each in items)
    return next(leaves)
