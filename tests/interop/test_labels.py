"""Importers follow pandas' labels, and put states in their type's own order."""

import datetime
import enum
import io
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from hilbertc.interop import from_matrices, from_table

STATES, ACTIONS = ["well", "ill"], ["wait", "treat"]
P = np.array([[[0.9, 0.1], [0.5, 0.5]], [[1, 0], [0.75, 0.25]]])
R = np.array([[4.0, 3], [2, 1]])
WAIT, TREAT = (pd.DataFrame(each, STATES, STATES) for each in P)
PAY = pd.DataFrame(R, STATES, ACTIONS)
BY_SUCCESSOR = {a: pd.DataFrame({"ill": PAY[a], "well": PAY[a]})[::-1] for a in ACTIONS[::-1]}
BY_ACTION = {"wait": WAIT, "treat": TREAT}
NUMBERED = [pd.DataFrame(each) for each in P]

MATRICES = {
    "columns in another order": ([WAIT[STATES[::-1]], TREAT], PAY),
    "a later matrix in another order": ([WAIT, TREAT.iloc[::-1, ::-1]], R),
    "rewards in another order": ([WAIT, TREAT], PAY[::-1]),
    "actions by name": (BY_ACTION, PAY.iloc[::-1, ::-1]),
    "rewards by action": (BY_ACTION, {a: PAY[a][::-1] for a in ACTIONS[::-1]}),
    "rewards by successor": (BY_ACTION, BY_SUCCESSOR),
    "rows that are series": ([WAIT, [row[::-1] for _, row in TREAT.iterrows()]], R),
    "only the rewards named": (P, PAY),
    "only the columns named": ([x.reset_index(drop=True) for x in (WAIT, TREAT)], PAY[::-1]),
    "another case": ([WAIT.iloc[:, ::-1].rename(columns=str.title), TREAT], R),
    "polars": ([pl.DataFrame(x.to_dict("list")) for x in (WAIT, TREAT)], PAY[::-1]),
    "Arrow": ([pa.table(x.to_dict("list")) for x in (WAIT, TREAT)], PAY[::-1]),
}
POSITIONS = {
    "shuffled": ([NUMBERED[0][[1, 0]], NUMBERED[1][::-1]], R),
    "rewards shuffled": (P, pd.DataFrame(R).iloc[::-1, ::-1]),
    "from a file": (
        [pd.read_csv(io.StringIO(x[[1, 0]].to_csv()), index_col=0) for x in NUMBERED],
        R,
    ),
    "polars with no names": ([pl.DataFrame(x, orient="row") for x in P], R),
}


@pytest.mark.parametrize("how", MATRICES | POSITIONS)
def test_matrices_are_read_by_their_labels(how):
    world = from_matrices(*(MATRICES | POSITIONS)[how])
    assert world.states == (STATES if how in MATRICES else [0, 1])
    p, r = world.dense()
    assert_array_equal(p[:2, :, :2], P.transpose(1, 0, 2))
    assert_array_equal(r[:2], R)


@pytest.mark.parametrize(
    ("p", "r", "message"),
    [
        ([WAIT.rename(columns={"ill": "sick"})], [1, 0], r"p\[0\]'s header has the label 'sick'"),
        ([WAIT], pd.Series({"well": 1}), "r lacks 'ill'"),
        ([WAIT], pd.Series([1, 0], ["ill", "ill"]), "has the label 'ill' twice"),
        ([WAIT, TREAT], PAY.T, "r's index has the label 'wait'"),
        ([WAIT, TREAT], PAY.T.reset_index(drop=True), "transpose it"),
        (dict(zip(ACTIONS, P, strict=True)), PAY.T, "indexed by action"),
        ([WAIT, TREAT], [PAY["wait"], PAY["treat"]], "each is labelled by the states"),
        (P, PAY.to_dict(), "`p` must be one too"),
        ([WAIT, TREAT[STATES[::-1]].reset_index(drop=True)], R, "on one axis only"),
        ([pd.crosstab(np.array([0, 1]), np.array([0, 2]))], [1, 0], "has the label 2"),
        (WAIT, [1, 0], "a single matrix"),
    ],
)
def test_labels_that_do_not_fit_are_refused(p, r, message):
    with pytest.raises(ValueError, match=message):
        from_matrices(p, r)


def staying(states, successors=None):
    ones = [1] * len(states)
    successors = states if successors is None else successors
    return {"state": states, "action": ones, "successor": successors, "chance": ones}


def test_series_that_cannot_be_lined_up_are_refused():
    table = pd.DataFrame(staying(["a", "b"]), index=[1, 0])
    columns = dict(table.items())
    with pytest.raises(ValueError, match="'state' and 'reward' label their rows differently"):
        from_table(columns | {"reward": pd.Series([1, 2], [1, 2])})
    with pytest.raises(ValueError, match="'chance' has no labels"):
        from_table(columns | {"reward": pd.Series([1, 2]), "chance": [1, 1]})


def test_a_grouped_series_is_a_table():
    seen = pd.DataFrame(staying(["a"] * 4, ["a", "b", "b", "b"]))
    shares = seen.groupby(["state", "action"]).successor.value_counts(normalize=True)
    assert from_table(shares, chance="proportion").chance[0, 0].tolist() == [0.25, 0.75]


LEVELS = ["low", "middling", "high"]
Level = enum.Enum("Level", LEVELS)
Word = enum.StrEnum("Word", LEVELS)
DAYS = [datetime.date(2020, month, 1) for month in (2, 9, 10)]


@pytest.mark.parametrize(
    "names",
    [
        DAYS,
        [("a", each) for each in DAYS],
        list(pd.to_timedelta([2, 9, 10], "D")),
        list(pd.interval_range(8, 11)),
        [Decimal("9.5"), 10, Decimal("10.5")],
        list(Level),
        list(Word),
        [frozenset([2]), frozenset([2, 10]), frozenset([10])],
    ],
)
def test_a_type_keeps_its_own_order(names):
    assert from_table(staying(names[::-1])).states == names


def test_numpys_dates_stay_dates():
    states = from_table(staying(np.array(DAYS[::-1], "M8[ns]"))).states
    assert [each.date() for each in states] == DAYS


def arrow_categories(cells):
    return pa.DictionaryArray.from_arrays([LEVELS.index(x) for x in cells], LEVELS, ordered=True)


@pytest.mark.parametrize(
    "typed",
    [
        lambda cells: pd.Categorical(cells, LEVELS),
        lambda cells: pd.Series(pd.Categorical(cells, ["unused", *LEVELS], ordered=True)),
        lambda cells: pl.Series(cells, dtype=pl.Enum(LEVELS)),
        arrow_categories,
        lambda cells: pa.chunked_array([arrow_categories(cells)]),
        lambda cells: pd.Series(pd.arrays.ArrowExtensionArray(arrow_categories(cells))),
    ],
)
def test_categories_keep_their_order(typed):
    cells = sorted(LEVELS)
    table = staying(typed(cells), ["end", "low", "low"]) | {"action": typed(cells)}
    world = from_table(table | {"reward": [3, 1, 2]})
    assert (world.states, world.actions) == ([*LEVELS, "end"], LEVELS)
    assert world.dense()[1].diagonal().tolist() == [1, 2, 3]


def test_the_orders_of_two_columns_are_joined_unless_they_disagree():
    def ordered(cells):
        return pd.Categorical(cells, cells, ordered=True)

    assert from_table(staying(ordered(LEVELS[1:]), ordered(LEVELS[:2]))).states == LEVELS
    with pytest.raises(ValueError, match="different orders"):
        from_table(staying(ordered(LEVELS), ordered(LEVELS[::-1])))


@pytest.mark.parametrize("kind", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_structs_are_read_by_the_names_of_their_fields(kind):
    stays = {
        "state": [{"x": 0, "y": 1}, {"x": 1, "y": 0}],
        "successor": [{"y": 1, "x": 0}, {"y": 0, "x": 1}],
    }
    world = from_table(kind(stays | {"action": [0, 0], "chance": [1, 1]}))
    assert world.states == [(0, 1), (1, 0)]
    assert_array_equal(world.successor.ravel(), [0, 1])
