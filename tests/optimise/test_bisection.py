"""Many thresholds bisect one vector if it never falls, and count in full if it does."""

import numpy as np
import pytest
from harness import assert_same, module_for
from laws import assert_keeps, versions

RISING = np.repeat([-np.inf, *range(-9, 14), np.inf], 2)
VECTORS = [
    RISING,
    RISING[2:-3],
    RISING[20:25],
    RISING[::-1],
    np.append(RISING, 0),
    np.append(RISING, np.nan),
    np.append(np.nan, RISING),
]
THRESHOLDS = np.array([-np.inf, -20, -9, -0.5, 0, 3, 12.5, 13, 99, np.inf, np.nan])
FORMS = {
    "sum(c ≤ u)": lambda c, u: np.sum(c <= u),
    "sum(c[k] / 2 < u for k < N)": lambda c, u: np.sum(c / 2 < u),
    "sum(c ≥ u)": lambda c, u: np.sum(c >= u),
    "argmax(c > u)": lambda c, u: np.argmax(c > u),
    "argmax(c[k] ≥ u for k < N)": lambda c, u: np.argmax(c >= u),
}


@pytest.mark.parametrize("way", ["default", "kernels"])
@pytest.mark.parametrize("form", FORMS)
def test_each_threshold_gets_what_numpy_counts(form, way):
    text = f"fn f(c: Tensor[N], us: Tensor[M]) ↦ [{form} for u in us]"
    assert_keeps(versions(text)[1], "1 loop")
    for c in VECTORS:
        expected = [FORMS[form](c, u) for u in THRESHOLDS]
        assert_same(module_for(text, way)["f"](c, THRESHOLDS), expected)


def test_weights_that_a_loop_changes_are_bisected_for_each_draw():
    text = """fn f(w: Tensor[T, N], us: Tensor[M]) ↦
  scan n ≔ 0 for row in w do (n, [sum(cumulate(2 · row) ≤ 2 · u) for u in us])"""
    assert_keeps(versions(text)[1], "2 loop")
    w = np.random.default_rng(0).integers(0, 3, (3, 40)).astype(float)
    w[1, 9], w[2, 9] = -20, np.nan
    expected = (w.cumsum(1)[:, None] <= THRESHOLDS[:, None]).sum(2)
    assert_same(module_for(text, "kernels")["f"](w, THRESHOLDS)[1], expected)


def test_a_vector_that_changes_with_its_threshold_is_not_bisected():
    text = "fn f(c: Tensor[M, N], us: Tensor[M]) ↦ [sum(c[i] ≤ us[i]) for i < M]"
    assert_keeps(versions(text)[1], "0 loop")
