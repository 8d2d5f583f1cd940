"""Running a generated program in every way, and holding each to the reference."""

import warnings
from collections import Counter
from functools import partial
from unittest import mock

import numpy as np

from fuzz.arguments import calls
from fuzz.reference import Raises
from fuzz.unjitted import run_module
from hilbertc import pipeline
from hilbertc.emit.naming import snake_case
from hilbertc.ir.interpret import interpret
from hilbertc.options import Options
from hilbertc.syntax.source import make_source

# "kernels" runs the Numba target's code as plain Python, which is a hundred times quicker to try.
WAYS = {
    "interpreter": Options(optimise=False),
    "optimised interpreter": Options(),
    "literal": Options(optimise=False, unroll=1),
    "default": Options(),
    "pinned": Options(),
    "checked": Options(checked=True, unroll=3),
    "kernels": Options(target="numba"),
    "literal kernels": Options(target="numba", optimise=False, unroll=2),
    "numba": Options(target="numba"),
}
UNJITTED = [way for way in WAYS if way != "numba"]


class Disagreement(AssertionError):
    """One way of running a program does not give what the language promises."""


def check(program, ways=UNJITTED):
    """Count the calls compared and whether a kernel was jitted, or raise `Disagreement`."""
    # The ways share their first stages, which take half the time.
    with (
        mock.patch.object(pipeline, "check", _once(pipeline.check, lambda *_: None)),
        mock.patch.object(pipeline, "expand", _once(pipeline.expand, lambda *x: repr(x[2:]))),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("error", category=RuntimeWarning)
        return _check(program, ways)


def _once(stage, key):
    done = {}

    def remembered(*arguments):
        if key(*arguments) not in done:
            done[key(*arguments)] = stage(*arguments)
        return done[key(*arguments)]

    return remembered


def _check(program, ways):
    plain, compared = calls(program), Counter()
    for way in ways:
        tried = calls(program, checked=True) if WAYS[way].checked else plain
        if "interpreter" in way:
            tried = [call for call in tried if not call.batch]
        elif "kernels" in way:
            tried = [call for call in tried if np.prod(call.batch) < 100]
        elif way == "pinned":
            tried = [call for call in tried if call.sizes is tried[-1].sizes]
        if not tried or ("kernels" in way and "Loop" not in program.text):
            continue
        call = None
        try:
            doorway = _doorway(program, way, tried[0])
            for call in tried:
                _compare(doorway, call)
        except Exception as failure:
            raise Disagreement(f"{way}: {failure!r}\n{program.text}\n{call}") from failure
        compared.update(calls=len(tried), jitted=int(way == "numba" and _has_kernels(doorway)))
    return compared


def _doorway(program, way, call):
    source, options = make_source(program.text, "Fuzz.hb"), WAYS[way]
    if "interpreter" in way:
        checked = pipeline.check(source, "Fuzz", None, options)
        return partial(interpret, pipeline.lower(checked, checked.doorways[0], options))
    if way == "pinned":
        pairs = list(zip(program.parameters, call.arguments, strict=True))[:: 1 + program.seed % 2]
        options = Options(
            shapes=tuple((x.text, y.shape[y.ndim - len(x.shape) :]) for x, y in pairs)
        )
    text = pipeline.compile_module(source, "Fuzz", None, options, tidy=False)
    if way == "numba":
        exec(text, names := {"__name__": "fuzzed"})
    else:
        names = run_module(text)
    return names[snake_case(program.name)]


def _has_kernels(doorway):
    return "_launch" in doorway.__wrapped__.__globals__


def _compare(doorway, call):
    before = [each.tobytes() for each in call.arguments]
    try:
        results = doorway(*call.arguments)
    except ValueError as failure:
        if not isinstance(call.expected, Raises) or not _is_deliberate(failure):
            raise
        assert call.expected.args in ((), failure.args), f"{failure} is not {call.expected}"
        results = ()
    else:
        assert not isinstance(call.expected, Raises), "it does not raise"
        results = results if isinstance(results, tuple) else (results,)
        for result, expected in zip(results, call.expected, strict=True):
            assert result.shape == expected.shape, f"{result.shape} is not {expected.shape}"
            assert np.array_equal(result, expected, equal_nan=True), f"{result} is not {expected}"
    assert before == [each.tobytes() for each in call.arguments], "an argument has changed"
    for at, result in enumerate(results):
        others = [*call.arguments, *results[:at]]
        assert not any(np.shares_memory(result, each) for each in others), "a result is shared"


def _is_deliberate(failure):
    """Tell the program's own errors from NumPy's."""
    return str(failure).startswith(("check ", "f: ", "index "))
