"""The examples that differentiate, against known answers and Gymnasium."""

import importlib
import re
import sys

import numpy as np
import pytest
from harness import ROOT, assert_same

import hilbertc

gymnasium = pytest.importorskip("gymnasium")
pytest.importorskip("matplotlib")
FOLDER = ROOT / "examples" / "decisions"


@pytest.fixture
def figures_of(monkeypatch, capsys, tmp_path):
    """Run an example, and return the numbers in the first line that it prints."""

    def run(name, target, **settings):
        monkeypatch.syspath_prepend(FOLDER)
        monkeypatch.setattr(sys, "argv", [name, "--target", target, "--out", str(tmp_path)])
        example = importlib.import_module(name)
        for setting, value in settings.items():
            monkeypatch.setattr(example, setting, value)
        example.main()
        assert (tmp_path / f"{name}.png").stat().st_size
        line = capsys.readouterr().out.splitlines()[0]
        return [float(each) for each in re.findall(r"-?\d+(?:\.\d+)?", line)]

    return run


def test_the_exact_gradient_climbs_to_the_optimum(figures_of):
    assert figures_of("lake_gradient", "numpy") == [0.012, 0.542, 0.542]


@pytest.mark.slow_to_build
def test_the_bus_engines_give_the_published_estimates(figures_of):
    assert figures_of("bus_engines", "numpy") == [10.075, 2.293, -163.584]


def test_reinforce_balances_the_pole(figures_of):
    first, last = figures_of("cart_pole", "numba", RUNS=3)
    assert first < 30 and last > 190


def test_the_cart_moves_as_gymnasiums_does():
    pushed = hilbertc.load(FOLDER / "CartPole.hb").pushed
    cart = gymnasium.make("CartPole-v1").unwrapped
    cart.reset(seed=0)
    for right in (1, 1, 0, 1, 0, 0, 0):
        before = np.array(cart.state)
        cart.step(right)
        assert_same(pushed(before, right), cart.state, 1e-12)
