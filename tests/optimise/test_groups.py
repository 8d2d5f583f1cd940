"""The extreme of each of many groups reads only its own terms, and keeps its meaning."""

import numpy as np
import pytest
from harness import assert_same, module_for
from laws import assert_keeps, planned_alike

BIDS = """fn f(bid: Tensor[N], lot: Index[N], lots) ↦
  ([most(bid[n] for n < N if lot[n] = k) for k < lots],
   [least(bid[n] · [k, n] for n < N if bid[n] ≠ 2 ∧ k = lot[n]) for k < lots])"""
PATHS = """fn f(d: Tensor[S], a: Index[E], b: Index[E], w: Tensor[E]) ↦
  loop d ≔ d for t < 3 do [min(d[i], least(d[a[e]] + w[e] for e < E if b[e] = i)) for i < S]"""


@pytest.mark.parametrize("text", [BIDS, PATHS])
@pytest.mark.parametrize("many", [0, 2])
def test_terms_are_sorted_once(text, many, monkeypatch):
    monkeypatch.setattr("hilbertc.plan.groups._MANY_GROUPS", many)
    assert_keeps(planned_alike(text), "1 argsort@0")


def test_a_few_groups_need_no_sort():
    assert_keeps(planned_alike(BIDS.replace("k < lots", "k < 3")), "0 argsort")


@pytest.mark.parametrize("way", ["default", "kernels", "card"])
@pytest.mark.parametrize(("bids", "lots"), [(0, 150), (400, 150), (400, 7)])
def test_each_lot_gets_its_own_best_bid(way, bids, lots):
    rng = np.random.default_rng(0)
    bid = rng.choice(
        [-np.inf, -3, 1, 2, 5.5, np.nan], (2, bids), p=[0.1, 0.3, 0.2, 0.2, 0.19, 0.01]
    )
    lot = rng.integers(-1, lots + 1, (2, bids)) + rng.choice([0, 0, 0, 0.5, np.nan], bids)
    best, least = np.full((2, lots), -np.inf), np.full((2, lots, 2), np.inf)
    with np.errstate(invalid="ignore"):
        for row, n in zip(*np.nonzero(np.isin(lot, range(lots))), strict=True):
            x, k = bid[row, n], int(lot[row, n])
            best[row, k] = np.maximum(best[row, k], x)
            if x != 2:
                least[row, k] = np.minimum(least[row, k], [x * k, x * n])
    assert_same(module_for(BIDS, way)["f"](bid, lot, lots), (best, least))
