"""Random programs agree with the reference in every way, and a broken rewrite does not."""

import random
from dataclasses import replace
from itertools import accumulate

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from fuzz.programs import generate
from fuzz.ways import Disagreement, check
from hilbertc.ir.build import ZERO
from hilbertc.optimise import driver, ranges, scatters

QUICK = settings(
    derandomize=True,
    database=None,
    deadline=None,
    phases=[Phase.generate],  # shrinking a program takes minutes, and gains little
    suppress_health_check=list(HealthCheck),
)


def programs(with_loop):
    made = st.builds(generate, st.randoms(use_true_random=False), with_loop=st.just(with_loop))
    return made.filter(lambda program: len(program.text) < 1500)


@settings(QUICK, max_examples=50)
@given(programs(with_loop=False))
def test_any_program(program):
    check(program)


@settings(QUICK, max_examples=25)
@given(programs(with_loop=True))
def test_loops(program):
    check(program)


def test_jitted_loops():
    programs = (generate(random.Random(seed), with_loop=True) for seed in range(40))
    jitted = accumulate(check(program, ["numba"])["jitted"] for program in programs)
    assert 3 in jitted


def _times_zero_is_zero(monkeypatch):
    rule = next(each for each in driver.RULES if each.name == "neutral operand")

    def rewrite(node):
        return ZERO if node.op == "mul" and ZERO in node.args else rule.rewrite(node)

    monkeypatch.setattr(driver, "RULES", [replace(rule, rewrite=rewrite), *driver.RULES])


def _an_index_may_equal_its_size(monkeypatch):
    at_most = ranges.at_most
    monkeypatch.setattr(ranges, "at_most", lambda a, b, _=0, **known: at_most(a, b, 0, **known))


def _scaled_updates_spill_nothing(monkeypatch):
    """Forget that inf · 0 is NaN in every entry that a one-hot leaves out."""
    parts = scatters._on_and_off

    def on_and_off(x):
        found = parts(x)
        return (*found[:2], ZERO) if found and scatters._is_scaled_zero(found[2]) else found

    monkeypatch.setattr(scatters, "_on_and_off", on_and_off)


@pytest.mark.parametrize(
    "breakage", [_times_zero_is_zero, _an_index_may_equal_its_size, _scaled_updates_spill_nothing]
)
def test_a_broken_rewrite_is_caught(breakage, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(Disagreement):
        breakage(patch)
        for seed in range(400):
            program = generate(random.Random(seed))
            if len(program.text) < 600:
                check(program, ["default"])
    check(program, ["default"])
