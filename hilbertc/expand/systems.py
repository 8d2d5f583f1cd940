"""The builtins that solve a square system, and how they tell that it is singular."""

from functools import partial, reduce

from hilbertc.expand.use import Use
from hilbertc.expand.values import Tensor
from hilbertc.ir import build
from hilbertc.ir.build import ONE, TRUE, apply
from hilbertc.ir.nodes import Node
from hilbertc.ir.operations import Op

# If the terms of a x are this many times as large as b, rounding leaves three of b's digits.
_MOST_GROWTH = build.const(1e13)
# One probe in a thousand would miss a singular matrix.
_PROBES = build.const(2)


def solve(use: Use) -> Tensor:
    """Solve, and refuse a matrix whose condition number may be too large for that.

    Rounding seldom leaves a singular matrix with a pivot of exactly 0, and b may happen to lie in
    its range. So it is probed with other right sides, of which each entry is an irregular share of
    its row's size. That estimates Skeel's condition number, in which units do not count.
    """
    a, b = _system(use)
    magnitudes = apply(Op.ABS, a)
    scales = build.einsum([(magnitudes, "ij")], "i")
    shape = (a.shape[0], _PROBES)
    probes = apply(Op.MUL, build.broadcast(scales, shape, [0]), _irregular(shape))
    # One factorisation serves both, unless a derivative would then follow the probes too.
    if use.context.marks:
        x, found = apply(Op.SOLVE, a, b), apply(Op.SOLVE, a, probes)
    else:
        x, found = _solved_together(a, b, probes)
    sizes = build.einsum([(apply(Op.ABS, found), "jk")], "j")
    terms = build.einsum([(magnitudes, "ij"), (sizes, "j")], "i")
    is_sound = apply(Op.LE, terms, apply(Op.MUL, _MOST_GROWTH, scales))
    message = "the matrix given to `solveLinear` is singular, to within rounding"
    use.context.check(apply(Op.OR, is_sound, _is_not_finite(scales)), message)
    return Tensor(x)


def solve_unchecked(use: Use) -> Tensor:
    a, b = _system(use)
    x = apply(Op.SOLVE, a, b)
    holds = reduce(
        partial(apply, Op.OR), [apply(Op.EQ, x, x), _is_not_finite(a), _is_not_finite(b)]
    )
    use.context.check(holds, "the matrix given to `solveLinear` is singular")
    return Tensor(x)


def _system(use: Use) -> tuple[Node, Node]:
    context, spans = use.context, use.spans
    a, b = use.ranked(0, 2), use.ranked(1, 1, more=True)
    if b.rank > 2:
        raise context.error("H301", "`solveLinear` solves for a vector or a matrix", spans[1])
    context.equate(a.shape[0], a.shape[1], "the square matrix of `solveLinear`", spans[0], spans[0])
    context.equate(a.shape[0], b.shape[0], "the rows of `solveLinear`", spans[0], spans[1])
    return build.number(a), build.number(b)


def _irregular(shape: tuple[Node, Node]) -> Node:
    """Return the sines of different squares, of which no rational combination is 0."""
    row, column = (build.coordinates(shape, at) for at in range(len(shape)))
    number = apply(Op.ADD, apply(Op.MUL, row, shape[1]), apply(Op.ADD, column, ONE))
    return apply(Op.SIN, apply(Op.MUL, number, number))


def _solved_together(a: Node, b: Node, probes: Node) -> tuple[Node, Node]:
    """Solve for the probes and b as the columns of one matrix."""

    def columns(table: Node, ok: Node, index: Node) -> Node:
        picked = build.gather(table, ok, {1: index})
        return build.broadcast(picked, picked.shape[::-1], [1, 0])

    width = b.shape[1] if b.rank > 1 else ONE
    column = apply(Op.IOTA, apply(Op.ADD, _PROBES, width))
    is_probe = apply(Op.LT, column, _PROBES)
    if b.rank > 1:
        sides = columns(b, apply(Op.NOT, is_probe), apply(Op.SUB, column, _PROBES))
    else:
        sides = build.broadcast(b, (*b.shape, *column.shape), [0])
    both = apply(Op.SOLVE, a, apply(Op.SELECT, is_probe, columns(probes, is_probe, column), sides))
    found = columns(both, TRUE, apply(Op.IOTA, _PROBES))
    if b.rank > 1:
        return columns(both, TRUE, apply(Op.ADD, _PROBES, apply(Op.IOTA, width))), found
    return build.gather(both, TRUE, {1: _PROBES}), found


def _is_not_finite(node: Node) -> Node:
    return apply(Op.NOT, build.has_finite_total(node))
