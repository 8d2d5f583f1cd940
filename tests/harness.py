"""Runs one Hilbert program in every way that there is."""

import tracemalloc
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path

import numpy as np
from fuzz.running import run_module

import hilbertc
from hilbertc import pipeline
from hilbertc.emit.naming import snake_case
from hilbertc.ir import walk
from hilbertc.ir.interpret import interpret
from hilbertc.options import Options
from hilbertc.syntax.source import make_source

ROOT = Path(__file__).resolve().parent.parent

# The keywords of `loads` for each compiled way. The interpreter takes no batch axes.
COMPILED = {
    "literal": {"optimise": False},
    "default": {},
    "loop": {"unroll": 1},
    "numba": {"target": "numba"},
    "cuda": {"target": "cuda"},
}
WAYS = ["interpreter", *COMPILED]
# For breadth: these two run a target on a runtime that all programs share.
_ON_ONE_RUNTIME = {"kernels": "numba", "card": "cuda"}
QUICK_WAYS = ["interpreter", "literal", "default", *_ON_ONE_RUNTIME]


@cache
def lowered(text, name, optimise=True, checked=False):
    """Return the IR of the doorway `name`; if optimised, the version for the usual call."""
    options = Options(optimise=optimise, checked=checked)
    program = pipeline.check(make_source(text, "Test.hb"), "Test", None, options)
    return pipeline.plan(program, program.main.definitions[name], options).function


@cache
def doorway(text, name, way):
    """Return the doorway `name` as a Python function. The interpreter reads unoptimised IR."""
    if way == "interpreter":
        return partial(interpret, lowered(text, name, optimise=False))
    return getattr(hilbertc.loads(text, name="Test", **COMPILED[way]), snake_case(name))


@cache
def module_for(text, way, checked=False):
    """Return a program's doorways by name, for one of the `QUICK_WAYS`."""
    if way == "interpreter":
        options = Options(optimise=False, checked=checked)
        program = pipeline.check(make_source(text, "Test.hb"), "Test", None, options)
        functions = (pipeline.lower(program, each, options) for each in program.doorways)
        return {snake_case(each.name): partial(interpret, each) for each in functions}
    if way in _ON_ONE_RUNTIME:
        source, options = make_source(text, "Test.hb"), Options(
            _ON_ONE_RUNTIME[way], checked=checked
        )
        return run_module(pipeline.compile_module(source, "Test", None, options, tidy=False))
    return vars(hilbertc.loads(text, name="Test", checked=checked, **COMPILED[way]))


def operations(text, name, in_loop=False):
    """Return the operations that survive optimisation, or just those inside loops."""
    nodes = walk.ordered(lowered(text, name).roots)
    return [node.op for node in nodes if node.loops or not in_loop]


@contextmanager
def tracing_memory():
    """Yield a function that gives the new bytes which are held now, and their peak."""
    tracemalloc.start()
    try:
        yield tracemalloc.get_traced_memory
    finally:
        tracemalloc.stop()


@contextmanager
def allocating_under(limit):
    """Fail if the block ever holds `limit` new bytes."""
    with tracing_memory() as traced:
        yield
        assert traced()[1] < limit


def measured(function, *args):
    """Return a call's result and its peak allocation, after a first call that may compile."""
    function(*args)
    with tracing_memory() as traced:
        return function(*args), traced()[1]


def peak_bytes(function, *args):
    return measured(function, *args)[1]


def stacked(results):
    """Turn one result an instance into the result of a batch."""
    return tuple(map(np.array, zip(*results, strict=True)))


def assert_same(actual, expected, rtol=0.0):
    """Compare nesting, shapes and values, which by default must be equal exactly."""
    if isinstance(expected, dict):
        assert type(actual) is dict and list(actual) == list(expected)
        actual, expected = tuple(actual.values()), tuple(expected.values())
    if isinstance(expected, tuple):
        assert isinstance(actual, tuple)
        for one, other in zip(actual, expected, strict=True):
            assert_same(one, other, rtol)
        return
    assert np.shape(actual) == np.shape(expected)
    actual, expected = np.asarray(actual, float), np.asarray(expected, float)
    np.testing.assert_allclose(actual, expected, rtol=rtol, atol=rtol)
