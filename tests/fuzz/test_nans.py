"""Under `nan="raise"`, a random program gives what it did, or stops at a NaN. None gets out."""

import operator
import random
import warnings
from collections import Counter
from unittest import mock

import numpy as np
import pytest

from fuzz import spoiling
from fuzz.arguments import calls
from fuzz.programs import generate
from fuzz.running import run_module
from hilbertc import pipeline
from hilbertc.expand import indexing
from hilbertc.options import Options
from hilbertc.syntax.source import make_source


def outcomes(seeds, target):
    found = Counter()
    for seed in seeds:
        program = generate(random.Random(seed), with_loop=seed % 2 == 1, is_smooth=seed % 5 == 0)
        if len(program.text) > 900:
            continue
        source, options = make_source(program.text, "Fuzz.hb"), Options(target, nan="raise")
        with (
            mock.patch.object(pipeline, "slips_of", lambda _: []),
            mock.patch.object(indexing, "refuse_selecting", lambda *_: None),
            warnings.catch_warnings(),
        ):
            f = run_module(pipeline.compile_module(source, "Fuzz", None, options, tidy=False))["f"]
        for call in calls(program):
            if isinstance(call.expected, tuple) and not call.misses:
                found[outcome(f, call, program)] += 1
    return found


def outcome(f, call, program):
    try:
        results = f(*call.arguments)
    except ValueError as failure:
        assert "is NaN" in str(failure), program.text
        return "stopped"
    results = results if isinstance(results, tuple) else (results,)
    is_given_one = any(np.isnan(each).any() for each in call.arguments)
    for result, expected in zip(results, call.expected, strict=True):
        np.testing.assert_allclose(result, expected, 1e-5, 1e-5, err_msg=program.text)
        assert is_given_one or not np.isnan(result).any(), program.text
    return "finished"


@pytest.mark.parametrize(("target", "seeds"), [("numpy", range(50)), ("numba", range(50, 75))])
def test_no_nan_gets_out(target, seeds):
    found = outcomes(seeds, target)
    assert found["finished"] > 10 and found["stopped"]


def followed_outcomes(seeds, target):
    found = Counter()
    for seed in seeds:
        rng = random.Random(seed)
        program = spoiling.Program(rng)
        source, options = make_source(program.text, "Fuzz.hb"), Options(target, nan="raise")
        f = run_module(pipeline.compile_module(source, "Fuzz", None, options, tidy=False))["f"]
        for _ in range(8):
            arguments = [rng.randint(0, 2), rng.randint(3, 6), rng.randint(0, 2)], rng.randint(0, 4)
            found[followed_outcome(f, program, arguments)] += 1
    return found


def followed_outcome(f, program, arguments):
    numbers, about = program(*arguments), f"{program.text}\n{arguments}"
    kept = sorted(frozenset().union(*(each.nans for each in numbers)))
    if not kept:
        assert np.ravel(f(*arguments)).tolist() == [each.value for each in numbers], about
        return "finished"
    with pytest.raises(ValueError, match="is NaN") as caught:
        f(*arguments)
    named = spoiling.named(str(caught.value))
    if named[1:] == kept[0][1:]:
        return "first"
    # What no iteration changes is made in the first, whichever keeps it.
    alike = [x for x in kept if (x.line, x.operand) == (named.line, named.operand)]
    is_kept = any(all(map(operator.le, named.positions, x.positions)) for x in alike)
    assert is_kept, f"{about}\n{caught.value}"
    return "other"


@pytest.mark.parametrize(("target", "seeds"), [("numpy", range(30)), ("numba", range(30, 36))])
def test_a_call_stops_just_if_a_plain_evaluator_keeps_a_nan(target, seeds):
    found = followed_outcomes(seeds, target)
    assert found["finished"] and found["first"] > 3 * found["other"]
