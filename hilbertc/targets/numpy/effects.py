"""The array lowering's checks and traces."""

from collections.abc import Sequence

from hilbertc.ir import build
from hilbertc.ir.nodes import Node
from hilbertc.ir.operands import Check
from hilbertc.ir.primitives import widest
from hilbertc.plan.steps import Block
from hilbertc.targets.code import call, conjunction
from hilbertc.targets.numpy.writer import Writer


def write_check(writer: Writer, node: Node, operands: Block) -> None:
    """A mask that a loop never changes is tested before it, but a failure is still raised here."""
    check = Check.of(node)
    conditions, flag = writer.conditions(check.live), writer.flag_for(check.holds)
    tests = [f"not {flag}"] if flag else []
    tests += [f"_any({each})" for each in conditions if operands]
    if tests:
        with writer.lines.under(f"if {' and '.join(tests)}"):
            _write_if_reached(writer, node, operands)
    else:
        writer.block(operands)
        _write_require(writer, node)
    if not conditions:
        writer.terms.note_passed(node)


def _write_if_reached(writer: Writer, node: Node, operands: Block) -> None:
    """An unrolled loop holds only a call to a long check that it makes always or never."""
    lines, variables = writer.lines, writer.variables
    changing = range(writer.made_outside, len(variables))
    with writer.scope(), lines.apart() as body:
        writer.block(operands)
        _write_require(writer, node)
    if writer.definitions is None or all(x.loops for x in build.conjuncts(Check.of(node).live)):
        return lines.add(*body)
    checking = call(writer.fresh_name(node), *variables.mentioned(body, changing))
    writer.definitions += [f"def {checking}:", *(f"    {line}" for line in body)]
    lines.add(checking)


def _write_require(writer: Writer, node: Node) -> None:
    check, terms, rank = Check.of(node), writer.terms, len(widest(node.args))
    live = _live(writer, check.live)
    template, shown = filled_in(check)
    values = [terms.lifted(check.values[at], rank) for at in shown]
    names_instance = check.message.after_instance is not None
    statement = call(
        "_require",
        terms.lifted(check.holds, rank),
        template,
        *values,
        where=f"_lift({live}, {rank})" if live and rank else live,
        batch=writer.whole_batch() if names_instance else None,
        within=terms.chunk or None,
        rank=rank if rank and (names_instance or terms.chunk) else None,
    )
    is_cheap = not any("(" in each for each in values)
    if is_cheap or check.holds not in terms.names or writer.flag_for(check.holds):
        return writer.lines.add(statement)
    # Most checks pass, and then need not work out their messages.
    with writer.lines.under(f"if not _all({terms.term(check.holds)})"):
        writer.lines.add(statement)


def write_trace(writer: Writer, node: Node) -> None:
    live, *values = node.args
    message = interleaved(node.attr, [f"({writer.terms.term(x)}, {x.rank})" for x in values])
    within = writer.terms.chunk or writer.whole_batch()
    writer.lines.add(call("_trace", within, *message, where=_live(writer, live)))


def _live(writer: Writer, live: Node) -> str | None:
    conditions = writer.conditions(live)
    return conjunction(conditions) if conditions else None


def filled_in(check: Check) -> tuple[str, list[int]]:
    """Print a message as `str.format` would take it, with its constants as part of the text.

    Also return the places of the values that are still to be filled in.
    """

    def plain(text: str) -> str:
        return text.replace("{", "{{").replace("}", "}}")

    text, shown = plain(check.message.parts[0]), []
    for at, (value, part) in enumerate(zip(check.values, check.message.parts[1:], strict=True)):
        if value.constant is None:
            shown.append(at)
        text += "{}" if value.constant is None else _number_text(value.constant)
        text += plain(part)
    after = check.message.after_instance
    return repr(text if after is None else text + "{instance}" + plain(after)), shown


def _number_text(value: float) -> str:
    return repr(float(value) + 0.0).removesuffix(".0")


def interleaved(parts: Sequence[str], values: Sequence[str]) -> list[str]:
    """Print texts with values between them."""
    items = []
    for at, text in enumerate(parts):
        if text:
            items.append(repr(text))
        items += values[at : at + 1]
    return items
