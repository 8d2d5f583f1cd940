"""A long call shows a bar. Tests make no call long: they take away the wait."""

import io
import os
import re
import sys
from functools import cache

import card
import numpy as np
import pytest

import hilbertc

TEXT = """open Prelude.Calculus
def churned(x, n) ≔ loop s ≔ x for t < n do sin(s) + 1
fn counted(x: Scalar, n: Scalar) ↦ churned(x, n)
fn nested(x: Scalar, n: Scalar) ↦ loop s ≔ x for k < 40 do churned(s + k, n / 40)
fn carried(x: Scalar, n: Scalar, tol: Scalar ≔ 1e-6) ↦
  loop s ≔ x, gap ≔ 1 while gap > tol do (sin(s) + 1, gap · (1 − 16 / n))
fn tested(x: Scalar, n: Scalar) ↦
  loop s ≔ x, v ≔ [1, 2] while most(abs(v)) > 2e-6 do (sin(s) + 1, v · (1 − 16 / n))
fn settled(x: Scalar, n: Scalar) ↦ fixedPoint(v ↦ 0.5 · v + churned(x + v, n / 40), 0, 1e-7)
fn rooted(x: Scalar, n: Scalar, tol: Scalar ≔ 1e-9) ↦
  rootBetween(v ↦ sign(v − churned(x + v, n / 40)), 0, 9, tol)
fn epochs(x: Scalar, n: Scalar) ↦ loop s ≔ x for k < 2 do churned(s + k, n)
def drained(x, n) ≔ let (s, left) ≔ loop s ≔ x, left ≔ n while left > 0 do (sin(s), left − 1) in s
fn rounds(x: Scalar, n: Scalar, times: Scalar) ↦ loop s ≔ x for k < times do drained(s + k, n)
fn each(x: Scalar, n: Scalar, times: Scalar) ↦ sum(drained(x + i, n + i) for i < times)
fn both(x: Scalar, n: Scalar, times: Scalar) ↦
  loop s ≔ x for k < times do sum(drained(s + i, n + i) for i < 3)
fn summed(x: Scalar, n: Scalar) ↦ sum(sin(x + i) for i < n)
fn sized(x: Scalar, n: Scalar) ↦ sum(sorted(x + range(n)))
fn failing(x: Scalar, n: Scalar) ↦
  loop s ≔ x for t < n do require(t < n − 1, sin(s) + 1, "at last")
"""
# Enough iterations for a kernel to poll a few times.
STEPS = {"numpy": 4_000, "numba": 8_000_000, "cuda": 3_000_000}
targets = pytest.mark.parametrize("target", STEPS)


@cache
def module_for(target):
    return hilbertc.loads(TEXT, "Watched", target=target)


@pytest.fixture
def module(target, monkeypatch):
    monkeypatch.setenv("HILBERT_PROGRESS", "1")
    monkeypatch.setattr(module_for(target), "_SECONDS_UNSEEN", 0)
    monkeypatch.setattr(module_for(target), "_SECONDS_A_DRAWING", 1e-4 * (target == "numpy"))
    if target == "cuda":
        monkeypatch.setattr(module_for(target), "_BRIEF_WAIT", np.inf)
    with card.changed(is_in_step=True):  # or a quick kernel would end before Python had looked
        yield module_for(target)


def counts(text, total):
    found = [int(each) for each in re.findall(rf"(\d+)/{total} ", text)]
    assert found == sorted(found) and 0 < found[-1] < total
    return found


@targets
def test_a_bar_counts_the_outermost_loop_and_is_then_wiped(module, target, capsys):
    assert module.counted(0, STEPS[target]) == pytest.approx(1.9345632107520243)
    shown = capsys.readouterr().err
    assert "counted:" in shown and counts(shown, STEPS[target])
    assert not shown.split("\r")[-2].strip()
    module.nested(0, STEPS[target])
    assert counts(capsys.readouterr().err, 40)


@targets
@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("carried", "gap={}, tol=1e-06"),
        ("tested", "bound={}, tol=2e-06"),
        ("settled", "gap={}, tol=1e-07"),
        ("rooted", "width={}, tol=1e-09"),
    ],
)
def test_a_solver_shows_its_bound_falling(module, target, name, form, capsys):
    getattr(module, name)(0, 2 * STEPS[target])
    found = re.findall(form.format(r"(\d\.\de[-+]\d+)"), capsys.readouterr().err)
    assert float(found[-1]) < max(map(float, found)) / 10


@pytest.mark.parametrize("target", ["numpy"])
def test_the_preludes_solver_shows_its_bound(module, monkeypatch, capsys):
    text = """open Prelude.Worlds
fn f(tol: Scalar) ↦
  optimum(worldOf(300, 2, 1, (s, a, k) ↦ (1, mod(s + a, 300), s = 299 ∧ a = 1, 0)), 0.999, tol)"""
    solver = hilbertc.loads(text)
    monkeypatch.setattr(solver, "_SECONDS_UNSEEN", 0)
    monkeypatch.setattr(solver, "_SECONDS_A_DRAWING", 1e-4)
    solver.f(1e-6)
    assert re.search(r"bound=\d\.\de[-+]\d+, tol=1e-06", capsys.readouterr().err)


@pytest.mark.parametrize("target", ["numba"])
@pytest.mark.parametrize("threads", ["1", "3"])
def test_kernels_count_instances_and_the_terms_of_a_sum(module, threads, monkeypatch, capsys):
    monkeypatch.setenv("HILBERT_THREADS", threads)
    module.counted(np.zeros(400), 200_000)
    assert counts(capsys.readouterr().err, 400)
    module.summed(0, 160_000_000)
    assert counts(capsys.readouterr().err, 160_000_000)


@pytest.mark.parametrize("target", ["numpy"])
def test_numpy_counts_chunks_and_instances_that_run_alone(module, capsys):
    module.summed(0, 2_000_000)
    assert counts(capsys.readouterr().err, 2_000_000)
    module.sized(0, np.arange(300))
    assert counts(capsys.readouterr().err, 300)


@targets
def test_the_bar_does_not_wait_for_a_long_first_iteration(module, target, capsys):
    module.epochs(0, STEPS[target])
    assert "0/2 " in capsys.readouterr().err


@pytest.mark.parametrize("target", ["numpy"])
@pytest.mark.parametrize("times", [1, 2])
@pytest.mark.parametrize(("name", "shown"), [("rounds", "0/"), ("both", "0/"), ("each", "it [")])
def test_an_inner_while_loop_keeps_a_bar_up(module, name, shown, times, capsys):
    getattr(module, name)(0, STEPS["numpy"], times)
    assert shown in capsys.readouterr().err


@targets
def test_an_error_wipes_the_bar(module, target, capsys):
    with pytest.raises(ValueError, match="at last") as held:
        module.failing(0, STEPS[target])
    shown = capsys.readouterr().err
    assert held and "failing:" in shown and not shown.split("\r")[-2].strip()


class Terminal(io.StringIO):
    def isatty(self):
        return True


@targets
@pytest.mark.parametrize(
    ("stream", "choice", "is_shown"),
    [(Terminal, "", True), (Terminal, "0", False), (io.StringIO, "", False)],
)
def test_only_a_terminal_gets_a_bar_unasked(module, target, stream, choice, is_shown, monkeypatch):
    monkeypatch.setenv("HILBERT_PROGRESS", choice)
    monkeypatch.setattr(sys, "stderr", stream())
    module.counted(0, STEPS[target])
    assert bool(sys.stderr.getvalue()) == is_shown


@targets
def test_a_process_with_no_standard_error_gets_no_bar(module, target, monkeypatch):
    monkeypatch.setattr(sys, "stderr", None)
    assert np.isfinite(module.counted(0, STEPS[target]))


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="it needs a pseudo-terminal")
@pytest.mark.parametrize("target", ["numpy"])
def test_a_terminal_that_has_no_size_gets_a_bar(module, monkeypatch):
    reader, writer = os.openpty()
    terminal = Terminal()
    terminal.fileno = lambda: writer
    monkeypatch.setattr(sys, "stderr", terminal)
    module.counted(0, STEPS["numpy"])
    os.close(reader)
    os.close(writer)
    assert counts(terminal.getvalue(), STEPS["numpy"])


@targets
def test_there_is_no_bar_before_its_time_or_without_tqdm(module, target, monkeypatch, capsys):
    with monkeypatch.context() as patch:
        patch.setattr(module, "_SECONDS_UNSEEN", 1e6)
        expected = module.counted(0, STEPS[target])
    monkeypatch.setitem(sys.modules, "tqdm", None)
    assert module.counted(0, STEPS[target]) == expected
    assert not capsys.readouterr().err
