"""Making nodes. Constants fold and integer sums take one form, so equal sizes are one node."""

import math
import zlib
from collections.abc import Iterable, Sequence
from functools import reduce
from string import ascii_letters
from typing import Any

import numpy as np

from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.interning import Interned
from hilbertc.ir.nodes import EXACT, IN_INDEX, IN_LOOP, Carried, Kind, Loop, LoopLabel, Node
from hilbertc.ir.operations import BINDERS, Op, Reduction
from hilbertc.ir.primitives import PRIMITIVES, widest

Linear = tuple[dict[Node, int], int]

_MOST_ATOMS = 3
_TAKE_MASKS = frozenset({Op.AND, Op.OR, Op.NOT, Op.NUMBER, Op.SELECT})
_NOTHING: frozenset[Any] = frozenset()
_SCOPED = frozenset({Op.PARAM, Op.COUNTER, Op.CARRIED, Op.ACTIVE, Op.LOOP, Op.INDEX, *BINDERS})
_OP_KEYS = {op: zlib.crc32(f"{op}{None}".encode()) for op in Op}
_interned = Interned[Node]()


def _make(op: Op, args: tuple[Node, ...], attr: Any = None) -> Node:
    # Keyed by identity: a key that held its nodes would free a deep graph by deep recursion.
    identity = (op, attr, *map(id, args))
    if (known := _interned.get(identity)) and (node := known()):
        return node
    type_ = PRIMITIVES[op].type(args, attr)
    kind, shape, low, high = type_.kind, type_.shape, type_.low, type_.high
    loops = indices = varies = _NOTHING
    # A message holds a line number, which must not decide the order of any arithmetic.
    is_plain = attr is None or op == Op.CHECK
    keys = [_OP_KEYS[op] if is_plain else zlib.crc32(f"{op}{attr}".encode())]
    for arg in args:  # most nodes can share these sets with an operand
        keys.append(arg.key)
        if not arg.loops <= loops:
            loops = arg.loops if loops <= arg.loops else loops | arg.loops
        if not arg.indices <= indices:
            indices = arg.indices if indices <= arg.indices else indices | arg.indices
        if not arg.varies <= varies:
            varies = arg.varies if varies <= arg.varies else varies | arg.varies
    if op in _SCOPED:
        loops, indices, varies = _scoped(op, args, attr, loops, indices, varies)
    form = _linear_form(op, args) if kind is Kind.INTEGER and not shape else None
    constant = float.fromhex(attr[1]) if op == Op.CONST else None
    reads, key = (loops, indices, varies), hash(tuple(keys))
    node = Node(op, args, attr, kind, shape, low, high, *reads, key, form, len(shape), constant)
    return _interned.add(identity, node)


def _scoped(
    op: Op,
    args: tuple[Node, ...],
    attr: Any,
    loops: frozenset[int],
    indices: frozenset[int],
    varies: frozenset[str],
) -> tuple[frozenset[int], frozenset[int], frozenset[str]]:
    """Return what a node reads, given what its operands read, if it is a variable or binds one."""
    if op == Op.PARAM:
        varies = frozenset([attr[0]])
    elif op == Op.COUNTER:
        loops, varies = loops | {attr}, frozenset()
    elif op in (Op.CARRIED, Op.ACTIVE):
        loops, varies = frozenset([attr if op == Op.ACTIVE else attr.loop]), frozenset([IN_LOOP])
    elif op == Op.LOOP:
        loops -= {attr.id}
        varies = varies | {IN_LOOP} if loops else varies - {IN_LOOP}
    elif op == Op.INDEX:
        indices |= {attr}
    else:
        indices -= {args[1 if op == Op.EVERY else 0].attr}
    return loops, indices, varies | {IN_INDEX} if indices else varies - {IN_INDEX}


def const(value: float) -> Node:
    value = float(value)
    integer = abs(value) <= EXACT and value.is_integer() and value.hex() != "-0x0.0p+0"
    return _make(Op.CONST, (), (Kind.INTEGER if integer else Kind.REAL, value.hex()))


def truth(value: object) -> Node:
    return _make(Op.CONST, (), (Kind.MASK, float(bool(value)).hex()))


def linear(node: Node) -> Linear:
    """Return an integer scalar as Σ factor · atom + constant."""
    return ({}, node.low) if node.op == Op.CONST else node.linear or ({node: 1}, 0)


def combined(a: Linear, b: Linear, factor: int) -> Linear:
    """Return a + factor · b."""
    terms = dict(a[0])
    for atom, times in b[0].items():
        terms[atom] = terms.get(atom, 0) + factor * times
    return {atom: times for atom, times in terms.items() if times}, a[1] + factor * b[1]


def _linear_form(op: Op, args: tuple[Node, ...]) -> Linear | None:
    if op in (Op.ADD, Op.SUB):
        form = combined(linear(args[0]), linear(args[1]), 1 if op == Op.ADD else -1)
        return form if len(form[0]) <= _MOST_ATOMS else None
    return None


def _from_linear(form: Linear) -> Node | None:
    terms, constant = form
    if any(abs(times) != 1 for times in terms.values()):
        return None
    # What changes least often comes first, so that a partial sum can be hoisted.
    atoms = sorted(terms, key=lambda x: (-terms[x], len(x.loops) + len(x.indices), x.key))
    if atoms and terms[atoms[0]] > 0:
        total = atoms.pop(0)
    else:
        total, constant = const(constant), 0
    for atom in atoms:
        total = _make(Op.ADD if terms[atom] > 0 else Op.SUB, (total, atom))
    if constant:
        total = _make(Op.ADD if constant > 0 else Op.SUB, (total, const(abs(constant))))
    return total if total.kind is Kind.INTEGER else None


TRUE, FALSE, ZERO, ONE, FOREVER = truth(True), truth(False), const(0), const(1), const(math.inf)


def apply(op: Op, *args: Node, attr: Any = None) -> Node:
    """Return a primitive applied to nodes, whose shapes must already agree."""
    if op in ENTRYWISE:
        return _entrywise(op, args)
    if op == Op.BROADCAST:
        return broadcast(args[0], args[1:], attr)
    if op == Op.LONGEST:
        return longest(args)
    return _make(op, args, attr)


def rebuilt(node: Node, args: Sequence[Node]) -> Node:
    args = tuple(args)
    return node if args == node.args else apply(node.op, *args, attr=node.attr)


def _entrywise(op: Op, args: tuple[Node, ...]) -> Node:
    # A node that exists has been through all that follows, unless it is a sum out of order.
    known = _interned.get((op, None, *map(id, args)))
    if known and (node := known()) and not node.linear:
        return node
    if op not in _TAKE_MASKS:
        args = tuple(map(number, args))
    elif op == Op.SELECT:
        if (args[1].kind is Kind.MASK) != (args[2].kind is Kind.MASK):
            args = (args[0], number(args[1]), number(args[2]))
        if args[0].op == Op.CONST:
            return broadcast(args[1] if args[0] is TRUE else args[2], widest(args))
        if args[1] is args[2]:
            return broadcast(args[1], widest(args))
    elif op in (Op.AND, Op.OR):
        for given, other in (args, args[::-1]):
            if given.op == Op.CONST:
                return other if (given is TRUE) == (op == Op.AND) else broadcast(given, other.shape)
    if args[0].constant is not None and op != Op.MIX and all(arg.op == Op.CONST for arg in args):
        with np.errstate(all="ignore"):
            value = float(ENTRYWISE[op].meaning(*(np.float64(arg.constant) for arg in args)))
        if ENTRYWISE[op].kind is Kind.MASK:
            return truth(value)
        if op != Op.TRUNC or abs(value) <= EXACT:
            return const(value)
    if op == Op.TRUNC and args[0].kind is Kind.INTEGER:
        return args[0]
    node = _make(op, args)
    return (node.linear and _from_linear(node.linear)) or node


def number(x: Node) -> Node:
    """Return a mask as a number, and anything else as it is."""
    return apply(Op.NUMBER, x) if x.kind is Kind.MASK else x


def mask(x: Node) -> Node:
    """Return whether x is non-zero."""
    return x if x.kind is Kind.MASK else apply(Op.NE, x, ZERO)


def zero_of(x: Node) -> Node:
    return FALSE if x.kind is Kind.MASK else ZERO


def conjuncts(x: Node) -> list[Node]:
    """Return the masks that x is the conjunction of."""
    found: dict[Node, None] = {}
    seen, work = {TRUE}, [x]
    while work:
        if (node := work.pop()) not in seen:
            seen.add(node)
            if node.op == Op.AND:
                work += node.args[::-1]
            else:
                found[node] = None
    return list(found)


def both(masks: Iterable[Node]) -> Node:
    """Return the conjunction of masks, each one once."""
    parts = dict.fromkeys(part for each in masks for part in conjuncts(each))
    return reduce(lambda a, b: apply(Op.AND, a, b), parts, TRUE)


def broadcast(x: Node, shape: Sequence[Node], places: Sequence[int] | None = None) -> Node:
    """Spread x over a shape. Its axes go to `places`, by default the last ones."""
    if places is None and x.shape == shape:
        return x
    trailing = tuple(range(len(shape) - x.rank, len(shape)))
    places = trailing if places is None else tuple(places)
    if x.shape == tuple(shape) and places == trailing:
        return x
    if x.op == Op.BROADCAST:
        return broadcast(x.args[0], shape, [places[axis] for axis in x.attr])
    return _make(Op.BROADCAST, (x, *shape), places)


def may_lengthen(node: Node) -> bool:
    """Return whether a `broadcast` may lengthen an axis of size 1."""
    return node.args[0].shape != tuple(node.shape[place] for place in node.attr)


def longest(sizes: Iterable[Node]) -> Node:
    """Return the size that sizes broadcast to, if they do."""
    flat = {each for size in sizes for each in (size.args if size.op == Op.LONGEST else [size])}
    ordered = sorted(flat - {ONE}, key=lambda size: (size.op != Op.CONST, size.key))
    if len(ordered) < 2 or ordered[0].op == Op.CONST:
        return ordered[0] if ordered else ONE
    return _make(Op.LONGEST, tuple(ordered))


def position(index: Node, size: Node) -> tuple[Node, Node]:
    """Return an index as an integer, and whether it names a position of an axis."""
    index = number(index)
    integer = apply(Op.TRUNC, index)
    inside = apply(Op.INSIDE, integer, size)
    return integer, (
        inside if integer is index else apply(Op.AND, inside, apply(Op.EQ, integer, index))
    )


def gather(table: Node, ok: Node, indices: dict[int, Node]) -> Node:
    """Read a table at integer indices, given by axis."""
    axes = tuple(sorted(indices))
    return _make(Op.GATHER, (table, ok, *(indices[axis] for axis in axes)), axes)


def scatter(table: Node, ok: Node, value: Node, indices: dict[int, Node], adds: bool) -> Node:
    axes = tuple(sorted(indices))
    args = (number(table), ok, number(value), *(indices[axis] for axis in axes))
    return _make(Op.SCATTER, args, (axes, adds))


def einsum(operands: Sequence[tuple[Node, str]], output: str) -> Node:
    nodes, inputs = zip(*operands, strict=True)
    return _make(Op.EINSUM, nodes, (inputs, output))


def coordinates(shape: Sequence[Node], axis: int) -> Node:
    """Return a tensor in which each entry is its own position along one axis."""
    return broadcast(apply(Op.IOTA, shape[axis]), shape, [axis])


def total(x: Node) -> Node:
    """Return the sum of all the entries of a tensor."""
    return einsum([(x, ascii_letters[: x.rank])], "")


def has_finite_total(x: Node) -> Node:
    """Return whether the entries add up to a finite number, as they cannot if one is not finite."""
    summed = total(x) if x.rank else x
    return apply(Op.EQ, apply(Op.SUB, summed, summed), ZERO)


def extreme(op: Op, x: Node) -> Node:
    """Return the `most` or the `least` of all the entries of a value."""
    while x.rank:
        x = apply(op, x)
    return x


def index(level: int, count: Node) -> Node:
    """Return the index that runs below `count`. See `indexed.py` for its level."""
    return _make(Op.INDEX, (count,), level)


def tabulated(index: Node, body: Node) -> Node:
    """Return the tensor whose rows are the body's values, one for each value of the index."""
    return _make(Op.BUILD, (index, body))


def reduced(how: Reduction, index: Node, body: Node) -> Node:
    """Join the body's values over an index, entry by entry."""
    return _make(Op.REDUCE, (index, number(body)), how)


def every(live: Node, index: Node, effects: Iterable[Node]) -> Node:
    """Return the effect that, where `live` holds, runs others for each value of an index."""
    return _make(Op.EVERY, (live, index, *effects))


def carried(loop_id: int, slot: int, kind: Kind, shape: Sequence[Node]) -> Node:
    return _make(Op.CARRIED, tuple(shape), Carried(loop_id, slot, kind))


def loop(parts: Loop) -> Node:
    lengths = len(parts.variables), len(parts.early_effects)
    label = LoopLabel(parts.id, parts.name, *lengths, parts.is_fixed_point)
    head = (parts.live, parts.count, parts.counter, parts.go)
    state = (*parts.variables, *parts.firsts, *parts.nexts)
    return _make(Op.LOOP, (*head, *state, *parts.early_effects, *parts.effects), label)
