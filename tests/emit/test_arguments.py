"""What a generated function accepts, what it refuses, and what it leaves alone."""

import inspect
from collections import deque
from fractions import Fraction

import numpy as np
import pytest
import worlds
from harness import COMPILED, ROOT, assert_same, doorway

import hilbertc

EPISODES = (ROOT / "examples" / "Episodes.hb").read_text(encoding="utf-8")
SOURCE = """
fn arithmetic(x: Tensor[N, M]) ↦ (x + x, x · x, −x, einsum("nm->", x), cumulate(x), x[1] + x[1])

fn views(x: Tensor[N, M], m: Mask[N]): (Tensor[N, M], Tensor[N, M], Tensor[M, N], Tensor[M],
                                        Tensor[N, M], Tensor[N, M], Mask[N]) ↦
  (x, einsum("nm->nm", x), einsum("nm->mn", x), x[0], ones(x), ones(x), m)

def bumped(0, v) ≔ v
def bumped(k, v) ≔ bumped(k − 1, v + (positions(v) = k − 1))
fn bump(k, v: Tensor[N]) ↦ (bumped(k, v), v, v + (positions(v) = 0))

def settled(v, a, tol) ≔ if most(abs(v)) < tol then v else settled(v · a[argmax(v)], a, tol)
fn mixture(v: Tensor[N], a: Tensor[N], i: Scalar, tol: Scalar) ↦
  (settled(v, a, tol), if i < 2 then cumulate(v)[i] else least(a), argmax(v · a))
"""
every_way = pytest.mark.parametrize("way", COMPILED)


class ArrayLike:
    """Offers an array as a CPU tensor of another library does."""

    def __init__(self, array):
        self.array = array

    def __array__(self, dtype=None, copy=None):
        return self.array


def read_only(x):
    x = x.copy()
    x.flags.writeable = False
    return x


FORMS = {
    "list": np.ndarray.tolist,
    "fortran": np.asfortranarray,
    "reversed": lambda x: x[::-1].copy()[::-1],
    "strided": lambda x: np.repeat(x, 2, -1)[..., ::2],
    "big-endian": lambda x: x.astype(">f8"),
    "long-double": lambda x: x.astype(np.longdouble),
    "fractions": np.frompyfunc(Fraction, 1, 1),
    "read-only": read_only,
    "array-like": ArrayLike,
}


@every_way
@pytest.mark.parametrize("form", FORMS)
def test_any_form_of_array_gives_the_same_episodes(way, form):
    w = worlds.world(np.random.default_rng(0), (20,), 6)
    episodes = doorway(EPISODES, "episodeOf", way)(*map(FORMS[form], w.values()))
    assert type(episodes) is np.ndarray
    assert_same(episodes, worlds.plain_episodes(*w.values()))


@every_way
@pytest.mark.parametrize("dtype", ["?", "i1", "u1", "i4", "u8", "i8", "f2", "f4"])
def test_any_dtype_is_computed_in_float64(way, dtype):
    given = np.array([[100, 0.1, 127], [120, 99.9, 0]]).astype(dtype)
    x = given.astype(float)
    actual = doorway(SOURCE, "arithmetic", way)(given)
    assert_same(actual, (x + x, x * x, -x, x.sum(), x.cumsum(-1), 2 * x[1]), rtol=1e-15)
    assert {part.dtype for part in actual} == {np.dtype(float)}
    picked = doorway(EPISODES, "replayRows", way)(given, np.array([1, 0]).astype(dtype))
    assert picked.dtype == float
    assert_same(picked, x[::-1])


def assert_separate(results, arguments):
    for at, result in enumerate(results):
        assert result.flags.writeable
        assert not any(np.shares_memory(result, other) for other in [*arguments, *results[:at]])


@every_way
@pytest.mark.parametrize("batch", [(), (1,), (3,)])
def test_no_result_aliases_an_argument_or_another_result(way, batch):
    x, m = np.ones((*batch, 2, 3)), np.ones((*batch, 2), bool)
    assert_separate(doorway(SOURCE, "views", way)(x, m), [x, m])


@every_way
@pytest.mark.parametrize("k", [0, 2, [0, 0], [1, 3]], ids=str)
def test_a_scatter_leaves_its_argument_alone(way, k):
    v = np.zeros((*np.shape(k), 3))
    results = doorway(SOURCE, "bump", way)(k, v)
    assert not v.any()
    assert_same(results, (np.arange(3) < np.expand_dims(k, -1), v, v + [1, 0, 0]))
    assert_separate(results, [v])


@every_way
@pytest.mark.parametrize("turns", [0, 5])
def test_a_rollout_changes_nothing_and_remembers_nothing(way, turns):
    rng, roll = np.random.default_rng(0), doorway(EPISODES, "episodeOf", way)
    w = worlds.world(rng, (50,), turns)
    worlds.start_for_each_episode(rng, w)
    before = tuple(x.copy() for x in w.values())
    first = roll(*w.values())
    assert_same(tuple(w.values()), before)
    w["p"][:] = w["p"][..., ::-1].copy()
    second = roll(*w.values())
    assert_same(first, worlds.plain_episodes(*before))
    assert_same(second, worlds.plain_episodes(*w.values()))
    assert_separate([first, second], list(w.values()))


@every_way
@pytest.mark.parametrize("seed", range(12))
def test_each_instance_of_a_batch_equals_a_call_of_its_own(way, seed):
    rng = np.random.default_rng(seed)
    leading = [[(), (3,), (1,), (2, 1), (2, 3)][at] for at in rng.integers(5, size=4)]
    v, a = rng.standard_normal((*leading[0], 3)), 0.9 * rng.random((*leading[1], 3))
    i, tol = rng.integers(4, size=leading[2]), rng.uniform(0.001, 0.5, leading[3])
    batch = np.broadcast_shapes(*leading)
    spread = [np.broadcast_to(x, (*batch, 3)) for x in (v, a)]
    spread += [np.broadcast_to(x, batch) for x in (i, tol)]
    results = doorway(SOURCE, "mixture", way)(v, a, i, tol)
    assert results[1].shape == batch
    for at in np.ndindex(batch):
        alone = doorway(SOURCE, "mixture", "interpreter")(*(x[at] for x in spread))
        assert_same(tuple(part[at] for part in results), alone)


@every_way
@pytest.mark.parametrize(
    ("name", "value", "kind", "words"),
    [
        ("p", np.zeros((13, 13)), ValueError, ["(13, 13)", "[S, A, S]"]),
        ("p", np.zeros((3, 13, 13)), ValueError, ["(3, 13, 13)", "[S, A, S]"]),
        ("r", np.zeros((3, 13)), ValueError, ["(3, 13)", "[S, A]"]),
        ("pol", np.zeros((1, 3)), ValueError, ["(1, 3)", "[S, A]"]),
        ("draws", np.zeros((5, 3)), ValueError, ["(5, 3)", "[T, 2]"]),
        ("tr", np.zeros((5, 4)), ValueError, ["(5, 4)", "[T + 1, 4]"]),
        ("tr", np.zeros((3, 6, 4)), ValueError, ["(3,)", "(2,)"]),
        ("r", [[1, 2], [3]], ValueError, ["list", "real numbers"]),
        ("r", None, TypeError, ["NoneType", "real numbers"]),
        ("r", "1.5", TypeError, ["str", "real numbers"]),
        ("r", np.zeros((13, 3), complex), TypeError, ["complex128", "real numbers"]),
    ],
)
def test_a_bad_argument_is_named(way, name, value, kind, words):
    w = worlds.world(np.random.default_rng(0), (2,), 5)
    with pytest.raises(kind) as caught:
        doorway(EPISODES, "episodeOf", way)(**(w | {name: value}))
    for word in ["episodeOf", f"`{name}`", *words]:
        assert word in str(caught.value)


@pytest.mark.parametrize(
    ("file", "cls", "name", "function", "method"),
    [
        ("Episodes", "Episodes", "episodeOf", "episode_of", "EpisodeOf"),
        ("my-model", "MyModel", "qLearning", "q_learning", "QLearning"),
        ("QTable", "QTable", "step2Of", "step2_of", "Step2Of"),
        ("2d", "_2d", "lambda", "lambda_", "Lambda"),
        ("Greek", "Greek", "γOf", "γ_of", "ΓOf"),
    ],
)
def test_generated_names(file, cls, name, function, method):
    module = hilbertc.loads(f"fn {name}(nextValue, class, self) ↦ nextValue − class · self", file)
    assert sorted(module.__all__) == sorted([cls, function])
    assert getattr(getattr(module, cls), method) is getattr(module, function)
    assert getattr(module, function)(self=2, class_=3, next_value=10) == 4


@pytest.mark.parametrize("target", ["numpy", "numba"])
def test_doorways_may_take_the_names_that_the_module_itself_uses(target):
    names = ["np", "math", "len", "int", "float", "zip", "all", "tuple", "functools", "call"]
    text = "".join(f'fn {name}(v, i) ↦ einsum("n->", cumulate(v) ≤ i)\n' for name in names)
    module = hilbertc.loads(text, target=target)
    for name in names:
        assert_same(getattr(module, name)([1, 1, 1], [0, 2]), [0, 2])


def test_a_docstring_has_the_comment_the_shapes_and_the_definition():
    text = '-- Add up a "vector" \\ quickly.\nfn total(v: Tensor[N]) ↦ einsum("n->", v)'
    total = hilbertc.loads(text).total
    assert total.__doc__.startswith('Add up a "vector" \\ quickly.')
    assert "[N]" in total.__doc__
    assert 'einsum("n->", v)' in total.__doc__
    assert set(inspect.get_annotations(total)) == {"v", "return"}


def test_more_axes_than_numpy_broadcasts_are_refused():
    with pytest.raises(ValueError, match="f: `x` .* at most 32 axes"):
        hilbertc.loads("fn f(x, y) ↦ x + y").f(np.zeros((1,) * 33), 1)


GAP = np.ma.masked_equal([1, -9999.0], -9999)
SUMMED = 'fn f(x: Tensor[N]) ↦ einsum("n->", x)'
RECORDS = """
open Prelude.Returns
open Prelude.Trajectories

fn toGo(r, done, gamma) ↦ episodeReturns(r, done, gamma)
fn shifted(r, cost) ↦ returnOf(r − cost, 0.5)
fn running(x: Tensor[N]) ↦ cumulate(x)
fn sampled(row, u) ↦ drawnFrom(row, u)
fn weighed(w: Tensor[N, N], x: Tensor[N]) ↦ einsum("ij,j->i", w, x)
fn offset(x: Tensor[N], y) ↦ x + y
fn single(x: Tensor[1]) ↦ x[0]
fn best(q: Tensor[S, A]) ↦ most(q)
"""


@pytest.mark.parametrize(
    "x",
    [GAP, [GAP, GAP], ([[1, 2], GAP],), deque([GAP]), list(GAP), ArrayLike(GAP), GAP.astype(int)],
    ids=["array", "list", "nested", "deque", "constant", "array-like", "integers"],
)
def test_a_masked_entry_is_refused(x):
    with pytest.raises(ValueError, match="f: `x` .* has masked entries"):
        doorway(SUMMED, "f", "default")(x)


@pytest.mark.parametrize("mask", [np.ma.nomask, [False, False]], ids=["no mask", "all clear"])
def test_a_masked_array_with_nothing_masked_is_an_array(mask):
    x, total = np.ma.array([1.0, 2], mask=mask), doorway(SUMMED, "f", "default")
    assert total(x) == 3
    assert type(total([x, x])) is type(total(x[None])) is np.ndarray


@pytest.mark.parametrize(
    "x",
    [
        np.array(["NaT", 2], "m8[D]"),
        np.array([1, 2], "M8[ns]"),
        np.zeros(0, "m8[s]"),
        [np.timedelta64(1, "ns"), 2],
        [np.timedelta64(1, "ns"), 2.5],
    ],
    ids=["durations", "dates", "empty", "among integers", "among reals"],
)
def test_a_time_is_refused(x):
    with pytest.raises(TypeError, match="f: `x` must be an array of real numbers"):
        doorway(SUMMED, "f", "default")(x)


def test_so_is_a_column_of_times_in_a_polars_table():
    polars = pytest.importorskip("polars")
    table = polars.DataFrame({"day": np.array(["2020-01-01"], "M8[D]"), "price": [2.5]})
    with pytest.raises(TypeError, match="`x` must be an array of real numbers.* column of times"):
        doorway(SUMMED, "f", "default")(table)


@pytest.mark.parametrize("bad", [np.ma.masked, np.ma.array(2, mask=True), np.timedelta64(2, "ns")])
def test_a_model_refuses_a_masked_entry_and_a_time(bad):
    model = hilbertc.loads("""model M(n, k) : Learner {
      weight w : Tensor[n] from k
      def plus(x) ≔ w + x
      def train(x: Scalar) { w ≔ w + x }
    }""").M
    made = model(2, 1)
    uses = [lambda x: model(x, 1), lambda x: model(2, x), made.Plus, made.Train]
    for use in [*uses, lambda x: setattr(made, "W", [x, x])]:
        with pytest.raises((TypeError, ValueError), match="`[nkxw]`"):
            use(bad)
    assert_same(made.W, [1, 1])


@pytest.mark.parametrize("way", ["default", "numba"])
@pytest.mark.parametrize(
    ("name", "shapes", "axis"),
    [
        ("running", [(3, 1)], 0),
        ("running", [(2, 1, 3, 1)], 2),
        ("shifted", [(2, 3, 1), ()], 1),
        ("shifted", [(3, 1), (3, 1)], 0),
        ("offset", [(3,), (3, 1)], 0),
    ],
)
def test_records_with_a_last_axis_of_one_are_refused(way, name, shapes, axis):
    with pytest.raises(ValueError, match=f"{name}: `[xry]` .* axis {axis}, of length 3"):
        doorway(RECORDS, name, way)(*map(np.ones, shapes))


def test_both_of_the_remedies_work():
    to_go = doorway(RECORDS, "toGo", "default")
    r, done = np.array([[[1], [2], [3]]]), np.zeros((1, 3, 1), bool)
    with pytest.raises(ValueError, match=r"`r\[..., 0\]`.*`r\[..., None, :\]`"):
        to_go(r, done, 0.5)
    assert_same(to_go(r[..., 0], done[..., 0], 0.5), [[2.75, 3.5, 3]])
    assert_same(to_go(r[..., None, :], done[..., None, :], 0.5), r[..., None])


@pytest.mark.parametrize(
    ("name", "shapes"),
    [
        ("running", [(1,)]),
        ("running", [(3, 1, 4)]),
        ("toGo", [(1,), (1,), (3,)]),
        ("toGo", [(4,), (4,), (3, 1)]),
        ("sampled", [(3, 1), (3,)]),
        ("weighed", [(1, 1), (3, 1)]),
        ("offset", [(4,), (3, 1)]),
        ("single", [(3, 1)]),
        ("best", [(3, 4, 1)]),
        ("best", [(3, 1, 4, 2)]),
    ],
    ids=str,
)
def test_other_axes_of_length_one_are_taken_as_meant(name, shapes):
    assert not np.any(doorway(RECORDS, name, "default")(*map(np.ones, shapes)) < 0)


@pytest.mark.parametrize("dtype", ["float32", "object", "Int64", "boolean"])
def test_a_mask_refuses_what_is_neither_true_nor_false(dtype):
    series = pytest.importorskip("pandas").Series
    f = doorway("fn f(done: Mask[T]) ↦ sum(done)", "f", "default")
    assert f(series([False, True, True], dtype=dtype)) == 2
    with pytest.raises(ValueError, match="f: `done` is a mask, but holds NaN or a missing value"):
        f(series([False, None, True], dtype=dtype))


def test_so_does_a_column_of_an_argument_that_is_passed_as_a_mask():
    text = "def count(done: Mask[T]) ≔ sum(done)\nfn f(log: Tensor[T, 2]) ↦ count(log[:, 0])"
    f = doorway(text, "f", "default")
    assert f([[1, np.nan], [0, np.nan]]) == 1
    with pytest.raises(ValueError, match="`done` of `count` is a mask, but holds NaN"):
        f([[np.nan, 0], [0, 0]])


def test_so_does_a_mask_of_which_only_some_entries_are_read():
    f = doorway("fn f(done: Mask[T], i: Scalar) ↦ done[i]", "f", "default")
    with pytest.raises(ValueError, match="`done` is a mask, but holds NaN"):
        f([0, 1, np.nan], 0)


@pytest.mark.parametrize("batch", [(), (1,), (20,)])
def test_results_that_one_kernel_makes_share_nothing_and_have_the_whole_batch(batch):
    text = """open Prelude.LinearAlgebra\nfn f(x: Tensor[1, N], ignored: Scalar) ↦
      let (y, z) ≔ (x + 1, x + 2) in (y, y, z, transpose(z), x[0, 0] + 3, 4)"""
    results = hilbertc.loads(text, name="Test", target="numba").f(np.zeros((1, 1)), np.zeros(batch))
    for at, (each, value) in enumerate(zip(results, [1, 1, 2, 2, 3, 4], strict=True)):
        assert_same(each, np.full(batch + (1, 1) * (at < 4), value))
        assert each.dtype == np.float64
        assert not any(np.shares_memory(each, other) for other in results[:at])


def test_a_prime_is_spelt_out_in_python():
    module = hilbertc.loads("fn f'(a, a', r) ↦ {v'' ≔ a − a' + r.k'}")
    assert module.f_prime(a_prime=1, a=3, r={"k_prime": 5}) == {"v_prime_prime": 7}
