"""The peers of TreeSearch.hb, Regrets.hb and Sarsa.hb."""

from typing import Any

import numpy as np

from peers.jobs import U, hashed, serial, uniform

LINES = np.array([0, 1, 2, 3, 4, 5, 6, 7, 8, 0, 3, 6, 1, 4, 7, 2, 5, 8, 0, 4, 8, 2, 4, 6])


@serial
def _winner(board: Any, cell: Any, player: Any) -> Any:
    board[cell] = player
    for k in range(0, 24, 3):
        if board[LINES[k]] + board[LINES[k + 1]] + board[LINES[k + 2]] == 3 * player:
            return player
    return 0


@serial
def tree_search(simulations: Any, seed: Any) -> Any:
    child, parent = np.zeros((simulations + 1, 9), np.int64), np.full(simulations + 1, -1)
    mover, visits, wins = np.zeros((3, simulations + 1))
    board, size = np.zeros(9, np.int64), 1
    for n in range(simulations):
        board[:] = 0
        node, player, winner, left, is_new = 0, 1, 0, 9, False
        while not is_new and winner == 0 and left:
            best, cell, log_visits = -np.inf, 0, np.log(visits[node])
            for a in range(9):
                if board[a] == 0:
                    k = child[node, a]
                    if k == 0:
                        cell = a
                        break
                    score = wins[k] / visits[k] + 1.4 * np.sqrt(log_visits / visits[k])
                    if score > best:
                        best, cell = score, a
            is_new = child[node, cell] == 0
            if is_new:
                child[node, cell], parent[size], mover[size] = size, node, player
                size += 1
            node = child[node, cell]
            winner, player, left = _winner(board, cell, player), -player, left - 1
        stream = hashed(hashed(U(0), seed), n)
        while winner == 0 and left:
            k, cell = int(left * uniform(stream, left)), -1
            while k >= 0:
                cell += 1
                k -= board[cell] == 0
            winner, player, left = _winner(board, cell, player), -player, left - 1
        while node >= 0:
            visits[node] += 1
            wins[node] += winner * mover[node]
            node = parent[node]
    return np.where(child[0] > 0, visits[child[0]], 0)


@serial
def _chance_of_passing(regrets: Any, history: Any, card: Any) -> Any:
    passing, betting = max(regrets[history, card, 0], 0), max(regrets[history, card, 1], 0)
    return passing / (passing + betting) if passing + betting > 0 else 0.5


@serial
def _add_regrets(
    regrets: Any, i: Any, j: Any, start: Any, after_pass: Any, after_bet: Any, after_both: Any
) -> Any:
    """The last four are the chances of passing at each history."""
    showdown = 1.0 if i > j else -1.0
    facing = -after_both + (1 - after_both) * 2 * showdown
    passed = after_pass * showdown + (1 - after_pass) * facing
    called = after_bet + (1 - after_bet) * 2 * showdown
    worth = start * passed + (1 - start) * called
    regrets[0, i, 0] += passed - worth
    regrets[0, i, 1] += called - worth
    regrets[1, j, 0] += start * (passed - showdown)
    regrets[1, j, 1] += start * (passed - facing)
    regrets[2, j, 0] += (1 - start) * (called - 1)
    regrets[2, j, 1] += (1 - start) * (called - 2 * showdown)
    regrets[3, i, 0] += (1 - after_pass) * (-1 - facing)
    regrets[3, i, 1] += (1 - after_pass) * (2 * showdown - facing)


@serial
def vanilla(n: Any, rounds: Any) -> Any:
    regrets, sums, passing = np.zeros((4, n, 2)), np.zeros((4, n, 2)), np.empty((4, n))
    for _ in range(rounds):
        for h in range(4):
            for card in range(n):
                passing[h, card] = _chance_of_passing(regrets, h, card)
                reach = passing[0, card] if h == 3 else 1
                sums[h, card, 0] += reach * passing[h, card]
                sums[h, card, 1] += reach * (1 - passing[h, card])
        for i in range(n):
            for j in range(n):
                if i != j:
                    _add_regrets(
                        regrets, i, j, passing[0, i], passing[1, j], passing[2, j], passing[3, i]
                    )
    return sums


@serial
def sampled(n: Any, rounds: Any, seed: Any) -> Any:
    regrets, sums, passing = np.zeros((4, n, 2)), np.zeros((4, n, 2)), np.empty(4)
    for t in range(rounds):
        stream = hashed(hashed(U(0), seed), t)
        i = int(n * uniform(stream, 0))
        j = (i + 1 + int((n - 1) * uniform(stream, 1))) % n
        for h, card in enumerate((i, j, j, i)):
            passing[h] = _chance_of_passing(regrets, h, card)
            reach = passing[0] if h == 3 else 1
            sums[h, card, 0] += reach * passing[h]
            sums[h, card, 1] += reach * (1 - passing[h])
        _add_regrets(regrets, i, j, passing[0], passing[1], passing[2], passing[3])
    return sums


@serial
def _drawn_by_regret(regrets: Any, strategy: Any, u: Any) -> Any:
    total = 0.0
    for a in range(len(regrets)):
        total += max(regrets[a], 0)
    for a in range(len(regrets)):
        strategy[a] = max(regrets[a], 0) / total if total > 0 else 1 / len(regrets)
    a, below = 0, strategy[0]
    while below <= u and a < len(regrets) - 1:
        a += 1
        below += strategy[a]
    return a


@serial
def self_play(payoff: Any, rounds: Any, seed: Any) -> Any:
    rows, columns = payoff.shape
    mine, strategy, total = np.zeros((3, rows))
    theirs, reply = np.zeros((2, columns))
    for t in range(rounds):
        stream = hashed(hashed(U(0), seed), t)
        a = _drawn_by_regret(mine, strategy, uniform(stream, 0))
        b = _drawn_by_regret(theirs, reply, uniform(stream, 1))
        for k in range(rows):
            mine[k] += payoff[k, b] - payoff[a, b]
            total[k] += strategy[k]
        for k in range(columns):
            theirs[k] += payoff[a, b] - payoff[a, k]
    return total / rounds


@serial
def _find_tiles(tiles: Any, x: Any, v: Any) -> Any:
    for k in range(8):
        row, column = int(8 * (x + 1.2) / 1.71 + k / 8), int(8 * (v + 0.07) / 0.141 + 3 * k % 8 / 8)
        tiles[k] = 81 * k + 9 * row + column


@serial
def _worth(w: Any, a: Any, tiles: Any) -> Any:
    total = 0.0
    for tile in tiles:
        total += w[a, tile]
    return total


@serial
def sarsa(steps: Any, seed: Any, decay: Any) -> Any:
    w, traces = np.zeros((3, 648)), np.zeros((3, 648))
    tiles, next_tiles = np.empty(8, np.int64), np.empty(8, np.int64)
    x, v, a, episodes = -0.5, 0.0, 0, 0
    _find_tiles(tiles, x, v)
    for t in range(steps):
        v = min(max(v + 0.001 * (a - 1) - 0.0025 * np.cos(3 * x), -0.07), 0.07)
        x, v = min(max(x + v, -1.2), 0.5), 0.0 if x + v < -1.2 else v
        ended = x >= 0.5
        if ended:
            x, v, episodes = -0.5, 0.0, episodes + 1
        _find_tiles(next_tiles, x, v)
        u, next_a, later = uniform(hashed(U(0), seed), t), 0, -np.inf
        for b in range(3):
            worth = _worth(w, b, next_tiles)
            if b == int(100 * u) if u < 0.03 else worth > later:
                next_a, later = b, worth
        error = -1 + (0 if ended else later) - _worth(w, a, tiles)
        if decay:
            for tile in tiles:
                traces[a, tile] = 1
            kept = 0 if ended else decay
            for b in range(3):
                for k in range(648):
                    w[b, k] += error / 16 * traces[b, k]
                    traces[b, k] *= kept
        else:
            for tile in tiles:
                w[a, tile] += error / 16
        tiles, next_tiles, a = next_tiles, tiles, next_a
    return w, episodes
