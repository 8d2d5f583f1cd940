"""Draws that stand in a loop or a `for`, but whose seed does not change there.

Sharing draws is sound where it compares policies, or makes a simulated objective smooth. Those
share many draws. So only a single number that a loop draws again and again is an error.
"""

from hilbertc.diagnostics import Label, Span, slip, warning
from hilbertc.expand.context import Context, Repetition
from hilbertc.ir import walk
from hilbertc.ir.nodes import Node
from hilbertc.ir.operations import Op

_HINT = """\
give each its own seed, as in `subseed(seed, {})`;
if they are meant to be the same, draw once beforehand, with `let`"""


def note_draw(context: Context, draw: Node, span: Span) -> None:
    """Note a draw if the innermost repetition that the user wrote repeats it."""
    context.live_reads += 1  # so a call that draws is expanded again in each place
    own = [each for each in context.repetitions if each.is_written]
    if not own or _reads(draw, own[-1]) or _runs_once(context, own[-1]):
        return
    inner = context.repetitions[context.repetitions.index(own[-1]) + 1 :]
    is_single = not draw.rank and not any(_reads(draw, each) for each in inner)
    is_loop = own[-1].position.op == Op.COUNTER
    place = context.place(span)
    at, name = place.call or place.span, own[-1].name
    if is_loop and is_single:
        title = "this draw is the same in every iteration"
        loop = Label(context.loop_spans[own[-1].position.attr], "its seed does not change in here")
        context.repeated_draws.append(slip("H714", title, at, loop, hint=_HINT.format("t")))
    elif (is_loop or is_single) and not any(_reads(draw, each) for each in own):
        title = f"this draw is the same for every `{name}`"
        if is_loop:
            title = "these draws are the same in every iteration"
        hint = _HINT.format("t" if is_loop else name)
        context.repeated_draws.append(warning("H715", title, at, hint=hint))


def report_draws(context: Context) -> None:
    """Report what was noted outside trial passes. One call may make several draws."""
    refused = {each.labels[0].span for each in context.repeated_draws if not each.is_warning}
    for each in context.repeated_draws:
        if not each.is_warning:
            context.program.slips[each] = None
        elif each.labels[0].span not in refused:
            context.program.warnings[each] = None


def _reads(draw: Node, repetition: Repetition) -> bool:
    position = repetition.position
    if position.op == Op.COUNTER:
        return position.attr in draw.loops
    return position in walk.ordered([draw])


def _runs_once(context: Context, repetition: Repetition) -> bool:
    """A branch such as `if t = 0` is taken in one iteration alone."""
    position = repetition.position
    return any(x.op == Op.EQ and position in x.args for x in walk.ordered([context.live]))
