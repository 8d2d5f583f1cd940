"""The array lowering's checks and traces."""

from collections.abc import Sequence

from hilbertc.ir.nodes import Message, Node
from hilbertc.ir.operands import Check
from hilbertc.ir.primitives import widest
from hilbertc.plan.steps import Block
from hilbertc.targets.code import call, conjunction
from hilbertc.targets.numpy.writer import Writer


def write_check(writer: Writer, node: Node, operands: Block) -> None:
    conditions = writer.conditions(Check.of(node).live)
    if operands and conditions:
        is_made = " and ".join(f"_any({each})" for each in conditions)
        with writer.scope(), writer.local_names(), writer.lines.under(f"if {is_made}"):
            writer.block(operands)
            _write_require(writer, node)
        return
    writer.block(operands)
    _write_require(writer, node)
    if not conditions:
        writer.terms.note_passed(node)


def _write_require(writer: Writer, node: Node) -> None:
    check, terms, rank = Check.of(node), writer.terms, len(widest(node.args))
    live = _live(writer, check.live)
    values = [terms.lifted(x, rank) for x in check.values]
    names_instance = check.message.after_instance is not None
    statement = call(
        "_require",
        terms.lifted(check.holds, rank),
        template_of(check.message),
        *values,
        where=f"_lift({live}, {rank})" if live and rank else live,
        batch=writer.whole_batch() if names_instance else None,
        within=terms.chunk or None,
        rank=rank if rank and (names_instance or terms.chunk) else None,
    )
    if check.holds not in terms.names or not any("(" in each for each in values):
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


def template_of(message: Message) -> str:
    """Print a message as `str.format` would take it."""

    def plain(text: str) -> str:
        return text.replace("{", "{{").replace("}", "}}")

    after = message.after_instance
    ending = "" if after is None else "{instance}" + plain(after)
    return repr("{}".join(map(plain, message.parts)) + ending)


def interleaved(parts: Sequence[str], values: Sequence[str]) -> list[str]:
    """Print texts with values between them."""
    items = []
    for at, text in enumerate(parts):
        if text:
            items.append(repr(text))
        items += values[at : at + 1]
    return items
