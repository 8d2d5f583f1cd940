"""`--checked` names the value, where it was, and the source line."""

from functools import cache

import numpy as np
import pytest
from harness import QUICK_WAYS, module_for

import hilbertc

SOURCE = """\
open Prelude.Trajectories
fn picked(x, ids) ↦ pickedRows(x, ids)
fn episode(p, r, pol, draws, tr) ↦ rollout(p, r, pol, draws, tr)
def summed(0, x, ids, total) ≔ total
def summed(k, x, ids, total) ≔
  summed(k − 1, x, ids, total + einsum("k->", x[ids[rows(ids) − k]]))
fn total(x: Tensor[N], ids: Index[T, K]) ↦ summed(rows(ids), x, ids, 0)
fn guarded(x: Tensor[N], i) ↦ if i < rows(x) then x[i] else −1
fn safely(row, u) ↦ sampledFrom(row, u)
"""
BUFFER = [[1, 2], [3, 4], [5, 6]]


@cache
def load(target, checked=True, optimise=True):
    return hilbertc.loads(SOURCE, "Test", target=target, checked=checked, optimise=optimise)


@pytest.fixture(params=[("numpy", True), ("numpy", False), ("numba", True)], ids=str)
def module(request):
    return load(request.param[0], optimise=request.param[1])


def failure(doorway, *arguments):
    with pytest.raises(ValueError) as caught:
        doorway(*arguments)
    return str(caught.value)


def world(*batch):
    p, r, pol = np.full((2, 2, 2), 0.5), np.ones((2, 2)), np.full((2, 2), 0.5)
    return p, r, pol, np.full((*batch, 6, 2), 0.25), np.zeros((7, 4))


@pytest.mark.parametrize("target", ["numpy", "numba"])
def test_a_missing_row_is_zeros_by_default(target):
    assert load(target, checked=False).picked(BUFFER, [2, 3]).tolist() == [[5, 6], [0, 0]]


@pytest.mark.parametrize("bad", ["3", "-1", "0.5", "nan", "inf"])
def test_a_missing_row_is_an_error_when_checked(module, bad):
    assert failure(module.picked, BUFFER, [2, float(bad)]) == (
        f"index {bad} is not a position of an axis of size 3 (Test.hb:2, at [1])"
    )


def test_the_instance_is_counted_in_the_whole_batch(module):
    message = failure(module.picked, [[BUFFER]] * 4, [[0, 1], [1, 1], [7, 0]])
    assert message.endswith("(Test.hb:2, at [0], in instance [0, 2] of the batch)")


@pytest.mark.parametrize("batch, instance", [((), ""), ((3,), ", in instance [2] of the batch")])
def test_an_index_in_a_loop(module, batch, instance):
    ids = np.zeros((*batch, 7, 2))
    ids.reshape(-1, 7, 2)[-1, 5, 1] = 9
    assert failure(module.total, [1, 2], ids) == (
        "index 9 is not a position of an axis of size 2"
        f" (Test.hb:6, at [1], in iteration 5 of `summed`{instance})"
    )


def test_a_draw_in_a_batch_of_episodes(module):
    p, r, pol, draws, tr = world(2, 30)
    draws[1, 17, 4, 1] = 1
    assert failure(module.episode, p, r, pol, draws, tr) == (
        "the draw 1 is outside [0, 1)"
        " (Test.hb:3, in iteration 4 of `rolled`, in instance [1, 17] of the batch)"
    )


def test_only_a_row_that_is_sampled_must_be_a_distribution(module):
    p, r, pol, draws, tr = world()
    pol[1] = [0.5, 0.25]
    assert not module.episode(p, r, pol, draws, tr)[:, 0].any()
    draws[2, 1] = 0.75
    message = failure(module.episode, p, r, pol, draws, tr)
    assert "sums to 0.75" in message and "(Test.hb:3, in iteration 3 of `rolled`)" in message


def test_a_start_state_that_does_not_exist(module):
    p, r, pol, draws, tr = world()
    tr[0, 0] = 2
    assert failure(module.episode, p, r, pol, draws, tr) == (
        "index 2 is not a position of an axis of size 2 (Test.hb:3, in iteration 0 of `rolled`)"
    )


def test_a_negative_chance(module):
    assert "least entry is -0.5 (Test.hb:9)" in failure(module.safely, [1.5, -0.5], 0.5)


def test_sound_calls_are_unchanged(module):
    p, r, pol, draws, tr = world(3)
    arguments = p, r, pol, np.random.default_rng(0).random(draws.shape), tr
    expected = load("numpy", checked=False).episode(*arguments)
    np.testing.assert_array_equal(module.episode(*arguments), expected)
    assert module.guarded([5, 6], [1, 2]).tolist() == [6, -1]


@pytest.mark.parametrize("target", ["numpy", "numba"])
def test_a_comparison_that_is_no_position_is_shown_as_a_number(target):
    text = "fn f(x: Tensor[N], y: Tensor[M]) ↦ sum(x[y[j] > 0] for j < M)"
    message = failure(hilbertc.loads(text, target=target).f, [5], [-1, 2])
    assert message.startswith("index 1 is not a position of an axis of size 1")


def test_loops_inside_one_another_are_told_apart():
    text = """fn f(x: Tensor[N]) ↦
  loop a ≔ 0 for i < 3 do
    loop b ≔ a for j < 3 do
      let (c, k) ≔ loop c ≔ b, k ≔ 0 while c < 99 + b do (c + x[4 · i + 2 · j + k], k + 1) in c"""
    with pytest.raises(ValueError) as caught:
        hilbertc.loads(text, "Test").f([50] * 9)
    assert str(caught.value).endswith(
        "in iteration 1 of the loop that carries `c`, in iteration 2 of the loop over `j`,"
        " in iteration 1 of `f`)"
    )


@pytest.mark.parametrize("way", QUICK_WAYS)
def test_a_mask_in_a_later_comprehension_excuses_only_what_it_drops(way):
    text = """fn f(x: Tensor[N], k: Tensor[N], m: Mask[N]) ↦
      let y ≔ [x[k[i]] for i < N] in [m[i] · y[N − 1 − i] for i < N]"""
    f = module_for(text, way)["f"]
    assert f([5, 6], [0, 1], [1, 0]).tolist() == [6, 0]
    with pytest.raises(ValueError, match="index 9 is not a position"):
        f([5, 6], [0, 9], [1, 0])
