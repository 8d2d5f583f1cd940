"""A use of each of the releases' programs. Each takes the module, and returns its results."""

import numpy as np


def uniform(*shape, seed=0):
    return np.random.default_rng(seed).random(shape)


def distributions(*shape, seed=0):
    weights = uniform(*shape, seed=seed)
    return weights / weights.sum(-1, keepdims=True)


def indices(below, *shape, seed=0):
    return np.floor(below * uniform(*shape, seed=seed)).astype(int)


P, R, POLICY = distributions(4, 2, 4), uniform(4, 2, seed=1) - 0.5, distributions(4, 2, seed=2)
ROLLOUT = P, R, POLICY, uniform(3, 9, 2, seed=3), np.zeros((10, 4))
OUTCOMES = (
    distributions(4, 2, 3),
    indices(4, 4, 2, 3, seed=1),
    uniform(4, 2, 3, seed=2),
    uniform(4, 2, 3, seed=3) < 0.3,
)


def deterministic(states):
    """Return the successor, the reward and whether it ends, for each state and two actions."""
    return indices(states, states, 2), uniform(states, 2, seed=1), uniform(states, 2, seed=2) < 0.2


def gambler(goal):
    p, r = np.zeros((goal + 1, goal, goal + 1)), np.full((goal + 1, goal), -np.inf)
    for capital in range(1, goal):
        for stake in range(1, min(capital, goal - capital) + 1):
            p[capital, stake, [capital + stake, capital - stake]] = 0.4, 0.6
            r[capital, stake] = 0.4 * (capital + stake == goal)
    for end in (0, goal):
        p[end, 0, end], r[end, 0] = 1, 0
    return p, r


def bandit(module):
    player = module.Bandit(arms=3, eps=0.2)
    player.Train(arm=[0, 2, 0, 1], reward=[1, 4, 2, 0])
    return player.Pulls, player.Paid, player.Values(), player.Choice(uniform(6))


def q_table(module):
    table = module.QTable(3, 2, 0.9)
    table.Train([1], [0], [10], [2], [True], 0.5)
    table.Train([0, 0], [0, 1], [0, 1], [1, 0], [False, False], 0.5)
    return table.Q, table.Greedy([0, 1]), table.Choice(0, 0.5, uniform(6))


def xor(module):
    network, x, y = module.Network(3, 4, seed=7), uniform(5, 3), uniform(5, 1, seed=1)
    network.Train(x, y, rate=0.5)
    return network.W1, network.W2, network.Predict(x), network.Loss(x, y)


def comparison(module):
    return (
        module.policy_for(*OUTCOMES, 0.9),
        module.played(*OUTCOMES, POLICY, uniform(3, 30, 2)),
        module.expected(*OUTCOMES, POLICY),
    )


def nearest(module):
    queries, known = uniform(5, 2), (uniform(12, 2, seed=1), indices(3, 12), [0, 1, 2])
    predicted = module.predicted(queries, *known, 3)
    return predicted, module.accuracy(queries, indices(3, 5), *known, [1, 3])


CALLS = {
    "Ascii": lambda m: m.simulate(*ROLLOUT),
    "Bandit": bandit,
    "Cliff": lambda m: m.learned(*OUTCOMES, np.zeros((4, 2)), uniform(40, 2), 0),
    "Comparison": comparison,
    "Episodes": lambda m: (
        m.Episodes.EpisodeOf(*ROLLOUT),
        m.sampled_index(row=POLICY, u=uniform(4)),
        m.replay_rows(x=R, ids=[3, 0, 7]),
    ),
    "Gambler": lambda m: m.solved(*gambler(7))[0],  # which of the best stakes is not promised
    "Gridworld": lambda m: (m.wandering(P, R, 0.9), m.solved(P, R, 0.9)),
    "Inventory": lambda m: m.simulated(indices(9, 30), [2, 5], 12),
    "LineFit": lambda m: m.line(np.arange(8), uniform(8)),
    "Nearest": nearest,
    "QLearning": lambda m: m.q_learning(*deterministic(37), uniform(60, 2), np.zeros((37, 2))),
    "QTable": q_table,
    "RandomWalk": lambda m: m.td_values(uniform(50), [0.1, 0.5], np.full(5, 0.5)),
    "Reinforce": lambda m: (
        m.learned(*OUTCOMES, np.zeros((4, 2)), uniform(3, 10, 2)),
        m.worth(*OUTCOMES, POLICY),
    ),
    "Sarsa": lambda m: m.sarsa(*deterministic(5), 0, uniform(41), np.zeros((5, 2))),
    "SmallSteps": lambda m: m.simulate(*ROLLOUT),
    "Value": lambda m: m.total_reward(*ROLLOUT),
    "ValueIteration": lambda m: m.solved(P, R, [0.5, 0.9], 1e-6),
    "Viterbi": lambda m: m.decoded(
        *map(np.log, (distributions(3), distributions(3, 3), distributions(3, 4))), indices(4, 7)
    ),
    "WholeRows": lambda m: m.simulate(*ROLLOUT),
    "Xor": xor,
}

SEEDS = [0, 7, 2**40]
CALLS_618BCC4 = {
    "Drawing": lambda m: (m.plain(SEEDS), m.continuous(SEEDS), m.counted(SEEDS)),
    "Fitting": lambda m: (
        m.descended(np.arange(4), uniform(4)),
        m.solved([2, 5]),
        m.filtered(uniform(5), 0.3),
        m.tallied([2, 0, 2, 1], uniform(4)),
        m.shaped([2.5, 0.5, 1.5]),
    ),
    "Planning": lambda m: (
        m.solved(0.7),
        m.judged(0.7),
        m.planned(0.7),
        m.played(SEEDS),
        m.learned(7),
    ),
}


def described(results):
    """Return results as JSON can hold them: a list for a tuple, and a dict for an array."""
    if isinstance(results, tuple):
        return [described(each) for each in results]
    return {"dtype": results.dtype.name, "values": results.tolist()}
