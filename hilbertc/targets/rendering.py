"""Jinja and black."""

import re
import textwrap
from functools import cache

import jinja2

from hilbertc import resources
from hilbertc.ir.operations import Op
from hilbertc.plan.unroll import Unrolling
from hilbertc.targets.code import Precedence, parenthesise

# Marks a turn that is to be repeated. `as_text` keeps this character out of what users wrote.
_MARK = "\ue000"
_MARKED = re.compile(rf"^( *)# {_MARK} ([^\n]*)\n(.*?)^ *# {_MARK}\n", re.MULTILINE | re.DOTALL)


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


def counted_loop(plan: Unrolling, counter: str, trip: str, count: str, turn: list[str]) -> str:
    """Return a counted loop. A turn that repeats stands once, marked, until `repeat_turns`."""
    if not mentions("\n".join(turn), counter):
        counter, trip = f"_{counter}", f"_{trip}"
    values = {Op.COUNTER: counter, "trip": trip, Op.COUNT: count, "turn": turn or ["pass"]}
    return render(
        "loop", plan=plan, mark=_MARK, operand=parenthesise(count, Precedence.PRODUCT), **values
    ).rstrip("\n")


def mentions(code: str, name: str) -> bool:
    """Return whether code reads a variable, whatever its strings say."""
    bare = re.sub(r"""(['"])(\\.|(?!\1).)*\1""", "", code)
    return bool(re.search(rf"(?<![\w.]){re.escape(name)}(?!\w)", bare))


def repeat_turns(text: str) -> str:
    """Write out the marked turns. This follows formatting, so black reads each turn only once."""

    def repeated(match: re.Match[str]) -> str:
        turns, counter, *trip = match[2].split()
        return render(
            "turns",
            margin=match[1],
            turns=int(turns),
            counter=counter,
            trip="".join(trip),
            turn=match[3],
            is_read=mentions(match[3], counter),
        )

    return _MARKED.sub(repeated, text)


def formatted(text: str) -> str:
    import black  # takes longer to import than most programs take to compile

    return black.format_str(text, mode=black.Mode())
