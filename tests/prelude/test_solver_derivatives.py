"""The derivatives of the solvers, against finite differences of plain NumPy."""

import numpy as np
import pytest
from harness import doorway
from numpy.testing import assert_allclose
from processes import SLOW, random_model, solver_on_both_targets

import hilbertc

S, A = 4, 2
WEIGHTS = np.array([1, -2, 0.5, 3])
POLICY = np.array([[0.3, 0.7], [1, 0], [0.5, 0.5], [0, 1]])
EVERY = list(np.ndindex((A,) * S))
FORMULAS = "worldOf(S, A, S, (s, a, t) ↦ (p[s, a, t], t, r[s, a], 0))"
LISTS = "p, [t for s < S, a < A, t < S], [r[s, a] for s < S, a < A, t < S], zeros(p)"


def program(body, gamma="g"):
    return f"""open Prelude.Outcomes
fn f(p: Tensor[S, A, S], r: Tensor[S, A], pol: Tensor[S, A], g: Scalar, w: Tensor[S]) ↦
  let given ≔ (p, r, pol, g) in
  let (p, r, pol, g) ≔ given in
  let gamma ≔ {gamma} in
  ∂ sum(w · ({body})) / ∂ given"""


def first(call, results=3):
    return f"let ({', '.join('xyzu'[:results])}) ≔ {call} in x"


def chain_of(p, r, pol):
    pol = pol / pol.sum(-1, keepdims=True)
    return np.einsum("sa,sat->st", pol, p / p.sum(-1, keepdims=True)), (pol * r).sum(-1)


def worth(p, r, pol, gamma, moving=(1,) * S):
    chain, pay = chain_of(p, r, pol)
    return np.linalg.solve(np.eye(S) - gamma * np.array(moving)[:, None] * chain, pay * moving)


def best(of):
    return lambda p, r, _, gamma: np.max([of(p, r, np.eye(A)[[*x]], gamma) for x in EVERY], 0)


def ending(p, r, pol, gamma):
    """The last state is the end."""
    return worth(p, r, pol, gamma, np.arange(S) < S - 1)


def reached(p, r, pol, gamma):
    """State 0 is the goal, and the last state is the end."""
    return np.linalg.inv(np.eye(S) - np.c_[[0, 1, 1, 0]] * chain_of(p, r, pol)[0])[:, 0]


def shares(p, r, pol, gamma):
    return np.linalg.matrix_power(chain_of(p, r, pol)[0], 64)[0]


def gain(p, r, pol, gamma):
    return np.full(S, shares(p, r, pol, gamma) @ chain_of(p, r, pol)[1])


def occupancy(p, r, pol, gamma):
    return (1 - gamma) * np.linalg.inv(np.eye(S) - gamma * chain_of(p, r, pol)[0])[0]


def assert_slopes(f, expected, gamma):
    p, r = random_model(0, S, A)
    p[0, :, 1] = 0
    p /= p.sum(-1, keepdims=True)
    if gamma == 1:
        p[-1], r[-1] = np.eye(S)[-1], 0
    given = [p, r, POLICY, np.array(float(gamma))]
    for at, found in enumerate(f(*given, WEIGHTS)):
        for cell in np.ndindex(given[at].shape):
            moved, totals = [x.copy() for x in given], []
            for step in (1e-6, -1e-6):
                moved[at][cell] = given[at][cell] + step
                totals.append(WEIGHTS @ expected(*moved))
            slope = (totals[0] - totals[1]) / 2e-6
            assert_allclose(found[cell], slope, rtol=1e-6, atol=1e-6, err_msg=f"{at} {cell}")


@solver_on_both_targets
@pytest.mark.parametrize(
    ("body", "optimal"),
    [
        (first("policyIterated(p, r, gamma)", 2), True),
        ("evaluated(p, r, pol, gamma)", False),
        pytest.param(first("optimum(denseWorld(p, r), gamma, 1e-9)"), True, marks=SLOW),
    ],
)
def test_values_with_a_discount_and_without(way, body, optimal):
    f = doorway(program(body), "f", way)
    for gamma, expected in ((0.9, worth), (1, ending)):
        assert_slopes(f, best(expected) if optimal else expected, gamma)


@solver_on_both_targets
@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (first(f"solvedOutcomes({LISTS}, gamma, 1e-9)"), best(worth)),
        (f"worthOf({FORMULAS}, pol, gamma, 1e-9)", worth),
        ("stationaryOf(p, pol)", shares),
    ]
    + [
        pytest.param(*case, marks=SLOW)
        for case in [
            (first("valueIterated(p, r, gamma, 1e-9)"), best(worth)),
            (f"evaluatedOutcomes({LISTS}, pol, gamma, 1e-9)", worth),
            ("occupancyOf(p, pol, range(S) = 0, gamma)", occupancy),
            (f"longRunOf({FORMULAS}, pol, 1e-9)", shares),
            (first(f"averageOptimum({FORMULAS}, 1e-9)", 4), best(gain)),
        ]
    ],
)
def test_other_solvers(way, body, expected):
    f = doorway(program(body, "0.9"), "f", way)
    assert_slopes(f, lambda p, r, pol, _: expected(p, r, pol, 0.9), 0.9)


@SLOW
@solver_on_both_targets
def test_the_chance_of_reaching_a_goal(way):
    body = first(f"reachOptimum({FORMULAS}, range(S) = 0, 1e-9)")
    assert_slopes(doorway(program(body), "f", way), best(reached), 1)


@pytest.mark.parametrize(
    ("body", "way"),
    [
        ("stationaryOf(p, pol)", "default"),
        pytest.param(f"longRunOf({FORMULAS}, pol, 1e-9)", "numba", marks=SLOW),
    ],
)
def test_a_chain_that_hardly_mixes_has_no_derivative(body, way):
    p, ones = np.kron([[1, 1e-30], [1e-30, 1]], np.full((2, 2), 0.5))[:, None], np.ones((S, 1))
    with pytest.raises(ValueError, match="too slowly for a derivative"):
        doorway(program(body, "0.9"), "f", way)(p, ones, ones, 0.9, WEIGHTS)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        # Three steps each pay 1 − 6x.
        ("horizonOptimum(t ↦ worldOf(1, 1, 2, coin), 1, 3, [0])", lambda x: -18),
        ("horizonOptimum(t ↦ listedWorld(chance, none, pay, none), 1, 3, [0])", lambda x: -18),
        ("(meanRewards(chance, none, pay, none), 0)", lambda x: -6),
        # The value is 1 + x + x², and then 1 + 2x.
        ("plannedFor([[[1]]], [[1]], x, 3)", lambda x: 1 + 2 * x),
        ("horizonOptimum(t ↦ denseWorld([[[1]]], [[1]]), x, 3, [0])", lambda x: 1 + 2 * x),
        ("(actionValues([[[1]]], [[1]], [2], x), 0)", lambda x: 2),
        ("horizonOptimum(t ↦ denseWorld([[[1]]], [[1]]), 0.5, 1, [x])", lambda x: 0.5),
    ],
)
def test_a_chance_a_discount_or_a_last_value_of_0_has_its_derivative(body, expected):
    text = f"""open Prelude.Outcomes
fn f(x: Scalar) ↦
  let (chance, none, pay) ≔ ([[[x, 1 − x]]], [[[0, 0]]], [[[−5, 1]]]) in
  let coin(s, a, k) ≔ (chance[s, a, k], 0, pay[s, a, k], 0) in
  let (v, actions) ≔ {body} in ∂ v[0, 0] / ∂ x
"""
    x = np.array([0, 0.5, 1])
    assert_allclose(hilbertc.loads(text).f(x), expected(x), 1e-12)


@pytest.mark.parametrize(
    ("values", "steps"),
    [
        ("let (v, a) ≔ horizonOptimum(t ↦ w, 0.5, 2, [0, 0]) in v[0]", 2),
        ("let (v, a, bound) ≔ optimum(w, 0.5) in v", 60),
    ],
)
def test_a_read_in_an_outcome_that_cannot_happen_stops_no_derivative(values, steps):
    text = f"""open Prelude.Worlds
def paid(x, s) ≔ x[s]
fn read(x: Tensor[2]) ↦
  let w ≔ worldOf(2, 1, 2, (s, a, k) ↦ (1 − k, s, paid(x, s − 2 · k), 0)) in ∂ sum({values}) / ∂ x
fn misread(x: Tensor[2]) ↦
  let w ≔ worldOf(2, 1, 2, (s, a, k) ↦ (0.5, s, paid(x, s − 2 · k), 0)) in ∂ sum({values}) / ∂ x
"""
    module, years = hilbertc.loads(text), sum(0.5**t for t in range(steps))
    assert_allclose(module.read([1, 2]), [years, years], 1e-8)
    with pytest.raises(ValueError, match="index -2 is not a position"):
        module.misread([1, 2])
