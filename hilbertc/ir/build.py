"""Making nodes. Constants fold and integer sums take one form, so equal sizes are one node."""

import math
import os
import threading
import weakref
import zlib
from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.nodes import EXACT, IN_INDEX, IN_LOOP, Carried, Kind, Loop, LoopLabel, Node
from hilbertc.ir.operations import BINDERS, Op, Reduction
from hilbertc.ir.primitives import PRIMITIVES, widest

Linear = tuple[dict[Node, int], int]

_MOST_ATOMS = 3
_TAKE_MASKS = frozenset({Op.AND, Op.OR, Op.NOT, Op.NUMBER, Op.SELECT})
_interned: weakref.WeakValueDictionary[Any, Node] = weakref.WeakValueDictionary()
_interning = threading.Lock()
if hasattr(os, "register_at_fork"):  # or a child could inherit it held
    os.register_at_fork(
        before=_interning.acquire,
        after_in_parent=_interning.release,
        after_in_child=_interning.release,
    )


def _make(op: Op, args: tuple[Node, ...], attr: Any = None) -> Node:
    # Keyed by identity: a key that held its nodes would free a deep graph by deep recursion.
    identity = (op, attr, *map(id, args))
    if (node := _interned.get(identity)) is not None:
        return node
    type_ = PRIMITIVES[op].type(args, attr)
    loops: frozenset[int] = frozenset()
    indices: frozenset[int] = frozenset()
    varies: frozenset[str] = frozenset()
    for arg in args:
        loops, indices, varies = loops | arg.loops, indices | arg.indices, varies | arg.varies
    if op == Op.PARAM:
        varies = frozenset([attr[0]])
    elif op == Op.COUNTER:
        loops, varies = loops | {attr}, frozenset()
    elif op in (Op.CARRIED, Op.ACTIVE):
        loops, varies = frozenset([attr if op == Op.ACTIVE else attr.loop]), frozenset([IN_LOOP])
    elif op == Op.LOOP:
        loops -= {attr.id}
        varies = varies | {IN_LOOP} if loops else varies - {IN_LOOP}
    if op == Op.INDEX:
        indices |= {attr}
    elif op in BINDERS:
        indices -= {args[1 if op == Op.EVERY else 0].attr}
    varies = varies | {IN_INDEX} if indices else varies - {IN_INDEX}
    key = hash((zlib.crc32(f"{op}{attr}".encode()), *(arg.key for arg in args)))
    form = _linear_form(op, args) if type_.kind is Kind.INTEGER and not type_.shape else None
    typed = (type_.kind, type_.shape, type_.low, type_.high)
    node = Node(op, args, attr, *typed, loops, indices, varies, key, form)
    with _interning:
        return _interned.setdefault(identity, node)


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
    if op not in _TAKE_MASKS:
        args = tuple(map(number, args))
    elif op == Op.SELECT and (args[1].kind is Kind.MASK) != (args[2].kind is Kind.MASK):
        args = (args[0], number(args[1]), number(args[2]))
    if op == Op.SELECT and args[0].op == Op.CONST:
        return broadcast(args[1] if args[0] is TRUE else args[2], widest(args))
    if op == Op.SELECT and args[1] is args[2]:
        return broadcast(args[1], widest(args))
    if op in (Op.AND, Op.OR):
        for known, other in (args, args[::-1]):
            if known.op == Op.CONST:
                return other if (known is TRUE) == (op == Op.AND) else broadcast(known, other.shape)
    if op != Op.MIX and all(arg.op == Op.CONST for arg in args):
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
    """Read a table at whole indices, given by axis."""
    axes = tuple(sorted(indices))
    return _make(Op.GATHER, (table, ok, *(indices[axis] for axis in axes)), axes)


def scatter(table: Node, ok: Node, value: Node, indices: dict[int, Node], adds: bool) -> Node:
    axes = tuple(sorted(indices))
    args = (number(table), ok, number(value), *(indices[axis] for axis in axes))
    return _make(Op.SCATTER, args, (axes, adds))


def einsum(operands: Sequence[tuple[Node, str]], output: str) -> Node:
    nodes, inputs = zip(*operands, strict=True)
    return _make(Op.EINSUM, nodes, (inputs, output))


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
