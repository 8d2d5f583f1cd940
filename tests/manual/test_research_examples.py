"""The larger examples, against published figures and plain NumPy."""

import runpy
import sys
from functools import cache

import numpy as np
import pytest
from harness import ROOT
from numpy.testing import assert_allclose
from seeds import subseed, uniform

import hilbertc

FOLDER = ROOT / "examples" / "decisions"
WEALTH, SHOCKS = np.linspace(0, 3, 12) ** 2, np.array([-0.3, 0, 0.3])
MOVES = np.array([[0.7, 0.2, 0.1], [0.2, 0.6, 0.2], [0, 0.3, 0.7]])


@cache
def example(name):
    return hilbertc.load(FOLDER / f"{name}.hb")


@pytest.mark.parametrize(
    ("script", "sizes", "printed"),
    [
        ("aiyagari", {"RATES": np.array([0.03])}, "r = 3.129%"),
        ("six_ages", {"AGES": 2, "LEVELS": 4}, "16 states"),
        ("queues", {}, "costs 6.66663 a step"),
        ("life_cycle", {"WEALTH": WEALTH, "EXPERIENCE": 2, "YEARS": 2, "PEOPLE": 3}, "people work"),
        ("ppo", {"RUNS": 2, "UPDATES": 2, "WINDOW": 1}, "An episode takes"),
    ],
)
@pytest.mark.slow_to_build
def test_a_script_prints_and_draws(script, sizes, printed, monkeypatch, tmp_path, capsys):
    monkeypatch.syspath_prepend(FOLDER)
    monkeypatch.setattr(sys, "argv", [script, "--out", str(tmp_path)])
    main = runpy.run_path(FOLDER / f"{script}.py")["main"]
    main.__globals__.update(sizes)
    main()
    assert printed in capsys.readouterr().out
    assert (tmp_path / f"{script}.png").read_bytes().startswith(b"\x89PNG")


def cash_of(wealth, j, e, works):
    return 1.03 * wealth + (np.exp(SHOCKS[j] + 0.05 * e) if works else 0.3)


def test_the_life_cycle_matches_a_search_of_a_fine_grid():
    plan = example("LifeCycle").solved(WEALTH, SHOCKS, MOVES, 2, 3, θ={"χ": 0.8})
    v = np.broadcast_to(np.log1p(WEALTH), (2, 2, 3, 12))
    for t in (2, 1, 0):
        w, c = np.zeros((2, *v.shape))
        for works, e, j, i in np.ndindex(v.shape):
            cash, later = cash_of(WEALTH[i], j, e, works), MOVES[j] @ v[works, min(e + works, 1)]
            spent = np.append(np.linspace(1e-6, cash, 4000), cash - WEALTH[cash > WEALTH])
            worth = np.log(spent) - 0.8 * works + 0.96 * np.interp(cash - spent, WEALTH, later)
            w[works, e, j, i], c[works, e, j, i] = worth.max(), spent[worth.argmax()]
        assert_allclose(plan["w"][t], w, atol=2e-6)
        assert_allclose(plan["c"][t], c, atol=2e-3)
        v = 0.2 * np.array([np.logaddexp(w[0] / 0.2, (w[1] - x) / 0.2) for x in (0.3, 0)])


def test_the_panel_follows_the_plan():
    life = example("LifeCycle")
    plan = life.solved(WEALTH, SHOCKS, MOVES, 3, 6)
    panel = life.lived(WEALTH, SHOCKS, MOVES, plan, np.arange(8))
    assert 0 < panel["works"].mean() < 1
    for seed in range(8):
        wealth, e, j, works = 0, 0, 1, 0
        for t in range(6):
            w, c = ([np.interp(wealth, WEALTH, x) for x in plan[k][t, :, e, j]] for k in "wc")
            edge = (w[1] - w[0] - 0.3 * (1 - works)) / 0.2
            works = int(uniform(seed, t, 0) < 1 / (1 + np.exp(-edge)))
            found = [panel[name][seed, t] for name in ("wealth", "works", "c")]
            assert_allclose(found, [wealth, works, c[works]], atol=1e-12)
            wealth, e = max(cash_of(wealth, j, e, works) - c[works], 0), min(e + works, 2)
            j = np.searchsorted(MOVES[j].cumsum(), uniform(seed, t, 1), "right")


def applied(layers, x):
    for layer in layers[:-1]:
        x = np.tanh(x @ layer["w"] + layer["b"])
    return x @ layers[-1]["w"] + layers[-1]["b"]


def log_chances(w, x):
    scores = applied(w["actor"], x)
    return scores - np.logaddexp(scores[..., :1], scores[..., 1:])


def plain_experience(w, seed):
    """Play Gymnasium's carts. Return x, a, log, gain, target and done, with a row for each step."""
    cart = pytest.importorskip("gymnasium").make("CartPole-v1").unwrapped
    own, rows = subseed(seed, 3, 0), []

    def fresh(*counters):
        cart.reset()
        cart.state = np.array([0.1 * uniform(subseed(*counters), k) - 0.05 for k in range(4)])

    for e in range(4):
        fresh(seed, 2, e)
        steps, learnt = [], []
        for t in range(128):
            x = np.array(cart.state)
            a = int(uniform(own, 0, t, e) > np.exp(log_chances(w, x)[0]))
            steps.append((x, a, cart.step(a)[2]))
            if steps[-1][2]:
                fresh(own, 1, t, e)
        gain, later = 0, applied(w["critic"], np.array(cart.state))[0]
        for x, a, done in reversed(steps):
            v = applied(w["critic"], x)[0]
            gain, later = 1 - v + 0.99 * (not done) * (later + 0.95 * gain), v
            learnt.append((x, a, log_chances(w, x)[a], gain, v + gain, done))
        rows += reversed(learnt)
    return [np.array(column) for column in zip(*rows, strict=True)]


def plain_loss(w, x, a, log, gain, target):
    logs, gain = log_chances(w, x), (gain - gain.mean()) / (gain.std() + 1e-8)
    ratio = np.exp(logs[np.arange(len(a)), a] - log)
    kept = np.minimum(ratio * gain, ratio.clip(0.8, 1.2) * gain)
    error = applied(w["critic"], x)[:, 0] - target
    return np.mean(0.25 * error**2 - kept + 0.01 * (np.exp(logs) * logs).sum(1))


def arrays_of(w):
    return [array for layers in w.values() for layer in layers for array in layer.values()]


def differences(w, array, batch, step=1e-5):
    gradient = np.zeros(array.shape)
    for at in np.ndindex(array.shape):
        kept = array[at]
        for sign in (1, -1):
            array[at] = kept + sign * step
            gradient[at] += sign * plain_loss(w, *batch) / (2 * step)
        array[at] = kept
    return gradient


def test_an_update_of_ppo_matches_finite_differences_on_gymnasiums_carts():
    trained, seed, rate = example("Ppo").trained, 3, 0.03
    w = trained(0, seed, width=2)["w"]
    *columns, done = plain_experience(w, seed)
    orders = [
        np.argsort([uniform(subseed(seed, 4, 0, n), i) for i in range(512)]) for n in range(4)
    ]
    moments = [np.zeros((2, *array.shape)) for array in arrays_of(w)]
    for t, ids in enumerate(np.reshape(orders, (16, 128)), 1):
        gradients = [differences(w, array, [x[ids] for x in columns]) for array in arrays_of(w)]
        for array, m, g in zip(arrays_of(w), moments, gradients, strict=True):
            m[:] = 0.9 * m[0] + 0.1 * g, 0.999 * m[1] + 0.001 * g**2
            array -= rate * m[0] / (1 - 0.9**t) / (np.sqrt(m[1] / (1 - 0.999**t)) + 1e-8)
    found = trained(1, seed, rate, width=2)
    assert found["ended"] == [done.sum()]
    for ours, plain in zip(arrays_of(found["w"]), arrays_of(w), strict=True):
        assert_allclose(ours, plain, atol=1e-5)
