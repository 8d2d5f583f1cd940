"""Finding the forms that stay several times slower than a loop by hand, and what to write."""

from collections.abc import Iterator

from hilbertc.ir import build, walk
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.indexed import Binder
from hilbertc.ir.nodes import Kind, Loop, Node
from hilbertc.ir.operands import Gather, Scatter, Select
from hilbertc.ir.operations import Op
from hilbertc.tools.explain.layout import Layout, Placed
from hilbertc.tools.explain.wording import Wording


def slow_forms(layout: Layout, words: Wording) -> Iterator[str]:
    for each in layout.placed:
        if _improves_cell_by_cell(each):
            yield (
                f"{words.place(each.nest)}: {words.tensor(each.node)} is improved one entry at a "
                "time, which cannot run in lanes; if no step needs what an earlier one wrote, make "
                "all the entries at once, as in `[min(d[j], d[k] + w[k, j]) for j < N]`"
            )
        if each.node.op == Op.LOOP:
            loop = Loop.of(each.node)
            for table, following in zip(loop.variables, loop.nexts, strict=True):
                if _is_remade_for_a_line(table, following):
                    yield (
                        f"{words.place((loop.counter,))}: all of {words.tensor(table)} is made "
                        "again to change one line of it; update that line in an inner loop, as in "
                        "`let c[i, i + l] ≔ …`"
                    )


def _improves_cell_by_cell(each: Placed) -> bool:
    """Return whether an inner loop goes along a row, and keeps the better of old and new."""
    loops = [x for x in each.nest if x.op == Op.COUNTER]
    if not (each.is_in_kernel and each.node.op == Op.SCATTER and len(loops) > 1):
        return False
    table, ok, value, indices, adds = Scatter.of(each.node)
    if adds or table.op != Op.CARRIED or len(indices) < table.rank or Scatter.of(each.node).depth:
        return False
    place = walk.ordered([indices[table.rank - 1]], lambda x: x.args if x.op in ENTRYWISE else ())
    choices = (x for x in (value, *build.conjuncts(ok)) if x.op in (Op.MIN, Op.MAX, Op.LT, Op.LE))
    reads = (Gather.of(x) for choice in choices for x in choice.args if x.op == Op.GATHER)
    return loops[-1] in place and any(x.table is table and x.indices == indices for x in reads)


def _is_remade_for_a_line(table: Node, following: Node) -> bool:
    """Return whether each entry of a table stays as it is, unless its indices meet an equation."""
    indices, body = [], following
    while body.op == Op.BUILD:
        indices.append(Binder.of(body).index)
        (body,) = Binder.of(body).body
    if len(indices) < 2 or body.op != Op.SELECT:
        return False
    condition, _, otherwise = Select.of(body)
    read = Gather.of(otherwise) if otherwise.op == Op.GATHER else None
    if not read or read.table is not table or list(read.indices.values()) != indices:
        return False
    equations = (x for x in build.conjuncts(condition) if x.op == Op.EQ and x.indices)
    return any(all(side.kind is Kind.INTEGER for side in x.args) for x in equations)
