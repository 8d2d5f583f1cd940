"""Tables, matrices and quantecon's models as worlds."""

import dataclasses
import io
import pickle
import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from harness import allocating_under
from numpy.testing import assert_allclose, assert_array_equal
from processes import random_model
from scipy import sparse

import hilbertc
from hilbertc.interop import World, from_gymnasium, from_matrices, from_quantecon, from_table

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


ARROW = pa.table(read(CLEAN).to_dict("list"))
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
    "an index of columns": read(CLEAN).set_index(["state", "action"]),
    "series in other orders": dict(read(CLEAN).items()) | {"reward": read(CLEAN).reward[::-1]},
    "dictionaries in other orders": read(CLEAN).to_dict() | read(CLEAN)[::-1][["chance"]].to_dict(),
    "backed by Arrow": read(CLEAN + ",,,,,", dtype_backend="pyarrow"),
    "polars": pl.read_csv(io.StringIO(CLEAN)),
    "polars with empty rows": pl.read_csv(io.StringIO(CLEAN + ",,,,,")),
    "polars as text": pl.read_csv(io.StringIO(CLEAN), infer_schema_length=0).cast({"state": int}),
    "lazy polars": pl.read_csv(io.StringIO(CLEAN)).cast({"action": pl.Categorical}).lazy(),
    "polars columns": pl.read_csv(io.StringIO(CLEAN)).to_dict(),
    "Arrow in chunks": pa.concat_tables([ARROW[:2], ARROW[2:]]),
    "Arrow with empty rows": pa.table(
        {x: [*ARROW[x].to_pylist(), None] for x in ARROW.column_names}
    ),
    "an Arrow batch": ARROW.to_batches()[0],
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


def moves(state, successor):
    ones = [1] * len(state)
    return {"state": state, "action": ones, "successor": successor, "chance": ones}


@pytest.mark.parametrize("blank", ["", ",,,", " , , , ", " ,,,", ",, ,"])
@pytest.mark.parametrize(
    ("rows", "states"),
    [
        ("01,7,2,1\n02,7,1,1", "[1, 2]"),
        ("01,7,02,1\n02,7,01,1", "[1, 2]"),
        ("1,7,2.0e+00,1\n2,7,1.,1", "[1, 2]"),
        ("-0.5,7,+.5,1\n0.5,7,-.50,1", "[-0.5, 0.5]"),
        ("1,7,inf,1\ninf,7,1.0,1", "[1, inf]"),
        ("False,7,TRUE,1\nTrue,7,FALSE,1", "[False, True]"),
        ("01,7,a,1\na,7,01,1", "['01', 'a']"),
    ],
)
def test_a_blank_row_changes_no_name(rows, states, blank):
    world = from_table(read(f"state,action,successor,chance\n{rows}\n{blank}"))
    assert (repr(world.states), world.actions) == (states, [7])
    assert world.sparse()[2].tolist() == [1, 0]


def test_a_row_of_spaces_hides_no_near_miss():
    with pytest.raises(ValueError, match="successor 0.3000000000001 is nearly 0.3,"):
        from_table(read("state,action,successor,chance\n0.3,a,0.3000000000001,1\n , , , "))


def test_one_word_among_the_successors_leaves_the_others_truth_values():
    world = from_table(read("state,action,successor,chance\nTrue,a,False,1\nFalse,a,end,1"))
    assert repr(world.states) == "[False, True, 'end']"
    assert world.sparse()[2].tolist() == [2, 0, 2]


def test_two_spellings_in_a_column_are_never_merged():
    versions = ["1.1", "1.10", "2"]
    assert from_table(moves(versions, ["1.10", "2", "1.1"])).states == versions
    with pytest.raises(ValueError, match="successor '2.0' is nearly '2',"):
        from_table(moves(versions, ["1.10", "2.0", "1.1"]))
    with pytest.raises(ValueError, match="column 'state' has both '1.1' and '1.10'"):
        from_table(moves(versions, [2, 2, 2]))
    # pandas guesses the type of each chunk of a long file afresh.
    assert from_table(moves([1, 2, 3], [2, "2", "end"])).states == [1, 2, 3, "end"]


GRID = np.float32([0.6, 0.7, 0.8])


@pytest.mark.parametrize(
    ("state", "successor", "message"),
    [
        (np.float32([0.1]), [0.1], "0.1 is nearly 0.10000000149"),
        (GRID, np.minimum(GRID + np.float32(0.1), GRID[-1]), "0.70000004"),
        ([0, 0.1], [0.1, 0.1 + 0.2 - 0.3], "e-17 is nearly 0,"),
        ([0], [0.3 - 0.2 - 0.1], "e-17 is nearly 0,"),
        ([-0.1, 0, 0.1], [0, 0.1, -1.5e-8], "-1.5e-08 is nearly 0,"),
        ([(0, 0.3), (1, 0.1 + 0.2)], [(0, 0.1 + 0.2)] * 2, "04) is nearly (0, 0.3),"),
        ([("a", (1, 0.3))], [("a", (1, 0.1 + 0.2))], "is nearly ('a', (1, 0.3)),"),
        (["(0, 0.3)"], ["(0, 0.30000000000000004)"], "is nearly '(0, 0.3)',"),
        ([(0, "a")], ["(0, 'a')"], "is nearly (0, 'a'),"),
        (["(0, 1)"], ["(0,1)"], "'(0,1)' is nearly '(0, 1)',"),
        (["01"], ["1"], "'1' is nearly '01',"),
        ([".5"], [".50"], "'.50' is nearly '.5',"),
        ([pd.Timestamp("2020-01-01")], ["2020-01-01"], "'2020-01-01' is nearly Timestamp"),
    ],
)
def test_a_near_miss_is_no_terminal_state(state, successor, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        from_table(moves(state, successor))


@pytest.mark.parametrize(
    "names",
    [
        [0.5, 10**17, 10**17 + 1],
        [0.5, 1.5, 10**400],
        [1e9 + 0.5, 1e9 + 1.5, 1e9 + 2.5],
        [1e-9, 2e-9, 3e-9],
        [0, 0.5, 1e9],
        [10.0**-k for k in range(20)],
        [(0, 0.3), (1, 0.1), (1, 0.1 + 0.2)],
        [0, 1, "true"],
    ],
)
def test_a_terminal_state_that_is_merely_close_is_kept(names):
    assert set(from_table(moves(names[:-1], names[1:])).states) == set(names)


def test_masked_entries_are_refused_at_any_depth():
    row, p = np.ma.masked_equal([0.25, 0.75], 0.75), [np.eye(2)] * 2
    boxed = np.fromiter([row, row], object)
    for r in (row, [row, row], boxed, [np.ma.vstack([row, row])] * 2, [1, np.ma.masked]):
        with pytest.raises(ValueError, match="`r` has masked entries"):
            from_matrices(p, r)
    with pytest.raises(ValueError, match=r"`p\[1\]` has masked entries"):
        from_matrices([np.eye(2), ([1, 0], row)], [1, 2])
    with pytest.raises(ValueError, match=r"`r\[1\]` has masked entries"):
        from_matrices(p, [sparse.eye(2), [row, row]])
    assert from_matrices(p, [np.ma.array([1, 2])] * 2).sparse()[3].tolist() == [1, 2, 1, 2]


def test_a_mask_that_a_world_holds_is_refused():
    world = from_table(read(CLEAN))
    with pytest.raises(ValueError, match="has masked entries"):
        dataclasses.replace(world, reward=np.ma.masked_equal(world.reward, 10)).dense()


def test_a_mask_that_a_discrete_dp_holds_is_refused():
    from quantecon.markov import DiscreteDP

    ddp = DiscreteDP([[1, 99]], np.ones((1, 2, 1)), 0.9)
    ddp.R = np.ma.masked_equal(ddp.R, 99)
    with pytest.raises(ValueError, match="`R` has masked entries"):
        from_quantecon(ddp)


def test_columns_by_other_names():
    table = read(CLEAN.replace("successor,chance,reward", "To,P,Rewards"))
    assert_is_the_machine(from_table(table, successor="to", chance="p", reward="rewards"))
    assert not from_table(table, successor="to", chance="p", reward=None).reward.clip(0).any()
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


@pytest.mark.parametrize("kind", [pl.DataFrame, pa.table])
def test_nulls_long_integers_and_tuples_of_polars_and_arrow(kind):
    with pytest.raises(ValueError, match=r"row 1 \(counting from 0\), column 'reward' is blank"):
        from_table(kind(UNTIDY["lists"] | {"reward": [1, None, 1, 1, 1]}))
    table = {name: [*cells, None] for name, cells in moves([2**60], [2**60 + 1]).items()}
    assert from_table(kind(table)).states == [2**60, 2**60 + 1]
    for cells in ([[0, 10], [0, 9]], [{"x": 0, "y": 10}, {"x": 0, "y": 9}]):
        assert from_table(kind(moves(cells, cells))).states == [(0, 9), (0, 10)]


def test_a_cost_is_taken_from_the_reward():
    table = read(CLEAN)
    assert_is_the_machine(from_table(table.assign(reward=table.reward + 3, fee=3), cost="fee"))
    assert_is_the_machine(from_table(table.assign(Cost=-table.pop("reward")), cost="cost"))


@pytest.mark.parametrize(
    "rest", [1 - 0.9 - 0.1, 1 - float(np.float32(0.6)) - float(np.float32(0.4))]
)
def test_a_chance_that_rounds_just_below_zero_is_zero(rest):
    assert rest < 0
    p = np.array([[1, rest], [0, 1]])
    table = moves([0, 0, 1], [0, 1, 1]) | {"chance": [1, rest, 1], "reward": [2, -np.inf, 0]}
    listed = [[[(1, 0, 2, False), (rest, 1, -np.inf, False)]], [[(1, 1, 0, False)]]]
    for world in (
        from_table(table),
        from_gymnasium(listed),
        from_matrices([p], [[[2, -np.inf], [0, 0]]]),
        from_matrices([sparse.csr_array(p)], [2, 0]),
        from_quantecon(SimpleNamespace(R=[[2], [0]], Q=p[:, None], s_indices=None, a_indices=None)),
    ):
        assert_array_equal(world.dense()[0][:, 0], np.eye(3))
        assert_array_equal(world.dense()[1][:, 0], [2, 0, 0])
    with pytest.raises(ValueError, match="has a chance of -1e-06"):
        from_matrices([[[1, -1e-6], [0, 1]]], [0, 0])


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


@pytest.mark.parametrize("dtype", [float, int])
@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_matrix])
def test_sparse_matrices_are_left_alone(form, dtype):
    indices, starts = np.array([1, 0, 0, 1, 0], np.int32), np.array([0, 3, 5], np.int32)
    p, r = (
        form((np.array(x, dtype), indices, starts), shape=(2, 2))
        for x in ([1, 0, 0, 0, 1], [5, 1, 2, 7, 5])
    )
    before = pickle.dumps([(x.data, x.indices, x.indptr) for x in (p, r)])
    assert_is_dense(from_matrices([p], [r]), [[[0, 1]], [[1, 0]]], [[5], [5]])
    ddp = SimpleNamespace(R=[5, 5], Q=p, s_indices=[0, 1], a_indices=[0, 0])
    assert_is_dense(from_quantecon(ddp), [[[0, 1]], [[1, 0]]], [[5], [5]])
    assert pickle.dumps([(x.data, x.indices, x.indptr) for x in (p, r)]) == before


def test_rewards_may_be_any_buffer():
    assert from_matrices([np.eye(2)], memoryview(np.ones((2, 1)))).reward.sum() == 2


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
