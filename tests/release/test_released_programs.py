"""The releases' programs compile, and give what they gave."""

import json
import math
import re
from pathlib import Path

import numpy as np
import pytest
from harness import assert_same

import hilbertc
from release.calls import CALLS, CALLS_618BCC4, described

HERE = Path(__file__).parent
RESULTS = json.loads((HERE / "stored" / "results.json").read_text())
CLAIM = re.compile(r"^-- > (?:batch )?(\w+)\((.*)\) (gives|nears|raises) (.+)$", re.MULTILINE)
NAMES = vars(math) | {
    name: getattr(np, name) for name in ["arange", "bool_", "eye", "int64", "ones", "zeros"]
}
# These examples stop iterating at a tolerance, and promise no more than it.
TOLERANCES = {"Comparison": 1e-9, "Reinforce": 1e-4}
# What CHANGELOG.md says to write instead, in the programs that one of its changes breaks.
UPGRADES = {
    "Indexing": {
        "v[rows(v)]": "0",
        "([[1], [2]]) gives ([[0], [0]], [[0], [0]], [[0], [0]], [[0], [0]])": (
            "([[[1]], [[2]]]) gives ([[[0]], [[0]]],) * 4"
        ),
    },
    "Updates": {
        "[[0], [1]]) gives [[[1, 3], [3, 7]], [[3, 4], [3, 4]]]": (
            "[[[0]], [[1]]]) gives [[[[1, 3], [3, 7]]], [[[3, 4], [3, 4]]]]"
        ),
        "([1, 1], [[0], [1]]) gives ([[1, 0], [1, 1]], [0, 0])": (
            "([1, 1], [[[0]], [[1]]]) gives ([[[1, 0]], [[1, 1]]], [[0], [0]])"
        ),
    },
    "Masks": {
        "annotated([0, -2, nan, 0.5]": "annotated([0, -2, 1, 0.5]",
        "(0.9 · m)": "(let y ≔ 0.9 · m in y)",
        "(1 · m)": "(let y ≔ 1 · m in y)",
        "[0, -2, nan, 0.5]": "[0, -2, 1, 0.5]",
    },
}


@pytest.fixture
def old_zeros(path, request):
    """These read a position that does not exist and keep the zero, which is an error now."""
    if path.stem in ("RandomWalk", "Indexing", "Loops", "Updates"):
        request.getfixturevalue("unchecked_indices")


def assert_described(actual, expected, tolerance):
    if isinstance(expected, list):
        for one, other in zip(actual, expected, strict=True):
            assert_described(one, other, tolerance)
    else:
        assert actual["dtype"] == expected["dtype"]
        assert_same(actual["values"], expected["values"], tolerance)


def dtypes(results):
    if isinstance(results, tuple):
        return tuple(map(dtypes, results))
    return getattr(results, "dtype", np.float64)


@pytest.mark.parametrize("path", sorted(HERE.glob("examples/*.hb")), ids=lambda path: path.stem)
def test_an_example_gives_the_same_results(path, old_zeros):
    actual = described(CALLS[path.stem](hilbertc.load(path)))
    assert_described(actual, RESULTS[path.stem], TOLERANCES.get(path.stem, 1e-11))


@pytest.mark.parametrize("name", CALLS_618BCC4)
def test_a_program_of_618bcc4_gives_the_same_results(name):
    folder = HERE / "stored" / "618bcc4"
    actual = described(CALLS_618BCC4[name](hilbertc.load(folder / f"{name}.hb")))
    expected = json.loads((folder / "results.json").read_text())[name]
    assert_described(actual, expected, 1e-9 if name == "Planning" else 1e-11)


@pytest.mark.parametrize("path", sorted(HERE.glob("programs/*.hb")), ids=lambda path: path.stem)
def test_a_program_does_what_its_comments_claim(path, old_zeros):
    text = path.read_text(encoding="utf-8")
    for old, new in UPGRADES.get(path.stem, {}).items():
        text = text.replace(old, new)
    doorways = getattr(hilbertc.loads(text, name=path.stem), path.stem)
    claims = CLAIM.findall(text)
    assert claims
    for name, given, verb, outcome in claims:
        print(name, given)  # pytest shows it if the claim fails
        doorway = getattr(doorways, name[0].upper() + name[1:])
        arguments, expected = eval(f"[{given}], {outcome}", NAMES)
        if verb == "raises":  # the wording is free to improve
            with pytest.raises(ValueError):
                doorway(*arguments)
        else:
            actual = doorway(*arguments)
            assert_same(actual, expected, rtol=1e-12 if verb == "nears" else 0)
            assert dtypes(actual) == dtypes(expected)
