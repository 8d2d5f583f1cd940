"""Jinja and black."""

import json
import re
import textwrap
from functools import cache

import jinja2

from hilbertc import resources
from hilbertc.plan.unroll import Unrolling
from hilbertc.targets.code import Precedence, parenthesise
from hilbertc.targets.names import choices_for

# These mark an iteration that is to be repeated, and the place for one more copy of it. `as_text`
# keeps their characters out of what users wrote.
_MARK = "# \ue000"
OPENING, CLOSING = _MARK + "{", _MARK
_ONCE_MORE = "pass  # \ue003"


def render(template: str, **values: object) -> str:
    return _environment().get_template(f"{template}.py.j2").render(values)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(resources.folder("templates")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["text"] = as_text
    environment.filters["block"] = lambda lines, width: textwrap.indent(
        "\n".join(lines), " " * width
    )
    return environment


def as_text(text: str) -> str:
    """Escape text so that, inside a docstring, it is that text and nothing else."""
    text = text.replace("\\", "\\\\").replace('"""', r"\"\"\"")
    text = re.sub("[\ud800-\udfff]", "\ufffd", text)  # from a file name that is not UTF-8
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def counted_loop(
    plan: Unrolling,
    variables: tuple[str, str],
    hint: str,
    count: str,
    iteration: list[str],
    is_read: bool = True,
    watcher: str = "",
) -> str:
    """Return a counted loop. Its `variables` are the counter, which has a `hint`, and the trip.

    An iteration that repeats stands once, between marks, until `repeat_iterations`. A `watcher`
    is the helper through which the steps pass, for a progress bar.
    """
    # An iteration is called what the source calls its counter, as a turn of an episode is.
    called = next(choices_for(hint))
    word = called if called.isalpha() and len(called) > 2 else "iteration"
    counter, trip = variables if is_read else (f"_{called}", "_trip")
    repeats = {"iterations": plan.iterations, "counter": counter if is_read else "", "word": word}
    repeats["trip"] = "" if plan.full else trip
    # The trips start below `last_trip`, and the iterations from `rest` on are left over.
    last_trip = f"{count} - {plan.iterations - 1}"
    rest = f"{count} - {parenthesise(count, Precedence.PRODUCT)} % {plan.iterations}"
    if count.isdecimal() and plan.iterations:
        last_trip = rest = str(int(count) - int(count) % plan.iterations)
    text = render(
        "loop",
        plan=plan,
        watch=f"{watcher}({{}})".format if watcher else str,
        opening=_MARK + json.dumps(repeats, ensure_ascii=False),
        closing=CLOSING,
        once_more=_ONCE_MORE,
        counter=counter,
        trip=trip,
        count=count,
        last_trip=last_trip,
        rest=rest,
        iteration=iteration or ["pass"],
    )
    return text.rstrip("\n")


def repeat_iterations(text: str) -> str:
    """Write out the marked iterations. This follows formatting, so black reads each only once."""
    before, *pieces = text.split(_MARK)
    for marked, after in zip(pieces[::2], pieces[1::2], strict=True):
        before, _, margin = before.rpartition("\n")
        repeats, _, iteration = marked.partition("\n")
        iteration = iteration.rstrip(" ")
        iterations = render("iterations", margin=margin, iteration=iteration, **json.loads(repeats))
        after = after.replace(f"{margin}{_ONCE_MORE}\n", iteration)
        before += "\n" + iterations + after.removeprefix("\n")
    return before


def formatted(text: str) -> str:
    import black  # takes longer to import than most programs take to compile

    return black.format_str(text, mode=black.Mode())
