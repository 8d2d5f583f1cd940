"""A doorway pairs pandas' arguments by position only if their labels agree."""

import pandas as pd
import pytest
from harness import module_for

TEXT = """
fn entrywise(x, y) ↦ x · y
fn guessed(x, y) ↦ sum(x · y)
fn sized(x: Tensor[N], y: Tensor[N]) ↦ sum(x · y)
fn fields(r: {x: Tensor[N], y: Tensor[N]}) ↦ sum(r.x · r.y)
fn apart(x: Tensor[N], y: Tensor[M]) ↦ sum(x) · sum(y)
fn applied(a: Tensor[M, N], x: Tensor[N]) ↦ a @ x
fn diagonal(a: Tensor[N, N]) ↦ sum(a[i, i] for i < N)
"""
PRICES = pd.Series([1, 10], ["tea", "rum"])


@pytest.fixture(params=["default", "kernels"])
def module(request):
    return module_for(TEXT, request.param)


def test_series_in_another_order_are_refused(module):
    def fields(x, y):
        return module["fields"]({"x": x, "y": y})

    amounts = pd.Series([3, 2], ["rum", "tea"])
    for f in (module["entrywise"], module["guessed"], module["sized"], fields):
        with pytest.raises(ValueError, match="x` and `.*y` would be paired by position"):
            f(PRICES, amounts)
        assert f(PRICES, amounts.reindex(PRICES.index)).sum() == 32
        assert f(PRICES, amounts.to_numpy()).sum() == 23
        assert f(PRICES, pd.Series([3, 2])).sum() == 23
    assert module["apart"](PRICES, amounts) == 55


def test_other_labels_and_shuffled_rows_are_refused(module):
    plain = pd.Series([1, 2, 3])
    for x, y in ((PRICES, PRICES.rename({"rum": "gin"})), (plain, plain[::-1])):
        with pytest.raises(ValueError, match="labels differ"):
            module["sized"](x, y)


def test_a_frame_is_compared_axis_by_axis(module):
    baskets = pd.DataFrame([[1, 2], [3, 4]], ["ann", "bob"], ["tea", "rum"])
    assert module["applied"](baskets, PRICES).tolist() == [21, 43]
    assert module["diagonal"](baskets) == 5
    with pytest.raises(ValueError, match="labels differ"):
        module["applied"](baskets[["rum", "tea"]], PRICES)
    with pytest.raises(ValueError, match="labels differ"):
        module["diagonal"](baskets.set_axis(["rum", "tea"]))
