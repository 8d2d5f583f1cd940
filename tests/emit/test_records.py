"""Records, tuples and defaults, as Python gives them to a doorway and gets them back."""

import collections
import dataclasses
import inspect
import pickle
import types

import numpy as np
import pytest
from harness import assert_same

import hilbertc

PROGRAM = """
fn moved(p, dt: Scalar ≔ 0.5) ↦ {nextPlace ≔ p.place + dt · p.topSpeed, lambda ≔ (dt, dt > 0)}
fn typed(p: {w: Tensor[N], b: Tensor[N]}) ↦ p.w + p.b
fn tuned(p ≔ {beta ≔ 0.5, grid ≔ {low ≔ 0, high ≔ 1}}) ↦ flattened(p)
fn paired(pair: (Scalar, Scalar)) ↦ flattened(pair)
fn late(a ≔ 1, b) ↦ a − b
fn ragged(p, scale ≔ 2) ↦ {total ≔ scale · sum(range(p.n))}
fn shadowing(np ≔ inf, results ≔ 1, default ≔ results + 1, tuple ≔ (1, 2)) ↦ {np, default, tuple}
fn tiny(p) ↦ p.µ
fn doubled(p) ↦ 2 · p
fn guessed(p) ↦ rows(p.w)
fn repeated(x: Tensor[N], n ≔ N + 1, total ≔ sum(x)) ↦ [total for i < n]

model Tally(n) : Learner {
  weight w : Tensor[n] from 0
  def add(step, by ≔ 1) {
    w ≔ let w[step.at] += by · step.amount in w
  }
  def adopt(other) {
    w ≔ let other.w[0] += 1 in other.w
  }
  def summary(floor ≔ least(w)) ≔ {total ≔ sum(w − floor), best ≔ argmax(w)}
}

model Line(n ≔ 2, tuning, p ≔ {rate ≔ 0.5 / n, seed ≔ 7}) : Learner {
  weight steps : Scalar from tuning.firstStep
  weight net : {w: Tensor[n], more: (Scalar, Tensor[n])} from tuning.scale · gaussian(p.seed)
  weight seen : {counts: Tensor[n], total: Scalar} from 0
  def train(x: Tensor[n]) {
    net ≔ net − p.rate · ∂ sum(net.w · x) / ∂ net
    seen ≔ let seen.counts[argmax(x)] += 1 in let seen.total += sum(x) in seen
  }
}
"""


@dataclasses.dataclass
class Car:
    place: object
    top_speed: object
    name: str = "ignored"


@pytest.fixture(scope="module")
def made():
    return hilbertc.loads(PROGRAM, name="Made")


@pytest.mark.parametrize(
    "record",
    [
        {"top_speed": 4, "place": 1, "name": "ignored"},
        types.MappingProxyType({"top_speed": 4, "place": 1}),
        Car(1, 4),
        collections.namedtuple("Car", "top_speed place")(4, 1),
    ],
)
def test_a_record_is_a_mapping_a_dataclass_or_a_named_tuple(made, record):
    assert_same(made.moved(record), {"next_place": 3, "lambda_": (0.5, 1)})


def test_each_field_has_its_own_batch_axes(made):
    found = made.Made.Moved(Car([[1], [2]], [2, 4, 6]), dt=1)
    assert_same(found["next_place"], [[3, 5, 7], [4, 6, 8]])


def test_a_batch_that_runs_one_by_one_gives_a_record(made):
    assert_same(made.ragged({"n": [3, 5]}), {"total": [6, 20]})


def test_a_record_replaces_just_the_fields_of_a_default_that_it_has(made):
    assert_same(made.tuned(), [0.5, 0, 1])
    assert_same(made.tuned({"grid": {"high": 7}}), [0.5, 0, 7])
    assert_same(made.tuned(), [0.5, 0, 1])


def test_a_constant_default_is_in_the_signature(made):
    assert inspect.signature(made.moved).parameters["dt"].default == 0.5


def test_names_that_the_wrapper_uses_too(made):
    assert_same(made.shadowing(results=4), {"np": np.inf, "default": 5, "tuple": (1, 2)})


def test_a_key_may_be_spelled_as_in_the_source(made):
    assert made.tiny({"µ": 3}) == made.tiny(dict(µ=3)) == 3  # noqa: C408


@pytest.mark.parametrize(
    ("name", "given", "kind", "message"),
    [
        ("moved", {"place": 1}, TypeError, "moved: `p.top_speed` is missing"),
        ("moved", {"place": 1, "topSpeed": 1}, TypeError, "is `topSpeed` meant"),
        ("moved", (1, 2), TypeError, "a record with the fields place, top_speed"),
        ("moved", np.ones(2), TypeError, "not ndarray"),
        ("moved", {"place": "here", "top_speed": 1}, TypeError, "`p.place` must be an array"),
        ("typed", {"w": [1], "b": [1], "c": 1}, TypeError, "`p` has no field `c`; it has w, b"),
        ("moved", {"place": {"x": 1}, "top_speed": 1}, TypeError, "annotate it as one"),
        ("doubled", {"x": 1}, TypeError, "annotate it as one"),
        ("guessed", {"w": [[1]]}, ValueError, r"as `p: \{w: Tensor\[\w+], \.\.\.}`"),
        ("typed", {"w": [1]}, TypeError, "`p.b` is missing"),
        ("typed", {"w": [1], "b": [1, 2]}, ValueError, "`p.b` has shape"),
        ("tuned", {"betta": 1}, TypeError, "did you mean `beta`"),
        ("tuned", {"grid": {"top": 1}}, TypeError, "`p.grid` has no field `top`"),
        ("tuned", {"grid": 1}, TypeError, "`p.grid` is a record"),
        ("paired", [1, 2], TypeError, "a tuple of 2, not list"),
        ("paired", (1, 2, 3), TypeError, "a tuple of 2, not one of 3"),
        ("late", 1, TypeError, "late: `b` is missing"),
    ],
)
def test_what_does_not_fit_is_named(made, name, given, kind, message):
    with pytest.raises(kind, match=message):
        getattr(made, name)(given)


def test_a_default_reads_a_size_whatever_the_batch(made):
    assert made.repeated(np.ones((0, 3))).shape == (0, 4)
    assert_same(made.repeated([[1, 2], [3, 4]]), [[3, 3, 3], [7, 7, 7]])


def test_a_model_s_methods_take_and_give_records_and_defaults(made):
    tally = made.Tally(2)
    tally.Add({"at": 1, "amount": 3})
    tally.Add({"at": 0, "amount": 1}, by=2)
    assert_same(tally.Summary(), {"total": 1, "best": 1})
    assert_same(tally.Summary(floor=[0, 1]), {"total": [5, 3], "best": [1, 1]})


def test_a_field_is_not_the_weight_of_the_same_name(made):
    tally, other = made.Tally(2), np.array([5.0, 6])
    tally.Adopt({"w": other})
    assert_same((tally.W, other), ([6, 6], [5, 6]))


def test_a_constructor_takes_records_and_defaults_and_a_weight_may_be_a_nest(made):
    line = made.Line(tuning={"scale": 2, "first_step": 3})
    w, a, b = (
        2 * np.random.default_rng([7, at]).standard_normal(shape)
        for at, shape in enumerate([2, (), 2], 1)
    )
    line.Train([4, 8])
    for each in (line, pickle.loads(pickle.dumps(line))):
        assert_same(each.Net, {"w": w - [1, 2], "more": (a, b)})
        assert_same((each.Steps, each.Seen), (3, {"counts": [0, 1], "total": 12}))


def test_a_nest_is_assigned_whole_or_not_at_all(made):
    line = made.Line(3, {"scale": 1, "first_step": 0}, {"seed": 1})
    line.Seen = {"total": 5, "counts": [1, 2, 3]}
    line.Seen["counts"][0] = 9
    with pytest.raises(ValueError, match="`seen.total` has shape"):
        line.Seen = {"counts": [0, 0, 0], "total": [1]}
    with pytest.raises(TypeError, match="`seen.total` is missing"):
        line.Seen = {"counts": [0, 0, 0]}
    assert_same(line.Seen, {"counts": [1, 2, 3], "total": 5})


@pytest.mark.parametrize(
    "body",
    [
        "flattened(p)",
        "flattened(∂ (p.b · p.a²) / ∂ p)",
        "flattened(2 · p) @ [1, 10]",
        "argmax(flattened(p))",
        "flattened(p)[0]",
        "reshaped([1, 2], p)",
        "let v ≔ flattened(p) in (reshaped(v, p), v[1:])",
        "let v ≔ flattened(p) in (reshaped(v, p), v[0])",
        "let v ≔ flattened(p) in (reshaped(v, p), reshaped(v, {x ≔ 0, y ≔ 0}))",
        "flattened(loop total ≔ 0 for t < 3 do total + p)",
        "flattened((loop r ≔ {total ≔ 0} for t < 3 do {total ≔ r.total + p}).total)",
        "flattened(fixedPoint(x ↦ x / 2 + p, 0))",
    ],
)
def test_an_inferred_record_is_not_flattened_in_another_order_than_it_is_given(body):
    text = f"fn f(q) ↦ let p ≔ q.innerPart in (p.b + p.a, {body})"
    f = hilbertc.loads(text).f
    assert f({"other": 0, "inner_part": {"b": 3, "a": 4}})[0] == 7
    with pytest.raises(TypeError, match="`q.inner_part` is given with the fields a, b, but.* b, a"):
        f({"inner_part": {"a": 4, "b": 3}})


@pytest.mark.parametrize(
    "text",
    [
        "def g(0, s, p) ≔ s\ndef g(k, s, p) ≔ g(k − 1, s + p, p)\n"
        "fn F(p) ↦ p.b + p.a + flattened(g(2, 0, p))",
        "fn F(p, v ≔ flattened(p)) ↦ p.b + p.a + v",
        "model F(p) : Learner {\n  weight w : Scalar from p.b + p.a\n  def v ≔ flattened(p)\n}",
    ],
    ids=["tail calls", "a default", "a method"],
)
def test_an_inferred_record_keeps_its_order_wherever_it_is_flattened(text):
    module = hilbertc.loads(text)
    f = getattr(module, "f", None) or module.F
    f({"b": 3, "a": 4})
    with pytest.raises(TypeError, match="`p` is given with the fields a, b, but.* b, a"):
        f({"a": 4, "b": 3})


def test_an_inferred_record_that_is_summed_from_zero_and_only_reduced_takes_any_order():
    text = "fn f(p) ↦ p.b − p.a + sum(flattened(loop total ≔ 0 for t < 3 do total + p))"
    assert hilbertc.loads(text).f({"a": 1, "b": 2}) == 10


def test_two_inferred_records_are_not_paired_in_different_orders():
    text = "fn f(p, q) ↦ (p.a − q.b, p.b − q.a, sum((flattened(p) − flattened(q))²))"
    with pytest.raises(TypeError, match="`q` is given with the fields a, b"):
        hilbertc.loads(text).f({"a": 1, "b": 2}, {"a": 1, "b": 2})


def test_an_inferred_record_that_is_only_reduced_takes_any_order_but_loses_no_field():
    text = """
fn f(p) ↦
  let v ≔ require(abs(flattened(p)) < inf, flattened(p), "diverged") in
  (p.b − p.a, sqrt(sum(v²)), v @ v, most(abs(v)), rows(v), reshaped(v / 2, p))
"""
    f = hilbertc.loads(text).f
    assert f({"a": 3, "b": -4}) == (-7, 5, 25, 4, 2, {"a": 1.5, "b": -2})
    with pytest.raises(TypeError, match="fields a, b, c, but.*annotate"):
        f({"a": 3, "b": -4, "c": 1})
