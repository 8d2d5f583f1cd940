"""Implicit derivatives converge in every entry or raise, and nest."""

import numpy as np
import pytest
from harness import doorway, lowered, operations
from numpy.testing import assert_allclose

from hilbertc.ir import walk


def in_both_modes(body, way="default"):
    """Return f(x), which gives the derivative of the body by x twice."""
    text = f"""def g(x) ≔ {body}
fn f(x: Scalar) ↦ let v ≔ [x, x] in (∂ g(x) / ∂ x, (∂ g(v[0]) / ∂ v)[0])"""
    return doorway(text, "f", way)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("fixedPoint(q ↦ x · [1, −1e10] + 0.99 · most(q), [0, 0], 1e-9)[0]", 100),
        ("fixedPoint(q ↦ x · [1e-30, 1] + [0.99, 0] · q, [0, 0], 1e-9)[0]", 1e-28),
        ("sum([1, 1e12] · fixedPoint(q ↦ [x, 1] + [0.99, 0] · q, [0, 0], 1e-9))", 100),
        # Large terms cancel, and what is left comes slowly.
        (
            "fixedPoint(q ↦ [x + 0.99 · q[0] + (q[1] − q[2]), 1e9 · x, 1e9 · x], [0, 0, 0], 1)[0]",
            100,
        ),
        # A change takes many steps to arrive.
        (
            "fixedPoint(q ↦ [if i = 0 then x else q[i − 1] / 2 for i < 99], 0 · range(99), 1)[98]",
            2.0**-98,
        ),
        ("fixedPoint(q ↦ x − 0.99 · q, 0, 1e-9)", 1 / 1.99),
        ("1 + fixedPoint(q ↦ [x, x − q[0] + 0.9 · q[1]], [0, 0], 1e-9)[1] + x", 1),
    ],
)
def test_each_entry_converges_by_its_own_measure(body, expected):
    assert_allclose(in_both_modes(body)(1), expected, rtol=1e-7)


@pytest.mark.parametrize("start", ["zeros", "ones"])
def test_the_point_itself_is_found_entry_by_entry(start):
    step = "q ↦ [if i = 30 then 1 else x · q[i + 1] for i < 31]"
    found = in_both_modes(f"fixedPoint({step}, {start}(range(31)))[0]")(0.1)
    assert_allclose(found, 30 * 0.1**29, rtol=1e-8)


def test_tiny_limits_are_reached_from_any_start():
    text = """fn f(x: Scalar, a: Tensor[N, N], b: Tensor[N], start: Tensor[N]) ↦
  ∂ fixedPoint(q ↦ b + x · (a @ q), start) / ∂ x"""
    f, random = doorway(text, "f", "numba"), np.random.default_rng(0)
    for _ in range(200):
        n, x = random.integers(1, 60), random.choice([0.1, 0.5, 0.9, 0.99])
        a = np.diag(random.random(n - 1), 1) + np.diag(random.choice([0, 0, 3], n))
        a /= np.maximum(a.sum(1, keepdims=True), 1)
        b = (random.random(n) < 0.1) * 10 ** -random.uniform(0, 60, n)
        # Back substitution adds only terms from 0, so each entry is right to rounding.
        point, expected = np.zeros((2, n))
        for i in reversed(range(n)):
            point[i] = (b[i] + x * a[i] @ point) / (1 - x * a[i, i])
            expected[i] = (a[i] @ point + x * a[i] @ expected) / (1 - x * a[i, i])
        start = np.full(n, random.choice([-1, 0, 100]))
        found = f(x, a, b, start)
        assert_allclose(found[expected > 0], expected[expected > 0], rtol=1e-6)
        assert_allclose(found[expected == 0], 0, atol=1e-8 / (1 - x))  # as tol allows


def test_a_tiny_chance_is_found_through_its_logarithm():
    step = "q ↦ let odds ≔ exp(0.9 · ln(q) − [0, x]) in odds / sum(odds)"
    # The odds come to exp(−10 x).
    function = in_both_modes(f"ln(fixedPoint({step}, [0.5, 0.5])[1])")
    assert_allclose([function(9), function(50)], -10, rtol=1e-6)


def test_a_tiny_limit_is_followed_if_f_has_a_pole_at_zero():
    root = in_both_modes("fixedPoint(u ↦ (u + 1e-30 · x / u) / 2, 1)")
    assert_allclose(root(4), 1e-15 / 4, rtol=1e-7)


EULER = "c ↦ (c + min([0, 1], (x · c^(−4))^(−1 / 4) + [0, 9])) / 2"


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        # An annuity pays a tenth of a debt at a rate of 0, where its formula is 0 / 0.
        (
            "fixedPoint(s ↦ [s[0] / 2, x · s[0] / (1 − (1 + s[0])^(−10))], [0.05, 1], 1e-4)[1]",
            (0.02, 0.1),
        ),
        (f"x · sum(fixedPoint({EULER}, [0.1, 1.1]))", (0.2, 1)),
        ("let u ≔ fixedPoint(u ↦ u / 2 + x · u, 1, 1e-4) in x · (1 − exp(−u)) / u", (0.2, 1)),
        ("1e10 · fixedPoint(u ↦ (u + 5e-20 · x / u) / 2, 1, 1e-9)", (1, 2.5)),
    ],
)
def test_an_f_that_fails_near_zero_keeps_the_point_that_was_found(value, expected):
    text = f"fn f(x: Scalar) ↦ let y ≔ {value} in (y, ∂ y / ∂ x)"
    assert_allclose(doorway(text, "f", "default")(0.2), expected, rtol=1e-5)


@pytest.mark.parametrize("way", ["default", "numba"])
def test_the_checks_of_f_do_not_refuse_a_restart(way):
    # A Kalman filter, whose second state has no noise. The first variance is 0.81 p / (1 + p) + x.
    text = """fn f(x: Scalar) ↦
  let (a, i) ≔ ([[0.9, 0], [0, 0.5]], [[1, 0], [0, 1]]) in
  let inverse(m) ≔ require(m[1, 1] > 1e-30, solveLinear(m, i), "singular") in
  ∂ fixedPoint(p ↦ a @ inverse(inverse(p) + i) @ a + [[x, 0], [0, 0]], i)[0, 0] / ∂ x"""
    p = np.roots([1, -0.81, -1]).max()
    assert_allclose(doorway(text, "f", way)(1), 1 / (1 - 0.81 / (1 + p) ** 2), rtol=1e-7)


def test_the_checks_of_f_still_hold_before_a_restart():
    function = in_both_modes('fixedPoint(u ↦ require(u > 1e-3, x · u, "too low"), 1)')
    with pytest.raises(ValueError, match="too low"):
        function(0.5)


def test_a_check_that_guards_an_endless_loop_is_not_waived():
    doubled = 'loop s ≔ require(u > 1e-100, u · u, "too low") while s < 1 do 2 · s'
    function = in_both_modes(f"fixedPoint(u ↦ x · u · (({doubled}) > 0), 1)")
    with pytest.raises(ValueError, match="too low"):
        function(0.5)


def test_the_check_of_a_read_does_not_wait_on_a_restart():
    text = """fn f(x: Scalar, ids: Index[N]) ↦
  ∂ sum(fixedPoint(v ↦ [x + v[ids[i]] / 2 for i < N], zeros(ids))) / ∂ x"""
    checks = [x for x in walk.ordered(lowered(text, "f").roots) if x.op == "check"]
    of_reads = [x for x in checks if "is not a position" in str(x.attr)]
    read = walk.ordered(of_reads)
    assert of_reads and not any(x.op == "carried" and x.rank for x in read)


def test_a_chance_that_stays_zero_in_a_damped_search_has_no_pole():
    text = """open Prelude.Tensors
fn f(u: Tensor[N]) ↦ ∂ entropy(fixedPoint(p ↦ p / 2 + softmax(u) / 2, softmax(2 · u))) / ∂ u"""
    p = 1 / (1 + np.e)
    expected = p * (1 - p) * np.array([1, -1, 0])
    assert_allclose(doorway(text, "f", "default")([0, 1, -np.inf]), expected, atol=1e-7)


def test_an_entry_that_fades_is_not_followed_until_it_underflows():
    step = "q ↦ let odds ≔ exp(ln(q) + [0, 2, x]) in odds / sum(odds)"
    best = in_both_modes(f"fixedPoint({step}, [1, 1, 1] / 3) @ [0, 2, x]")
    assert_allclose(best(2.2), 1, rtol=1e-6)


def test_tiny_entries_are_followed_while_their_moves_grow():
    step = "q ↦ [(i = 39) · 1e-60 + x · (q[i] / 2 + (i < 39) · q[i + 1]) for i < 40]"
    # The first is 1e-60 · x³⁹ / (1 − x / 2)⁴⁰.
    found = in_both_modes(f"fixedPoint({step}, zeros(range(40)))[0]")(1)
    assert_allclose(found, 79 * 2.0**40 * 1e-60, rtol=1e-8)


def test_a_fixed_point_may_hold_the_only_derivative():
    text = "fn f(x: Scalar) ↦ fixedPoint(v ↦ v − 0.1 · ∂ (v − x)² / ∂ v, 0)"
    assert_allclose(doorway(text, "f", "default")(3), 3, rtol=1e-8)


def test_an_entry_that_is_only_noise_does_not_keep_the_search_going():
    step = "q ↦ [x + q[0] / 2, 1e-17 · uniform(floor(1e25 · q[1]))]"
    assert_allclose(in_both_modes(f"fixedPoint({step}, [0, 0])[0]")(1), 2, rtol=1e-8)


def test_a_small_difference_of_large_entries_converges():
    step = "q ↦ [x + 0.99 · (q[0] − q[1]) + q[1], 1e10 · x]"
    function = in_both_modes(f"let q ≔ fixedPoint({step}, [0, 0], 1e-3) in q[0] − q[1]")
    assert_allclose(function(1), 100, rtol=1e-4)


def test_a_huge_penalty_in_one_state_leaves_the_derivative_of_another():
    world = "worldOf(2, 1, 1, (s, a, k) ↦ (1, 1, x · [−1e10, 1][s], 0))"
    text = f"""open Prelude.Worlds
fn f(x: Scalar) ↦ let (v, actions, bound) ≔ optimum({world}, 0.99, 1e-3) in ∂ v / ∂ x"""
    assert_allclose(doorway(text, "f", "loop")(1), [99 - 1e10, 100], rtol=1e-7)


@pytest.mark.parametrize(
    "body",
    [
        "∂ found(x) / ∂ x",
        "let v ≔ [x, x] in (∂ found(v[0]) / ∂ v)[0]",
        "let v ≔ [x, x] in (∂ sum(found(v[i] · (1 − i)) for i < 2) / ∂ v)[0]",
        "∂ (loop s ≔ 0 for t < 2 do s + found(x · (1 − t))) / ∂ x",
        "let v ≔ [x, x] in (∂ (loop s ≔ 0 for t < 2 do s + found(v[t] · (1 − t))) / ∂ v)[0]",
        "loop s ≔ 0 for t < 1 do let y ≔ x + s in ∂ found(y) / ∂ y",
        "let (s, d) ≔ loop s ≔ 0, d ≔ 0 for t < 2 do (found(x), ∂ s / ∂ x) in d",
        "∂ fixedPoint(u ↦ found(x + 0 · u), 0, 1e-9) / ∂ x",
    ],
)
def test_a_derivative_that_does_not_converge_is_an_error(body):
    """0 is a fixed point when x = 0, whether or not f contracts there."""
    text = f"""fn f(x: Scalar, a: Scalar, wanted: Scalar) ↦
  let found(x) ≔ fixedPoint(v ↦ x + a · v, 0, 1e-9) in if wanted then {body} else 7"""
    for way in ("interpreter", "loop"):
        function = doorway(text, "f", way)
        assert_allclose(function(0, 0.5, 1), 2)
        assert function(0, 1e30, 0) == 7
        with pytest.raises(ValueError, match=r"derivative by `\w`.*Test.hb:2.*does not converge"):
            function(0, 1e30, 1)
    assert_allclose(function(0, [0.5, 1e30], [1, 0]), [2, 7])


@pytest.mark.parametrize("way", ["interpreter", "default", "numba"])
@pytest.mark.parametrize(
    "body",
    [
        "fixedPoint(v ↦ if x > v then x else v, 0)",
        "fixedPoint(d ↦ least(d + [[0, x, 9], [9, 0, x], [9, 9, 0]]), [99, 99, 0])[0]",
        "fixedPoint(d ↦ [least(d[k] + x · (k − j)² for k < 3) for j < 3], [99, 99, 0])[0]",
        "fixedPoint(p ↦ p @ [[0, x / 4, 1 − x / 4], [0, 1, 0], [0, 0, 1]], [1, 0, 0])[1]",
        "fixedPoint(p ↦ p @ [[0, x / 4], [0, 1]], [1, 0])[1]",
        "fixedPoint(v ↦ [v[0], v[0] / 2 + v[1] / 2 + x], [x, 0])[1]",
        "fixedPoint(p ↦ p @ [[1 − x / 4, x / 4], [0.5, 0.5]], [x, 0])[1]",
        # Near the end each row keeps its total, but on the way there it did not.
        "fixedPoint(d ↦ [[0, 0, 0], [x / 4, 1, 0], [1 − x / 4, 0, 1]] @ d"
        " @ [[0.5, 0.5], [0.5, 0.5]], [[0.5, 0.5], [0, 0], [0, 0]])[1, 0]",
    ],
)
def test_a_fixed_point_that_is_not_isolated_has_no_derivative(body, way):
    with pytest.raises(ValueError, match="f must contract there"):
        doorway(f"fn f(x: Scalar) ↦ ∂ {body} / ∂ x", "f", way)(1)


def test_an_entry_that_stays_at_its_start_is_a_constant():
    """Two steps to an absorbing state each cost x."""
    step = "v ↦ [if s = 0 then v[s] else min(x + v[s − 1], 9) for s < 3]"
    text = f"fn f(x: Scalar) ↦ ∂ fixedPoint({step}, [0, 0, 0]) / ∂ x"
    assert_allclose(doorway(text, "f", "default")(1), [0, 1, 2])


def test_a_distribution_may_keep_its_total():
    """The second state has the share x / (x + 2)."""
    step = "p ↦ p @ [[1 − x / 4, x / 4], [0.5, 0.5]]"
    text = f"fn f(x: Scalar) ↦ ∂ fixedPoint({step}, [x / 3, 1 − x / 3]) / ∂ x"
    assert_allclose(doorway(text, "f", "default")(1), [-2 / 9, 2 / 9], rtol=1e-8)


@pytest.mark.parametrize("way", ["default", "numba"])
@pytest.mark.parametrize(
    "body",
    [
        "fixedPoint(s ↦ {e ≔ s.e + gain(s.e, s.u), u ≔ s.u − gain(s.e, s.u)}, {e ≔ 1, u ≔ 0}).u",
        "fixedPoint(d ↦ d @ p, [[0.5, 0], [1, 0], [0, 2]])[1, 1]",
        "fixedPoint(d ↦ [p[:, j] @ d[:, k] for j < 2, k < 2], [[3, 1], [0, 0]])[1, 1]",
    ],
)
def test_a_distribution_may_be_a_record_or_one_of_several(body, way):
    """Those without work have the share x / (x + 2)."""
    text = f"""fn f(x: Scalar) ↦
  let gain(e, u) ≔ u / 2 − e · x / 4 in let p ≔ [[1 − x / 4, x / 4], [0.5, 0.5]] in
  ∂ {body} / ∂ x"""
    assert_allclose(doorway(text, "f", way)(1), 2 / 9, rtol=1e-7)


def test_fixed_points_nest():
    depth, body = 4, "x + (v0 + v1 + v2 + v3) / 1000"
    for level in reversed(range(depth)):
        body = f"fixedPoint(v{level} ↦ v{level} / 1000 + {body}, x, 1e-12)"
    gain = 0.999**-depth
    inner = sum(0.999 ** -(depth - level) for level in range(depth))
    expected = gain / (1 - inner / 1000)
    assert_allclose(in_both_modes(body, "loop")(1), expected, rtol=1e-9)


def test_a_fixed_point_has_derivatives_of_higher_orders():
    text = """fn f(x: Tensor[N]) ↦
  let y ≔ sum(fixedPoint(v ↦ 1 + x · v, zeros(x), 1e-13)) in
  let (first, z) ≔ (∂ y / ∂ x, x[0]) in
  (∂ first / ∂ x, ∂ (∂ (∂ fixedPoint(v ↦ 1 + z · v, 0, 1e-13) / ∂ z) / ∂ z) / ∂ z)"""
    second, third = doorway(text, "f", "loop")([0.5, 0.25])
    assert_allclose(second, np.diag(2 / np.array([0.5, 0.75]) ** 3), rtol=1e-9)
    assert_allclose(third, 6 / 0.5**4, rtol=1e-9)


@pytest.mark.parametrize(("rest", "tol"), [("", 1e-8), (", 1e-3", 1e-3), (", tol ≔ 1e-3", 1e-3)])
def test_tol_has_a_default(rest, tol):
    f = doorway(f"fn f(x) ↦ fixedPoint(v ↦ 0.99 · v, x{rest})", "f", "default")
    # The last step is from half a thousandth of tol to a thousandth, and 99 such steps are left.
    assert 0.049 * tol < f(1) <= 0.099 * tol


def test_two_scalars_share_one_backward_solve():
    text = """fn f(a: Scalar, b: Scalar) ↦
  let v ≔ fixedPoint(v ↦ a + b · v, 0, 1e-13) in (∂ v / ∂ a, ∂ v / ∂ b)"""
    assert_allclose(doorway(text, "f", "default")(3, 0.5), [2, 12], rtol=1e-9)
    assert operations(text, "f").count("loop") == 2
