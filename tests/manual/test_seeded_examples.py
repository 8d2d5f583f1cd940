"""The examples that learn from a seed, against plain Python that makes the same draws."""

import itertools
import math
import runpy
import sys
from functools import cache
from statistics import NormalDist

import numpy as np
import pytest
import toy_worlds
from harness import ROOT, assert_same, stacked
from seeds import subseed, uniform

import hilbertc

FOLDER = ROOT / "examples" / "decisions"


@cache
def example(name, target="numpy"):
    return hilbertc.load(FOLDER / f"{name}.hb", target=target)


def index_from(n, seed):
    return int(n * uniform(seed))


def plain_dyna(moves, start, goal, plans, episodes, seed):
    q, model, lengths = np.zeros(moves.shape), {}, []

    def learn(s, a):
        landed = model[s, a]
        q[s, a] += 0.1 * ((1 if landed == goal else 0.95 * q[landed].max()) - q[s, a])

    for episode in range(episodes):
        s, t = start, 0
        while s != goal:
            own = subseed(seed, episode, t, 0)
            best = [a for a in range(4) if q[s, a] == q[s].max()]
            a = max(range(4) if uniform(own, 4) < 0.1 else best, key=lambda a: uniform(own, a))
            model[s, a] = moves[s, a]
            learn(s, a)
            for i in range(plans):
                pick = index_from(len(model), subseed(subseed(seed, episode, t, 1), i))
                learn(*list(model)[pick])
            s, t = moves[s, a], t + 1
        lengths.append(t)
    return q, lengths


@pytest.mark.parametrize("plans", [0, 3])
def test_dyna(plans, monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    maze = runpy.run_path(FOLDER / "dyna.py")["maze"](["S.#G", "..#.", "...."])
    expected = stacked(plain_dyna(*maze, plans, 6, seed) for seed in range(3))
    assert_same(example("Dyna").in_maze(*maze, plans, 6, np.arange(3)), expected)


def plain_gamma(shape, draws):
    """Marsaglia and Tsang's method, with no short cut."""
    d = shape - 1 / 3
    while True:
        z, u = NormalDist().inv_cdf(next(draws)), 1 - next(draws)
        cube = (1 + z / math.sqrt(9 * d)) ** 3
        if cube > 0 and math.log(u) < z * z / 2 + d - d * cube + d * math.log(cube):
            return d * cube


def plain_beta(a, b, seed):
    x = plain_gamma(a, (uniform(seed, i) for i in itertools.count(2, 2)))
    return x / (x + plain_gamma(b, (uniform(seed, i) for i in itertools.count(3, 2))))


def plain_thompson(wins, losses, seed):
    return np.argmax([plain_beta(wins[k] + 1, losses[k] + 1, subseed(seed, k)) for k in range(3)])


def plain_epsilon_greedy(wins, losses, seed):
    if uniform(seed, 0) < 0.1:
        return index_from(3, subseed(seed, 1))
    return np.argmax((wins + 1) / (wins + losses + 2))


@pytest.mark.parametrize(
    ("name", "choose"), [("thompson", plain_thompson), ("epsilon_greedy", plain_epsilon_greedy)]
)
def test_regrets(name, choose):
    odds, forgone = np.array([0.3, 0.6, 0.5]), np.zeros((5, 80))
    for seed, row in enumerate(forgone):
        wins, losses = np.zeros((2, 3))
        for t in range(len(row)):
            coin = choose(wins, losses, subseed(seed, t, 0))
            (wins if uniform(seed, t, 1) < odds[coin] else losses)[coin] += 1
            row[t] = odds.max() - odds[coin]
    assert_same(getattr(example("Thompson"), name)(odds, 80, np.arange(5)), forgone.cumsum(1))


def plain_game(hits, soft, total, showing, first, seed):
    def counted(cards):
        is_soft = 1 in cards and sum(cards) + 10 <= 21
        return sum(cards) + 10 * is_soft, int(is_soft)

    def deck(side):
        return (min(1 + index_from(13, subseed(subseed(seed, side), n)), 10) for n in range(99))

    player, cards, wants = [1, total - 13, 2] if soft else [total], deck(0), first
    while wants:
        player.append(next(cards))
        total, soft = counted(player)
        if total > 21:
            return -1
        wants = hits[soft, total - 12, showing - 1]
    dealer, cards = [showing], deck(1)
    while counted(dealer)[0] < 17:
        dealer.append(next(cards))
    return 1 if counted(dealer)[0] > 21 else np.sign(total - counted(dealer)[0])


def test_blackjack():
    hits = np.broadcast_to(np.arange(12, 22)[:, None] < 20, (2, 10, 10))
    for n in range(2):
        q, seeds = np.zeros((2, 10, 10, 2)), [subseed(subseed(7, n), game) for game in range(20)]
        for soft, i, j, first in np.ndindex(q.shape):
            games = [plain_game(hits, soft, 12 + i, 1 + j, first, seed) for seed in seeds]
            q[soft, i, j, first] = sum(games) / len(games)
        hits = q.argmax(-1)
    assert_same(example("Blackjack").learned(2, 20, 7), (hits, q.max(-1)))


def plain_mountain_car(rate, episodes, seed):
    w, lengths = np.zeros((8, 9, 9, 3)), []

    def tiles(x, speed):
        columns = [int(8 * (x + 1.2) / 1.7 + k / 8) for k in range(8)]
        return range(8), columns, [int(8 * (speed + 0.07) / 0.14 + 3 * k % 8 / 8) for k in range(8)]

    def greedy(x, speed, seed):
        return np.argmax(w[tiles(x, speed)].sum(0) + [1e-9 * uniform(seed, a) for a in range(3)])

    for own in (subseed(seed, episode) for episode in range(episodes)):
        x, speed, t = -0.6 + 0.2 * uniform(own, 0), 0, 0
        a = greedy(x, speed, subseed(own, 1))
        while x < 0.5:
            cells = (*tiles(x, speed), a)
            speed = min(max(speed + 0.001 * (a - 1) - 0.0025 * math.cos(3 * x), -0.07), 0.07)
            x, speed = (-1.2, 0) if x + speed < -1.2 else (min(x + speed, 0.5), speed)
            a, t = greedy(x, speed, subseed(own, t + 2)), t + 1
            later = w[*tiles(x, speed), a].sum() if x < 0.5 else 0
            w[cells] += rate / 8 * (-1 + later - w[cells].sum())
        lengths.append(t)
    return w.reshape(-1, 3), lengths


def test_mountain_car():
    expected = stacked(plain_mountain_car(0.5, 2, seed) for seed in range(2))
    car = example("MountainCar")
    weights, lengths = car.learned(0.5, 2, np.arange(2))
    assert_same((weights, lengths), expected, rtol=1e-12)
    corner = weights[0, 81 * np.arange(8)].sum(0).max()
    assert_same(car.steps_to_go(weights[0], [-1.2], [-0.07]), [[-corner]], rtol=1e-12)


@pytest.mark.parametrize(
    ("script", "sizes"),
    [
        ("dyna", {"PLANS": [2], "EPISODES": 5, "RUNS": 2, "MAZE": ["S.", ".G"]}),
        ("breakout", {"GAMES": 2, "STEPS": 10}),
        ("thompson", {"PULLS": 5, "RUNS": 3}),
        ("blackjack", {"ROUNDS": 1, "GAMES": 2}),
        ("mountain_car", {"RATES": [0.5], "EPISODES": 1, "RUNS": 1}),
    ],
)
def test_a_script_draws_its_picture(script, sizes, monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(FOLDER)
    monkeypatch.setattr(sys, "argv", [script, "--out", str(tmp_path)])
    main = runpy.run_path(FOLDER / f"{script}.py")["main"]
    main.__globals__.update(sizes)
    main()
    assert (tmp_path / f"{script}.png").read_bytes().startswith(b"\x89PNG")


def test_a_seed_stands_for_the_draws_of_a_rollout():
    value, log = hilbertc.load(ROOT / "examples" / "Value.hb"), np.zeros((31, 4))
    p, _ = toy_worlds.lake("FrozenLake-v1")
    world = p, np.arange(64).reshape(16, 4), np.full((16, 4), 0.25)
    draws = np.reshape([uniform(*place) for place in np.ndindex(9, 30, 2)], (9, 30, 2))
    expected = value.total_reward(*world, draws, log)
    assert_same(value.seeded_reward(*world, np.arange(9), log), expected)
