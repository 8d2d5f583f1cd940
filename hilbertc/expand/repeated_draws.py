"""Draws that stand in a loop or a `for`, but whose seed does not change there.

These are warnings, not errors. Sharing draws is sound where it compares policies or makes a
simulated objective smooth, and a definition may stand for a constant of the run, such as the mean
of a bandit's best arm.
"""

from hilbertc.diagnostics import Diagnostic, Label, Span, warning
from hilbertc.expand.context import Context, Repetition
from hilbertc.ir import walk
from hilbertc.ir.nests import changes_with
from hilbertc.ir.nodes import Node
from hilbertc.ir.operations import Op

_HINT = """\
give each its own seed, as in `subseed(seed, {})`;
if they are meant to be the same, draw once beforehand, with `let`"""


def note_draw(context: Context, draw: Node, span: Span) -> None:
    """Note a draw if the innermost repetition that the user wrote repeats it."""
    context.live_reads += 1  # so a call that draws is expanded again in each place
    own = [each for each in context.repetitions if each.is_written]
    if not own or changes_with(draw, own[-1].position) or _runs_once(context, own[-1]):
        return
    inner = context.repetitions[context.repetitions.index(own[-1]) + 1 :]
    is_single = not draw.rank and not any(changes_with(draw, each.position) for each in inner)
    is_loop = own[-1].position.op == Op.COUNTER
    place = context.place(span)
    if place.call and not draw.varies:  # the prelude's own probes have fixed seeds
        return
    at, name = place.call or place.span, own[-1].name
    if is_loop and is_single:
        title = "this draw is the same in every iteration"
        loop = Label(context.loop_spans[own[-1].position.attr], "its seed does not change in here")
        context.repeated_draws.append(warning("H714", title, at, loop, hint=_HINT.format("t")))
    elif (is_loop or is_single) and not any(changes_with(draw, each.position) for each in own):
        title = f"this draw is the same for every `{name}`"
        if is_loop:
            title = "these draws are the same in every iteration"
        hint = _HINT.format("t" if is_loop else name)
        context.repeated_draws.append(warning("H715", title, at, hint=hint))


def report_draws(context: Context) -> None:
    """Report what was noted outside trial passes. One call may make several draws."""
    found: dict[Span, Diagnostic] = {}
    for each in sorted(context.repeated_draws, key=lambda x: x.code):
        found.setdefault(each.labels[0].span, each)
    context.program.warnings.update(dict.fromkeys(found.values()))


def _runs_once(context: Context, repetition: Repetition) -> bool:
    """A branch such as `if t = 0` is taken in one iteration alone."""
    position = repetition.position
    return any(x.op == Op.EQ and position in x.args for x in walk.ordered([context.live]))
