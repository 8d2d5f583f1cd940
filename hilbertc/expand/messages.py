"""The builtins that say something: `require`, `expect` and `trace`."""

from collections.abc import Iterator

from hilbertc.expand.use import Use
from hilbertc.expand.values import Value
from hilbertc.ir import build
from hilbertc.ir.nodes import Message, Node
from hilbertc.nesting import leaves, paths
from hilbertc.nesting import shown as nest_text


def require(use: Use) -> Value:
    for parts, (holds, *shown) in _checks(use):
        use.context.check(holds, Message(tuple(parts)), *shown)
    return use.values[1]


def expect(use: Use) -> Value:
    for parts, (holds, *shown) in _checks(use):
        use.context.expect(holds, parts, shown, use.span)
    return use.values[1]


def trace(use: Use) -> Value:
    parts, shown = _message(use, 1)
    use.context.trace(parts, [build.number(each) for each in shown])
    return use.values[0]


def _checks(use: Use) -> Iterator[tuple[list[str], list[Node]]]:
    """Yield the texts of a message, and then its condition and values, aligned.

    A nest of conditions makes a check for each field, whose message names it.
    """
    (*parts, last), shown = _message(use, 2)
    condition = use.values[0]
    for field, each in zip(leaves(paths(condition, "")), leaves(condition), strict=True):
        holds = build.mask(use.context.node(each, use.spans[0]))
        ending = f"{last} (in `{field.lstrip('.')}`)" if field else last
        yield [*parts, ending], use.context.aligned([holds, *shown], use.span)


def _message(use: Use, start: int) -> tuple[list[str], list[Node]]:
    """Return texts, and the tensors between them. A record or a tuple is shown as it is written."""
    first, *rest = use.text.split("{}")
    parts, nodes = [first], list[Node]()
    for value, span, after in zip(use.values[start:], use.spans[start:], rest, strict=True):
        opening, *more = nest_text(value, lambda _: "{}", " ≔").split("{}")
        parts[-1:] = [parts[-1] + opening, *more[:-1], more[-1] + after]
        nodes += (use.context.node(each, span) for each in leaves(value))
    return parts, nodes
