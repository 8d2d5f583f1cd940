"""Models: their classes, blocks, first values and pickles, and what is refused."""

import copy
import inspect
import pickle
import re
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
from harness import COMPILED, ROOT, assert_same, peak_bytes

import hilbertc
from hilbertc.cli import main

every_way = pytest.mark.parametrize("way", COMPILED)
on_both_targets = pytest.mark.parametrize("way", ["default", "numba"])

TABLE = """
def cells(q, hs, ha) ≔ einsum("ns,na,sa->n", hs, ha, q)
def moved(q, hs, ha, target, rate) ≔
  q + einsum("ns,na,n->sa", hs, ha, rate · (target − cells(q, hs, ha)))
def rate ≔ 100

-- A table of action values.
model Table(states, actions, rate) : Learner {
  -- The values.
  weight q : Tensor[states, actions] from 0
  weight steps : Scalar from 0
  def best ≔ most(q)
  def choice(s) ≔ argmax(q[s])
  def _hot(n, ids) ≔ marked(range(n), ids)
  def train(s, a, reward, s2: Index[N]) {
    q ≔ moved(q, _hot(states, s), _hot(actions, a), reward + 0.9 · best[s2], rate)
    steps ≔ require(reward = reward, steps + rows(s), "reward {} is NaN", positions(s))
  }
  def poke(s, a, by: Scalar) {
    q ≔ q + by · einsum("s,a->sa", positions(q) = s, range(actions) = a)
  }
  def guessed(s, a, by) { q ≔ q + by · einsum("s,a->sa", positions(q) = s, range(actions) = a) }
  def swap(i, j) {
    q ≔ if einsum("s,a->sa", positions(q) = i, range(actions) ≥ 0) then q[j] else q
  }
  def reset { q ≔ 0 }
}
fn twice(x) ↦ 2 · x
"""


@cache
def module(text, way="default", name="Test"):
    return hilbertc.loads(text, name=name, **COMPILED[way])


def model(members, parameters="n", way="default", before=""):
    return module(f"{before}\nmodel M({parameters}) : Learner {{\n{members}\n}}", way).M


def table(way="default", states=5):
    learner = module(TABLE, way).Table(states, 3, 0.5)
    learner.Q = np.random.default_rng(0).random((states, 3))
    return learner


@every_way
@pytest.mark.parametrize("count", [0, 1, 12])
def test_training_agrees_with_a_plain_loop(way, count):
    learner, rng = table(way), np.random.default_rng(1)
    q = learner.Q
    for _ in range(20):
        s, a, s2 = rng.integers([[5], [3], [5]], size=(3, count))
        reward, old = rng.random(count), q.copy()
        assert learner.Train(s, a, reward, s2) is None
        for n in range(count):
            q[s[n], a[n]] += 0.5 * (reward[n] + 0.9 * old[s2[n]].max() - old[s[n], a[n]])
    assert_same((learner.Q, learner.Steps, learner.Best()), (q, 20 * count, q.max(1)), 1e-12)
    assert learner.Choice([[0, 4]]).tolist() == [q.argmax(1)[[0, 4]].tolist()]


@every_way
def test_an_index_that_is_no_position_changes_nothing(way):
    learner = table(way)
    q = learner.Q
    learner.Train([5, -1, 0.5], [0, 0, 0], [1, 1, 1], [0, 0, 0])
    learner.Poke(1, 3, 1)
    assert_same(learner.Q, q)


@on_both_targets
@pytest.mark.parametrize(
    ("method", "args"),
    [("Train", ([1], [2], [1.0], [3])), ("Poke", (1, 2, 3)), ("Guessed", (1, 2, 3))],
)
def test_an_update_does_not_cost_the_size_of_the_table(way, method, args):
    learner = table(way, states=200_000)
    assert peak_bytes(getattr(learner, method), *args) < 50_000


TALLIES = """
weight q : Tensor[n, 3] from 0.1
def _hs(s) ≔ marked(range(n), s)
def _ha(a) ≔ marked(range(3), a)
def _sums(s, a, x) ≔ einsum("ns,na,n->sa", _hs(s), _ha(a), x)
def _errors(s, a, x) ≔ x − einsum("ns,sa,na->n", _hs(s), q, _ha(a))
def count(s, a, x, rate) { q ≔ q + einsum("ns,na->sa", _hs(s), _ha(a)) }
def scale(s, a, x, rate: Scalar) { q ≔ q − rate · _sums(s, a, x) / 3 }
def guess(s, a, x, rate) { q ≔ −_sums(s, a, _errors(s, a, x)) · rate + q }
def row(s, a, x, rate: Scalar) { q ≔ q + rate · einsum("ns,n,a->sa", _hs(s), x, [1, 2, 3]) }
def column(s, a, x, rate: Scalar) { q ≔ q + rate · einsum("na,n,s->sa", _ha(a), x, range(n)) }
"""


@pytest.mark.parametrize("rate", [0.3, np.inf])
@pytest.mark.parametrize("count", [0, 1, 40])
def test_sums_by_cell_are_scaled_and_then_added(rate, count):
    rng, made = np.random.default_rng(count), model(TALLIES)
    (s, a), x = rng.integers(-1, 4, (2, count)), rng.integers(9, size=count)
    hs, ha = 1.0 * (s[:, None] == range(3)), 1.0 * (a[:, None] == range(3))
    with np.errstate(invalid="ignore"):
        changes = {
            "Count": hs.T @ ha,
            "Scale": -(rate * (hs.T * x @ ha) / 3),
            "Guess": -(hs.T * (x - 0.1) @ ha) * rate,
            "Row": rate * np.outer(x @ hs, [1, 2, 3]),
            "Column": rate * np.outer(range(3), x @ ha),
        }
    for method, change in changes.items():
        learner = made(3)
        getattr(learner, method)(s, a, x, rate)
        assert_same(learner.Q, 0.1 + change, 1e-14 * (method == "Guess"))


@pytest.mark.parametrize("method", ["Count", "Scale", "Guess", "Row"])
@pytest.mark.parametrize("count", [1, 8])
def test_sums_by_cell_do_not_cost_the_size_of_the_table(method, count):
    ones = np.ones(count)
    assert peak_bytes(getattr(model(TALLIES)(200_000), method), ones, ones, ones, 0.5) < 50_000


def test_a_block_takes_any_shape_for_an_argument_that_it_ignores():
    learner = model("weight w : Scalar from 0\ndef add(a, b, c: Scalar) { w ≔ w + a }")(1)
    learner.Add(2, [[0, 1]], 0)
    with pytest.raises(ValueError, match="`c` has shape"):
        learner.Add(2, 0, [0])
    assert learner.W == 2


def test_a_guessed_rate_may_be_a_whole_table():
    learner = model(TALLIES)(2)
    learner.Guess([0, 1], [2, 0], [1.1, 1.1], [[1, 2, 3], [4, 5, 6]])
    assert_same(learner.Q, [[0.1, 0.1, -2.9], [-3.9, 0.1, 0.1]], 1e-14)


@every_way
@pytest.mark.parametrize(
    ("args", "failure", "message"),
    [
        (([1, 2], [0, 0], [1, np.nan], [0, 0]), ValueError, "reward 1 is NaN"),
        (([1, 2], [0], [1, 1], [0, 0]), ValueError, "Table.train: `a` has shape"),
        (([[1], [2]], [0], [1], [0]), ValueError, "a block takes no batch axes"),
        (([1], [0], ["x"], [0]), TypeError, "`reward` must be an array of real numbers"),
    ],
)
def test_a_failed_block_leaves_the_weights_as_they_were(way, args, failure, message):
    learner = table(way)
    q = learner.Q
    with pytest.raises(failure, match=message):
        learner.Train(*args)
    assert_same((learner.Q, learner.Steps), (q, 0))


@every_way
def test_a_block_reads_only_old_values(way):
    members = """
    weight a : Tensor[n] from range(n)
    weight b : Tensor[n] from 10 + a
    def swap { a ≔ b
    b ≔ a }
    def cross {
      a ≔ if positions(a) = 0 then b[0] else a
      b ≔ if positions(b) = 0 then a[0] else b
    }
    def trail {
      a ≔ a + (positions(a) = 1)
      b ≔ a
    }
    def twice { a ≔ let once ≔ a + (positions(a) = 1) in once + once[1] · (positions(a) = 2) }
    """
    pair = model(members, way=way)(3)
    for method, a, b in [
        ("Swap", [10, 11, 12], [0, 1, 2]),
        ("Cross", [0, 11, 12], [10, 1, 2]),
        ("Trail", [0, 12, 12], [0, 11, 12]),
        ("Twice", [0, 13, 25], [0, 11, 12]),
    ]:
        getattr(pair, method)()
        assert (pair.A.tolist(), pair.B.tolist()) == (a, b)


def test_rows_that_are_views_of_weights_are_read_before_any_changes():
    members = """
    weight a : Tensor[2, 2] from [[1, 2], [3, 4]]
    weight b : Tensor[2, 2] from 10 · a
    def cross {
      a ≔ a + einsum("i,j->ij", positions(a) = 0, b[0])
      b ≔ b + einsum("i,j->ij", positions(b) = 0, a[0])
    }
    """
    pair = model(members, "")()
    pair.Cross()
    assert (pair.A.tolist(), pair.B.tolist()) == ([[11, 22], [3, 4]], [[11, 22], [30, 40]])


def test_no_weight_shares_memory_with_anything():
    members = """
    weight a : Tensor[n] from start
    weight b : Tensor[n] from start
    def same ≔ a
    def both(x: Tensor[n]) {
      a ≔ x
      b ≔ x
    }
    def bump { a ≔ a + (positions(a) = 0) }
    def first ≔ start
    """
    given = np.zeros(2)
    pair = model(members, "n, start: Tensor[n]")(2, given)
    for share in (lambda: None, lambda: pair.Both(given), lambda: setattr(pair, "A", given)):
        share()
        read, returned, twin = pair.A, pair.Same(), copy.copy(pair)
        pair.Bump()
        for each in (given, read, returned, twin.A, pair.B, pair.First()):
            assert each.tolist() == [0, 0]
        pair.A[:] = 7
        assert pair.A.tolist() == [1, 0]
    given[:] = 5
    assert pair.First().tolist() == [0, 0]


def test_assigning_a_weight_checks_it():
    learner = table()
    learner.Q, learner.Steps = np.ones((3, 5), np.int8).T, 4
    for wrong in (0, np.ones(3), np.ones((3, 5)), np.ones((2, 5, 3))):
        with pytest.raises(ValueError, match=r"Table: `q` has shape .* but \[5, 3\] is expected"):
            learner.Q = wrong
    with pytest.raises(TypeError, match="`steps` must be an array of real numbers"):
        learner.Steps = None
    with pytest.raises(AttributeError):
        learner.q = np.zeros((5, 3))
    learner.Poke(0, 0, 0.5)
    assert (learner.Q.dtype, learner.Q.sum(), repr(learner.Steps)) == (
        float,
        15.5,
        "np.float64(4.0)",
    )


@pytest.mark.parametrize("way", ["literal", "default"])
def test_a_block_s_value_is_broadcast_to_its_weight(way):
    members = "weight w : Tensor[2, n] from 1\ndef put(x) { w ≔ x }\ndef mark { w ≔ w > 1 }"
    learner = model(members, way=way)(3)
    for value in (2, [1, 2, 3], [[1], [2]]):
        learner.Put(value)
        assert_same(learner.W, np.broadcast_to(value, (2, 3)))
    with pytest.raises(ValueError, match="the value for the weight `w`"):
        learner.Put([1, 2])
    learner.Mark()
    assert (learner.W.dtype, learner.W.tolist()) == (float, [[0, 0, 0], [1, 1, 1]])


@on_both_targets
def test_loops_in_a_model_see_its_fields(way):
    members = """
    weight w : Tensor[n] from 0
    def _fitted(0, v, y) ≔ v
    def _fitted(k, v, y) ≔ _fitted(k − 1, require(k < 9, v + rate · (y − v − w), "too long"), y)
    def train(k, y: Tensor[n]) { w ≔ w + _fitted(k, 0, y) }
    """
    learner = model(members, "n, rate", way)(2, 0.5)
    learner.Train(3, [8, 16])
    with pytest.raises(ValueError, match="too long"):
        learner.Train(9, [0, 0])
    assert learner.W.tolist() == [7, 14]


@every_way
def test_gaussian_draws_a_stream_for_each_weight(way):
    members = """
    weight a : Tensor[n, 2] from gaussian(7)
    weight b : Tensor[n + 1] from let s ≔ seed + 1 in gaussian(s) / sqrt(n) + gaussian(0)
    weight c : Scalar from gaussian(seed)
    """
    made = model(members, "n, seed", way)
    learner, normal = made(4, 2), lambda key, n: np.random.default_rng(key).standard_normal(n)
    expected = normal([7, 0], (4, 2)), normal([3, 1], 5) / 2 + normal([0, 1], 5), normal([2, 2], ())
    assert_same((learner.A, learner.B, learner.C), expected)
    for seed in (-3, 0.5, np.nan, 2**60):
        with pytest.raises(ValueError, match="`gaussian` takes a whole number"):
            made(4, seed)


def test_the_constructor_s_parameters_get_ranks():
    members = """
    weight w : Tensor[n, 2] from start
    def product(v) ≔ einsum("ij,j->i", matrix, v)
    def doubled ≔ 2 · matrix
    def scaled ≔ scale · w
    """
    made = model(members, "n, start, matrix, scale")
    for start in (1, [1, 2], [[1], [2], [3]]):
        learner = made(3, start, [[1, 2]], scale=2)
        assert_same(learner.Scaled(), 2 * np.broadcast_to(start, (3, 2)))
    assert (learner.Product([1, 1]).tolist(), learner.Doubled().tolist()) == ([3], [[2, 4]])
    with pytest.raises(ValueError, match="`scale` has shape .*annotate"):
        made(3, 0, [[1]], [1, 2])
    with pytest.raises(ValueError, match="the value for the weight `w`"):
        made(3, [1, 2, 3], [[1]], 1)


def test_sizes_come_from_parameters_and_their_annotations():
    members = """
    weight w : Tensor[P, n − 1] from 1
    def sizes ≔ (n, k, rows(w))
    def checked(v: Tensor[k]) ≔ v + range(k)
    """
    made = model(members, "x: Tensor[N, P], n, k")
    learner = made(np.ones((4, 3)), 6.0, np.int32(2))
    assert (learner.W.shape, learner.Sizes()) == ((3, 5), (6, 2, 3))
    assert repr(learner) == "M(<array of shape (4, 3)>, 6, 2)"
    assert learner.Checked([1, 1]).tolist() == [1, 2]
    with pytest.raises(ValueError, match="`v` has shape"):
        learner.Checked([1, 1, 1])
    for n in (-1, 2.5, np.nan, np.inf, 0):
        with pytest.raises(ValueError, match="M: `[nw]` is"):
            made(np.ones((4, 3)), n, 2)
    with pytest.raises(TypeError, match="`n` is a size"):
        made(np.ones((4, 3)), "3", 2)


def test_instances_of_a_batch_may_differ_in_an_inner_length():
    members = 'weight w : Tensor[n] from range(n)\ndef head(k) ≔ einsum("i->", w[range(k)])'
    assert model(members)(5).Head([2, 4]).tolist() == [1, 6]


def test_parameters_shadow_members_and_members_the_file_s_names():
    members = """
    weight w : Scalar from 1
    def own ≔ w + n + other + outer
    def other ≔ 1000
    def shadowed(w, n, other) ≔ w + n + other + own
    def put(w) { w ≔ w }
    """
    before = "def w ≔ 7\ndef n ≔ 7\ndef other ≔ 7\ndef outer ≔ w / 70"
    learner = model(members, before=before)(20)
    assert (learner.Own(), learner.Shadowed(1e4, 1e5, 1e6)) == (1021.1, 1111021.1)
    learner.Put(w=5)
    assert learner.W == 5


def test_names_and_text_are_the_user_s_own():
    text = r'''
    -- Ends """ early \N
    model Any(self, np, lambda, super) : Learner {
      -- "quoted' \
      weight nDArray : Tensor[self] from np + _state
      weight none : Scalar from lambda
      def _state ≔ super
      def arrayLike(self, call, W, w2, staticmethod) ≔ self + call + W + w2 + staticmethod + none
      def construct(_Block, _add_at) { nDArray ≔ nDArray + _Block · (positions(nDArray) = _add_at) }
    }
    fn valueError(x) ↦ x
    '''
    made = module(text, name="any").Any
    learner = made(self=2, np=1, lambda_=3, super=4)
    learner.Construct(1, 0)
    assert (learner.NDArray.tolist(), learner.None_) == ([6, 5], 3)
    assert (learner.ArrayLike(self=1, call=1, w=1, w2=1, staticmethod=1), made.ValueError(2)) == (
        8,
        2,
    )
    assert made.__doc__.startswith(r'Ends """ early \N')
    assert made.NDArray.__doc__ == "\"quoted' \\"
    assert {x for x in dir(learner) if x[0] != "_"} == {
        *["NDArray", "None_", "ArrayLike", "Construct", "ValueError"]
    }


def test_what_a_file_exports():
    apart, named = module(TABLE), module(TABLE, name="table")
    assert (apart.__all__, named.__all__) == (["Table", "Test", "twice"], ["Table", "twice"])
    assert apart.Test.Twice(1) == named.Table.Twice(1) == named.Table(1, 1, 1).Twice(1) == 2
    assert not hasattr(apart.Table, "Twice")
    assert module("model A : Learner { }\nmodel _B : Learner { }").__all__ == ["A"]
    assert list(inspect.signature(apart.Table).parameters) == ["states", "actions", "rate"]
    assert apart.Table.__doc__.startswith("A table of action values.")
    assert apart.Table.Q.__doc__ == "The values."


@pytest.mark.parametrize(
    "text",
    [
        "model M(n) : Learner { weight w : Tensor[n] from 1\n def train(x) { w := w + x } }",
        "model M(n): Learner\n{\nweight w: Tensor[n]\n from 1\ndef train(x)\n{\nw ≔ w\n + x\n}\n}",
        "model M(\nn\n) : Learner {\n\n\tdef train(x) { -- why\n\t\tw ≔ (w +\nx)\n-- note\n\n}\n"
        "\t  weight w : Tensor[n] from 1}\nfn f ↦ 1",
    ],
)
def test_layouts(text):
    learner = module(text).M(2)
    learner.Train(2)
    assert learner.W.tolist() == [3, 3]


def inside(members):
    return f"model M(n) : Learner {{\n  weight w : Tensor[n] from 0\n  {members}\n}}"


@pytest.mark.parametrize(
    ("text", "code", "words"),
    [
        ("model M : Frame {\n  column x ∈ ℝ\n  def f ≔ $\n}", "H106", "`: Frame` models"),
        (inside("law positive(x) ≔ x > 0"), "H106", "`law`"),
        (inside("def train(x) { w ≔ w − ∂ w }"), "H109", "`∂ e / ∂ x`"),
        (inside("process p { }"), "H106", "`process`"),
        (inside("def f(x) ≔ match x { 0 ↦ 1 }"), "H106", "`match`"),
        ("fn f(x) ↦ match (x + 1) { 0 ↦ 1 }", "H106", "`match`"),
        ("process P(x) {\n  def f ≔ 1\n}", "H106", "`process`"),
        ("model M : Leaner { }", "H107", "unknown kind of model `Leaner`"),
        ("model M(n) { }", "H105", "model Name(size) : Learner"),
        ("model M(1) : Learner { }", "H105", "found a number"),
        ("model M({a, b}) : Learner { }", "H304", "cannot be a pattern"),
        ("model M : Learner {\n  def f ≔ 1\nfn g ↦ 1", "H104", "`{` is never closed"),
        (inside("def f { w ≔ 1\n  def g ≔ 2"), "H104", "`{` is never closed"),
        (inside("def f { w ≔ (1 }"), "H104", "`(` is never closed"),
        (inside("fn f(x) ↦ x"), "H105", "a model's methods are its `def`s"),
        (inside("weight v : Scalar"), "H105", "`from`"),
        (inside("weight v from 0"), "H105", "expected `:`"),
        (inside("weight v : Mask[n] from 0"), "H107", "Scalar or a Tensor"),
        (inside("def f { w = 1 }"), "H109", "write `≔`"),
        (inside("def f { }"), "H105", "a weight to assign"),
        (inside("def f {\n    w ≔ 1\n    + 2\n  }"), "H105", "a weight to assign"),
        ("weight w : Scalar from 0", "H105", "between the braces of a `model`"),
        ("def f(x) { x ≔ 1 }", "H102", "a body is one expression"),
        (inside("weight v : Tensor[m] from 0"), "H202", "the size `m` is no parameter"),
        (inside("def f ≔ gaussian(1)"), "H202", "only after a weight's `from`"),
        (inside("weight v : Scalar from gaussian()"), "H201", "`gaussian` takes 1 argument"),
        (inside("def f ≔ w(0)"), "H203", "`w` is a value"),
        (inside("def w ≔ 1"), "H206", "`w` is defined twice in `M`"),
        (inside("def f {\n    w ≔ 1\n    w ≔ 2\n  }"), "H206", "assigned twice"),
        (inside("def f(0) { w ≔ 1 }\n  def f(k) { w ≔ 2 }"), "H206", "a block has one clause"),
        (inside("") + "\n" + inside(""), "H206", "`M` is defined twice"),
        (inside("def W ≔ 1"), "H210", "would both be `W`"),
        ("model M(aB, a_b) : Learner { }", "H210", "would both be `a_b`"),
        ("model Test : Learner { def f ≔ 1 }\nfn f ↦ 2", "H210", "would both be `F`"),
        (inside("def f { n ≔ 1 }"), "H212", "`n` is no weight"),
        (inside("def f { w ≔ 1 }\n  def g ≔ f"), "H212", "only Python can call it"),
        (inside("weight v : Tensor[n] from _u\n  def _u ≔ v + 1"), "H212", "has none yet"),
        (inside("def f { w ≔ [[1]] }"), "H301", "the weight `w` needs 1 axis, but has 2"),
        (inside("weight v : Tensor[2] from [1, 2, 3]"), "H302", "sizes 3 and 2 disagree"),
        (inside("def f { w ≔ (1, 2) }"), "H304", "this is (tensor, tensor)"),
        (inside("def f(t) ≔ if t then (t, t) else t"), "H304", "start it with `_`"),
        (inside("def f ≔ g\n  def g ≔ f"), "H401", "call each other"),
    ],
)
def test_what_is_refused(text, code, words):
    with pytest.raises(hilbertc.CompileError) as failure:
        module(text)
    assert re.findall(r"error\[(H\d+)\]", str(failure.value)) == [code]
    assert words in str(failure.value)


@on_both_targets
@pytest.mark.parametrize("protocol", [2, pickle.DEFAULT_PROTOCOL])
def test_a_loaded_model_is_unpickled_by_a_fresh_process(way, protocol):
    learner = table(way)
    code = "import pickle, sys; m = pickle.load(sys.stdin.buffer); m.Poke(0, 0, 1); "
    code += "pickle.dump(m, sys.stdout.buffer)"
    sent = pickle.dumps(learner, protocol)
    back = pickle.loads(subprocess.check_output([sys.executable, "-c", code], input=sent, cwd=ROOT))
    learner.Poke(0, 0, 1)
    assert (type(back), repr(back)) == (type(learner), "Table(5, 3, 0.5)")
    assert_same(back.Q, learner.Q)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"format": 2}, "the pickle has format 2"),
        ({"weights": {"q": np.zeros((5, 3))}}, r"the model now has \['q', 'steps'\]"),
        ({"weights": {"q": np.zeros((5, 4)), "steps": 0}}, r"`q` has shape \(5, 4\)"),
        ({"arguments": {"states": 5}}, "the pickle has the arguments"),
    ],
)
def test_a_pickle_that_does_not_fit_is_refused(change, words):
    learner = table()
    with pytest.raises(ValueError, match=words):
        object.__new__(type(learner)).__setstate__(learner.__getstate__() | change)


# What the first release stored for `Table(1, 2, 0.5)`, less the class, with lists for arrays.
FORMAT_1 = (
    b")\x81(dVformat\nI1\nsVarguments\n(dVstates\nI1\nsVactions\nI2\nsVrate\nF0.5\nss"
    b"Vweights\n(dVq\n(l(lF3.0\naF4.0\naasVsteps\nF7.0\nssb."
)


def test_a_pickle_of_format_1_opens_with_its_text_or_a_fresh_module():
    def pushed(text):
        return b"X" + len(text.encode()).to_bytes(4, "little") + text.encode()

    made = module(TABLE)
    carried = pushed("kept") + pushed(inspect.getsource(made))
    by_text = b"chilbertc.importing\n_imported_name\n(" + carried + b"tR"
    for name in (by_text, pushed(made.__name__)):
        stream = b"\x80\x04" + name + pushed("Table") + b"\x93" + FORMAT_1
        learner = pickle.loads(stream)
        assert (repr(learner), learner.Best(), learner.Steps) == ("Table(1, 2, 0.5)", [4], 7)


def test_a_subclass_keeps_its_attributes():
    learner = type("Named", (module(TABLE).Table,), {})(2, 2, 0.5)
    learner.name = "left"
    assert copy.deepcopy(learner).name == "left"


def test_explain_says_how_each_weight_changes(tmp_path, capsys):
    (tmp_path / "Table.hb").write_text(TABLE, encoding="utf-8")
    assert main(["explain", str(tmp_path / "Table.hb")]) == 0
    train, _, rest = capsys.readouterr().out.partition("\nTable.train\n")[2].partition("\nTable.")
    assert "assigns q [states, actions]" in train
    assert "`q` is updated in place" in train
    assert "`q` is replaced whole" in rest.partition("\nTable.reset\n")[2]


def test_doc_describes_a_model(tmp_path, capsys):
    (tmp_path / "Table.hb").write_text(TABLE, encoding="utf-8")
    assert main(["doc", str(tmp_path / "Table.hb")]) == 0
    text = " ".join(capsys.readouterr().out.split())
    assert "Learner A table of action values. In Python, Table(states, actions, rate)" in text
    assert "weight q : Tensor[states, actions] from 0 The values. In Python, .Q" in text
    assert "In Python, .Best() returns float64 [states]" in text
    assert ".Train(s, a, reward, s2) s: [N2] a: [N2] reward: [N3] s2: [N] assigns q" in text
    assert "_hot" not in text


@pytest.mark.parametrize("target", ["numpy", "numba"])
def test_the_module_is_clean_python(target, tmp_path):
    (tmp_path / "Table.hb").write_text(TABLE, encoding="utf-8")
    assert main([str(tmp_path / "Table.hb"), "--target", target]) == 0
    for tool in (["ruff", "check", "--isolated"], ["black", "--check"]):
        subprocess.run([sys.executable, "-m", *tool, "table.py"], cwd=tmp_path, check=True)
