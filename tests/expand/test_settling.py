"""`fixedPoint` stops within tol of its limit, or where rounding stops it, or else raises."""

import numpy as np
import pytest
from harness import lowered, module_for

from hilbertc.ir import walk
from hilbertc.ir.operations import Op

TEXT = """
fn affine(a: Tensor[N, N], b: Tensor[N], x: Tensor[N], tol: Scalar) ↦
  fixedPoint(v ↦ b + a @ v, x, tol)
fn logistic(x: Scalar) ↦ fixedPoint(v ↦ 2.5 · v · (1 − v), x)
fn extinct(tol: Scalar) ↦ fixedPoint(v ↦ (1 + v²) / 2, 0, tol)
fn sines(tol: Scalar) ↦ fixedPoint(sin, 1, tol)
fn rough(rate: Scalar, noise: Scalar, tol: Scalar) ↦
  fixedPoint(v ↦ 1 + rate · v + noise · sin(1e15 · v), 0, tol)
fn staying(wage: Scalar, gamma: Scalar, tol: Scalar) ↦
  fixedPoint(v ↦ max(1 + v / 2, wage + gamma · v), 0, tol)
fn nested(tol: Scalar) ↦ fixedPoint(u ↦ fixedPoint(v ↦ 1 + 0.5 · v + 0.45 · u, u, tol), 0, tol)
"""


def run(name, *arguments, way="kernels"):
    return module_for(TEXT, way)[name](*arguments)


def turning(angle):
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


@pytest.mark.parametrize("tol", [1e-2, 1e-5, 1e-8])
@pytest.mark.parametrize("rate", [0.3, 0.9, 0.999, -0.99])
def test_the_result_is_within_tol(rate, tol):
    rng = np.random.default_rng(0)
    mixing, cycle = rng.dirichlet(np.ones(30), 30), np.roll(np.eye(30), 1, 0)
    for a in (np.eye(1), np.diag([0.5, 1]), turning(0.1), turning(2), mixing, cycle):
        for b in (rng.normal(size=len(a)), np.eye(len(a))[-1], tol * np.eye(len(a))[-1] / 2):
            exact = np.linalg.solve(np.eye(len(a)) - rate * a, b)
            assert abs(run("affine", rate * a, b, 0 * b, tol) - exact).max() <= tol


@pytest.mark.parametrize("quick", [0.01, 0.3, 0.5, 0.9, -0.7])
@pytest.mark.parametrize("slow", [0.999, 0.9999])
def test_a_quick_move_hides_no_slow_one(quick, slow):
    modes = np.array([[1, 1], [1, -1.3]])
    a = modes @ np.diag([quick, slow]) @ np.linalg.inv(modes)
    for tols in (1.5, -2, 6, -20, 70, -300, 1000):
        found = run("affine", a, [0, 0], modes @ [1, tols * 1e-6], 1e-6)
        assert abs(found).max() <= 1e-6


def test_spirals_and_swings_hide_no_slow_move():
    rng = np.random.default_rng(0)
    for _ in range(400):
        a = np.diag((1 - 10 ** rng.uniform(-4, 0, 5)) * rng.choice([-1, 1], 5))
        a[:2, :2] = a[0, 0] * turning(10 ** rng.uniform(-3, 0.5))
        modes = np.linalg.qr(rng.normal(size=(5, 5)))[0]
        a, limit = modes @ a @ modes.T, rng.normal(size=5)
        tol = 10.0 ** -rng.integers(2, 9)
        start = limit + modes @ (tol * 10 ** rng.uniform(-0.5, 4, 5))
        assert abs(run("affine", a, limit - a @ limit, start, tol) - limit).max() <= tol


@pytest.mark.parametrize("gamma", [0.9, 0.99, 0.999])
def test_an_action_that_wins_only_at_the_last_is_seen(gamma):
    for lead in 1e-4 * np.geomspace(1.1, 1000, 20):
        assert abs(run("staying", (2 + lead) * (1 - gamma), gamma, 1e-4) - (2 + lead)) <= 1e-4


def test_chances_that_miss_a_sum_of_one_have_no_limit_to_find():
    p = np.array([[0.9, 0.1], [0.3, 0.7]], np.float32)
    with pytest.raises(ValueError, match="have f divide it by its sum"):
        run("affine", p.T, [0, 0], [0.5, 0.5], 1e-6)


@pytest.mark.parametrize("rates", [[1 - 1e-10], [0.5, 1 - 1e-10], [0, 1 - 1e-10], [1]])
def test_small_steps_with_far_to_go_are_an_error(rates):
    b = np.array([1, 1e-9][-len(rates) :])
    with pytest.raises(ValueError, match="still moved by .* further than tol"):
        run("affine", np.diag(rates), b, 0 * b, 1e-8)


@pytest.mark.parametrize("way", ["interpreter", "default", "kernels"])
def test_a_point_that_repels_is_left(way):
    assert run("logistic", 1e-14, way=way) == pytest.approx(0.6, abs=1e-8)
    assert run("logistic", 0, way=way) == 0


def test_a_limit_that_is_neared_ever_more_slowly_is_found():
    assert run("extinct", 1e-4) == pytest.approx(1, abs=1e-4)
    assert run("sines", 0.05) == pytest.approx(0, abs=0.05)


def test_rounding_ends_the_search():
    assert run("affine", [[0.999]], [1], [0], 1e-12) == pytest.approx([1000], abs=1e-9)
    assert run("affine", [[-0.999]], [1], [0], 1e-12) == pytest.approx([1 / 1.999], abs=1e-12)
    # Each step adds a last bit, for ever.
    assert run("affine", [[1 + 2**-52]], [0], [1], 1e-8) == pytest.approx([1], abs=1e-15)
    # Noise can hold the point off by 1e-9 / (1 − 0.99), besides tol.
    assert run("rough", 0.99, 1e-9, 1e-8) == pytest.approx(100, abs=1.1e-7)
    assert run("nested", 1e-8) == pytest.approx(20, abs=1e-7)


def test_the_estimate_adds_nothing_to_the_check_of_an_index():
    text = """fn f(r: Tensor[S], k: Tensor[S]) ↦
      fixedPoint(v ↦ [r[s] + v[k[s]] / 2 for s < S], r)"""
    nodes = walk.ordered(lowered(text, "f", optimise=False).roots)
    tests = [x.args[1] for x in nodes if x.op == Op.CHECK and x.loops]
    assert tests and not any(x.op == Op.MOST for x in walk.ordered(tests))
