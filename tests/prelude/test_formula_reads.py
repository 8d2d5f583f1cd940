"""An index in a world's formula is an error in every solver, unless its outcome is ignored."""

import math
from functools import cache

import pytest
from harness import assert_same

import hilbertc

SOLVERS = [
    "optimum(w, 0.5)",
    "horizonOptimum(t ↦ w, 0.5, 2, zeros(x))",
    "worthOf(w, [0.5 for s < N, a < 2], 0.5)",
    "optimum(w, 1)",
    "averageOptimum(w)",
    "reachOptimum(w, range(N) = 0)",
    "qLearnedOn(w, [0 for s < N, a < 2], range(N) = 1, 20, 1, 0.5, t ↦ 0.1, t ↦ 0.5)",
]
# A step to the left has the given chance from state 0, where it reads x[−1] unless that is clamped.
WORLD = """open Prelude.Worlds
fn f(x: Tensor[N], left: Scalar, lowest: Scalar) ↦
  let w ≔ worldOf(N, 2, 2, (s, a, k) ↦
    let moves ≔ if s > 0 then 0.5 else left in
    let t ≔ max(s − k, lowest) in
    let before ≔ (s > 0) · x[s − 1] in
    ([1 − moves, moves][k], t, x[t] + a · before, s = 0)) in
  {}
"""


@cache
def solver(call):
    return hilbertc.loads(WORLD.format(call)).f


@pytest.mark.parametrize("call", SOLVERS)
def test_a_read_is_no_error_under_a_mask_or_in_an_outcome_of_chance_0(call):
    assert_same(solver(call)([1, 2, 4], 0, -1), solver(call)([1, 2, 4], 0, 0))


@pytest.mark.parametrize("call", SOLVERS)
def test_a_read_that_counts_is_an_error(call):
    with pytest.raises(ValueError, match=r"index -1 is not a position.*:7, where k = 1"):
        solver(call)([1, 2, 4], 0.25, -1)


def test_the_successor_of_an_end_is_checked_only_where_it_may_be_a_goal():
    text = """open Prelude.Worlds
def chain(next: Index[N]) ≔ worldOf(N, 1, 1, (s, a, k) ↦ (1, next[s + 1], 1, s + 1 = N))
fn solved(next) ↦ let (v, actions, bound) ≔ optimum(chain(next), 1) in v
fn reached(next) ↦ reachOptimum(chain(next), positions(next) = 0)
"""
    module = hilbertc.loads(text)
    assert_same(module.solved([0, 1, 2]), [3.0, 2, 1], 1e-8)
    with pytest.raises(ValueError, match="index 3 is not a position"):
        module.reached([0, 1, 2])


@pytest.mark.parametrize("call", [*SOLVERS, "longRunOf(w, [0.5 for s < N, a < 2])"])
def test_a_read_that_says_whether_an_outcome_ends_is_checked(call):
    world = "worldOf(N, 2, 2, (s, a, k) ↦ (0.5, 0, 1, x[s + k] > 9))"
    text = f"open Prelude.Worlds\nfn f(x: Tensor[N]) ↦ let w ≔ {world} in {call}"
    with pytest.raises(ValueError, match="index 3 is not a position"):
        hilbertc.loads(text).f([1, 2, 4])


def test_ends_may_not_be_nan():
    text = "open Prelude.Worlds\nfn f(e) ↦ optimum(worldOf(1, 1, 1, (s, a, k) ↦ (1, s, 1, e)), 0.5)"
    with pytest.raises(ValueError, match="`ends` is NaN for state 0, action 0"):
        hilbertc.loads(text).f(float("nan"))


def test_a_formula_and_a_policy_may_read_the_same_rows():
    world = "worldOf(S, A, S, (s, a, t) ↦ (p[s, a, t], t, r[s, a], 0))"
    text = "open Prelude.Tensors\nopen Prelude.Worlds\n"
    text += f"fn f(p: Tensor[S, A, S], r: Tensor[S, A]) ↦ worthOf({world}, softmax(r), 0.5)"
    worth = 2 * math.e / (1 + math.e)
    found = hilbertc.loads(text).f([[[0.5, 0.5]] * 2] * 2, [[1, 0], [0, 1]])
    assert_same(found, [worth, worth], 1e-8)
