"""The slips that show only once a whole doorway is expanded: they depend on what a value is for."""

from collections.abc import Sequence

from hilbertc.diagnostics import Span, slip
from hilbertc.expand import needs
from hilbertc.expand.axis_names import clash_slip
from hilbertc.expand.context import Context
from hilbertc.expand.given_lengths import counted_by
from hilbertc.expand.reduced_axes import CONTRASTS, misaligned, unbroadcast
from hilbertc.expand.repeated_draws import report_draws
from hilbertc.expand.sizes import Sizes
from hilbertc.ir import build, walk
from hilbertc.ir.nodes import Kind, Loop, Node
from hilbertc.ir.operations import Op


def note_index(context: Context, cells: Node, index: Node, size: Node, span: Span) -> None:
    """Note an index that lies past the end of its axis, whatever the arguments are."""
    if index.rank or index.kind is not Kind.INTEGER:
        return
    terms, excess = build.combined(build.linear(index), build.linear(size), -1)
    # A fixed length may be 0 in just this call, so that the `for` around the read has no terms.
    if terms or excess < 0 or (size.op == Op.CONST and context.repetitions):
        return
    title = f"`{span.text}` is past the end of this axis, whatever its length"
    if size.op == Op.CONST:
        title = f"an axis of length {size.low} has no position {index.low}"
    hint = "positions count from 0, so the last one is the length less 1, as in `x[rows(x) − 1]`"
    context.past_the_end[cells] = slip("H703", title, *context.place(span).labels(), hint=hint)


def review(context: Context, results: Sequence[Node]) -> None:
    """Report the slips that depend on what becomes of a value, now that all is expanded."""
    guessed = context.guessed
    report_draws(context)
    if context.past_the_end:
        roots = dict.fromkeys(results, build.TRUE)
        needed = needs.needs_of(set(context.past_the_end), roots, _value_operands)
        for cells, found in context.past_the_end.items():
            if needed.get(cells) is build.TRUE:  # no mask or condition may drop it
                context.program.slips[found] = None
    # What a trial pass of a loop made is not in reach.
    meetings = context.meetings | (context.table_meetings if guessed else {})
    has_suspects = meetings or context.given_scalars or context.seeming_updates
    reached = dict.fromkeys(walk.ordered([*context.effects, *results]) if has_suspects else ())
    loops = [Loop.of(each) for each in reached if each.op == Op.LOOP]
    for loop in loops:
        _review_next_values(context, loop)
    for scalars in counted_by(reached, context.given_scalars) if context.given_scalars else ():
        context.program.slips[context.given_scalars[scalars]] = None
    for node in misaligned([each for each in meetings if each in reached], guessed, results, loops):
        title = "a value for each row is lined up with the last axis of its table"
        hint = (
            "shapes line up at their last axes; say which axis is meant with indices, as in\n"
            "`[p[s] / sum(p[s]) for s < S]`, or `[row / sum(row) for row in p]`"
        )
        context.program.slips[slip("H708", title, *meetings[node].labels(), hint=hint)] = None


def _review_next_values(context: Context, loop: Loop) -> None:
    """Report `s = s + t` as the next value of s, if a `let` or a call hides that from the text."""
    for variable, following in zip(loop.variables, loop.nexts, strict=True):
        for value in walk.ordered([following], _same_values):
            old, found = context.seeming_updates.get(value, (None, None))
            if old and found and variable in walk.ordered([old], _same_values):
                context.program.slips[found] = None


def _same_values(node: Node) -> Sequence[Node]:
    """Return what a node chooses between, or holds in another form."""
    if node.op in (Op.SELECT, Op.MARK):
        return node.args[1:]
    return node.args[:1] if node.op in (Op.NUMBER, Op.BROADCAST) else ()


def review_sizes(context: Context, sizes: Sizes, results: Sequence[Node]) -> None:
    """Report a value for each row that is set against a table's columns, as in `q − v`.

    The doorway may name no axis, where a definition that it calls tells rows from columns.
    """
    if not context.exact_signatures:
        return
    solve = sizes.size
    reported = {each.labels[0].span for each in context.program.slips}
    for node, place in context.meetings.items():
        if node.op not in CONTRASTS or place.call or place.span in reported:
            continue
        lower, table = sorted(([*map(solve, unbroadcast(x).shape)] for x in node.args), key=len)
        if lower[-1] is table[-1] or lower != table[: len(lower)]:
            continue
        clashes = (x.solved(solve).clash(table[-1], lower[-1]) for x in context.exact_signatures)
        clash = next(filter(None, clashes), None)
        if clash and node in walk.ordered([*context.effects, *results]):
            context.program.slips[clash_slip(clash, place.labels())] = None


def _value_operands(node: Node) -> Sequence[Node]:
    return () if node.op in (Op.CHECK, Op.EVERY) else node.args
