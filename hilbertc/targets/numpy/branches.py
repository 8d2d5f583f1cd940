"""The array lowering's `if`s.

An arm runs only if some instance takes it. A tensor that is changed in place stays in one array:
each arm writes just the rows of its own instances, and so never disturbs what the other reads.
"""

from contextlib import nullcontext
from dataclasses import dataclass

from hilbertc.ir import build
from hilbertc.ir.nodes import Node
from hilbertc.ir.operands import Select
from hilbertc.ir.operations import Op
from hilbertc.plan.checked_rows import REDUCTIONS
from hilbertc.plan.steps import Branch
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
        names = {x: writer.fresh_name(x) for x in step.selects if x not in kept}
        _Arms(writer, step, kept, names).write()
    for select in step.selects:
        writer.terms.names[select] = kept.get(select) or names[select]
        if select in kept:
            writer.terms.owned.add(select)
        elif select in owned:
            writer.store_owned(select, names[select], writer.frame_of(select))


def _write_first_arm(writer: Writer, step: Branch) -> None:
    """Write a branch on whether a loop goes on, where every instance runs that to its end."""
    with writer.scope():
        writer.block(step.arms[0])
        arms = (build.broadcast(Select.of(x).then, x.shape) for x in step.selects)
        codes = [writer.terms.detached(x, y.kind) for x, y in zip(arms, step.selects, strict=True)]
    for select, code in zip(step.selects, codes, strict=True):
        writer.store(select, code)


@dataclass(frozen=True)
class _Arms:
    """Writes the arms of a branch. Its selects are `kept` in place, or else have new `names`."""

    writer: Writer
    step: Branch
    kept: dict[Node, str]
    names: dict[Node, str]

    @property
    def _test(self) -> Node:
        return Select.of(self.step.selects[0]).condition

    def write(self) -> None:
        lines, condition = self.writer.lines, self.writer.terms.term(self._test)
        if self.writer.terms.is_uniform(self._test):
            return self._write_plain_if(condition)
        # One arm gives its values to every instance, and the other then takes its own instances.
        first = not self._is_work(True) or self._is_work(False)
        if self._is_work(first):
            with lines.under(f"if _taken({condition}, {first})"):
                self._write_arm(first)
            if self.names:
                with lines.under("else"):
                    for select, name in self.names.items():
                        lines.add(f"{name} = {_stand_in(self.writer, select)}")
        else:
            self._write_arm(first)
        is_work = self._is_work(not first)
        with lines.under(f"if _taken({condition}, {not first})") if is_work else nullcontext():
            self._write_arm(not first, chooses=True)

    def _write_plain_if(self, condition: str) -> None:
        """Write a branch that the whole batch takes alike."""
        lines = self.writer.lines
        with lines.apart() as then:
            self._write_arm(True)
        with lines.apart() as otherwise:
            self._write_arm(False)
        if then:
            with lines.under(f"if {condition}"):
                lines.add(*then)
        if otherwise:
            with lines.under("else" if then else f"if not {condition}"):
                lines.add(*otherwise)

    def _value(self, select: Node, wanted: bool) -> Node:
        return Select.of(select).then if wanted else Select.of(select).otherwise

    def _is_in_place(self, select: Node, wanted: bool) -> bool:
        return self.writer.terms.names.get(self._value(select, wanted)) == self.kept[select]

    def _is_work(self, wanted: bool) -> bool:
        """Return whether an arm is worth passing over, if no instance takes it."""

        def is_wasted(arm: Node) -> bool:
            is_new = arm not in self.writer.terms.names and arm.op != Op.BROADCAST
            return is_new and (arm.op in REDUCTIONS or (bool(arm.rank) and not self._test.varies))

        return (
            bool(self.step.arms[not wanted])
            or not all(self._is_in_place(select, wanted) for select in self.kept)
            or any(is_wasted(self._value(select, wanted)) for select in self.step.selects)
        )

    def _write_arm(self, wanted: bool, chooses: bool = False) -> None:
        """One that `chooses` leaves each variable as it is for the other arm's instances."""
        writer, terms, test = self.writer, self.writer.terms, self._test
        condition = terms.term(test)
        mask = condition if wanted else f"np.logical_not({condition})"
        with (
            writer.scope(),
            writer.masked(list(self.kept.values()), mask),
            writer.guarded(*writer.guards, test if wanted else build.apply(Op.NOT, test)),
        ):
            writer.block(self.step.arms[not wanted])
            for select, name in self.names.items():
                value = build.broadcast(self._value(select, wanted), select.shape)
                code = terms.detached(value, select.kind)
                if chooses:
                    both = (code, name) if wanted else (name, code)
                    code = call("_choose", condition, *both, str(select.rank))
                writer.lines.add(f"{name} = {code}")
            for select, name in self.kept.items():
                if not self._is_in_place(select, wanted):
                    new = terms.lifted(self._value(select, wanted), select.rank)
                    where = conjunction(writer.storage[name].masks)
                    writer.lines.add(call("_overwrite", name, new, where, str(select.rank)))


def _stand_in(writer: Writer, select: Node) -> str:
    """Print the value of an arm that did not run, which is never chosen."""
    if select.rank:
        return call("_blank", writer.terms.shape(select.shape), DTYPES[select.kind])
    return f"_cast(0, {DTYPES[select.kind]})"
