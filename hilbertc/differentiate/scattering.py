"""Adding terms of cotangent into one table.

A term that is still over some indices adds to a place of its own for each of their values. Where
loops are quick, a nest of them does that, as one would by hand. Elsewhere the places and the values
are listed in tensors, for one scatter, and ragged rows are laid end to end rather than padded.
"""

from collections.abc import Sequence
from dataclasses import replace

from hilbertc.differentiate.cotangents import CotangentTerm, inside, shared_condition
from hilbertc.differentiate.lifting import padded, without_last_index
from hilbertc.differentiate.supply import Supply, active, counted_loop, extended, result
from hilbertc.differentiate.terms import added, entry_of_own_table, summed, zeros
from hilbertc.differentiate.upper_bounds import is_size, upper_bound
from hilbertc.ir import build, walk
from hilbertc.ir.build import ONE, TRUE, apply
from hilbertc.ir.nodes import Node
from hilbertc.ir.operations import Op


def joined(
    supply: Supply, shape: Sequence[Node], terms: Sequence[CotangentTerm], when: Node | None = None
) -> CotangentTerm:
    """Return the sum of some terms, as one with no indices."""
    when = when or shared_condition(terms)
    terms = [term.given(when) for term in terms]
    if supply.has_quick_loops:
        terms = [_with_steady_tables(supply, term) for term in terms]
    else:
        terms = [listed(supply, term, shape) for term in terms]
    whole = [term for term in terms if not term.indices]
    table = added([term.value for term in whole]) if whole else zeros(shape)
    table = _scattered(supply, table, [term for term in terms if term.indices], when)
    return CotangentTerm(table, when, all(term.has_gaps for term in whole))


def _with_steady_tables(supply: Supply, term: CotangentTerm) -> CotangentTerm:
    """Tabulate the reductions that no loop around them changes, such as a policy's argmax.

    Once the indices have become loops, the planner could no longer hoist them.
    """
    loops = frozenset[int]().union(*(part.loops for part in term.parts))
    levels = {index.attr for index in term.over}
    free = frozenset[int]().union(*(part.indices for part in term.parts))

    def own(node: Node) -> list[Node]:
        return [index for index in term.over if index.attr in node.indices]

    def is_steady(node: Node) -> bool:
        is_expensive = node.op in (Op.REDUCE, Op.EINSUM) and not node.rank and node.indices <= free
        return is_expensive and node.loops < loops and all(is_size(x.args[0]) for x in own(node))

    reached = walk.ordered(
        term.parts, lambda x: x.args if x.indices & levels and not is_steady(x) else ()
    )
    mapping = {index: index for index in term.over}
    for node in reached:
        if node.indices & levels and is_steady(node):
            mapping[node] = entry_of_own_table(node, own(node))
    return term.with_parts(supply.replaced(term.parts, mapping))


def _scattered(supply: Supply, table: Node, terms: Sequence[CotangentTerm], live: Node) -> Node:
    nests: dict[Node, list[CotangentTerm]] = {}
    for term in terms:
        if term.over:
            nests.setdefault(term.over[0], []).append(term)
        else:
            table = build.scatter(table, term.ok, term.value, term.indices, adds=True)
    for index, inner in nests.items():
        table = _looped(supply, table, index, inner, live)
    return table


def _looped(
    supply: Supply, table: Node, index: Node, terms: list[CotangentTerm], live: Node
) -> Node:
    """The loop's id is the index's level, so `sharing.py` can join it to those of other tables."""
    loop = counted_loop(index.attr, "scatter", live, index.args[0])
    # In a batch, an instance may sit out the iterations of a longer one.
    in_range = active(loop.id) if loop.count.varies else TRUE
    iterations = []
    for term in terms:
        term = replace(term, over=term.over[1:], ok=build.both([in_range, term.ok]))
        iterations.append(
            term.with_parts(supply.replaced(term.parts, {index: loop.counter}, in_range))
        )
    variable = supply.variable(loop.id, table.shape)
    following = _scattered(supply, variable, iterations, active(loop.id))
    return result(build.loop(extended(loop, [(variable, table, following)])), variable)


def listed(supply: Supply, term: CotangentTerm, shape: Sequence[Node]) -> CotangentTerm:
    """Return a term with tensors of indices, and over none unless its terms have no bound."""
    while term.over:
        levels = {index.attr for index in term.over}
        (count,) = term.over[-1].args
        if is_size(count):
            term = without_last_index(term, shape)
        elif all(not x.loops and x.indices <= levels for x in term.over):
            term = _end_to_end(supply, term)
        elif size := upper_bound(count):
            term = padded(supply, term, size)
        else:
            break
    return term


def _end_to_end(supply: Supply, term: CotangentTerm) -> CotangentTerm:
    """Replace a term's first two indices by one that runs through all their pairs."""
    outer, inner, *others = term.over
    counts = build.tabulated(outer, inner.args[0])
    flat = supply.index(apply(Op.NATURAL, summed(counts, ())))
    ends = {0: apply(Op.TRUNC, apply(Op.CUMULATE, counts))}
    starts = build.scatter(zeros(flat.args), inside(ends, flat.args), ONE, ends, adds=True)
    row = apply(Op.TRUNC, build.gather(apply(Op.CUMULATE, starts), TRUE, {0: flat}))
    start = build.gather(apply(Op.SUB, ends[0], counts), TRUE, {0: row})
    term = replace(term, over=tuple(others))
    # What is the same all along a row is still worked out once a row.
    mapping = {
        x: build.gather(build.tabulated(outer, x), TRUE, {0: row})
        for x in _reading_only(outer, term.parts, {x.attr for x in (inner, *others)})
    }
    mapping |= {outer: row, inner: apply(Op.TRUNC, apply(Op.SUB, flat, start))}
    term = term.with_parts(supply.replaced(term.parts, mapping))
    return replace(term, over=(flat, *term.over))


def _reading_only(index: Node, roots: Sequence[Node], inner_levels: set[int]) -> list[Node]:
    """Return the largest parts of some roots that read an index, and nothing bound inside it."""
    levels = {level for root in roots for level in root.indices} - inner_levels
    loops = {loop for root in roots for loop in root.loops}

    def is_part(node: Node) -> bool:
        return node.indices <= levels and node.loops <= loops and node.op != Op.MIX

    reached = walk.ordered(roots, lambda x: () if is_part(x) else x.args)
    return [x for x in reached if is_part(x) and index.attr in x.indices]
