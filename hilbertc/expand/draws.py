"""Random numbers: `subseed` and `uniform`, which hash their arguments with SplitMix64."""

import re
from collections.abc import Sequence
from itertools import pairwise, zip_longest

from hilbertc.expand.given_lengths import is_a_count
from hilbertc.expand.repeated_draws import note_draw
from hilbertc.expand.use import Use
from hilbertc.expand.values import Tensor
from hilbertc.ir import bounds, build
from hilbertc.ir.build import ZERO, apply
from hilbertc.ir.nodes import EXACT, Kind, Node
from hilbertc.ir.operations import Op
from hilbertc.syntax import tree

_NAMES_OF_ENDS = {("low", "high"), ("lo", "hi"), ("lower", "upper"), ("min", "max")}
# `wmin` is two words, as `wMin` is.
_WORDS = re.compile(r"[A-Z]?[^\W_A-Z]+?(?=(?:min|max|low|high)\b)|[A-Z]?[^\W_A-Z]+")


def subseed(use: Use) -> Tensor:
    integers = [_integer(use, build.number(each)) for each in use.nodes()]
    state = ZERO
    for each in use.context.aligned(integers, use.span):
        state = apply(Op.MIX, state, each)
    return Tensor(apply(Op.TOP, state))


def uniform(use: Use) -> Tensor:
    _refuse_a_range(use)
    is_reported = _warn_of_a_range(use)
    draw = apply(Op.MUL, subseed(use).node, build.const(1 / EXACT))
    if not is_reported:
        note_draw(use.context, draw, use.span)
    return Tensor(draw)


def _refuse_a_range(use: Use) -> None:
    """Other languages' `uniform` takes its two ends. Few seeds and counters look like those."""
    if _are_ends(tree.children(use.syntax)):
        title = "`uniform` takes a seed and counters, not the ends of a range"
        hint = "with a parameter `seed`, draw i from a to b is `a + (b − a) · uniform(seed, i)`"
        use.context.slip("H707", title, use.span, hint=hint)


def _are_ends(written: Sequence[tree.Expression]) -> bool:
    if any(_are_named_as_ends(*pair) for pair in pairwise(written)):
        return True
    if len(written) > 1 and _are_symmetric(*written[:2]):
        return True
    ends = [tree.literal_value(each) for each in written]
    if len(ends) < 2 or (low := ends[0]) is None or (high := ends[1]) is None or low >= high:
        return False
    is_unit = (low, high) == (0, 1) and len(ends) == 2
    return is_unit or low < 0 or not (low.is_integer() and high.is_integer())


def _are_named_as_ends(low: tree.Expression, high: tree.Expression) -> bool:
    """Return whether two names differ only as `low` and `high`, or `p.xMin` and `p.xMax`, do."""
    if not all(isinstance(each, tree.Name | tree.Access) for each in (low, high)):
        return False
    words = ([word.lower() for word in _WORDS.findall(each.span.text)] for each in (low, high))
    differences = [pair for pair in zip_longest(*words) if pair[0] != pair[1]]
    return len(differences) == 1 and differences[0] in _NAMES_OF_ENDS


def _are_symmetric(low: tree.Expression, high: tree.Expression) -> bool:
    """Return whether two expressions are `−a` and `a`, or `x − a` and `x + a`."""
    if not isinstance(low, tree.Operation):
        return False
    operands = [each.span.text for each in low.operands]
    if isinstance(high, tree.Operation) and (low.operator, high.operator) == ("sub", "add"):
        return operands == [each.span.text for each in high.operands]
    return low.operator == "neg" and operands == [high.span.text]


def _warn_of_a_range(use: Use) -> bool:
    """`uniform(0, n)` is draw n of seed 0, which may be meant.

    But a counter is seldom a length, or fixed.
    """
    context, written = use.context, tree.children(use.syntax)
    if len(written) != 2 or (low := tree.literal_value(written[0])) not in (0, 1):
        return False
    high = use.node(1)
    if high.rank or high.loops or high.indices or high.constant in (0, 1):
        return False
    site = context.program.binders.get(written[1]) if isinstance(written[1], tree.Name) else None
    is_length = high.op == Op.SIZE or (isinstance(site, tree.Parameter) and is_a_count(use, site))
    is_literal = tree.literal_value(written[1]) is not None
    if is_length or is_literal or (context.repetitions and len(context.stack) == 1):
        title = f"this is one fixed draw of seed {low:.0f}, which lies in [0, 1)"
        hint = "with a parameter `seed`, draw i from a to b is `a + (b − a) · uniform(seed, i)`;\n"
        context.warn(
            "H713", title, use.span, hint=hint + "if it is meant, name the seed with `let`"
        )
        return True
    return False


def _integer(use: Use, x: Node) -> Node:
    """Return an argument as an integer, once it is checked, unless its range is known."""
    integer, tests = apply(Op.TRUNC, x), []
    if x.kind is not Kind.INTEGER:
        tests += [apply(Op.EQ, integer, x), apply(Op.LE, x, build.const(EXACT))]
    if not bounds.at_most(ZERO, x):
        tests.append(apply(Op.LE, ZERO, x))
    if tests:
        complaint = f"`{use.builtin.name}` takes whole numbers from 0 to 2^53, not {{}}"
        use.context.check(build.both(tests), f"{complaint} ({use.context.line(use.span)})", x)
    return integer
