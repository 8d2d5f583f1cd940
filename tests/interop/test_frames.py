"""`World.frame` shows results under the user's own names."""

import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import hilbertc
from hilbertc.interop import from_table


def world_of(states=("wet", "dry"), actions=("wait", "sell")):
    """In the first state it pays 10 to sell, and in the second 3. Waiting leads to the first."""
    rows = [(s, actions[0], states[0], 1, 0, False) for s in states]
    rows += [(s, actions[1], s, 1, paid, True) for s, paid in zip(states, (10, 3), strict=True)]
    names = "state", "action", "successor", "chance", "reward", "ends"
    return from_table(dict(zip(names, map(list, zip(*rows, strict=True)), strict=True)))


def test_a_solution_is_shown_by_name_from_either_form():
    solvers = hilbertc.loads("""
open Prelude.Worlds
fn sparse(n, p, t, r, e) ↦ optimum(sparseWorld(n, p, t, r, e), 0.5)
fn dense(p, r) ↦ optimum(denseWorld(p, r), 0.5)
""")
    world = world_of()
    index = pd.Index(["dry", "wet"], name="state")
    for v, actions, bound in solvers.sparse(*world.sparse()), solvers.dense(*world.dense()):
        expected = pd.DataFrame({"v": [5.0, 10], "action": ["wait", "sell"], "bound": bound}, index)
        pd.testing.assert_frame_equal(world.frame(v=v, action=actions, bound=bound), expected)


@pytest.mark.parametrize("names", [((0, 1), (2, 0)), ((0, 1), "end"), (3, 7), (0.5, "high")])
def test_names_of_any_kind_find_their_rows(names):
    world = world_of(names, names)
    frame = world.frame(at=[0, 1], action=[1.0, 0.0])
    assert list(frame.index) == world.states
    assert list(frame["action"]) == world.actions[::-1]
    assert isinstance(frame.index, pd.MultiIndex) == all(isinstance(x, tuple) for x in names)


def test_a_column_with_labels_is_read_by_them():
    frame = world_of().frame(a=pd.Series({"wet": 1, "dry": 2}), b={"wet": 3, "dry": 4}, self=[5, 6])
    assert frame.loc["wet"].tolist() == [1, 3, 6]
    assert list(world_of().frame().index) == ["dry", "wet"]


def test_a_frame_does_not_share_its_columns():
    v = np.zeros(2)
    frame = world_of().frame(v=v)
    v += 1
    assert not frame["v"].any()


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"v": [1]}, r"`v` has shape \(1,\), but .* 2 states"),
        ({"q": np.zeros((2, 2))}, r"`q` has shape \(2, 2\)"),
        ({"action": [0, -1]}, "from 0 to 1.* has -1 for the state 'wet'"),
        ({"action": [0.5, 1]}, "has 0.5 for the state 'dry'"),
        ({"action": ["sell", "wait"]}, "has 'sell'"),
        ({"action": np.ma.masked_equal([0, 1], 1)}, "has None"),
        ({"v": {"wet": 1, "damp": 2}}, "has the label 'damp'"),
    ],
)
def test_a_column_that_does_not_fit_is_refused(columns, message):
    with pytest.raises(ValueError, match=message):
        world_of().frame(**columns)


def test_a_missing_pandas_gives_the_line_that_installs_it(monkeypatch):
    world = world_of()
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(ModuleNotFoundError, match=r'pip install "\.\[pandas\]"'):
        world.frame(v=[1, 2])


def test_an_unused_entry_of_an_arrow_dictionary_is_no_state():
    levels = pd.CategoricalDtype(["low", "mid", "high"], ordered=True)
    rows = {"state": ["low", "high"], "action": "go", "successor": ["high", "low"], "chance": 1}
    frame = pd.DataFrame(rows).astype({"state": levels, "successor": levels})
    backed = pa.Table.from_pandas(frame).to_pandas(types_mapper=pd.ArrowDtype)
    assert from_table(backed).states == ["low", "high"]
