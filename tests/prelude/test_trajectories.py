"""Each definition of Prelude.Trajectories against its formula."""

import re

import numpy as np
import pytest
import worlds
from harness import ROOT, WAYS, assert_same, doorway
from worlds import ACTIONS, STATES, drawn

TURNS = 5


def one_hot(size, i):
    return (np.arange(size) == i) * 1.0


def cell(x, t, c):
    return x[int(t), int(c)] if t in range(len(x)) and c in range(x.shape[1]) else 0.0


def row_of(x, i):
    return x[int(i)] if i in range(len(x)) else np.zeros(x.shape[1:])


def added(x, t, c, v):
    return x + np.where(np.outer(one_hot(len(x), t), one_hot(x.shape[1], c)), v, 0)


def sampled(row, u):
    with_mass = np.flatnonzero(row > 0)
    return min(drawn(row, u), with_mass[-1] if len(with_mass) else len(row) - 1)


def action(r, pol, draws, tr, t):
    return drawn(row_of(pol, cell(tr, t, 0)), cell(draws, t, 0))


def reward(r, pol, draws, tr, t):
    return cell(r, cell(tr, t, 0), action(r, pol, draws, tr, t))


def successor(p, r, pol, draws, tr, t):
    return drawn(row_of(p, cell(tr, t, 0))[action(r, pol, draws, tr, t)], cell(draws, t, 1))


def advanced(p, r, pol, draws, tr, t):
    turn = (r, pol, draws, tr, t)
    landed = successor(p, *turn)
    for at in [(t, 1, action(*turn)), (t, 2, reward(*turn)), (t, 3, landed), (t + 1, 0, landed)]:
        tr = added(tr, *at)
    return tr


def rolled(k, p, r, pol, draws, tr):
    for t in range(len(tr) - 1 - k, len(tr) - 1):
        tr = advanced(p, r, pol, draws, tr, t)
    return tr


FORMULAS = {
    "drawnFrom(row, u)": drawn,
    "sampledFrom(row, u)": sampled,
    "pickOf(row, u)": lambda row, u: one_hot(len(row), drawn(row, u)),
    "turnIds(tr)": lambda tr: np.arange(TURNS + 1),
    "colIds(tr)": lambda tr: np.arange(4),
    "cellAt(tr, t, c)": cell,
    "cellPut(tr, t, c, v)": added,
    "rowFor(p, hs, ha)": lambda p, hs, ha: p[hs.argmax(), ha.argmax()],
    "payFor(r, hs, ha)": lambda r, hs, ha: r[hs.argmax(), ha.argmax()],
    "hereOf(tr, t)": lambda tr, t: cell(tr, t, 0),
    "hereHit(r, tr, t)": lambda r, tr, t: one_hot(STATES, cell(tr, t, 0)),
    "actRow(r, pol, tr, t)": lambda r, pol, tr, t: row_of(pol, cell(tr, t, 0)),
    "actHit(r, pol, draws, tr, t)": lambda *turn: one_hot(ACTIONS, action(*turn)),
    "took(r, pol, draws, tr, t)": action,
    "paidAt(r, pol, draws, tr, t)": reward,
    "landsAt(p, r, pol, draws, tr, t)": successor,
    "advanced(p, r, pol, draws, tr, t)": advanced,
    "rolled(k, p, r, pol, draws, tr)": rolled,
    "rollout(p, r, pol, draws, tr)": lambda *world: rolled(TURNS, *world),
    "pickedRows(r, ids)": lambda r, ids: np.array([row_of(r, i) for i in ids]),
}
SOURCE = "open Prelude.Trajectories\n" + "".join(f"fn the_{call} ↦ {call}\n" for call in FORMULAS)


def instances(call):
    """Return the arguments of many calls, with some positions that do not exist."""
    rng = np.random.default_rng(0)
    for _ in range(40):
        named = worlds.world(rng, (), TURNS, sparse=rng.random() < 0.5)
        named["tr"][:] = rng.integers(-1, STATES + 1, (TURNS + 1, 4)) * (rng.random((1, 4)) < 0.8)
        named |= {
            "row": named["p"][0, 0] * max(rng.choice([0, 0.5, 1, 1, 1]), "sampledFrom" in call),
            "u": rng.choice([0, 1, *rng.random(4)]),
            "t": rng.choice([*range(-1, TURNS + 2), 0.5]),
            "c": rng.choice([*range(-1, 5), 0.5]),
            "v": rng.choice([-2.5, 3, np.inf]),
            "k": rng.integers(TURNS + 3),
            "hs": one_hot(STATES, rng.integers(STATES)),
            "ha": one_hot(ACTIONS, rng.integers(ACTIONS)),
            "ids": rng.choice([*range(-1, STATES + 1), 0.5], 6),
        }
        yield [named[name] for name in re.findall(r"\w+", call)[1:]]


def function(call, way):
    return doorway(SOURCE, "the_" + call.partition("(")[0], way)


def test_every_public_definition_has_a_formula():
    prelude = (ROOT / "prelude" / "Trajectories.hb").read_text(encoding="utf-8")
    defined = set(re.findall(r"^def ([a-z]\w*)", prelude, re.MULTILINE))
    assert defined == {call.partition("(")[0] for call in FORMULAS}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("call", FORMULAS)
def test_definition(call, way):
    calls = list(instances(call))
    expected = [FORMULAS[call](*arguments) for arguments in calls]
    for arguments, value in zip(calls, expected, strict=True):
        assert_same(function(call, way)(*arguments), value)
    if way != "interpreter":
        assert_same(function(call, way)(*map(np.array, zip(*calls, strict=True))), expected)


@pytest.mark.parametrize("way", WAYS)
def test_only_sampled_from_avoids_an_impossible_last_entry(way):
    row, u = [0.1] * 10 + [0], np.nextafter(1, 0)
    assert function("drawnFrom", way)(row, u) == 10
    assert function("sampledFrom", way)(row, u) == 9


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("u", [7, -0.5, np.nan])
def test_sampled_from_refuses_what_is_no_uniform_draw(way, u):
    with pytest.raises(ValueError, match=f"a draw must be from 0 to 1, but is {u}"):
        function("sampledFrom", way)([0.5, 0.5], u)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("name", ["drawnFrom", "pickOf"])
def test_a_draw_that_is_nan_picks_nothing(way, name):
    with pytest.raises(ValueError, match="the draw is NaN"):
        function(name, way)([0, 0.5, 0.5], np.nan)


@pytest.mark.parametrize("way", WAYS)
def test_mixed_states_and_actions_are_averaged(way):
    rng = np.random.default_rng(0)
    w, hs, ha = worlds.world(rng, (), 0), rng.random(STATES), rng.random(ACTIONS)
    assert_same(function("rowFor", way)(w["p"], hs, ha), hs @ (ha @ w["p"]), rtol=1e-12)
    assert_same(function("payFor", way)(w["r"], hs, ha), hs @ w["r"] @ ha, rtol=1e-12)
