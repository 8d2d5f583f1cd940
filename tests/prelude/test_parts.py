"""Worlds whose states, actions and outcomes have named parts, and chains."""

import itertools
import re
from functools import cache

import numpy as np
import pytest
from harness import assert_same, module_for

import hilbertc

X, Y, U, W = 3, 4, 2, 3
# A walker on a grid. It steps u along x, and to w along y. Each of two coins may undo one of those.
WORLD = """
open Prelude.Worlds
def walk(luck) ≔
  worldOf({x ≔ 3, y ≔ 4}, {u ≔ 2, w ≔ 3}, {i ≔ 2, j ≔ 2}, (s, a, k) ↦
    ((if k.i then luck else 1 − luck) / 2,
     {y ≔ mod(s.y + k.j · a.w + 1, 4), x ≔ if k.i then min(s.x + a.u, 2) else 0},
     sin(3 · s.x + 5 · s.y + 7 · a.u + 2 · a.w), 0))
"""


def tables(luck=0.7):
    """Return p[S, A, S] and r[S, A] of that world, by plain loops."""
    p, r = np.zeros((X, Y, U, W, X, Y)), np.zeros((X, Y, U, W))
    for x, y, u, w, i, j in itertools.product(*map(range, (X, Y, U, W, 2, 2))):
        p[x, y, u, w, min(x + u, 2) if i else 0, (y + j * w + 1) % 4] += (
            luck if i else 1 - luck
        ) / 2
        r[x, y, u, w] = np.sin(3 * x + 5 * y + 7 * u + 2 * w)
    return p.reshape(X * Y, U * W, X * Y), r.reshape(X * Y, U * W)


def induced(v, steps, gamma, luck=0.7):
    """Return the values after some backups, and the actions of the last."""
    p, r = tables(luck)
    for _ in range(steps):
        v = (q := r + gamma * p @ v).max(1)
    return v, q.argmax(1)


def by_parts(actions):
    return dict(zip("uw", divmod(actions.reshape(X, Y), W), strict=True))


def chain(pol):
    p, r = tables()
    return np.einsum("sa,sat->st", pol, p), (pol * r).sum(1)


def shares(p):
    return np.linalg.matrix_power((p + np.eye(len(p))) / 2, 4096)[0]


@cache
def doorway(text, way="default"):
    return module_for(WORLD + text, way)["f"]


POLICY = np.random.default_rng(0).dirichlet(np.ones(U * W), X * Y)


@pytest.mark.parametrize("way", ["default", "kernels"])
def test_the_optimum_has_an_axis_for_each_part(way):
    v, actions, bound = doorway("fn f ↦ optimum(walk(0.7), 0.5)", way)()
    best, chosen = induced(np.zeros(X * Y), 60, 0.5)
    assert_same((v, actions), (best.reshape(X, Y), by_parts(chosen)), 1e-8)
    assert bound <= 1e-8 and actions["u"].dtype == actions["w"].dtype == np.int64


def test_the_optimum_has_its_derivative():
    found = doorway("fn f(luck) ↦ let (v, _, _) ≔ optimum(walk(luck), 0.5) in ∂ v[1, 2] / ∂ luck")
    low, high = (induced(np.zeros(X * Y), 60, 0.5, x)[0][Y + 2] for x in (0.7 - 1e-6, 0.7 + 1e-6))
    assert_same(found(0.7), (high - low) / 2e-6, 1e-6)


def test_a_policy_has_an_axis_for_each_part():
    f = doorway("fn f(pol) ↦ (worthOf(walk(0.7), pol, 0.5), longRunOf(walk(0.7), pol))")
    p, r = chain(POLICY)
    expected = np.linalg.solve(np.eye(X * Y) - 0.5 * p, r).reshape(X, Y), shares(p).reshape(X, Y)
    assert_same(f(POLICY.reshape(X, Y, U, W)), expected, 1e-8)
    with pytest.raises(ValueError, match="`pol` has length 4, but the count of `x` is 3"):
        f(POLICY.reshape(Y, X, U, W))


def test_a_chain_needs_no_policy():
    f = doorway(
        "fn f(a) ↦ let c ≔ chainOf(walk(0.7), a) in (worthOf(c, gamma ≔ 0.5), longRunOf(c))"
    )
    chosen = np.arange(X * Y) * 5 % (U * W)
    p, r = chain(np.eye(U * W)[chosen])
    expected = np.linalg.solve(np.eye(X * Y) - 0.5 * p, r).reshape(X, Y), shares(p).reshape(X, Y)
    assert_same(f(by_parts(chosen)), expected, 1e-8)
    chosen[Y + 1] = U * W
    with pytest.raises(ValueError, match=re.escape("{x ≔ 1, y ≔ 1} has no action {u ≔ 2, w ≔ 0}")):
        f(by_parts(chosen))


def test_a_chain_never_evaluates_the_actions_not_taken():
    f = doorway(
        'def w ≔ worldOf(2, 2, 1, (s, a, k) ↦ (1, 1 − s, require(a = s, s + 1, "not taken"), 0))\n'
        "fn f ↦ let c ≔ chainOf(w, [0, 1]) in (worthOf(c, gamma ≔ 0.5), stepOf(c, 1, seed ≔ 0))"
    )
    assert_same(f(), ([8 / 3, 10 / 3], (0, 2, False)), 1e-8)


def test_a_chain_of_tables():
    f = doorway("fn f(p, r, a) ↦ worthOf(chainOf(denseWorld(p, r), a), gamma ≔ 0.5)")
    best, chosen = induced(np.zeros(X * Y), 60, 0.5)
    assert_same(f(*tables(), chosen), best, 1e-8)


def test_a_world_of_several_actions_needs_a_policy():
    with pytest.raises(ValueError, match="a world of 6 actions needs a policy"):
        doorway("fn f ↦ worthOf(walk(0.7), gamma ≔ 0.5)")()


def test_backward_induction():
    last = np.arange(12.0)
    v, actions = doorway("fn f(last) ↦ horizonOptimum(t ↦ walk(0.7), 1, 2, last)")(
        last.reshape(X, Y)
    )
    first, chosen = induced(last, 2, 1)
    assert v.shape == (3, X, Y)
    assert_same(
        (v[0], {x: y[0] for x, y in actions.items()}),
        (first.reshape(X, Y), by_parts(chosen)),
        1e-12,
    )


def test_the_average_optimum():
    gain, bias, actions, _ = doorway("fn f ↦ averageOptimum(walk(0.7))")()
    p, r = chain(np.eye(U * W)[(actions["u"] * W + actions["w"]).ravel()])
    assert_same(gain, shares(p) @ r, 1e-7)
    assert_same(induced(bias.ravel(), 1, 1)[0], gain + bias.ravel(), 1e-6)


def test_reaching_a_goal_in_a_ragged_world():
    """From (x, y), the coins i < x + 1 and j < 2 set the next state, or i = 0 ends it."""
    f = doorway(
        "def w ≔ raggedWorld({x ≔ 2, y ≔ 2}, 1, (s, a) ↦ {i ≔ s.x + 1, j ≔ 2}, (s, a, k) ↦\n"
        "  (0.5 / (s.x + 1), {x ≔ k.i, y ≔ k.j}, 0, k.i = 0))\n"
        "fn f(goal) ↦ let (chances, _, _) ≔ reachOptimum(w, goal) in chances"
    )
    assert_same(f([[0, 1], [0, 0]]), [[0.5, 1], [0.5, 0.5]], 1e-8)


def test_a_step_takes_and_gives_records():
    f = doorway("fn f(s, a, seed) ↦ stepOf(walk(1), s, a, seed)")
    successor, reward, ends = f({"x": 1, "y": 3}, {"u": 1, "w": 2}, np.arange(50))
    assert set(zip(successor["x"], successor["y"], strict=True)) == {(2, 0), (2, 2)}
    assert successor["x"].dtype == np.int64 and not ends.any()
    assert_same(reward, np.full(50, np.sin(29)), 1e-12)
    with pytest.raises(ValueError, match=r"no state \{x ≔ 0, y ≔ 4}.*in `s.y`"):
        f({"x": 0, "y": 4}, {"u": 0, "w": 0}, 0)


def test_learning_is_that_of_the_same_world_in_tables():
    call = "qLearnedOn({}, q, start, 200, 7, 0.5, t ↦ 0.5, t ↦ 0.3)"
    flat = "worldOf(12, 6, 4, (s, a, k) ↦ (0.25, mod(s + a · k, 12), sin(s + 2 · a), 0))"
    parted = (
        "worldOf({x ≔ 3, y ≔ 4}, {u ≔ 2, w ≔ 3}, 4, (s, a, k) ↦\n"
        "  let (s, a) ≔ (4 · s.x + s.y, 3 · a.u + a.w) in let t ≔ mod(s + a · k, 12) in\n"
        "  (0.25, {x ≔ floor(t / 4), y ≔ mod(t, 4)}, sin(s + 2 · a), 0))"
    )
    start = np.arange(12) / 66
    q, *rest = doorway("fn f(q, start) ↦ " + call.format(flat))(POLICY, start)
    found = doorway("fn f(q, start) ↦ " + call.format(parted))
    assert_same(
        found(POLICY.reshape(X, Y, U, W), start.reshape(X, Y)), (q.reshape(X, Y, U, W), *rest)
    )


def test_a_part_out_of_range_is_named_though_the_whole_would_be_a_state():
    f = doorway(
        "fn f(n) ↦ optimum(worldOf({x ≔ n, y ≔ 2}, {up ≔ 2}, 1, (s, a, k) ↦\n"
        "  (1, {x ≔ 0, y ≔ s.y + a.up}, 0, 0)), 0.5)"
    )
    with pytest.raises(ValueError, match=r"state \{x ≔ 0, y ≔ 1}, action \{up ≔ 1} .* \(in `y`\)"):
        f(3)
    with pytest.raises(ValueError, match="the count of `x` must be a whole number from 0, not 2.5"):
        f(2.5)


def test_states_that_could_not_be_numbered_exactly_are_refused():
    f = doorway(
        "fn f(n) ↦ stepOf(worldOf({x ≔ n, y ≔ n}, 1, 1, (s, a, k) ↦ (1, s, 0, 0)),\n"
        "  {x ≔ n − 1, y ≔ n − 2}, seed ≔ 0)"
    )
    assert_same(f(9 * 10**7)[0], {"x": 9 * 10**7 - 1, "y": 9 * 10**7 - 2})
    with pytest.raises(ValueError, match="fewer than 2"):
        f(10**8)


def test_a_bad_policy_is_named_by_its_parts():
    pol = np.full((X, Y, U, W), 1 / 6)
    pol[2, 1, 1, 0] = -1
    with pytest.raises(ValueError, match=r"state \{x ≔ 2, y ≔ 1} .* action \{u ≔ 1, w ≔ 0} has"):
        doorway("fn f(pol: Tensor[3, 4, 2, 3]) ↦ worthOf(walk(0.7), pol, 0.5)")(pol)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("optimum(trap(1), 1)", r"a cycle gains, so state \{x ≔ 2, y ≔ 1} never ends"),
        ("worthOf(trap(1), gamma ≔ 1)", r"state \{x ≔ 2, y ≔ 1} never ends"),
        ("longRunOf(trap(0))", r"states \{x ≔ 0, y ≔ 0} and \{x ≔ 2, y ≔ 1} never reach"),
    ],
)
def test_a_state_that_is_never_left_is_named_by_its_parts(call, message):
    trap = """def trap(ends) ≔ worldOf({x ≔ 3, y ≔ 4}, 1, 1, (s, a, k) ↦
  if s.x = 2 ∧ s.y = 1 then (1, s, 1, 0) else (1, zeros(s), 0, ends))"""
    with pytest.raises(ValueError, match=message):
        doorway(f"{trap}\nfn f ↦ {call}")()


def test_a_horizon_of_no_steps_checks_no_world():
    f = doorway("fn f(luck: Tensor[H], last) ↦ horizonOptimum(t ↦ walk(luck[t]), 1, H, last)")
    assert_same(f([], np.ones((X, Y)))[0], np.ones((1, X, Y)))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            "optimum(worldOf(2, 1, 1, (s, a, k) ↦ (1, s, 0)), 0.5)",
            r"(?s) \^{9} it is made here.*give a value for `ends` too",
        ),
        ("optimum(worldOf({x ≔ 2}, 1, 1, (s, a, k) ↦ (1, {z ≔ 0}, 0, 0)), 0.5)", "a field `z`"),
        ("optimum(worldOf({x ≔ 2}, 1, 1, (s, a, k) ↦ (1, s.x, 0, 0)), 0.5)", "its counts are"),
        ("worthOf(walk(0.7), [[1]], 0.5)", "`pol` needs 4 axes, but has 2"),
    ],
)
def test_what_does_not_fit_is_refused(call, message):
    with pytest.raises(hilbertc.CompileError, match=message):
        hilbertc.loads(f"{WORLD}fn f ↦ {call}")
