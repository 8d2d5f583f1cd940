"""The words with which a failed check says where it was: at which indices and iterations."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

from hilbertc import nesting
from hilbertc.expand.values import Tensor
from hilbertc.ir import build
from hilbertc.ir.nodes import Node
from hilbertc.ir.operations import Op

if TYPE_CHECKING:
    from hilbertc.expand.context import Frame, Repetition

# Words, and a number for each `{}` in them.
Phrase = tuple[str, list[Node]]


def public_name(prelude_frames: Sequence[Frame], name: str) -> str:
    """Return a loop's name. For a private one of the prelude, that of the function it serves."""
    names = [name, *(frame.definition.name for frame in prelude_frames)]
    return next((each for each in names if not each.startswith("_")), name)


def positions(repetitions: Sequence[Repetition]) -> Iterator[Phrase]:
    """Yield a phrase for each loop and index, from the innermost out."""
    for each in reversed(repetitions):
        yield each.phrase, [build.apply(Op.ADD, each.start, each.position)]


def positions_and_arguments(
    stack: Sequence[Frame], repetitions: Sequence[Repetition]
) -> Iterator[Phrase]:
    """Do so, but give what the prelude passes to a user's function in place of its own indices.

    So a state is shown by its parts. That may need values which the program has no use for.
    """
    left = list(repetitions)
    for caller, frame in reversed([*pairwise(stack)]):
        is_callback = caller.definition.module.is_prelude > frame.definition.module.is_prelude
        if is_callback and (arguments := [*_numbers_given(frame)]):
            yield from positions(left[frame.depth :])
            texts, nodes = zip(*arguments, strict=True)
            yield f"where {', '.join(texts)}", [node for each in nodes for node in each]
            del left[frame.depth :]
            while left and left[-1].position.op == Op.INDEX and not left[-1].is_written:
                left.pop()
    yield from positions(left)


def _numbers_given(frame: Frame) -> Iterator[Phrase]:
    for name, value in zip(frame.parameters, frame.arguments, strict=True):
        leaves = nesting.leaves(value)
        if all(isinstance(each, Tensor) and not each.rank for each in leaves):
            shown = nesting.shown(value, lambda _: "{}", " ≔")
            yield f"{name} = {shown}", [build.number(each.node) for each in leaves]
