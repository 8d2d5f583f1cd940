"""Random decision processes, awkward variations of them, and a rollout in plain Python."""

from itertools import accumulate

import numpy as np

STATES, ACTIONS = 13, 3


def drawn(row, u):
    return min(sum(total <= u for total in accumulate(row)), len(row) - 1)


def plain_episode(p, r, pol, draws, tr):
    """Roll out one episode on lists. A state or action that does not exist reads zeros."""
    states, actions = len(r), len(r[0])
    tr = [list(row) for row in tr]
    for t, (for_action, for_successor) in enumerate(draws):
        s = int(tr[t][0]) if tr[t][0] in range(states) else None
        a = drawn([0.0] * actions if s is None else pol[s], for_action)
        exists = s is not None and actions > 0
        successor = drawn(p[s][a] if exists else [0.0] * states, for_successor)
        tr[t][1] += max(a, 0)
        tr[t][2] += r[s][a] if exists else 0.0
        tr[t][3] += successor
        tr[t + 1][0] += successor
    return tr


def plain_episodes(*arguments):
    """Apply `plain_episode` to each instance of a batch."""
    ranks = (3, 2, 2, 2, 2)
    batch = np.broadcast_shapes(*(x.shape[:-k] for x, k in zip(arguments, ranks, strict=True)))
    spread = [
        np.broadcast_to(x, batch + x.shape[-k:]) for x, k in zip(arguments, ranks, strict=True)
    ]
    episodes = np.empty(batch + arguments[-1].shape[-2:])
    for at in np.ndindex(batch):
        episodes[at] = plain_episode(*(x[at].tolist() for x in spread))
    return episodes


def distributions(rng, shape, sparse):
    """Return random rows that sum to 1. A sparse one has mass in at most two places."""
    weights = rng.random(shape) + 0.01
    if sparse:
        weights *= rng.random(shape).argsort(-1) < rng.integers(1, 3, (*shape[:-1], 1))
    return weights / weights.sum(-1, keepdims=True)


def world(rng, batch, turns, sparse=False, states=STATES, actions=ACTIONS):
    """Return the five arguments of a rollout, by name. Only the draws have batch axes."""
    tr = np.zeros((turns + 1, 4))
    tr[0, 0] = rng.integers(states)
    return {
        "p": distributions(rng, (states, actions, states), sparse),
        "r": rng.standard_normal((states, actions)),
        "pol": distributions(rng, (states, actions), sparse),
        "draws": rng.random((*batch, turns, 2)),
        "tr": tr,
    }


def _sprinkle(rng, x, values, share):
    chosen = rng.random(x.shape) < share
    x[chosen] = rng.choice(values, chosen.sum())


def _each_episode(w, name):
    w[name] = np.broadcast_to(w[name], w["draws"].shape[:-2] + w[name].shape).copy()
    return w[name]


def ordinary(rng, w):
    pass


def log_holds_whole_numbers(rng, w):
    _sprinkle(rng, w["tr"], [-2, -1, 1, 2], 0.5)


def log_holds_anything(rng, w):
    _sprinkle(rng, _each_episode(w, "tr"), [0.1, -0.5, 1, -1, 1e300, np.inf, np.nan], 0.3)


def start_past_the_end(rng, w):
    w["tr"][0, 0] = len(w["r"])


def start_below_zero(rng, w):
    w["tr"][0, 0] = -1


def start_fractional(rng, w):
    w["tr"][0, 0] = 1.5


def start_for_each_episode(rng, w):
    starts = [*range(-2, len(w["r"]) + 2), -0.0, 0.5, 2.0**32, 2.0**63, -np.inf, np.nan]
    _sprinkle(rng, _each_episode(w, "tr")[..., 0, :1], starts, 1)


def policy_for_each_episode(rng, w):
    w["pol"] = distributions(rng, _each_episode(w, "pol").shape, sparse=False)


def world_for_each_episode(rng, w):
    w["p"] = rng.permuted(_each_episode(w, "p"), axis=-1)
    w["r"] = rng.standard_normal(_each_episode(w, "r").shape)


def empty_rows(rng, w):
    for table in (w["p"], w["pol"]):
        table[rng.random(table.shape[:-1]) < 0.4] = 0


def rows_short_of_one(rng, w):
    for table in (w["p"], w["pol"]):
        table *= rng.random((*table.shape[:-1], 1))


def rows_past_one(rng, w):
    for table in (w["p"], w["pol"]):
        table *= 1 + 3 * rng.random((*table.shape[:-1], 1))


def negative_weights(rng, w):
    for table in (w["p"], w["pol"]):
        _sprinkle(rng, table, [-0.3, -0.6, 0.7], 0.15)


def infinite_weights(rng, w):
    for table in (w["p"], w["pol"]):
        _sprinkle(rng, table, [np.inf], 0.05)


def weights_that_are_no_numbers(rng, w):
    for table in (w["p"], w["pol"], w["r"]):
        _sprinkle(rng, table, [np.inf, -np.inf, *[np.nan] * (table is w["r"])], 0.08)


def draws_of_zero_and_one(rng, w):
    _sprinkle(rng, w["draws"], [0.0, 1.0, np.nextafter(1, 0), 5e-324], 0.7)


def draws_on_a_running_sum(rng, w):
    for column, table in enumerate((w["pol"], w["p"])):
        table[...] = np.round(table * 8) / 8
        _sprinkle(rng, w["draws"][..., column], np.arange(9) / 8, 0.9)


def draws_out_of_range(rng, w):
    _sprinkle(rng, w["draws"], [-0.5, -0.0, 1.5, 1e300, np.inf, -np.inf, np.nan], 0.4)


def everything_at_once(rng, w):
    for change in (empty_rows, negative_weights, draws_out_of_range, start_for_each_episode):
        change(rng, w)


CHANGES = [
    ordinary,
    log_holds_whole_numbers,
    log_holds_anything,
    start_past_the_end,
    start_below_zero,
    start_fractional,
    start_for_each_episode,
    policy_for_each_episode,
    world_for_each_episode,
    empty_rows,
    rows_short_of_one,
    rows_past_one,
    negative_weights,
    infinite_weights,
    weights_that_are_no_numbers,
    draws_of_zero_and_one,
    draws_on_a_running_sum,
    draws_out_of_range,
    everything_at_once,
]
