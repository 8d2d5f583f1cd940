"""Under `nan="raise"`, a random program gives what it did, or stops at a NaN. None gets out."""

import random
import warnings
from collections import Counter
from unittest import mock

import numpy as np
import pytest

from fuzz.arguments import calls
from fuzz.programs import generate
from fuzz.running import run_module
from hilbertc import pipeline
from hilbertc.options import Options
from hilbertc.syntax.source import make_source


def outcomes(seeds, target):
    found = Counter()
    for seed in seeds:
        program = generate(random.Random(seed), with_loop=seed % 2 == 1, is_smooth=seed % 5 == 0)
        if len(program.text) > 900:
            continue
        source, options = make_source(program.text, "Fuzz.hb"), Options(target, nan="raise")
        with mock.patch.object(pipeline, "slips_of", lambda _: []), warnings.catch_warnings():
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
