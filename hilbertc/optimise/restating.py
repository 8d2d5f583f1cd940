"""Turning a comprehension that merely restates array operations into them.

`[x[j, i] for i < N, j < M]` is a transpose, and `[if i = k then v else x[i] for i < N]` an update,
whose laws then apply. One with more work in it stays, since a kernel makes it in one pass.
"""

from functools import partial

from hilbertc.ir import build, walk
from hilbertc.ir.build import TRUE, apply
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.indexed import Binder
from hilbertc.ir.nodes import Function, Node
from hilbertc.ir.operands import Gather
from hilbertc.ir.operations import Op, Reduction
from hilbertc.ir.primitives import free_axes
from hilbertc.optimise.rules import Rewrite, rewritten

_OVER_LAST_AXIS = {Reduction.MOST: Op.MOST, Reduction.LEAST: Op.LEAST, Reduction.ARGMAX: Op.ARGMAX}


def restate(function: Function, most_operations: int = 1) -> Function | None:
    """Return the function with such comprehensions replaced, if it has any."""
    rewrites: dict[Node, Rewrite] = {}
    for node, users in walk.users(function.roots).items():
        if node.op == Op.REDUCE:
            rewrites[node] = _reduction_as_array
        elif node.op == Op.BUILD and any(x is node or x.op != Op.BUILD for x in users):
            rewrites[node] = partial(_builds_as_array, most_operations)
    return rewritten(function, rewrites)


def plain_axes(gather: Node) -> dict[int, Node]:
    """Return the axes along which an unguarded read just runs from end to end, with their index."""
    read = Gather.of(gather)
    if read.ok is not TRUE or read.depth:
        return {}
    return {
        axis: index
        for axis, index in read.indices.items()
        if index.op == Op.INDEX and index.args[0] is read.table.shape[axis]
    }


def as_slice(gather: Node, indices: list[Node]) -> tuple[Node, list[Node]] | None:
    """Return the part of its table that a read covers as some indices run, and the order of those.

    Any axes that the read leaves whole must follow them. None means that it is no such read.
    """
    read, levels = Gather.of(gather), {index.attr for index in indices}
    running = {axis: x for axis, x in plain_axes(gather).items() if x in indices}
    fixed = {axis: x for axis, x in read.indices.items() if axis not in running}
    order = [running[axis] for axis in sorted(running)]
    if not running or len(set(order)) < len(order):
        return None
    if any(levels & x.indices for x in (read.table, *fixed.values())):
        return None
    if any(axis < max(running) for axis in free_axes(read.table, gather.attr)):
        return None
    return (build.gather(read.table, TRUE, fixed) if fixed else read.table), order


def _builds_as_array(most_operations: int, node: Node) -> Node | None:
    indices, body = [], node
    while body.op == Op.BUILD:
        binder = Binder.of(body)
        indices.append(binder.index)
        (body,) = binder.body
    if any(a.attr >= b.attr for a, b in zip(indices, indices[1:], strict=False)):
        return None
    is_plain = _operations(indices, _elsewhere(indices, body)) <= most_operations
    return _as_array(indices, body) if is_plain else None


def _reduction_as_array(node: Node) -> Node | None:
    binder = Binder.of(node)
    (term,) = binder.body
    if term.rank or binder.count.indices or binder.count.loops:
        return None
    if node.attr is Reduction.SUM and _tests_running_sums(term):
        tests = _as_array([binder.index], term.args[0])
        return tests and apply(Op.COUNT, tests)
    if node.attr is Reduction.SUM and not node.indices and (vectors := _dotted(binder)):
        return build.einsum([(vector, "k") for vector in vectors], "")
    if node.indices or term.op != Op.GATHER or not (terms := _as_array([binder.index], term)):
        return None
    if node.attr is Reduction.SUM:
        return build.einsum([(terms, "k")], "")
    return apply(_OVER_LAST_AXIS[node.attr], terms) if node.attr in _OVER_LAST_AXIS else None


def _dotted(binder: Binder) -> list[Node]:
    """Return two vectors, if a sum's term is the product of their entries."""
    (term,) = binder.body
    reads = term.args if term.op == Op.MUL else ()
    slices = [as_slice(x, [binder.index]) for x in reads if x.op == Op.GATHER]
    vectors = [found[0] for found in slices if found]
    return vectors if len(vectors) == 2 else []


def _tests_running_sums(term: Node) -> bool:
    """Return whether a term is [cumulate(w)[k] ≤ u], so that the sum is a search."""
    if term.op != Op.NUMBER or term.args[0].op not in (Op.LE, Op.LT):
        return False
    sums, _ = term.args[0].args
    return sums.op == Op.GATHER and Gather.of(sums).table.op == Op.CUMULATE


def _dependants(indices: list[Node], body: Node) -> list[Node]:
    levels = {index.attr for index in indices}
    reached = walk.ordered([body], lambda x: x.args if levels & x.indices else ())
    return [node for node in reached if levels & node.indices]


def _operations(indices: list[Node], body: Node) -> int:
    return sum(node.op in ENTRYWISE for node in _dependants(indices, body))


def _elsewhere(indices: list[Node], body: Node) -> Node:
    """Return what a body is away from the few positions that its tests `i = k` single out."""
    dependants = _dependants(indices, body)
    inside = set(dependants)
    changed: dict[Node, Node] = {}
    for node in dependants:
        varying = [arg for arg in node.args if arg in inside]
        if node.op in (Op.EQ, Op.NE) and not node.rank and varying in ([x] for x in indices):
            changed[node] = build.truth(node.op == Op.NE)
        elif node.op in ENTRYWISE:
            changed[node] = build.rebuilt(node, [changed.get(arg, arg) for arg in node.args])
    return changed.get(body, body)


def _as_array(indices: list[Node], body: Node) -> Node | None:
    """Return the tensor of a body's values, if it only combines plain reads entry by entry."""
    outer = tuple(index.args[0] for index in indices)
    arrays: dict[Node, Node] = {}

    def laid(x: Node, order: list[Node], own: tuple[Node, ...]) -> Node:
        places = [*map(indices.index, order), *range(len(outer), len(outer) + len(own))]
        return build.broadcast(x, outer + own, places)

    def widened(arg: Node, like: Node) -> Node:
        if arg not in arrays:
            return arg
        gap = like.rank - arg.rank
        places = [axis + gap if axis >= len(outer) else axis for axis in range(arrays[arg].rank)]
        return build.broadcast(arrays[arg], outer + like.shape, places)

    for node in _dependants(indices, body):
        if node in indices:
            arrays[node] = laid(apply(Op.IOTA, *node.args), [node], ())
        elif node.op in ENTRYWISE:
            arrays[node] = apply(node.op, *(widened(arg, node) for arg in node.args))
        elif node.op == Op.GATHER and (found := as_slice(node, indices)):
            arrays[node] = laid(*found, node.shape)
        else:
            return None
    return arrays.get(body)
