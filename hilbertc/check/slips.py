"""The warnings that the text alone gives: an index that no axis has, and `=` meant to assign."""

from collections.abc import Iterator

from hilbertc.diagnostics import Diagnostic, warning
from hilbertc.syntax import tree


def impossible_indices(indexing: tree.Index | tree.Update) -> Iterator[Diagnostic]:
    """Yield a warning for each negative or fractional literal among some indices."""
    effect = "reads 0" if isinstance(indexing, tree.Index) else "changes nothing"
    table = indexing.table.name if isinstance(indexing.table, tree.Name) else "x"
    for axis, index in enumerate(indexing.indices):
        for number in _listed(index):
            value = _written_value(number)
            if value is None or (value >= 0 and value.is_integer()):
                continue
            hint = "positions are 0, 1, 2, …; `floor` rounds a number down to one"
            if value.is_integer():
                length = f"rows({table}[{', '.join('0' * axis)}])" if axis else f"rows({table})"
                hint = f"to count from the end, write `{length} − {-value:.0f}`"
            title = f"no axis has a position {number.span.text}, so this {effect}"
            yield warning("H703", title, number.span, hint=hint)


def comparisons_as_assignments(loop: tree.Loop) -> Iterator[Diagnostic]:
    """Yield a warning wherever the next value of a carried `x` is `x = …` or `x[i] = …`."""
    ends = [loop.body]
    while ends:
        end = ends.pop()
        if isinstance(end, tree.Let | tree.If):
            ends += tree.children(end)[1:]
            continue
        values = end.items if isinstance(end, tree.Tuple) else (end,)
        for name, value in zip(loop.carried, values, strict=False):
            if _looks_like_assigning(value, name.name):
                title = f"this compares, so the next `{name.name}` is made of ones and zeros"
                hint = "give just the next value, or update an entry with `let x[i] ≔ v in x`;\n"
                yield warning("H705", title, value.span, hint=hint + "`==` says that it is meant")


def _looks_like_assigning(value: tree.Expression, name: str) -> bool:
    if not isinstance(value, tree.Operation) or value.operator != "eq":
        return False
    left, right = value.operands
    target = left.table if isinstance(left, tree.Index) else left
    sign = left.span.source.text[left.span.end : right.span.start]
    return isinstance(target, tree.Name) and target.name == name and "==" not in sign


def _listed(index: tree.Expression) -> Iterator[tree.Expression]:
    """Yield an index or, if it is a literal tensor, each of its entries."""
    work = [index]
    while work:
        if isinstance(each := work.pop(), tree.Literal):
            work += reversed(each.items)
        else:
            yield each


def _written_value(index: tree.Expression) -> float | None:
    """Return the value of a number such as `-1`, `0.5` or `1 / 2`."""
    if isinstance(index, tree.Operation) and index.operator == "div":
        above, below = map(tree.literal_value, index.operands)
        return above / below if above is not None and below else None
    return tree.literal_value(index)
