"""Which entries of a value can matter to a doorway, given the masks and conditions after it.

A value's *need* is a mask whose shape ends the value's. A result is needed everywhere, and each
operation hands its own need back to its operands: in `m · x[i]`, the read is needed only where `m`
holds. Where an operation has no exact rule, all of an operand is needed if any of the result is.
"""

import string
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import reduce

from hilbertc.ir import build, walk
from hilbertc.ir.build import FALSE, ONE, TRUE, ZERO, apply
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.images import images_of
from hilbertc.ir.nodes import Kind, Loop, Node
from hilbertc.ir.operands import Gather, Select
from hilbertc.ir.operations import BINDERS, EFFECTS, Op, Reduction
from hilbertc.ir.scopes import start_of

_ALONG_LAST_AXIS = (Op.CUMULATE, Op.ARGSORT, Op.MOST, Op.LEAST, Op.ARGMAX)
_REPEAT = frozenset({Op.LOOP, *BINDERS})
_OTHER = "?"  # the letter of an axis that the need says nothing of

Factor = tuple[Node, str]  # a mask, and a letter for each of its axes


def needs_of(
    sources: set[Node],
    roots: dict[Node, Node],
    inputs: Callable[[Node], Sequence[Node]],
    shared: Iterable[Node] = (),
) -> dict[Node, Node]:
    """Return the need of each source that some roots, with the given needs, reach by `inputs`.

    A source that is `shared` is written in several places, and one of them may lie in an empty loop
    or `for`. So its need also says that their counts are above 0. Other needs are spared that test.
    """
    order = walk.ordered(roots, inputs)
    derived, from_shared = _made_from(sources, order, inputs), _made_from(shared, order, inputs)
    # An effect is run for being listed. The need of a loop is that of its results.
    needs = {node: FALSE if node.op in EFFECTS else need for node, need in roots.items()}
    read = {node.args[0] for node in order if node.op == Op.RESULT}
    matters: dict[Node, Node] = {}  # by a loop's `active`, when it is run and its results are used
    # A loop's test, for each node that is needed only where that holds. Such a node can add nothing
    # to the need of a next value, which is all of that test.
    limits: dict[Node, Node | None] = dict.fromkeys(roots)
    for node in filter(derived.__contains__, reversed(order)):
        own = needs[node]
        if node.op in EFFECTS:
            own = build.both(matters.get(x, x) for x in build.conjuncts(node.args[0]))
        if node.op == Op.LOOP:
            own = build.both([own, _of_results(node, needs[node]) if node in read else TRUE])
            is_run = has_any(node) if node in from_shared else TRUE
            matters[apply(Op.ACTIVE, attr=node.attr.id)] = build.both([own, is_run])
        for at, operand in [*enumerate(inputs(node)), *_images(node)]:
            if operand not in derived or needs.get(operand) is TRUE:
                continue
            limit = None if node.op in EFFECTS else limits[node]
            if limit and needs.get(operand) is limit:
                continue
            need = _handed_back(node, own, at, derived)
            if operand in from_shared and node.op in _REPEAT and operand not in start_of(node):
                need = build.both([need, has_any(node)])
            limit = need if node.op == Op.LOOP else limit
            needs[operand] = _either(needs.get(operand, need), need)
            limits[operand] = limit if limits.get(operand, limit) is limit else None
    return {node: need for node, need in needs.items() if node in sources}


def _images(node: Node) -> list[tuple[int, Node]]:
    """Return what the f of a fixed point gives, each with the position of its next value.

    It is needed as that value is, even in a step whose search goes elsewhere.
    """
    if node.op != Op.LOOP:
        return []
    loop = Loop.of(node)
    pairs = zip(loop.nexts, images_of(loop), strict=True)
    return [(node.args.index(x), image) for x, image in pairs if image is not x]


def _made_from(
    sources: Iterable[Node], order: list[Node], inputs: Callable[[Node], Sequence[Node]]
) -> set[Node]:
    derived = set(sources)
    for node in order if derived else ():
        if not derived.isdisjoint(inputs(node)):
            derived.add(node)
    return derived


def has_any(owner: Node) -> Node:
    """Return whether the count of a loop or a binder is above 0."""
    return apply(Op.LT, ZERO, start_of(owner)[1])


def _of_results(loop: Node, need: Node) -> Node:
    """Return what of the need of a loop's results is known before it begins.

    A loop with a test needs what it reads even if its results are dropped, or it might never end.
    """

    def begun_since(node: Node) -> list[Node]:
        return [x for x in walk.ordered([node]) if x.op == Op.LOOP and x.attr.id >= loop.attr.id]

    if need is TRUE or any(Loop.of(each).go is not TRUE for each in begun_since(loop)):
        return TRUE
    early = assuming(need, lambda test: bool(begun_since(test)))
    return for_any_index(early, max(loop.indices, default=-1) + 1)


def of_indices(read: Node, need: Node, indices: Node) -> Node:
    """Return where a read's indices, or a mask on them, are needed."""
    letters = _letters(read.rank)
    return _onto([_factor(need, letters)], indices, letters[: Gather.of(read).depth])


def for_any_index(need: Node, level: int) -> Node:
    """Return where a need holds for some value of each index that it reads, from a level on."""
    while max(need.indices, default=-1) >= level:
        index, *others = indices_at(max(need.indices), need)
        if others:
            return assuming(need, lambda x: max(x.indices, default=-1) >= level)
        need = apply(Op.LT, ZERO, build.reduced(Reduction.MOST, index, need))
    return need


def assuming(need: Node, is_unknown: Callable[[Node], bool], known: Container[Node] = ()) -> Node:
    """Return a need, given that some of its parts are known to hold, as may any unknown test."""

    def parts(node: Node) -> Sequence[Node]:
        return node.args if node.op in (Op.AND, Op.OR) and node not in known else ()

    changed: dict[Node, Node] = {}
    for node in walk.ordered([need], parts):
        if parts(node):
            changed[node] = build.rebuilt(node, [changed[each] for each in node.args])
        else:
            changed[node] = TRUE if node in known or is_unknown(node) else node
    return changed[need]


def indices_at(level: int, node: Node) -> list[Node]:
    """Return the indices of a level that a node reads and does not bind."""
    reached = walk.ordered([node], lambda x: x.args if level in x.indices else ())
    return [x for x in reached if x.op == Op.INDEX and x.attr == level]


def _handed_back(node: Node, need: Node, at: int, derived: set[Node]) -> Node:
    """Return the need that a node makes of its operand at a position."""
    operand, letters = node.args[at], _letters(node.rank)
    if node.op in EFFECTS and not at:
        return TRUE
    if node.op in (Op.LOOP, Op.EVERY) and operand.op in EFFECTS:
        return FALSE
    if node.op == Op.LOOP:
        loop = Loop.of(node)
        is_next = operand in loop.nexts and operand not in (loop.go, *start_of(node))
        return build.both([need, loop.go]) if is_next else need
    if node.op in EFFECTS:
        return need
    if node.op in ENTRYWISE:
        kept = build.both([need, *_conditions(node, at, derived)])
        return _onto([_factor(kept, letters)], operand, letters)
    if node.op == Op.EINSUM:
        inputs, output = node.attr
        masks = [(node.args[k], inputs[k]) for k in _masks_of(node, at, derived)]
        return _onto([_factor(need, output), *masks], operand, inputs[at])
    if node.op == Op.GATHER and at > 0:
        return of_indices(node, need, operand)
    if node.op == Op.BROADCAST and at == 0:
        for size, place in zip(operand.shape, node.attr, strict=True):
            need = _equal_sizes(need, need.rank - node.rank + place, size)
        own = "".join(letters[place] for place in node.attr)
        return _onto([_factor(need, letters)], operand, own)
    if node.op in (Op.BUILD, Op.REDUCE):
        # The need may read the index of a later `for`, which is the same node if it is as long.
        need = for_any_index(need, node.args[0].attr)
    if node.op in (Op.BUILD, Op.STACK) and at > 0 and need.rank == node.rank:
        row = node.args[0] if node.op == Op.BUILD else build.const(at - 1)
        return build.gather(need, TRUE, {0: row})
    if node.op in (Op.BUILD, Op.STACK, Op.REDUCE) and at > 0:
        return need
    if node.op in _ALONG_LAST_AXIS:
        return _onto([_factor(need, letters)], operand, letters[: operand.rank - 1] + _OTHER)
    return _onto([_factor(need, letters)], operand, _OTHER * operand.rank)


def _conditions(node: Node, at: int, derived: set[Node]) -> Iterator[Node]:
    """Yield what must hold for an operation that works entry by entry to use an operand."""
    if node.op == Op.SELECT and at > 0:
        condition = Select.of(node).condition
        yield condition if at == 1 else apply(Op.NOT, condition)
    elif node.op in (Op.AND, Op.OR):
        for other in (node.args[k] for k in _masks_of(node, at, derived)):
            yield other if node.op == Op.AND else apply(Op.NOT, other)


def _masks_of(node: Node, at: int, derived: set[Node]) -> Iterator[int]:
    """Yield the positions of the masks that drop an operand. No two may excuse each other."""
    is_mask = node.args[at].kind is Kind.MASK
    for k, other in enumerate(node.args):
        if k != at and other.kind is Kind.MASK and (k < at or not is_mask or other not in derived):
            yield k


def _onto(factors: list[Factor], operand: Node, letters: str) -> Node:
    """Return where all of some masks hold, for any value of the letters that an operand lacks."""
    letters = letters[len(letters) - operand.rank :]
    factors = [factor for factor in factors if factor[0] is not TRUE]
    if all(letters.endswith(own) for _, own in factors):
        return build.both(mask for mask, _ in factors)
    kept = "".join(x for x in dict.fromkeys(letters) if any(x in own for _, own in factors))
    anywhere = build.mask(build.einsum(factors, kept))
    if not kept:
        return anywhere
    return build.broadcast(anywhere, operand.shape, [letters.index(x) for x in kept])


def _equal_sizes(need: Node, axis: int, size: Node) -> Node:
    """Bring one axis of a need, if it has it, back to a size that is the same or 1."""
    if axis < 0 or need.shape[axis] is size:
        return need
    others = [x for x in range(need.rank) if x != axis]
    shape, letters = [*need.shape[:axis], size, *need.shape[axis + 1 :]], _letters(need.rank)
    anywhere = build.mask(build.einsum([(need, letters)], "".join(letters[x] for x in others)))
    index, ok = build.position(apply(Op.IOTA, size), need.shape[axis])
    same = build.broadcast(build.gather(need, ok, {axis: index}), shape, [axis, *others])
    return apply(Op.SELECT, apply(Op.EQ, size, ONE), build.broadcast(anywhere, shape, others), same)


def _either(*needs: Node) -> Node:
    """Return where any of some needs holds. One that is another with more conditions is dropped."""
    parts = {need: set(build.conjuncts(need)) for need in needs}
    weakest = (x for x in parts if not any(other < parts[x] for other in parts.values()))
    return reduce(lambda a, b: apply(Op.OR, a, b), weakest)


def _factor(need: Node, letters: str) -> Factor:
    return need, letters[len(letters) - need.rank :]


def _letters(rank: int) -> str:
    return string.ascii_letters[:rank]
