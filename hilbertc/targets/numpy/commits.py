"""The end of a block: all that it needs is evaluated first, and only then do weights change."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from hilbertc.check.program import Definition
from hilbertc.ir import build
from hilbertc.ir.nodes import Function, Node
from hilbertc.ir.operands import Scatter
from hilbertc.ir.operations import Op
from hilbertc.targets.code import call, tuple_of
from hilbertc.targets.numpy.array_terms import ArrayTerms

_NEGATED = ("np.multiply", build.const(-1))


@dataclass(frozen=True)
class Update:
    """A scatter into a weight or, if it has `scales`, into zeros that are scaled and then added."""

    scatter: Node
    scales: tuple[tuple[str, Node], ...] | None = None


@dataclass(frozen=True)
class Commit:
    """A weight's new value, with the updates that make it from the old one, if any do."""

    weight: str
    value: Node
    updates: tuple[Update, ...] | None

    @property
    def needs(self) -> list[Node]:
        if self.updates is None:
            return [self.value]
        scales = [number for each in self.updates for _, number in each.scales or ()]
        return [arg for each in self.updates for arg in each.scatter.args[1:]] + scales


def commits_of(function: Function, block: Definition) -> list[Commit]:
    """Return a commit for each weight that a block assigns, and none for any other definition."""
    found = []
    for weight, value in zip(block.assigned_paths, function.results, strict=False):
        assert block.model
        root, chain = value, []
        while step := _last_update(root):
            root = step[0]
            chain.append(step[1])
        in_place = root.op == Op.PARAM and root.attr[0] == block.model.qualified(weight)
        found.append(Commit(weight, value, tuple(chain[::-1]) if in_place else None))
    return found


def before_commits(function: Function, commits: list[Commit]) -> Function:
    """Return a function whose results are what the commits need."""
    needs = tuple(x for each in commits for x in each.needs)
    return replace(function, results=needs) if commits else function


def commit_lines(commits: list[Commit], terms: ArrayTerms, block: str) -> Iterator[str]:
    for each in commits:
        if each.updates is None:
            yield f'{block}.replace("{each.weight}", {terms.term(each.value)})'
        for update in each.updates or ():
            scatter = Scatter.of(update.scatter)
            index = tuple_of(terms.index(scatter.table, scatter.indices))
            value = terms.lifted(scatter.value, len(scatter.written))
            options = terms.options(scatter.ok, scatter.depth)
            helper = "_add_at" if scatter.adds else "_set_at"
            if update.scales is not None:
                listed = ", ".join(f"({op}, np.array({terms.real(x)}))" for op, x in update.scales)
                helper, options["scales"] = "_add_totals", f"[{listed}]" if listed else None
            yield call(f"{block}.update", f'"{each.weight}"', helper, index, value, **options)
    yield f"{block}.commit()"


def _last_update(node: Node) -> tuple[Node, Update] | None:
    """Read a node as a table, and an update that touches only some of its entries."""
    if node.op == Op.SCATTER:
        return node.args[0], Update(node)
    if node.op not in (Op.ADD, Op.SUB):
        return None
    for table, change in _orders(node):
        scales = [_NEGATED] if node.op == Op.SUB else []
        while step := _last_scale(change):
            change = step[0]
            scales.append(step[1])
        if table.shape == change.shape and _is_tally(change):
            return table, Update(change, tuple(scales[::-1]))
    return None


def _is_tally(node: Node) -> bool:
    """Tell whether a node is values added to zeros."""
    if node.op != Op.SCATTER or not node.attr[1] or not node.attr[0]:
        return False
    return node.args[0] is build.broadcast(build.ZERO, node.shape)


def _last_scale(node: Node) -> tuple[Node, tuple[str, Node]] | None:
    """Read a node as another, multiplied or divided by one number."""
    if node.op == Op.NEG:
        return node.args[0], _NEGATED
    if node.op not in (Op.MUL, Op.DIV):
        return None
    for scaled, by in _orders(node):
        number = by.args[0] if by.op == Op.BROADCAST else by
        if scaled.shape == node.shape and all(size is build.ONE for size in number.shape):
            return scaled, ("np.multiply" if node.op == Op.MUL else "np.divide", number)
    return None


def _orders(node: Node) -> list[tuple[Node, ...]]:
    """Return a node's two operands, and the other way round too if it commutes."""
    return [node.args, node.args[::-1]] if node.op in (Op.ADD, Op.MUL) else [node.args]
