"""The array lowering's `if`s.

An arm runs only if some instance takes it. A tensor that is changed in place stays in one array:
each arm writes just the rows of its own instances, and so never disturbs what the other reads.
"""

from hilbertc.ir import build
from hilbertc.ir.nodes import Node
from hilbertc.ir.operands import Select
from hilbertc.ir.operations import Op
from hilbertc.plan.checked_rows import REDUCTIONS
from hilbertc.plan.steps import Block, Branch
from hilbertc.targets.code import DTYPES, call, conjunction
from hilbertc.targets.numpy.array_terms import ALWAYS
from hilbertc.targets.numpy.writer import Writer


def write_branch(writer: Writer, step: Branch, owned: set[Node]) -> None:
    """Write a branch. Those of its selects that are `owned` get storage of their own."""
    condition = writer.stored(Select.of(step.selects[0]).condition)
    if condition == ALWAYS and not step.donors and owned.isdisjoint(step.selects):
        return _write_first_arm(writer, step)
    # The arms write code for a donor's own batch axes, so one that lacks any must stay as it is.
    narrow = [
        x for select, x in step.donors.items() if writer.frame_of(x) != writer.frame_of(select)
    ]
    with writer.scope(), writer.sparing(narrow):
        kept = {
            select: writer.own(donor, donor, writer.frame_of(select), is_donated=True)
            for select, donor in step.donors.items()
            if donor not in narrow
        }
        then = _write_arm(writer, step, step.arms[0], kept, True)
        otherwise = _write_arm(writer, step, step.arms[1], kept, False)
    for select in step.selects:
        if select in kept:
            writer.terms.names[select] = kept[select]
            writer.terms.owned.add(select)
            continue
        chosen = call("_choose", condition, then[select], otherwise[select], str(select.rank))
        if select in owned:
            writer.store_owned(select, chosen, writer.frame_of(select))
        else:
            writer.store(select, chosen)


def _write_first_arm(writer: Writer, step: Branch) -> None:
    """Write a branch on whether a loop goes on, where every instance runs that to its end."""
    with writer.scope():
        writer.block(step.arms[0])
        arms = (build.broadcast(Select.of(x).then, x.shape) for x in step.selects)
        codes = [writer.terms.detached(x, y.kind) for x, y in zip(arms, step.selects, strict=True)]
    for select, code in zip(step.selects, codes, strict=True):
        writer.store(select, code)


def _write_arm(
    writer: Writer, step: Branch, block: Block, kept: dict[Node, str], wanted: bool
) -> dict[Node, str]:
    """Write one arm, and return its values for the selects that are not `kept` in place."""
    terms, lines = writer.terms, writer.lines
    test = Select.of(step.selects[0]).condition
    condition = terms.term(test)
    arms = {x: Select.of(x).then if wanted else Select.of(x).otherwise for x in step.selects}
    plain = [select for select in step.selects if select not in kept]

    def value(select: Node) -> str:
        return terms.detached(build.broadcast(arms[select], select.shape), select.kind)

    def is_in_place(select: Node) -> bool:
        return terms.names.get(arms[select]) == kept[select]

    def is_wasted(arm: Node) -> bool:
        """Printed in the choice, a tensor is worked out even if the whole batch passes it by."""
        is_work = arm not in terms.names and arm.op != Op.BROADCAST
        return is_work and (arm.op in REDUCTIONS or (bool(arm.rank) and not test.varies))

    if not block and all(map(is_in_place, kept)) and not any(map(is_wasted, arms.values())):
        return {select: value(select) for select in plain}
    names = {x: writer.fresh_name(x, "_then" if wanted else "_else") for x in plain}
    mask = condition if wanted else f"np.logical_not({condition})"
    with (
        writer.scope(),
        writer.local_names(),
        writer.masked(list(kept.values()), mask),
        writer.guarded(*writer.guards, test if wanted else build.apply(Op.NOT, test)),
        lines.under(f"if _taken({condition}, {wanted})"),
    ):
        writer.block(block)
        lines.assign([(name, value(select)) for select, name in names.items()])
        for select, name in kept.items():
            if not is_in_place(select):
                new = terms.lifted(arms[select], select.rank)
                where = conjunction(writer.storage[name].masks)
                lines.add(call("_overwrite", name, new, where, str(select.rank)))
    if names:
        with lines.under("else"):
            lines.assign([(name, _stand_in(writer, select)) for select, name in names.items()])
    return names


def _stand_in(writer: Writer, select: Node) -> str:
    """Print the value of an arm that did not run, which is never chosen."""
    if select.rank:
        return call("_blank", writer.terms.shape(select.shape), DTYPES[select.kind])
    return f"_cast(0, {DTYPES[select.kind]})"
