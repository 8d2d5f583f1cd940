"""The table of primitives: each one's type rule, reference meaning, cost and derivative.

Meanings take and return float64 arrays, and are written to be plainly right, not fast.
"""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import partial, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hilbertc.ir.derivatives import Partials, Rule
from hilbertc.ir.entrywise import ENTRYWISE, Entrywise
from hilbertc.ir.nodes import EXACT, LARGEST_COUNT, LARGEST_SIZE, Kind, Loop, Node, Type
from hilbertc.ir.operations import Op, Reduction

Array = NDArray[np.float64]
Nodes = tuple[Node, ...]


@dataclass(frozen=True)
class Primitive:
    """`type(args, attr)` and `meaning(node, *arrays)`. The interpreter supplies the rest.

    `cost(node)` gives sizes whose product is its number of steps, leaving out any body or
    iteration.
    """

    type: Callable[[Nodes, Any], Type]
    meaning: Callable[..., Any] | None = None
    _: KW_ONLY
    cost: Callable[[Node], Nodes]
    derivative: Partials | Rule | None = None


def widest(nodes: Nodes) -> Nodes:
    """Return the longest shape, of which the others are suffixes."""
    shape: Nodes = ()
    for node in nodes:
        if node.rank > len(shape):
            shape = node.shape
    return shape


def free_axes(table: Node, axes: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(axis for axis in range(table.rank) if axis not in axes)


def picked_shape(table: Node, axes: tuple[int, ...], indices: Nodes) -> Nodes:
    """Return the shape of what is read at indices: theirs, then the table's other axes."""
    return widest(indices) + tuple(table.shape[axis] for axis in free_axes(table, axes))


def letter_sizes(operands: Nodes, inputs: tuple[str, ...]) -> dict[str, Node]:
    """Return the size of each letter of an `einsum`."""
    sizes: dict[str, Node] = {}
    for operand, letters in zip(operands, inputs, strict=True):
        for letter, size in zip(letters, operand.shape, strict=True):
            if letter not in sizes or sizes[letter].constant == 1:
                sizes[letter] = size
    return sizes


def _entrywise_type(record: Entrywise, args: Nodes, _: None) -> Type:
    integer = all(arg.kind is Kind.INTEGER for arg in args)
    bounds = (
        record.bounds(*args) if record.bounds and (integer or record.kind is Kind.INTEGER) else None
    )
    if bounds and (record.kind is Kind.INTEGER or max(map(abs, bounds)) <= EXACT):
        return Type(Kind.INTEGER, widest(args), *bounds)
    return Type(record.kind, widest(args))


def _select_type(args: Nodes, _: None) -> Type:
    a, b = args[1:]
    kind = a.kind if a.kind is b.kind else Kind.REAL
    return Type(kind, widest(args), min(a.low, b.low), max(a.high, b.high))


def _const_type(_: Nodes, attr: tuple[Kind, str]) -> Type:
    value = int(float.fromhex(attr[1])) if attr[0] is Kind.INTEGER else 0
    return Type(attr[0], (), value, value)


def _einsum_type(args: Nodes, attr: tuple[Any, ...]) -> Type:
    sizes = letter_sizes(args, attr[0])
    is_mask = len(sizes) == len(attr[1]) and all(arg.kind is Kind.MASK for arg in args)
    return Type(Kind.MASK if is_mask else Kind.REAL, tuple(sizes[letter] for letter in attr[1]))


def _gather_type(args: Nodes, axes: tuple[int, ...]) -> Type:
    table = args[0]
    shape = picked_shape(table, axes, args[2:])
    return Type(table.kind, shape, min(table.low, 0), max(table.high, 0))


def _result_type(args: Nodes, slot: int) -> Type:
    loop = Loop.of(args[0])
    variable = loop.variables[loop.position(slot)]
    return Type(variable.kind, variable.shape, variable.low, variable.high)


def _position(shape: Nodes) -> Type:
    return Type(Kind.INTEGER, shape, 0, LARGEST_SIZE)


def _index_type(args: Nodes, _: int) -> Type:
    return Type(Kind.INTEGER, (), 0, max(min(args[0].high, 2 * LARGEST_COUNT) - 1, 0))


def _counter_type(args: Nodes, loop: int) -> Type:
    is_counted = args[0].kind is Kind.INTEGER
    return _index_type(args, loop) if is_counted else Type(Kind.INTEGER, (), 0, 2 * LARGEST_COUNT)


def _build_type(args: Nodes, _: None) -> Type:
    index, body = args
    return Type(body.kind, (index.args[0], *body.shape), body.low, body.high)


def _reduce_type(args: Nodes, how: Reduction) -> Type:
    index, body = args
    if how is Reduction.ARGMAX:
        return Type(Kind.INTEGER, body.shape, 0, index.high)
    return Type(Kind.REAL, body.shape)


def _reduce(node: Node, terms: Array) -> Any:
    match node.attr:
        case Reduction.SUM:
            return terms.sum(axis=0)
        case Reduction.PRODUCT:
            return terms.prod(axis=0)
        case Reduction.MOST:
            return terms.max(axis=0, initial=-np.inf)
        case Reduction.LEAST:
            return terms.min(axis=0, initial=np.inf)
    return _argmax(node, np.moveaxis(terms, 0, -1))


def _laid(x: Array, places: list[int], rank: int) -> Array:
    """Put x's axes at the given places among `rank` axes."""
    ordered = np.transpose(x, np.argsort(places))
    return np.expand_dims(ordered, [axis for axis in range(rank) if axis not in places])


def _broadcast(node: Node, x: Array, *sizes: Array) -> Array:
    return np.broadcast_to(_laid(x, list(node.attr), node.rank), [int(size) for size in sizes])


def _einsum(node: Node, *operands: Array) -> Any:
    inputs, output = node.attr
    letters = list(dict.fromkeys(output + "".join(inputs)))
    term, kept = np.ones(()), np.ones((), bool)
    for arg, x, own in zip(node.args, operands, inputs, strict=True):
        distinct = "".join(dict.fromkeys(own))
        x = _laid(np.einsum(f"{own}->{distinct}", x), [*map(letters.index, distinct)], len(letters))
        term, kept = (term, kept & (x != 0)) if arg.kind is Kind.MASK else (term * x, kept)
    return np.where(kept, term, 0.0).sum(axis=tuple(range(len(output), len(letters))))


def _cells(axes: tuple[int, ...], table: Array, ok: Array, indices: tuple[Array, ...]) -> Any:
    """Yield each position of the indices where `ok` holds, with the cell that it names."""
    ok, *spread = np.broadcast_arrays(ok, *indices)
    for at in np.ndindex(ok.shape):
        if ok[at]:
            named = {axis: int(index[at]) for axis, index in zip(axes, spread, strict=True)}
            if not all(0 <= position < table.shape[axis] for axis, position in named.items()):
                raise IndexError(f"an unguarded index {named} is outside {table.shape}")
            yield at, tuple(named.get(axis, slice(None)) for axis in range(table.ndim))


def _picked_zeros(axes: tuple[int, ...], table: Array, indices: tuple[Array, ...]) -> Array:
    rest = tuple(size for axis, size in enumerate(table.shape) if axis not in axes)
    return np.zeros(np.broadcast_shapes(*(index.shape for index in indices)) + rest)


def _gather(axes: tuple[int, ...], table: Array, ok: Array, *indices: Array) -> Array:
    picked = _picked_zeros(axes, table, indices)
    for at, cell in _cells(axes, table, ok, indices):
        picked[at] = table[cell]
    return picked


def _scatter(node: Node, table: Array, ok: Array, value: Array, *indices: Array) -> Array:
    axes, adds = node.attr
    table, value = table.copy(), np.broadcast_to(value, _picked_zeros(axes, table, indices).shape)
    for at, cell in _cells(axes, table, ok, indices):
        table[cell] = table[cell] + value[at] if adds else value[at]
    return table


def _search(_: Node, table: Array, ok: Array, u: Array, *indices: Array) -> Any:
    return np.sum(np.cumsum(_gather(tuple(range(len(indices))), table, ok, *indices)) <= u)


def _argmax(_: Node, x: Array) -> Any:
    return np.argmax(x, axis=-1) if x.shape[-1] else np.zeros(x.shape[:-1])


def _solve(_: Node, a: Array, b: Array) -> Any:
    try:
        return np.linalg.solve(a, b)
    except np.linalg.LinAlgError:
        return np.full(b.shape, np.nan)


def _gaussian(node: Node, seed: Array, *sizes: Array) -> Any:
    return np.random.default_rng([int(seed), node.attr]).standard_normal([*map(int, sizes)])


def _longest(_: Node, *sizes: Array) -> Any:
    return reduce(lambda a, b: b if a == 1 else a, sizes)


def _apply(record: Entrywise, _: Node, *operands: Array) -> Any:
    return record.meaning(*operands)


def _like_first(args: Nodes, _: object) -> Type:
    return Type(Kind.REAL, args[0].shape)


def _first(_: Node, x: Array, *__: Array) -> Array:
    return x


def _last_axis_gone(args: Nodes, _: None) -> Type:
    return Type(Kind.REAL, args[0].shape[:-1])


def _no_steps(_: Node) -> Nodes:
    return ()


def _each_entry(node: Node) -> Nodes:
    return node.shape


def _each_operand_entry(node: Node) -> Nodes:
    return widest(node.args)


def _each_term(node: Node) -> Nodes:
    return tuple(letter_sizes(node.args, node.attr[0]).values())


def _search_steps(node: Node) -> Nodes:
    table = node.args[0]
    is_prepared = table.op == Op.SAMPLER and not table.loops and not table.indices
    return () if is_prepared else table.shape[-1:]


PRIMITIVES = {
    name: Primitive(
        _select_type if name == Op.SELECT else partial(_entrywise_type, record),
        partial(_apply, record),
        cost=_each_entry,
        derivative=record.derivative,
    )
    for name, record in ENTRYWISE.items()
} | {
    Op.CONST: Primitive(
        _const_type, lambda node: node.constant, cost=_no_steps, derivative=Rule.FLAT
    ),
    # size() of an argument's axis, and param(*sizes); attr is the name, and the name and kind.
    Op.SIZE: Primitive(lambda _, __: _position(()), cost=_no_steps, derivative=Rule.FLAT),
    Op.PARAM: Primitive(
        lambda args, attr: Type(attr[1], args), cost=_no_steps, derivative=Rule.FLAT
    ),
    # longest(*sizes): the size that they broadcast to.
    Op.LONGEST: Primitive(
        lambda a, _: Type(Kind.INTEGER, (), 0, max(x.high for x in a)),
        _longest,
        cost=_no_steps,
        derivative=Rule.FLAT,
    ),
    Op.IOTA: Primitive(
        lambda args, _: _position(args),
        lambda _, n: np.arange(n),
        cost=_each_entry,
        derivative=Rule.FLAT,
    ),
    # broadcast(x, *sizes): attr gives the place of each axis of x, which has that size or 1.
    Op.BROADCAST: Primitive(
        lambda a, _: Type(a[0].kind, a[1:], a[0].low, a[0].high),
        _broadcast,
        cost=_no_steps,
        derivative=Rule.LINEAR,
    ),
    # stack(size, *items)
    Op.STACK: Primitive(
        lambda args, _: Type(Kind.REAL, (args[0], *widest(args[1:]))),
        lambda _, __, *items: np.array(items),
        cost=_each_entry,
        derivative=Rule.LINEAR,
    ),
    # einsum(*operands): attr is the subscripts. A term is left out where a mask operand is 0.
    Op.EINSUM: Primitive(_einsum_type, _einsum, cost=_each_term, derivative=Rule.MULTILINEAR),
    Op.CUMULATE: Primitive(
        lambda args, _: Type(Kind.REAL, args[0].shape),
        lambda _, x: np.cumsum(x, axis=-1),
        cost=_each_entry,
        derivative=Rule.LINEAR,
    ),
    Op.MOST: Primitive(
        _last_axis_gone,
        lambda _, x: np.max(x, axis=-1, initial=-np.inf),
        cost=_each_operand_entry,
        derivative=Rule.EXTREME,
    ),
    Op.LEAST: Primitive(
        _last_axis_gone,
        lambda _, x: np.min(x, axis=-1, initial=np.inf),
        cost=_each_operand_entry,
        derivative=Rule.EXTREME,
    ),
    Op.ARGMAX: Primitive(
        lambda args, _: _position(args[0].shape[:-1]),
        _argmax,
        cost=_each_operand_entry,
        derivative=Rule.FLAT,
    ),
    # Along the last axis: stable, with NaN last.
    Op.ARGSORT: Primitive(
        lambda args, _: _position(args[0].shape),
        lambda _, x: np.argsort(x, kind="stable"),
        cost=_each_entry,
        derivative=Rule.FLAT,
    ),
    Op.COUNT: Primitive(
        lambda args, _: _position(args[0].shape[:-1]),
        lambda _, x: x.sum(axis=-1),
        cost=_each_operand_entry,
        derivative=Rule.FLAT,
    ),
    # overall(x): a scalar, summed over all the instances of a call. It may only choose between
    # ways to the same result, and is read outside every loop and index.
    Op.OVERALL: Primitive(
        lambda _, __: Type(Kind.REAL), _first, cost=_no_steps, derivative=Rule.FLAT
    ),
    # nonzero(mask, count(mask))
    Op.NONZERO: Primitive(
        lambda a, _: _position(a[1:]),
        lambda _, x, __: np.flatnonzero(x),
        cost=_each_operand_entry,
        derivative=Rule.FLAT,
    ),
    # solve(a, b): NaN throughout where a is singular.
    Op.SOLVE: Primitive(
        lambda args, _: Type(Kind.REAL, args[1].shape),
        _solve,
        cost=lambda node: node.args[0].shape + node.shape[:1],
        derivative=Rule.INVERSE,
    ),
    # gather(table, ok, *indices): attr is the axes indexed. Indices are in range where `ok`
    # holds, and the result is 0 elsewhere.
    Op.GATHER: Primitive(
        _gather_type,
        lambda node, *operands: _gather(node.attr, *operands),
        cost=_each_entry,
        derivative=Rule.LINEAR,
    ),
    # scatter(table, ok, value, *indices): attr is the axes, and whether it adds or overwrites.
    Op.SCATTER: Primitive(
        lambda args, _: Type(Kind.REAL, args[0].shape),
        _scatter,
        cost=lambda node: picked_shape(node, node.attr[0], node.args[3:]),
        derivative=Rule.LINEAR,
    ),
    # search(table, ok, u, *indices): how many running sums of the gathered row are at most u.
    Op.SEARCH: Primitive(
        lambda _, __: _position(()), _search, cost=_search_steps, derivative=Rule.FLAT
    ),
    # sampler(table): the table, marked as worth preparing for many searches.
    Op.SAMPLER: Primitive(
        lambda args, _: Type(Kind.REAL, args[0].shape),
        lambda _, x: x,
        cost=_each_entry,
        derivative=Rule.LAST,
    ),
    # gaussian(seed, *sizes): attr is the number of the weight that it starts.
    Op.GAUSSIAN: Primitive(
        lambda args, _: Type(Kind.REAL, args[1:]), _gaussian, cost=_each_entry, derivative=Rule.FLAT
    ),
    # mark(active, x): x, as one binding of a name that a derivative is taken by. attr is the name,
    # a number and, for a name of the source, the path of the field. `active` is that of the loop in
    # whose iteration the binding is made, or true.
    Op.MARK: Primitive(
        lambda args, _: Type(Kind.REAL, args[1].shape),
        lambda _, __, x: x,
        cost=_no_steps,
        derivative=Rule.LAST,
    ),
    # frozen(x, like): x, with the derivative of `like`, which has its shape.
    Op.FROZEN: Primitive(_like_first, _first, cost=_no_steps, derivative=Rule.LAST),
    # derivative(e, mark)
    Op.DERIVATIVE: Primitive(
        lambda args, _: Type(Kind.REAL, args[0].shape + args[1].shape),
        cost=_each_entry,
        derivative=Rule.PENDING,
    ),
    # converges(derivative): whether every implicit derivative that it needs was found.
    Op.CONVERGES: Primitive(lambda _, __: Type(Kind.MASK), cost=_no_steps, derivative=Rule.FLAT),
    # Whether a derivative passes through the surrogate that attr numbers. With no attr, it is
    # `checked_reads.REPEATED`.
    Op.PASSED: Primitive(lambda _, __: Type(Kind.MASK), cost=_no_steps, derivative=Rule.FLAT),
    # chain(*operands): an einsum that also leaves out a term where an operand with gaps is 0.
    # attr is the subscripts, and whether each operand has gaps.
    Op.CHAIN: Primitive(_einsum_type, cost=_each_term, derivative=Rule.MULTILINEAR),
    # check(live, holds, *values): attr is the `Message`.
    Op.CHECK: Primitive(
        lambda _, __: Type(Kind.MASK), cost=_each_operand_entry, derivative=Rule.FLAT
    ),
    # trace(live, *values): prints them whole, between the texts in attr.
    Op.TRACE: Primitive(
        lambda _, __: Type(Kind.MASK), cost=_each_operand_entry, derivative=Rule.FLAT
    ),
    # See `indexed.py`. The meaning of a `build` or a `reduce` is given the body's values, stacked.
    Op.INDEX: Primitive(_index_type, cost=_no_steps, derivative=Rule.FLAT),
    Op.BUILD: Primitive(
        _build_type, lambda _, rows: rows, cost=_each_entry, derivative=Rule.LINEAR
    ),
    Op.REDUCE: Primitive(
        _reduce_type,
        _reduce,
        cost=lambda node: (node.args[0].args[0], *node.shape),
        derivative=Rule.REDUCTION,
    ),
    Op.EVERY: Primitive(
        lambda _, __: Type(Kind.MASK), cost=lambda node: node.args[1].args[:1], derivative=Rule.FLAT
    ),
    # See `Loop`. counter(count) and active() take the loop's id; `active` is 0 only for an
    # instance that has ended while others of its batch go on.
    Op.LOOP: Primitive(lambda _, __: Type(Kind.MASK), cost=_no_steps, derivative=Rule.RECURRENCE),
    Op.COUNTER: Primitive(_counter_type, cost=_no_steps, derivative=Rule.FLAT),
    Op.ACTIVE: Primitive(lambda _, __: Type(Kind.MASK), cost=_no_steps, derivative=Rule.FLAT),
    Op.CARRIED: Primitive(
        lambda args, attr: Type(attr.kind, args, -attr.limit, attr.limit),
        cost=_no_steps,
        derivative=Rule.RECURRENCE,
    ),
    # result(loop): attr is the slot of the carried value.
    Op.RESULT: Primitive(_result_type, cost=_no_steps, derivative=Rule.RECURRENCE),
}
