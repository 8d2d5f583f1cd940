"""Runs the self-describing programs in tests/programs/, and those in the manual.

A comment that starts with `-- >` is a claim about a doorway of its file. Arguments and results
are Python expressions, and a result is float64 unless it is wrapped in `int64` or `bool_`.

    -- > f(1, [2, 3]) gives [3, 4]          exactly, in every way of running it
    -- > f(1) nears e                       to rounding
    -- > f(-1) raises "text"                a ValueError whose message holds the text
    -- > batch f([1, 2]) gives [2, 4]       any of those, except on the interpreter
    -- > f keeps 1 gather, 0 einsum         operations that survive; may end `in its loop`

The files in programs/notation/ and programs/checked/ are run in the harness's `QUICK_WAYS`, and the
latter with `--checked`. There a claim may also be about what is printed:

    -- > f(1) prints "a\\nb\\n"               all that it writes to standard error

Each paragraph of a file in programs/refused/ is a program that must not compile. Its comment
`--  ^ H202 text` gives the code, part of the message and, by the caret, the place. With `!` for
the caret, any place in the program will do.
"""

import math
import re
from functools import partial

import numpy as np
import pytest
from harness import QUICK_WAYS, ROOT, WAYS, assert_same, doorway, module_for, operations

import hilbertc
from hilbertc.emit.naming import snake_case
from hilbertc.ir.primitives import PRIMITIVES

FOLDER = ROOT / "tests" / "programs"
NAMES = vars(math) | {
    name: getattr(np, name) for name in ["arange", "bool_", "eye", "int64", "ones", "zeros"]
}
CALL = re.compile(r"(batch )?(\w+)\((.*)\) (gives|nears|raises|prints) (.+)")
KEEPS = re.compile(r"(\w+) keeps (\d+ \w+(?:, \d+ \w+)*)( in its loop)?")
MARK = re.compile(r"^(-- *)([!^]) (H\d+) ?(.*)$", re.MULTILINE)


def programs():
    """Yield each program's path and text, with the ways of running it."""
    for path in sorted({*FOLDER.rglob("*.hb")} - {*FOLDER.glob("refused/*")}):
        yield path, path.read_text(encoding="utf-8"), WAYS if path.parent == FOLDER else QUICK_WAYS
    for page in sorted(ROOT.glob("docs/*.md")):
        for text in re.findall(r"(?ms)^```hilbert\n(.*?)^```$", page.read_text(encoding="utf-8")):
            yield page, text, ["default"]


def read_claims():
    """Return the calls, gathered by doorway and way, and the counts of operations."""
    calls, counts = {}, []
    for path, text, ways in programs():
        for claim in re.findall(r"^-- > (.*)$", text, re.MULTILINE):
            if call := CALL.fullmatch(claim):
                for way in (x for x in ways if x != "interpreter" or not call[1]):
                    calls.setdefault((path, text, call[2], way), []).append(call)
            else:
                kept = KEEPS.fullmatch(claim)
                assert kept, f"{path.name}: cannot read the claim {claim!r}"
                counts.append(pytest.param(text, *kept.groups(), id=f"{path.stem}-{kept[1]}"))
    return [
        pytest.param(path.parent, text, name, way, found, id=f"{path.stem}-{name}-{way}")
        for (path, text, name, way), found in calls.items()
    ], counts


CALLS, COUNTS = read_claims()
REFUSED = [
    pytest.param(paragraph, id=f"{path.stem}-{number}")
    for path in sorted(FOLDER.glob("refused/*.hb"))
    for number, paragraph in enumerate(path.read_text(encoding="utf-8").split("\n\n"), 1)
]


def assert_typed(actual, expected):
    if isinstance(expected, dict):
        actual, expected = tuple(actual.values()), tuple(expected.values())
    if isinstance(expected, tuple):
        for one, other in zip(actual, expected, strict=True):
            assert_typed(one, other)
    else:
        assert isinstance(actual, np.ndarray if np.ndim(expected) else np.generic)
        assert actual.dtype == getattr(expected, "dtype", np.float64)


# Some claims are about what is warned of.
@pytest.mark.filterwarnings(r"ignore:warning.H7")
@pytest.mark.parametrize(("folder", "text", "name", "way", "calls"), CALLS)
def test_calls(folder, text, name, way, calls, capsys):
    if folder == FOLDER:
        function = doorway(text, name, way)
    else:
        function = module_for(text, way, folder.name == "checked")[snake_case(name)]
    for call in calls:
        print(call[0])  # pytest shows it if the claim fails
        bound = NAMES | {"given": partial(partial, function)}
        called, expected = eval(f"given({call[3]}), {call[5]}", bound)
        if call[4] == "raises":
            with pytest.raises(ValueError, match=re.escape(expected)):
                called()
        elif call[4] == "prints":
            capsys.readouterr()
            called()
            assert capsys.readouterr().err == expected, call[0]
        else:
            actual = called()
            assert_same(actual, expected, rtol=1e-12 if call[4] == "nears" else 0)
            assert_typed(actual, expected)


@pytest.mark.parametrize(("text", "name", "counts", "in_loop"), COUNTS)
def test_surviving_operations(text, name, counts, in_loop):
    found = operations(text, name, bool(in_loop))
    expected = {op: int(count) for count, op in map(str.split, counts.split(", "))}
    assert set(expected) <= set(PRIMITIVES)
    assert {op: found.count(op) for op in expected} == expected


@pytest.mark.parametrize("text", REFUSED)
def test_refused(text):
    mark = MARK.search(text)
    indent, sign, code, words = mark.groups()
    with pytest.raises(hilbertc.CompileError) as caught:
        hilbertc.loads(text, name="Test")
    message = str(caught.value)
    assert message.startswith(f"error[{code}]: ")
    assert words in message.replace(mark[0], "")
    place = re.search(r"--> (.*):(\d+):(\d+)", message)
    assert place[1] == "Test.hb"
    if sign == "^":
        line = text.count("\n", 0, mark.start())
        assert (int(place[2]), int(place[3])) == (line, len(indent) + 1)
