"""`rootBetween` and `bestBetween` against SciPy and closed forms."""

import numpy as np
import pytest
from harness import assert_same, doorway, module_for
from numpy import inf
from numpy.testing import assert_allclose
from scipy import optimize, special

OPEN = "open Prelude.Calculus\nopen Prelude.Tensors\n"


def search(name, body, way="loop"):
    text = f"{OPEN}fn f(lo: Scalar, hi: Scalar, tol: Scalar) ↦ {name}(x ↦ {body}, lo, hi, tol)"
    return module_for(text, way)["f"] if way == "kernels" else doorway(text, "f", way)


@pytest.mark.parametrize(
    ("body", "lo", "hi", "root"),
    [
        ("cos(x) − x", 0, 1, optimize.brentq(lambda x: np.cos(x) - x, 0, 1, xtol=1e-15)),
        ("x · exp(x) − 5", -1, 50, special.lambertw(5).real),
        ("(x − 1)^9", -3, 10, 1),
        ("ln(x)", 0, 7, 1),
        ("if x < 0.3 then 1e-200 else −1e-200", 0, 1, 0.3),
        ("floor(10 · x) − 3.5", 0, 1, 0.4),
        ("sign(x) + (x = 0)", -1, 2, 0),
        ("x − 2", 2, 3, 2),
        ("x − 2", 1, 2, 2),
        ("x − 2", 2, 2, 2),
    ],
)
def test_a_change_of_sign_is_found_to_within_tol(body, lo, hi, root):
    tols = np.array([0.1, 1e-6, 1e-12, 0])
    assert np.all(np.abs(search("rootBetween", body)(lo, hi, tols) - root) <= tols + 1e-15)


@pytest.mark.parametrize(
    "body", ["1 / (x − 1.3)", "tan(x)", "1 / (x − 1.5)", "1 / (x − 1.3) + 1e3 · (x − 1.3)³"]
)
def test_a_pole_is_no_root(body):
    for tol in (0.01, 1e-8, 0):
        with pytest.raises(ValueError, match="changes sign at a pole near 1.[2-5]"):
            search("rootBetween", body)(1, 2, tol)


@pytest.mark.parametrize("body", ["x / (x² + 1e-24)", "x · exp(−x²)"])
def test_a_root_between_two_humps_is_no_pole(body):
    tols = np.array([1, 1e-8, 0])
    assert np.all(np.abs(search("rootBetween", body)(-9, 10, tols)) <= tols + 1e-15)


@pytest.mark.parametrize(
    ("body", "lo", "hi", "best", "top"),
    [
        ("ln(x) + 2 · ln(1 − x)", 0, 1, 1 / 3, np.log(4 / 27)),
        ("−lnGamma(x)", 0.1, 9, optimize.brentq(special.digamma, 1, 2), 0.12148629053584961),
        ("min(x, 5 − 4 · x)", -3, 30, 1, 1),
        ("x", 2, 3, 3, 3),
        ("−x²", 2, 3, 2, -4),
        ("x", 2, 2, 2, 2),
        ("−x · ln(x)", 0, 1, 1 / np.e, 1 / np.e),
        ("if x < 1 then ln(x) + ln(1 − x) else −inf", 0, 1000, 0.5, -np.log(4)),
        ("if x > 99 then −(x − 99.5)² else −inf", 0, 100, 99.5, 0),
        ("if abs(x − 50) < 5 then −(x − 52)² else −inf", 0, 100, 52, 0),
        ("if x = 1 then 7 else −inf", 0, 1, 1, 7),
        ("x³ − 3 · x", -2, 3, 3, 18),  # there is a lower peak at −1
        ("3 · x − x³", -2.5, 2, -2.5, 8.125),
        ("most([−abs(x − 5), 2 − 9 · abs(x − 9.9), 1 − 9 · x])", 0, 10, 9.9, 2),
        ('require(0 < x ∧ x < 3, −abs(x − 1), "outside")', 0, 3, 1, 0),
        ("x − inf", 0, 1, 0, -inf),
        ("(x − 2) · max(10 − x, 0)", 0, 50, 6, 16),
        ("max(x − 2, 0) · max(10 − x, 0)", 0, 1e6, 6, 16),
        ("exp(−(x − 50)²)", 0, 1000, 50, 1),
        ("max(3 − abs(x − 55), if x < 55 then 0 else −1)", 0, 100, 55, 3),
    ],
)
def test_a_peak_is_found_to_within_tol(body, lo, hi, best, top):
    tols = np.array([0.01, 1e-6, 0])
    x, height = search("bestBetween", body)(lo, hi, tols)
    assert np.all(np.abs(x - best) <= (0 if best in (lo, hi) else tols + 1e-7))
    assert_allclose(height[-1], top, atol=1e-13)


def test_level_ground_is_not_probed_at_its_very_ends():
    body = 'require(1e-9 < x ∧ x < 10 − 1e-9, floor(x) · (10 − floor(x)), "outside")'
    assert search("bestBetween", body)(0, 10, 1e-6)[1] == 25


def test_both_searches_run_in_a_kernel():
    assert_allclose(search("rootBetween", "x² − 2", "kernels")(0, [2, 9], 1e-12), 2**0.5)
    assert_same(search("bestBetween", "sin(x)", "kernels")(0, 3, 1e-7), (np.pi / 2, 1), 1e-7)


@pytest.mark.parametrize(
    ("name", "body", "most"),
    [
        ("rootBetween", "cos(x) − x", 10),
        ("rootBetween", "(x > 0.3) − 0.5", 2 + np.ceil(np.log2(1e7))),
        ("bestBetween", "ln(x) + 2 · ln(1 − x)", 14),
    ],
)
def test_f_is_called_few_times(name, body, most, capsys):
    search(name, f'trace({body}, "called")')(0, 1, 1e-7)
    assert 2 < capsys.readouterr().err.count("called") <= most


@pytest.mark.parametrize(
    ("name", "body", "given", "message"),
    [
        ("rootBetween", "x²+ 1", (-1, 2, 1e-9), "must change sign, but is 2 at -1 and 5 at 2"),
        ("rootBetween", "ln(x)", (-1, 2, 1e-9), "f is NaN at -1"),
        ("rootBetween", "ln(x)", (0, inf, 1e-9), "finite ends"),
        ("bestBetween", "ln(x)", (-3, 1, 1e-9), "f is NaN at -1.47"),
        ("bestBetween", "ln(x)", (2, 1, 1e-9), "lo ≤ hi"),
        ("bestBetween", "ln(x)", (1, 2, -1), "a tol from 0"),
    ],
)
def test_a_search_that_cannot_succeed_says_why(name, body, given, message):
    with pytest.raises(ValueError, match=message):
        search(name, body)(*given)


def derivatives(call):
    text = f"""{OPEN}fn f(a: Scalar) ↦
  let v ≔ [a, a] in let found(a) ≔ {call} in (∂ found(a) / ∂ a, ∂ found(v[0]) / ∂ v)"""
    return doorway(text, "f", "loop")


def test_a_root_has_the_implicit_derivatives():
    text = f"""{OPEN}fn f(a: Scalar) ↦ let x ≔ rootBetween(x ↦ x³ − a, 0, 1 + a, 1e-6) in
        let first ≔ ∂ x / ∂ a in (first, ∂ first / ∂ a)"""
    a = np.array([0.001, 8, 1e6])
    expected = np.cbrt(a) / (3 * a), -2 * np.cbrt(a) / (9 * a**2)
    assert_allclose(doorway(text, "f", "loop")(a), expected, rtol=1e-7)


@pytest.mark.parametrize(
    ("call", "by_a"),
    [
        ("bestBetween(x ↦ ln(x) + 2 · ln(a − x), 0, a, 1e-7)", (1 / 3, 1)),
        ("bestBetween(x ↦ −(x − a)^4, 0, 10, 1e-7)", (1, 0)),
        ("bestBetween(x ↦ min(x, 5 · a − 4 · x), 0, 10, 1e-7)", (1, 1)),
        ("bestBetween(x ↦ x · a, 0, a², 1e-7)", (6, 27)),
        ("bestBetween(x ↦ a − x², 2 · a, 10, 1e-7)", (2, -23)),
    ],
)
def test_a_peak_moves_whether_it_is_smooth_a_corner_or_at_an_end(call, by_a):
    forwards, backwards = derivatives(call)(3)
    assert_same(forwards, by_a, 1e-5)
    assert_same(backwards, tuple([x, 0] for x in by_a), 1e-5)


@pytest.mark.parametrize(
    "call",
    [
        "rootBetween(x ↦ x + 20 · (x > a) − 10 − a, 0, 10, 1e-9)",
        "bestBetween(x ↦ if x < a then a · x else −inf, 0, 10, 1e-9)",
    ],
)
def test_a_jump_has_no_derivative(call):
    with pytest.raises(ValueError, match="jumps or is flat"):
        derivatives(call)(3)


@pytest.mark.filterwarnings("error")
def test_a_jump_is_no_error_where_only_something_else_is_differentiated():
    body = "(∂ (a²) / ∂ a, rootBetween(x ↦ (x > a) − 0.5, 0, 5, 1e-9))"
    assert_allclose(doorway(f"{OPEN}fn f(a: Scalar) ↦ {body}", "f", "default")(3), (6, 3))
