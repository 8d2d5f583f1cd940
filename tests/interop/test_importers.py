"""Tables, matrices and quantecon's models as worlds."""

import dataclasses
import io
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from harness import allocating_under
from numpy.testing import assert_allclose, assert_array_equal
from processes import random_model
from scipy import sparse

import hilbertc
from hilbertc.interop import World, from_matrices, from_quantecon, from_table

CLEAN = """\
state,action,successor,chance,reward,ends
1,run,1,0.75,10,False
1,run,2,0.25,10,False
2,fix,1,1,-5,False
2,run,2,0.5,4,False
2,run,10,0.5,0,True
"""
COUNTS = [[0, 2], [1, 2], [1, 1]]
COLUMNS = [
    [0.75, 0.25, 1, 0.5, 0.5, 1, 1],
    [0, 1, 0, 1, 2, 2, 2],
    [10, 10, -5, 4, 0, 0, 0],
    [0, 0, 0, 0, 1, 1, 1],
]


def read(text, **options):
    return pd.read_csv(io.StringIO(text), **options)


def assert_is_the_machine(world):
    assert world.actions == ["fix", "run"]
    for ours, expected in zip(world.sparse(), [COUNTS, *COLUMNS], strict=True):
        assert_array_equal(ours, expected)
    assert [x.dtype for x in world.sparse()] == [np.int64, float, np.int64, float, bool]


UNTIDY = {
    "clean": read(CLEAN),
    "in another order": read(CLEAN).iloc[[4, 1, 2, 0, 3], ::-1],
    "an outcome twice": read(CLEAN.replace("0.75", "0.5") + "1,run,1,0.25,10,False"),
    "extra columns": read(CLEAN).assign(note=["", "worn", None, 3, ""]),
    "untidy headings": read(CLEAN.replace("state,action", " State ,ACTION")),
    "spaces after commas": read(CLEAN.replace(",", ", ")),
    "empty rows": read(
        CLEAN.replace("2,fix", ",,,,,\n \n2,fix") + " , ,,,,", skip_blank_lines=False
    ),
    "floats": read(CLEAN).astype({"successor": float, "ends": float}),
    "floats as text": read(re.sub(r"(run|fix),(\d+)", r"\1,\2.0", CLEAN) + " , , , , , "),
    "nullable": read(CLEAN + ",,,,,", dtype_backend="numpy_nullable"),
    "categories": read(CLEAN).astype("category"),
    "yes and no": read(CLEAN.replace("False", "no").replace("True", "Yes")),
    "no ends": read(CLEAN).drop(columns="ends"),
    "lists": read(CLEAN).to_dict("list"),
    "dictionaries": read(CLEAN).to_dict(),
    "arrays": {name: np.array(cells) for name, cells in read(CLEAN).to_dict("list").items()},
}


@pytest.mark.parametrize("how", UNTIDY)
def test_a_table_as_people_keep_it(how):
    world = from_table(UNTIDY[how])
    assert_is_the_machine(world)
    assert repr(world.states) == "[1, 2, 10]"


@pytest.mark.parametrize(
    "names",
    [
        [-(10**17), 10**17, 10**17 + 1],
        [0.5, 1, 2.25],
        ["1", "2", "10"],
        ["01", "1", "1.10"],
        ["good", "poor", "scrap"],
        [(0, "b"), (1, "a"), (10, "a")],
        [1, 2, "scrap"],
    ],
)
@pytest.mark.parametrize("kind", [dict, pd.DataFrame])
def test_states_by_any_names(names, kind):
    table = read(CLEAN).to_dict("list")
    for column in ("state", "successor"):
        table[column] = [names[[1, 2, 10].index(each)] for each in table[column]]
    world = from_table(kind(table))
    assert_is_the_machine(world)
    assert world.states == names


def test_one_word_among_the_successors_leaves_the_others_numbers():
    world = from_table(read(CLEAN.replace("run,10", "run,scrap")))
    assert_is_the_machine(world)
    assert world.states == [1, 2, "scrap"]


@pytest.mark.parametrize(
    ("state", "successor"), [("low", "Low"), ("(0, 1)", "(0,1)"), (".5", ".50")]
)
def test_a_misspelt_successor_is_not_terminal_in_silence(state, successor):
    with pytest.warns(UserWarning, match=re.escape(f"{successor!r} has no rows")):
        from_table({"state": [state], "action": [0], "successor": [successor], "chance": [1]})


def test_states_in_two_precisions_are_refused():
    with pytest.raises(ValueError, match="successor 0.1 is nearly 0.10000000149"):
        from_table({"state": np.float32([0.1]), "action": [0], "successor": [0.1], "chance": [1]})


def test_masked_rewards_are_refused():
    with pytest.raises(ValueError, match="`r` has masked entries"):
        from_matrices(np.ones((2, 1, 1)), np.ma.masked_equal([[1, 99]], 99))


def test_columns_by_other_names():
    table = read(CLEAN.replace("successor,chance,reward", "To,P,Rewards"))
    assert_is_the_machine(from_table(table, successor="to", chance="p", reward="rewards"))
    with pytest.warns(UserWarning, match="'rewards' is ignored"):
        assert not from_table(table, successor="to", chance="p").reward.clip(0).any()
    with pytest.raises(ValueError, match="no column 'pay'"):
        from_table(read(CLEAN), reward="pay")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("chance", "prob", "no column 'chance' among .*'prob'.* chance="),
        ("reward,ends", "Reward,REWARD", "2 columns are called 'reward'"),
        ("2,fix", ",fix", "row 2, column 'state' is blank"),
        ("fix", " ", "row 2, column 'action' is blank"),
        ("-5", "", "row 2, column 'reward' is blank"),
        ("True", "", "row 4, column 'ends' is blank"),
        ("0.25", "a quarter", "row 1, column 'chance' is 'a quarter'"),
        ("0.25", "-0.25", "row 1, column 'chance' is -0.25, but must be a number from 0 to 1"),
        ("-5", "inf", "row 2, column 'reward' is inf"),
        ("True", "maybe", "row 4, column 'ends' is 'maybe'"),
        ("10,0.5", "10,0.4", "chances of state 2, action 'run' sum to 0.9,"),
        ("0.25,10", "0.25,-inf", "state 1 has no allowed action"),
        ("run,10", "run,2.0000000000001", "successor 2.0000000000001 is nearly 2"),
        (CLEAN.partition("\n")[2], "", "has no rows"),
    ],
)
def test_a_mistake_in_a_table_is_named(old, new, message):
    with pytest.raises(ValueError, match=message):
        from_table(read(CLEAN.replace(old, new)))


def test_what_is_no_table():
    with pytest.raises(TypeError, match=r"pandas\.read_csv"):
        from_table("machine.csv")
    with pytest.raises(ValueError, match="differ in length"):
        from_table(UNTIDY["lists"] | {"chance": [1]})
    with pytest.raises(ValueError, match=r"row 1 \(counting from 0\), column 'reward' is blank"):
        from_table(UNTIDY["lists"] | {"reward": np.ma.masked_equal([1, -99, 1, 1, 1], -99)})


def test_every_form_of_a_world_agrees():
    world = pickle.loads(pickle.dumps(from_table(read(CLEAN))))
    p, r = world.dense()
    assert_array_equal(r, [[-np.inf, 10], [-5, 2], [0, 0], [0, 0]])
    assert_array_equal(p[1], [[1, 0, 0, 0], [0, 0.5, 0, 0.5]])
    assert_array_equal(world.chance[0], [[0, 0], [0.75, 0.25]])
    assert_array_equal(world.reward[0], [[-np.inf, -np.inf], [10, 10]])
    assert_is_the_machine(world)
    assert World(*world, world.start).states == [0, 1, 2]
    doubled = dataclasses.replace(world, reward=2 * world.reward)
    assert (doubled.states, doubled.sparse()[3][0]) == ([1, 2, 10], 20)


def test_one_wide_row_pads_nothing():
    p = sparse.eye(5000, format="lil")
    p[0] = np.ones(5000) / 5000
    with allocating_under(5e6):
        assert from_matrices([p], np.ones(5000)).sparse()[0].sum() == 9999


def model_with_a_forbidden_action():
    p, r = random_model(0, 5, 3, reach=1)
    p[2, 1], r[2, 1] = 0, -np.inf
    return p, r


def assert_is_dense(world, p, r):
    assert_allclose(world.dense()[0][:-1, :, :-1], p)
    assert_allclose(world.dense()[1][:-1], r)


@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix, sparse.coo_array, sparse.dok_array])
def test_matrices_with_each_shape_of_reward(form):
    p, r = model_with_a_forbidden_action()
    matrices = [form(each) for each in p.transpose(1, 0, 2)]
    assert_is_dense(from_matrices(matrices, r), p, r)
    by_successor = [form(each[:, None] + np.arange(5)) for each in r.T]
    assert_is_dense(from_matrices(matrices, by_successor), p, r + p @ np.arange(5))
    assert_is_dense(from_matrices(matrices[::2], r[:, 0]), p[:, ::2], r[:, [0, 0]])


def test_mistakes_in_matrices():
    p, r = model_with_a_forbidden_action()
    matrices = p.transpose(1, 0, 2)
    for arguments, message in [
        ((p, r), r"p.transpose\(1, 0, 2\)"),
        ((sparse.eye(5), r), "single matrix"),
        ((matrices, r.T), r"S = 5 and A = 3, but has shape \(3, 5\)"),
        ((matrices, np.ones(5)), "state 2, action 1 sum to 0,"),
        ((-matrices, r), "state 0, action 0 has a chance of -"),
        ((matrices, np.where(r > 1, np.nan, r)), "has a reward of nan"),
    ]:
        with pytest.raises(ValueError, match=message):
            from_matrices(*arguments)


def test_each_form_of_a_discrete_dp():
    from quantecon.markov import DiscreteDP

    p, r = model_with_a_forbidden_action()
    s, a = np.nonzero(r > -np.inf)
    assert_is_dense(from_quantecon(DiscreteDP(r, p, 0.9)), p, r)
    for form in (np.array, sparse.csr_matrix):
        assert_is_dense(from_quantecon(DiscreteDP(r[s, a], form(p[s, a]), 0.9, s, a)), p, r)
    with pytest.raises(TypeError, match="expected a DiscreteDP"):
        from_quantecon((p, r))


@pytest.mark.parametrize("p", [sparse.eye(2), sparse.eye_array(2).todok(), [sparse.eye(2)] * 2])
def test_a_doorway_names_the_importer_for_a_sparse_matrix(p):
    with pytest.raises(TypeError, match=r"`p` .* sparse .*from_matrices"):
        hilbertc.loads("fn f(p: Tensor[S, S]) ↦ most(p)").f(p)
