"""The rules that well-formed IR obeys. A breach is a fault in the compiler, not in the program."""

from collections.abc import Iterator

from hilbertc.ir import walk
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.indexed import Binder
from hilbertc.ir.nodes import Function, Kind, Loop, Node
from hilbertc.ir.operations import BINDERS, EFFECTS, Op
from hilbertc.ir.primitives import letter_sizes, picked_shape, widest


class InvalidIRError(Exception):
    """A stage produced IR that breaks a rule."""


def validate(function: Function, stage: str) -> None:
    """Raise unless the function, just out of `stage`, is well formed."""
    for node in walk.ordered(function.roots):
        for holds, rule in _rules(node):
            if not holds:
                raise InvalidIRError(f"after {stage}, {node!r} in `{function.name}` breaks: {rule}")
    if any(root.loops for root in function.roots):
        raise InvalidIRError(f"after {stage}, `{function.name}` reads a loop's variable outside it")
    if any(root.indices for root in function.roots):
        raise InvalidIRError(f"after {stage}, `{function.name}` reads an index outside its scope")


def _fits(node: Node, shape: tuple[Node, ...]) -> bool:
    return node.rank <= len(shape) and node.shape == shape[len(shape) - node.rank :]


def _rules(node: Node) -> Iterator[tuple[bool, str]]:
    args = node.args
    yield all(
        s.kind is Kind.INTEGER and not s.shape for s in node.shape
    ), "sizes are integer scalars"
    yield not any(s.loops or s.indices for s in node.shape), "no loop or index changes a size"
    if node.op in BINDERS:
        yield from _binder_rules(node)
    if node.op in ENTRYWISE:
        yield all(_fits(arg, node.shape) for arg in args), "operands' shapes end the result's"
    match node.op:
        case Op.AND | Op.OR | Op.NOT | Op.NUMBER:
            yield all(arg.kind is Kind.MASK for arg in args), "operands are masks"
        case Op.SELECT | Op.CHECK:
            yield args[0].kind is Kind.MASK, "the condition is a mask"
            yield all(_fits(arg, widest(args)) for arg in args), "operands' shapes agree"
        case Op.INSIDE | Op.INDEX | Op.MIX | Op.TOP:
            yield all(arg.kind is Kind.INTEGER for arg in args), "operands are integers"
        case Op.BROADCAST:
            yield len(set(node.attr)) == args[0].rank, "each axis has its own place"
        case Op.STACK:
            yield len({item.shape for item in args[1:]}) <= 1, "items have one shape"
        case Op.EINSUM:
            size = letter_sizes(args, node.attr[0])
            for arg, letters in zip(args, node.attr[0], strict=True):
                yield arg.shape == tuple(size[each] for each in letters), "a letter has one size"
        case Op.SOLVE:
            yield args[0].shape == args[1].shape[:1] * 2, "the matrix is square and fits"
        case Op.GATHER:
            yield from _index_rules(args[1], args[2:])
        case Op.SEARCH:
            yield from _index_rules(args[1], args[3:])
            yield args[0].rank == len(args) - 2 and not widest(args[1:]), "it reads one row"
        case Op.SCATTER:
            yield from _index_rules(args[1], args[3:])
            yield _fits(args[2], picked_shape(args[0], node.attr[0], args[3:])), "the value fits"
        case Op.LOOP:
            yield from _loop_rules(Loop.of(node))


def _binder_rules(node: Node) -> Iterator[tuple[bool, str]]:
    binder = Binder.of(node)
    yield binder.index.op == Op.INDEX and not binder.count.rank, "it binds an index"
    yield all(level < binder.level for level in node.indices), "its level is above those it reads"
    read = (x for x in binder.dependants() if x.op == Op.INDEX and x.attr == binder.level)
    yield all(each is binder.index for each in read), "a level has one index"
    yield all((x.op in EFFECTS) == (node.op == Op.EVERY) for x in binder.body), "its body fits"


def _index_rules(ok: Node, indices: tuple[Node, ...]) -> Iterator[tuple[bool, str]]:
    yield ok.kind is Kind.MASK, "the guard is a mask"
    yield all(index.kind is Kind.INTEGER for index in indices), "indices are integers"
    yield all(_fits(each, widest(indices)) for each in (ok, *indices)), "indices' shapes agree"


def _loop_rules(loop: Loop) -> Iterator[tuple[bool, str]]:
    yield not widest((loop.live, loop.count, loop.go)), "what steers it is scalar"
    yield loop.live.kind is loop.go.kind is Kind.MASK, "its conditions are masks"
    yield loop.counter.args == (loop.count,), "the counter knows the count"
    outside = (loop.live, loop.count, *loop.firsts)
    yield all(loop.id not in each.loops for each in outside), "it starts from outside itself"
    for variable, *values in zip(loop.variables, loop.firsts, loop.nexts, strict=True):
        for value in values:
            yield value.shape == variable.shape, "a carried value has one shape"
            yield (value.kind is Kind.MASK) == (variable.kind is Kind.MASK), "masks stay masks"
