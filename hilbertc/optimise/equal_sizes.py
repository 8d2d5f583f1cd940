"""A second version of a doorway, for calls in which no axis is broadcast.

Two sizes that only meet entry by entry may differ, if one is 1. A one-hot that might be broadcast
is no index, so it would survive, and a kernel must clamp each position along such an axis. Yet such
sizes are nearly always equal, or those of a rate that has no annotation and is one number.
"""

from dataclasses import dataclass, replace

from hilbertc.ir import build, walk
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.nodes import Function, Node
from hilbertc.ir.operations import Op
from hilbertc.ir.signature import guessed_sizes
from hilbertc.optimise.onehots import factors, hot_index


@dataclass(frozen=True)
class EqualSizes:
    """A function that means what the original does where each size is `assumed` to be."""

    function: Function
    assumed: dict[Node, Node]


def equal_sizes(function: Function, has_kernels: bool) -> EqualSizes | None:
    """Return a version with no broadcasting, if that hides a one-hot or slows a kernel's loop."""
    nodes = walk.ordered(function.roots)
    lengthened = [x for x in nodes if x.op == Op.BROADCAST and build.may_lengthen(x)]
    repeated = {arg for x in nodes if x.loops for arg in (x, *x.args)} if has_kernels else set()
    if not any(x in repeated or _holds_one_hot(x) for x in lengthened):
        return None
    # A parameter that broadcasts only because its rank was guessed is most likely a scalar.
    return _assuming(function, lengthened, guessed_sizes(function))


def equal_size_results(function: Function) -> EqualSizes | None:
    """Return a version in which nothing is broadcast on its way, entry by entry, to a result."""
    spine = walk.ordered(
        function.results, lambda x: x.args if x.op in ENTRYWISE or x.op == Op.BROADCAST else ()
    )
    lengthened = [x for x in spine if x.op == Op.BROADCAST and build.may_lengthen(x)]
    exact = {size for x in function.parameters if not x.broadcasts for size in x.node.shape}
    guessed = [size for x in lengthened for size in x.args[0].shape if size not in exact]
    return _assuming(function, lengthened, guessed)


def with_scalars(function: Function) -> EqualSizes | None:
    """Return a version in which each parameter whose rank was guessed is one number."""
    return _assuming(function, [], guessed_sizes(function))


def _assuming(function: Function, lengthened: list[Node], ones: list[Node]) -> EqualSizes | None:
    assumed = {size: build.ONE for size in ones if size.op == Op.SIZE}
    for node in lengthened:
        for size, place in zip(node.args[0].shape, node.attr, strict=True):
            target = node.shape[place]
            _equate([size, *(target.args if target.op == Op.LONGEST else [target])], assumed)
    if not assumed:
        return None
    changed = walk.substituted([*function.roots, *(x.node for x in function.parameters)], assumed)
    parameters = tuple(replace(x, node=changed[x.node]) for x in function.parameters)
    return EqualSizes(replace(walk.updated(function, changed), parameters=parameters), assumed)


def _holds_one_hot(broadcast: Node) -> bool:
    source = broadcast.args[0]
    mask = source.args[0] if source.op in (Op.SELECT, Op.NUMBER) else source
    return any(hot_index(factor) for factor, _ in factors(mask, range(mask.rank)))


def _equate(sizes: list[Node], assumed: dict[Node, Node]) -> None:
    """Assume that the sizes of arguments' axes among some sizes equal the simplest of them."""
    now = walk.substituted(sizes, assumed)
    known = [now[size] for size in sizes if now[size] is not build.ONE and _is_given(now[size])]
    kept = min(known, key=lambda size: (size.op != Op.CONST, size.op == Op.SIZE), default=None)
    for size in known:
        if kept and size.op == Op.SIZE and size not in walk.ordered([kept]):
            changed = walk.substituted(assumed.values(), {size: kept})
            assumed |= {each: changed[value] for each, value in assumed.items()} | {size: kept}


def _is_given(size: Node) -> bool:
    """Return whether a size can be tested on entry, before anything has been worked out."""
    return all(x.op in (Op.SIZE, Op.CONST, Op.ADD, Op.SUB) for x in walk.ordered([size]))
