"""The derivatives of the solvers, against finite differences and closed forms."""

from fractions import Fraction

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


def in_both_modes(body, x, y, way="default"):
    """Return the derivatives of a body by x and by y, forwards and then backwards."""
    text = f"""open Prelude.Outcomes
open Prelude.Tensors
def g(x, y) ≔ {body}
fn f(z: Tensor[2]) ↦ let found ≔ g(z[0], z[1]) in (∂ [found, 0, 0] / ∂ z, ∂ found / ∂ z)"""
    forwards, backwards = doorway(text, "f", way)([x, y])
    return [forwards[0], backwards]


def optimal(world, gamma=0.5):
    return f"let (v, actions, bound) ≔ optimum({world}, {gamma}) in v[0]"


def planned(world, gamma=0.5, last="[0, 0]"):
    return f"let (v, actions) ≔ horizonOptimum(t ↦ {world}, {gamma}, 2, {last}) in v[0, 0]"


def gambling(outcome):
    """A world whose outcome 1 has the chance x."""
    return f"worldOf(2, 1, 2, (s, a, k) ↦ ([1 − x, x][k], {outcome}))"


FORBIDDING = "[[[1], [1]]], [[y, −inf]]"
HALF_EMPTY = "[[[y / 4, 1 − y / 4], [0, 0]] for s < 2], [[1 − x, x], [1, 0]]"


@pytest.mark.parametrize(
    ("body", "by_y"),
    [
        ("meanRewards([[[1 − x, x]]], [[[0, 0]]], [[[y, −inf]]], [[[0, 0]]])[0, 0]", 1),
        ("actionValues([[[1 − x, x]], [[0, 1]]], [[0], [0]], [y, −inf], 0.5)[0, 0]", 0.5),
        (f"evaluated({FORBIDDING}, [[1, x] / (1 + x)], 0.5)[0]", 2),
        (f"stationaryOf({HALF_EMPTY})[0]", 0.25),
        (planned(gambling("s, [y, −inf][k], 0")), 1.5),
        (planned(gambling("k, y, 0"), last="[0, −inf]"), 1.5),
        (planned(gambling("s, [y][k], 0")), 1.5),
        (planned("worldOf(2, 1, 1, (s, a, k) ↦ (1, 1, y, 0))", "x", "[0, −inf]") + " + v[1, 0]", 2),
    ]
    + [
        pytest.param(*case, marks=SLOW)
        for case in [
            (f"worthOf(denseWorld({FORBIDDING}), [[1, x] / (1 + x)], 0.5)[0]", 2),
            (optimal(gambling("s + 2 · k, y, 0")), 2),
            (optimal(gambling("max(s, k), [y, −1][s], s + k = 0"), 1), 1),
            (first(f"averageOptimum({gambling('0, y, k')})", 4), 1),
            (f"longRunOf({gambling('1 − s, [y, −inf][k], 0')})[0] + y", 1),
            (first(f"reachOptimum({gambling('[1][k], 0, 1')}, [0, 1])") + "[0]", 0),
        ]
    ],
)
def test_only_the_derivative_by_a_chance_that_must_stay_0_is_nan(body, by_y):
    assert_allclose(in_both_modes(body, 0, 3), [[np.nan, by_y]] * 2, 1e-8)


@solver_on_both_targets
def test_a_softmax_that_leaves_out_a_forbidden_action_has_its_gradient(way):
    body = "evaluated([[[1], [1], [1]]], [[1, 0, −inf]], [softmax([x, y, −inf])], 0.5)[0]"
    assert_allclose(in_both_modes(body, 0, 0, way), [[0.5, -0.5]] * 2)


@pytest.mark.parametrize(
    ("outcome", "by_x"),
    [
        ("1, s, [y, 2][s + 2 · a], 0", np.nan),
        pytest.param(
            "1, s, y + a + (a = 0 ∧ [0, 1][s + 2 · a] > 0) · [0, 1][s + 2 · a], 0", 2, marks=SLOW
        ),
    ]
    + [
        pytest.param(outcome, np.nan, marks=SLOW)
        for outcome in [
            "[1][a] + a, s, y, 0",
            "1 − a / 2, s, y, 0",
            "1, s + 2 · a, y, 0",
            "1, [0, 1][s + 2 · a], y, 0",
            "1, s, y, [0][a] > 9",
            "1, s, y + sum([0, 1][j + a] for j < 2), 0",
            "1, s, y + sum([0, 1][range(2) + a]), 0",
            "1, s, y + (loop u ≔ 0 for j < 2 do u + [0, 1][j + a]), 0",
        ]
    ],
)
def test_an_action_that_is_never_taken_has_a_derivative_only_if_it_is_sound(outcome, by_x):
    body = f"worthOf(worldOf(2, 2, 1, (s, a, k) ↦ ({outcome})), [[1 − x, x], [1, 0]], 0.5)[0]"
    assert_allclose(in_both_modes(body, 0, 3), [[by_x, 2]] * 2, 1e-8)


ROOTED = "worldOf(2, 1, 2, (s, a, k) ↦ (1 − k, s, y + sqrt(x − k), 0))"


@pytest.mark.parametrize(
    ("body", "steps"),
    [
        (planned(ROOTED), 1.5),
        ("meanRewards([[[1, 0]]], [[[0, 0]]], [[y + sqrt(x − [0, 1])]], [[[0, 0]]])[0, 0]", 1),
        ("evaluated([[[1], [1]]], [y + sqrt(x − [0, 1])], [[1, 0]], 0.5)[0]", 2),
        ("actionValues([[[1, 0]], [[0, 1]]], [[0], [0]], y + sqrt(x − [0, 1]), 1)[0, 0]", 1),
        pytest.param(optimal(ROOTED), 2, marks=SLOW),
    ],
)
def test_a_pole_in_what_cannot_happen_spoils_no_derivative(body, steps):
    assert_allclose(in_both_modes(body, 1, 3), [[steps / 2, steps]] * 2, 1e-8)


def test_a_successor_of_chance_0_may_be_worth_anything():
    text = "open Prelude.Decisions\nfn f(p, r, v, gamma) ↦ actionValues(p, r, v, gamma)"
    f, p = doorway(text, "f", "default"), [[[1, 0], [0.5, 0.5]]] * 2
    for worth in (-np.inf, np.inf, np.nan):
        assert_allclose(f(p, np.ones((2, 2)), [4, worth], 0.5), [[3, worth]] * 2)
        assert_allclose(f(p, np.ones((2, 2)), [4, worth], 0), 1)


def test_at_a_near_tie_a_plan_has_the_derivative_of_the_action_that_it_gives():
    text = """open Prelude.Decisions
fn f(r: Tensor[2]) ↦
  let (v, actions) ≔ plannedFor([[[1], [1]]], [r], 1, 1) in (actions[0, 0], ∂ v[0, 0] / ∂ r)"""
    action, gradient = hilbertc.loads(text).f([1, 1 + 1e-15])
    assert action == 0 and [*gradient] == [1, 0]


def test_a_value_from_an_earlier_iteration_has_its_derivative():
    text = """open Prelude.Decisions
fn f(x: Scalar) ↦
  loop v ≔ 0, slope ≔ 0 for t < 2 do (evaluated([[[1]]], [[x]], [[1]], 0.5)[0], ∂ v / ∂ x)"""
    assert_allclose(hilbertc.loads(text).f(3), [6, 2])


def top_share(x):
    """The long-run share of the top of a ladder of 31 rungs, which is climbed with chance x."""
    odds = x / (1 - x)
    return odds**30 / sum(odds**rung for rung in range(31))


def worth_of_bottom(x):
    """Only the top pays. Each rung is worth `ratio` times the next, with a discount of 0.9."""
    up, down, ratio, product = x * 9 / 10, (1 - x) * 9 / 10, 1, 1
    for _ in range(30):
        ratio = up / (1 - down * ratio)
        product *= ratio
    return product / (1 - up - down * ratio)


# State 30 is the bottom, so that no solver finds it first.
LADDER = """
  let next(s, k) ≔ min(max(s − 1 + 2 · k, 0), 30) in
  let ladder ≔ worldOf(31, 1, 2, (s, a, k) ↦ ([x, 1 − x][k], next(s, k), s = 0, 0)) in
  let p ≔ [sum([x, 1 − x][k] · (30 − t = next(30 − s, k)) for k < 2) for s < 31, a < 1, t < 31] in
  let r ≔ [1 · (s = 30) for s < 31, a < 1] in """


@pytest.mark.parametrize(
    ("body", "exact"),
    [
        (first("optimum(ladder, 0.9)") + "[30]", worth_of_bottom),
        ("evaluated(p, r, ones(r), 0.9)[0]", worth_of_bottom),
        ("stationaryOf(p, ones(r))[30]", top_share),
    ]
    + [
        pytest.param(*case, marks=SLOW)
        for case in [
            ("10 · occupancyOf(p, ones(r), range(31) = 0, 0.9)[30]", worth_of_bottom),
            (first("policyIterated(p, r, 0.9)", 2) + "[0]", worth_of_bottom),
            ("worthOf(ladder, gamma ≔ 0.9)[30]", worth_of_bottom),
            ("longRunOf(ladder)[0]", top_share),
            (first("averageOptimum(ladder)", 4), top_share),
        ]
    ],
)
def test_a_tiny_entry_has_its_own_digits(body, exact):
    x, step = Fraction(1, 10), Fraction(1, 10**20)
    slope = float((exact(x + step) - exact(x)) / step)
    assert_allclose(in_both_modes(LADDER + body, 0.1, 0), [[slope, 0]] * 2, 1e-8)


def test_a_softmax_that_a_loop_carries_has_its_gradient_beside_a_forbidden_action():
    text = """open Prelude.Tensors
open Prelude.Decisions
fn f(p: Tensor[S, A, S], r: Tensor[S, A]) ↦
  let pol ≔ loop pol ≔ softmax(r) for t < 2 do
    softmax(actionValues(p, r, evaluated(p, r, pol, 0.9), 0.9)) in
  ∂ evaluated(p, r, pol, 0.9)[0] / ∂ r"""
    p, r = np.eye(2)[[[0, 1, 0], [0, 1, 1]]], np.array([[1, 0, -np.inf], [0, 2, 1]])

    def improved(r):
        q = r
        for _ in range(3):
            pol = np.exp(q) / np.exp(q).sum(-1, keepdims=True)
            chain, pay = chain_of(p, np.where(pol > 0, r, 0), pol)
            v = np.linalg.solve(np.eye(2) - 0.9 * chain, pay)
            q = r + 0.9 * p @ v
        return v[0]

    steps = 1e-6 * np.eye(6).reshape(6, 2, 3)
    expected = [(improved(r + step) - improved(r - step)) / 2e-6 for step in steps]
    assert_allclose(hilbertc.loads(text).f(p, r).ravel(), expected, atol=1e-6)


def test_a_second_derivative_by_a_chance_that_must_stay_0_is_nan_too():
    text = """open Prelude.Decisions
def worth(z) ≔ evaluated([[[1], [1]]], [[z[1]², −inf]], [[1 − z[0], z[0]]], 0.5)[0]
fn f(z: Tensor[N]) ↦ ∂ (∂ worth(z) / ∂ z) / ∂ z"""
    assert_allclose(hilbertc.loads(text).f([0, 1]), [[np.nan, np.nan], [np.nan, 4]])
