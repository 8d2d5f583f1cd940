"""Holds a rewritten doorway to its literal meaning, on the interpreter and on awkward arguments."""

from collections import Counter

import numpy as np
from harness import assert_same

from hilbertc import pipeline
from hilbertc.ir import build, printer, walk
from hilbertc.ir.interpret import interpret
from hilbertc.ir.nests import nests
from hilbertc.ir.operations import Op
from hilbertc.options import Options
from hilbertc.syntax.source import make_source

AWKWARD = [np.inf, -np.inf, np.nan, -1, 0.5, 7]
TRIALS = 24


def versions(text, target="numba"):
    """Return the IR of the doorway `f`, as it is written and as it is planned."""
    program = pipeline.check(make_source(text, "Test.hb"), "Test", None, Options())
    doorway = program.main.definitions["f"]
    planned = pipeline.plan(program, doorway, Options(target=target))
    literal = pipeline.lower(program, doorway, Options(optimise=False))
    return literal, planned.general or planned.function


def arguments(function, rng, awkwardness):
    """Return small whole numbers, some of them awkward, on axes that may be empty."""
    lengths = {}

    def length(size):
        terms, offset = build.linear(size)
        drawn = [lengths.setdefault(x, rng.choice([0, 1, 2, 3, 3, 4, 4])) for x in terms]
        return max(offset + sum(drawn), 0)

    def tensor(shape):
        plain = rng.integers(0, 4, shape)
        return np.where(rng.random(shape) < awkwardness, rng.choice(AWKWARD, shape), plain)

    return [tensor([*map(length, each.node.shape)]) for each in function.parameters]


def outcome(function, given):
    try:
        return interpret(function, *given)
    except ValueError as error:
        return str(error)


def planned_alike(text, target="numba"):
    """Return the planned IR of `f`, once it has given the literal results and errors."""
    literal, planned = versions(text, target)
    rng, results = np.random.default_rng(0), 0
    for trial in range(TRIALS):
        given = arguments(literal, rng, 0.2 if trial % 2 else 0)
        expected, actual = outcome(literal, given), outcome(planned, given)
        if isinstance(expected, str) or isinstance(actual, str):
            assert actual == expected, given
        else:
            assert_same(actual, expected, rtol=1e-12)
            results += 1
    assert results >= 3, "nearly every call raised"
    return planned


def assert_keeps(function, claims):
    """Check claims such as `1 build, 0 check`. `0 add@2` counts only nodes under two scopes."""
    found = Counter()
    for node, nest in nests(function.roots).items():
        found.update([node.op, f"{node.op}@{len(nest)}"])
        found["guard"] += node.op in (Op.GATHER, Op.SCATTER) and node.args[1] is not build.TRUE
    expected = {name: int(count) for count, name in map(str.split, claims.split(", "))}
    assert all(name.partition("@")[0] in {"guard", *Op} for name in expected)
    assert {name: found[name] for name in expected} == expected, printer.show(function)


def greatest_rank(function):
    return max(node.rank for node in walk.ordered(function.roots))
