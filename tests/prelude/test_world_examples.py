"""The examples of Prelude.Worlds, against published figures and plain NumPy."""

import importlib

import numpy as np
import pytest
from harness import ROOT
from numpy.testing import assert_allclose
from processes import SLOW

import hilbertc

FOLDER = ROOT / "examples" / "decisions"
pytestmark = pytest.mark.parametrize("target", ["numpy", pytest.param("numba", marks=SLOW)])


@pytest.fixture
def run(target, monkeypatch, tmp_path, capsys):
    """Return a function that runs a script, and gives it, its doorway and what it printed."""
    monkeypatch.syspath_prepend(FOLDER)
    monkeypatch.setattr("sys.argv", ["example", "--target", target, "--out", str(tmp_path)])

    def ran(name, program):
        script = importlib.import_module(name)
        script.main()
        assert (tmp_path / f"{name}.png").stat().st_size
        solved = hilbertc.load(FOLDER / program, target=target).solved
        return script, solved, capsys.readouterr().out

    return ran


def test_the_reservation_wage_is_the_published_one(run):
    assert "is 47.3164998." in run("job_search", "JobSearch.hb")[2]


def test_the_orders_of_perishable_stock_are_the_published_ones(run):
    assert "order [4 3 2 1]" in run("perishable", "Perishable.hb")[2]


def test_savings_match_plain_iteration(run):
    script, solved, _ = run("savings", "Savings.hb")
    w, y, p = script.WEALTH, script.INCOME, script.MOVES
    spent = (1 + script.INTEREST) * w[:, None, None] + y[:, None] - w
    utility = np.log(spent, out=np.full(spent.shape, -np.inf), where=spent > 0)
    q = utility
    for _ in range(800):
        q = utility + 0.96 * p @ q.max(-1).T
    chain = np.einsum("ijk,jl->ijkl", np.eye(len(w))[q.argmax(-1)], p).reshape(2 * len(w), -1)
    chosen, shares = solved(w, y, p, script.INTEREST)
    assert_allclose(chosen, w[q.argmax(-1)])
    assert_allclose(shares.ravel(), np.linalg.matrix_power(chain, 4096)[0], atol=1e-9)


def test_admission_matches_the_best_of_all_limits(run):
    script, solved, _ = run("admission", "Admission.hb")
    for arrival in (0.3, 0.45, 0.7):
        gains = []
        for limit in range(script.ROOM + 1):
            n = np.arange(limit + 1)
            pay = arrival * script.FEE * (n < limit) - n
            gains.append(np.average(pay, weights=(arrival / (1 - arrival)) ** n))
        gain, limit = solved(script.ROOM, arrival, script.FEE)
        assert_allclose([gain, gains[limit]], max(gains), rtol=0, atol=2e-9)
