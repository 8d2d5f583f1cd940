"""Prelude.Returns against known answers and the definitions written as plain loops."""

import numpy as np
import pytest
from harness import allocating_under
from numpy.testing import assert_allclose
from processes import definitions, on_both_targets

RECORD = "rewards, values, nextValues, done, terminated"
the = definitions(
    "Returns",
    "returnOf(rewards, gamma)",
    "episodeReturns(rewards, done, gamma)",
    f"advantagesOf({RECORD}, gamma, lam)",
    f"lambdaReturns({RECORD}, gamma, lam)",
    f"stepReturns({RECORD}, gamma, n)",
)


def record(steps=40, batch=3):
    """Return random records, whose next values are NaN after a termination."""
    rng = np.random.default_rng(0)
    rewards, values, next_values = rng.standard_normal((3, batch, steps))
    done = rng.random((batch, steps)) < 0.15
    terminated = done & (rng.random((batch, steps)) < 0.5)
    return rewards, values, np.where(terminated, np.nan, next_values), done, terminated


def rest_of_episode(done, t):
    return range(t, next((u for u in range(t, len(done)) if done[u]), len(done) - 1) + 1)


def plain_advantages(rewards, values, next_values, done, terminated, gamma, lam):
    surprises = rewards + gamma * np.where(terminated, 0, next_values) - values
    return [
        sum((gamma * lam) ** (u - t) * surprises[u] for u in rest_of_episode(done, t))
        for t in range(len(done))
    ]


def plain_step_returns(rewards, values, next_values, done, terminated, gamma, n):
    for t in range(len(done)):
        steps = [u for u in rest_of_episode(done, t) if u - t < n]
        later = 0 if terminated[steps[-1]] else next_values[steps[-1]]
        yield sum(gamma ** (u - t) * rewards[u] for u in steps) + gamma ** len(steps) * later


@on_both_targets
@pytest.mark.parametrize("unused", [9, np.nan])
def test_known_answers(way, unused):
    rewards, values = [1, 0, 2, -1, 3, 0.5], [0.5, 1, 1.5, 0.2, -0.4, 0.8]
    next_values, done, terminated = [1, 1.5, 2, -0.4, unused, 0.6], [0, 0, 1, 0, 1, 0], np.eye(6)[4]
    advantages = the("advantagesOf", way)(rewards, values, next_values, done, terminated, 0.9, 0.8)
    assert_allclose(advantages, [2.84432, 2.006, 2.3, 0.888, 3.4, 0.24])
    assert_allclose(the("episodeReturns", way)(rewards, done, 0.9), [2.62, 1.8, 2, 1.7, 3, 0.5])


@on_both_targets
@pytest.mark.parametrize("lam", [0, 0.8, 1])
def test_a_time_limit_bootstraps_and_a_termination_does_not(way, lam):
    advantages = the("advantagesOf", way)
    assert_allclose(advantages([2], [1.5], [2], [1], [0], 0.9, lam), [2.3])
    assert_allclose(advantages([2], [1.5], [2], [1], [1], 0.9, lam), [0.5])
    # A termination ends its episode even if `done` leaves it out.
    assert_allclose(advantages([2, 7], [1.5, 0], [2, 0], [0, 0], [1, 0], 0.9, lam), [0.5, 7])


@on_both_targets
@pytest.mark.parametrize(("gamma", "lam"), [(0.9, 0), (0.9, 0.7), (1, 1), (0, 0.5)])
def test_advantages_match_a_plain_loop(way, gamma, lam):
    expected = [plain_advantages(*each, gamma, lam) for each in zip(*record(), strict=True)]
    assert_allclose(the("advantagesOf", way)(*record(), gamma, lam), expected)
    assert_allclose(the("lambdaReturns", way)(*record(), gamma, lam), expected + record()[1])


@on_both_targets
@pytest.mark.parametrize("n", [1, 2, 3, 6, 7, 40, 1000, np.inf])
def test_step_returns_match_a_plain_loop(way, n):
    expected = [list(plain_step_returns(*each, 0.9, n)) for each in zip(*record(), strict=True)]
    assert_allclose(the("stepReturns", way)(*record(), 0.9, n), expected)


@on_both_targets
def test_nan_stays_in_its_own_episode(way):
    rewards, zeros, done = [1, 1, np.nan, 1], np.zeros(4), [0, 1, 1, 0]
    for result in (
        the("episodeReturns", way)(rewards, done, 1),
        the("advantagesOf", way)(rewards, zeros, zeros, done, zeros, 1, 1),
        the("stepReturns", way)(rewards, zeros, zeros, done, zeros, 1, 3),
    ):
        assert_allclose(result, [2, 1, np.nan, 1])


@on_both_targets
def test_return_of(way):
    assert_allclose(the("returnOf", way)([1, 2, 4], [0, 0.5, 1]), [1, 3, 7])


@on_both_targets
def test_an_empty_record(way):
    assert the("returnOf", way)([], 0.9) == 0
    assert the("episodeReturns", way)([], [], 0.9).shape == (0,)
    for name in ("advantagesOf", "stepReturns"):
        assert the(name, way)([], [], [], [], [], 0.9, 1).shape == (0,)


@on_both_targets
def test_a_long_record_takes_linear_memory(way):
    ones, zeros = np.ones(100_000), np.zeros(100_000)
    for name, tables, settings in [
        ("returnOf", [ones], [0.99]),
        ("episodeReturns", [ones, zeros], [0.99]),
        ("stepReturns", [ones, *[zeros] * 4], [0.99, 50_000]),
    ]:
        the(name, way)(*(x[:5] for x in tables), *settings)
        with allocating_under(50 * ones.nbytes):
            assert np.ravel(the(name, way)(*tables, *settings))[0] == pytest.approx(100)


@on_both_targets
@pytest.mark.parametrize(
    ("name", "gamma", "last", "message"),
    [("advantagesOf", 1.5, 1, "gamma"), ("advantagesOf", 0.9, 95, "lam")]
    + [("stepReturns", 0.9, n, "n") for n in (0, 1.5, np.nan)],
)
def test_bad_settings(way, name, gamma, last, message):
    with pytest.raises(ValueError, match=f"{message} must be"):
        the(name, way)(*record(), gamma, last)
