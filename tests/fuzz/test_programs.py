"""Random programs agree with the reference in every way, and a broken rewrite does not."""

import random
import re
from collections import Counter
from dataclasses import replace

import pytest
from harness import ROOT

from fuzz import forcing
from fuzz.programs import generate
from fuzz.ways import WAYS, Disagreement, check
from hilbertc.ir.build import ZERO
from hilbertc.optimise import driver, ranges, scatters


def programs(seeds, longest, **kind):
    made = (generate(random.Random(x), with_loop=x % 2 == 1, **kind) for x in seeds)
    return (program for program in made if len(program.text) < longest)


@pytest.mark.parametrize("way", WAYS)
def test_programs(way):
    first = 100 * list(WAYS).index(way)
    made = programs(range(first, first + 25), 1200)
    with_tables = programs([first + 25], 1200, has_tables=True)
    compared = sum((check(x, [way]) for x in (*made, *with_tables)), Counter())
    assert compared["values"] > 20
    assert bool(compared["built"]) == WAYS[way].options.back_end.has_kernels


@pytest.mark.parametrize("way", ["interpreter", "chunks", "vectorised kernels"])
def test_derivatives(way):
    first = 100 * list(WAYS).index(way)
    smooth = programs(range(first, first + 25), 1000, is_smooth=True)
    assert sum(check(program, [way])["values"] for program in smooth) > 20


@pytest.mark.parametrize("way", ["literal", "default", "vectorised kernels"])
def test_long_programs(way):
    first = 100 * list(WAYS).index(way)
    long = programs(range(first, first + 16), 1500, is_long=True)
    assert sum(check(program, [way])["values"] for program in long) > 20


@pytest.mark.parametrize("force", forcing.ALL)
def test_what_is_forced_exists(force):
    """A helper that was renamed would leave its way with nothing to force."""
    runtime = "".join(x.read_text("utf-8") for x in (ROOT / "templates/runtime").rglob("*.py"))
    for name in force(random.Random(0))[1]:
        assert re.search(rf"^(def |class )?{name}\b", runtime, re.MULTILINE)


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
        for program in programs(range(0, 1600, 2), 600, notation=False):
            check(program, ["default"])
    check(program, ["default"])
