"""A column or a name that nearly fits is never dropped, or taken for another."""

import enum
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest

from hilbertc.interop import from_table

ROWS = {"state": ["a", "b"], "action": [0, 0], "successor": ["b", "a"], "chance": [1, 1]}


@pytest.mark.parametrize("kind", [dict, pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize(
    ("heading", "cells", "keyword"),
    [
        ("Rewards", [1, 0], "reward"),
        ("r", [1, 0], "reward"),
        ("prize money", [2.5, 0.0], "reward"),
        ("payoff ($)", ["$1", "$2"], "reward"),
        ("wage", ["$1,000", "$900"], "reward"),
        ("costs", [1, 0], "cost"),
        ("holdingcost", [1, 0], "cost"),
        ("d", [0, 1], "ends"),
        ("ended", [0, 1], "ends"),
        ("done", [False, True], "ends"),
        ("isTerminal", [0, 1], "ends"),
        ("Terminated", ["N", "Y"], "ends"),
        ("dead", ["no", "yes"], "ends"),
        ("End of episode", ["N", "Y"], "ends"),
        ("terminations", [0, 1], "ends"),
    ],
)
def test_an_unused_column_that_may_be_a_missing_one_is_refused(heading, cells, keyword, kind):
    table = kind(ROWS | {heading: cells})
    with pytest.raises(ValueError, match=re.escape(f"pass {keyword}={heading!r}")):
        from_table(table)
    world = from_table(table, reward=None, ends=None)
    assert not world.reward.any() and not world.ends.any()


def test_columns_that_could_be_no_missing_one_are_ignored():
    others = {"note": ["x", None], "Unnamed: 0": [0, 1], "count": [7, 9], "seen": [False, False]}
    assert from_table(ROWS | others).states == ["a", "b"]
    complete = ROWS | {"reward": [1, 2], "ends": [0, 0], "cost": [5, 5], "done": [True, True]}
    assert from_table(complete, cost=None).reward.sum() == 3


@pytest.mark.parametrize("heading", ["cost", "Holding costs", "penalty"])
def test_a_cost_beside_a_reward_is_not_dropped(heading):
    table = ROWS | {"reward": [1, 2], heading: [5, 5]}
    with pytest.raises(ValueError, match=f"pass cost={heading!r} .* or cost=None"):
        from_table(table)
    assert from_table(table, cost=heading).reward.sum() == -7


def test_a_cost_that_is_written_as_money_is_not_dropped():
    with pytest.raises(ValueError, match="pass cost='Cost'"):
        from_table(ROWS | {"reward": [1, 2], "Cost": ["$1", "$2"]})


def test_the_initials_of_true_and_yes_are_flags():
    for cells in (["N", "Y"], ["f", "t"]):
        assert from_table(ROWS | {"ends": cells}).ends.ravel().tolist() == [False, True]


def moves(state, successor, action=None):
    ones = [1] * len(state)
    return {"state": state, "action": action or ones, "successor": successor, "chance": ones}


@pytest.mark.parametrize(
    "table",
    [
        moves(["low"], ["Low"]),
        moves(["low"], [b"low"]),
        moves(["very low"], ["Very_low"]),
        moves(["sold out"], ["sold-out"]),
        moves(["state 1"], ["state1"]),
        moves(["s1"], ["s_1"]),
        moves(["0,1"], ["0, 1"]),
        moves([pd.Timestamp("2020")], [pd.Timestamp("2020", tz="UTC")]),
        moves(["café"], ["cafe\u0301"]),
        moves(["low"], ["low\u200b"]),
        *(moves(["low"], [x]) for x in ("low.", "low\0", "**low**", "<b>low</b>", '"low"')),
        moves([("low", 1)], [("Low", 1)]),
        moves(["high"], ["hihg"]),
        moves(["medium"], ["medum"]),
        moves(["broken"], ["brokken"]),
        moves(["low", "Low"], ["low", "low"], ["go", "wait"]),
        moves([0.3, 0.1 + 0.2], [0.3, 0.3], ["go", "wait"]),
        moves(np.float16([0.1]), [0.1]),
        moves(np.float16([0.3]), np.float16([0.1]) + np.float16(0.2)),
        moves(np.float32([2**24 + 1]), [2**24 + 1]),
        moves(pd.array([2**24 + 1], "Float32"), [2**24 + 1]),
    ],
)
def test_a_state_that_nearly_fits_is_refused_unless_it_is_meant(table):
    with pytest.raises(ValueError, match="is nearly .* pass exact_names=True"):
        from_table(table)
    assert len(from_table(table, exact_names=True).states) == 2


def test_an_action_that_nearly_fits_is_refused():
    with pytest.raises(ValueError, match="action 'Go' is nearly 'go'"):
        from_table(moves([0, 1, 2], [0, 1, 2], ["go", "go", "Go"]))
    with pytest.raises(ValueError, match="action 'Go' is nearly 'go'"):
        from_table(moves([0, 0], [0, 1], ["go", "Go"]) | {"chance": [0.5, 0.5]})


@pytest.mark.parametrize(
    "names",
    [
        ["AA", "Aa", "aa", "extinct"],
        ["new", "old", "sold"],
        ["hired", "fired"],
        ["s1", "s10"],
        ["state a", "state b"],
        ["H", "HT", "HTH", "HTHT"],
        ["1_11", "11_1"],
        ["level1", "level-1"],
        [2**24, 2**24 + 1],
    ],
)
def test_names_that_are_plainly_two_are_kept(names):
    assert set(from_table(moves(names[:-1], names[1:])).states) == set(names)


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("mask", [1, 0]),
        ("masks", [1, 0]),
        ("discount", [0.99, 0]),
        ("discounts", [0.99, 0]),
        ("discount", ["90%", "0%"]),
        ("mask", [255, 0]),
        ("continuing", [1, 0]),
        ("not_done", [1, 0]),
        ("notdone", [True, False]),
        ("non_terminal", [1, 0]),
        ("nonterminal", [1, 0]),
    ],
)
def test_an_unused_column_that_is_0_at_an_end_is_refused(heading, cells):
    table = ROWS | {"reward": [1, 2], heading: cells}
    with pytest.raises(ValueError, match=f"{heading!r} is unused; if it is 0 at the end"):
        from_table(table)
    assert from_table(table, ends=None).states == ["a", "b"]
    assert from_table(table | {heading: [1, 1]}).states == ["a", "b"]


def test_a_column_of_counts_marks_no_end():
    assert from_table(ROWS | {"reward": [1, 2], "count": [0, 12]}).states == ["a", "b"]


@pytest.mark.parametrize("heading", ["died", "death", "is_goal", "completed"])
def test_an_unused_column_that_names_a_way_to_end_is_refused(heading):
    with pytest.raises(ValueError, match=f"ends={heading!r}"):
        from_table(ROWS | {"reward": [1, 2], heading: [0, 1]})


def test_the_name_of_a_member_of_an_enum_is_not_another_state():
    level = enum.Enum("Level", "LOW HIGH")
    with pytest.raises(ValueError, match="successor 'HIGH' is nearly <Level.HIGH: 2>"):
        from_table(ROWS | {"state": [*level], "successor": ["HIGH", "HIGH"]})


@pytest.mark.parametrize(
    ("states", "successors"),
    [
        (pd.cut([0.5, 1.5], [0, 1, 2]), [1.5, 0.5]),
        (pd.Categorical(["a", "b"]), [1, 0]),
        ([*enum.Enum("Level", "LOW HIGH")], [2, 1]),
        ([(0,), (1,)], [1, 0]),
    ],
)
def test_successors_in_another_form_than_the_states_are_refused(states, successors):
    table = ROWS | {"state": states, "successor": successors}
    with pytest.raises(ValueError, match="no successor is a state"):
        from_table(table)
    assert len(from_table(table, exact_names=True).states) == 4


@pytest.mark.parametrize("ends", [["win", "lose"], [-1, -1], [2.5, 3]])
def test_a_world_of_one_step_may_name_its_ends_as_it_likes(ends):
    assert set(from_table(ROWS | {"state": [0, 1], "successor": ends}).states) == {0, 1, *ends}


def test_a_successor_with_one_wrong_letter_is_refused():
    with pytest.raises(ValueError, match="'heakthy' is nearly 'healthy'"):
        from_table(moves(["healthy", "ill"], ["ill", "heakthy"]))


def test_states_that_differ_in_a_letter_excuse_no_other_slip():
    with pytest.raises(ValueError, match="'helthy' is nearly 'healthy'"):
        from_table(moves(["parked", "packed", "healthy"], ["packed", "healthy", "helthy"]))
