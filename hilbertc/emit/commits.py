"""The end of a block: all that it needs is evaluated first, and only then do weights change."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from hilbertc.check.program import Definition
from hilbertc.emit.array_terms import ArrayTerms
from hilbertc.emit.code import tuple_of
from hilbertc.ir.nodes import Function, Node
from hilbertc.ir.primitives import picked_shape, widest


@dataclass(frozen=True)
class Commit:
    """A weight's new value, with the scatters that make it from the old one, if any do."""

    weight: str
    value: Node
    scatters: tuple[Node, ...] | None

    @property
    def needs(self) -> list[Node]:
        if self.scatters is None:
            return [self.value]
        return [arg for each in self.scatters for arg in each.args[1:]]


def commits_of(function: Function, block: Definition) -> list[Commit]:
    assert block.model
    found = []
    for weight, value in zip(block.assigns, function.results, strict=True):
        root, chain = value, []
        while root.op == "scatter":
            chain.append(root)
            root = root.args[0]
        in_place = root.op == "param" and root.attr[0] == block.model.qualified(weight.name)
        found.append(Commit(weight.name, value, tuple(chain[::-1]) if in_place else None))
    return found


def before_commits(function: Function, commits: list[Commit]) -> Function:
    """Return a function whose results are what the commits need."""
    return replace(function, results=tuple(x for each in commits for x in each.needs))


def commit_lines(commits: list[Commit], terms: ArrayTerms, call: str) -> Iterator[str]:
    for each in commits:
        if each.scatters is None:
            yield f'{call}.replace("{each.weight}", {terms.term(each.value)})'
        for scatter in each.scatters or ():
            (table, ok, value, *indices), (axes, adds) = scatter.args, scatter.attr
            depth, index = len(widest(tuple(indices))), terms.index(table, axes, indices)
            code = terms.lifted(value, len(picked_shape(table, axes, tuple(indices))))
            listed = f'"{each.weight}", {"_add_at" if adds else "_set_at"}, {tuple_of(index)}'
            yield f"{call}.update({listed}, {code}{terms.options(terms.guards(ok, depth), depth)})"
    yield f"{call}.commit()"
