"""The builtins that say something: `require`, `expect` and `trace`."""

from hilbertc.expand.use import Use
from hilbertc.expand.values import Value
from hilbertc.ir import build
from hilbertc.ir.nodes import Message, Node


def require(use: Use) -> Value:
    holds, *shown = _condition_and_values(use)
    use.context.check(holds, Message(tuple(use.text.split("{}"))), *shown)
    return use.values[1]


def expect(use: Use) -> Value:
    holds, *shown = _condition_and_values(use)
    use.context.expect(holds, use.text.split("{}"), shown, use.span)
    return use.values[1]


def trace(use: Use) -> Value:
    use.context.trace(use.text.split("{}"), [build.number(each) for each in use.nodes(1)])
    return use.values[0]


def _condition_and_values(use: Use) -> list[Node]:
    return use.context.aligned([build.mask(use.node(0)), *use.nodes(2)], use.span)
