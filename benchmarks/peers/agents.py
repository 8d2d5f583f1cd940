"""The research jobs that train networks: PPO in JAX, and DQN in Numba."""

from functools import cache, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from peers.jobs import U, hashed, serial, uniform

jax.config.update("jax_enable_x64", True)

# Ppo


PPO_WIDTH, PPO_UPDATES, PPO_RATE, PPO_SEED = 64, 5, 2.5e-3, 0


def _draws(counters: Any, *shape: Any) -> Any:
    """Hilbert's uniform(*counters, i, j, …) at every index of the shape."""
    out = np.empty(shape)
    for index in np.ndindex(shape):
        stream = U(0)
        for counter in (*counters, *index[:-1]):
            stream = U(hashed(stream, counter))
        out[index] = uniform(stream, index[-1])
    return out


@cache
def ppo_draws(seed: int = PPO_SEED) -> Any:
    """The first weights and every random number, which the program makes for itself."""

    def dense(inputs: Any, outputs: Any, gain: Any, number: Any) -> Any:
        weights = gain * np.sqrt(3 / inputs) * (2 * _draws((seed, 0, number), inputs, outputs) - 1)
        return weights, np.zeros(outputs)

    def network(outputs: Any, gain: Any, number: Any) -> Any:
        first = dense(4, PPO_WIDTH, 1.4, number)
        second = dense(PPO_WIDTH, PPO_WIDTH, 1.4, number + 1)
        return first, second, dense(PPO_WIDTH, outputs, gain, number + 2)

    weights = network(2, 0.01, 0), network(1, 1, 3)
    states = 0.1 * _draws((seed, 1), 4, 4) - 0.05
    for_actions = _draws((seed, 2), PPO_UPDATES, 128, 4)
    for_resets = _draws((seed, 3), PPO_UPDATES, 128, 4, 4)
    orders = np.argsort(_draws((seed, 4), PPO_UPDATES, 4, 512)).astype(np.int32)
    return weights, states, for_actions, for_resets, orders


@cache
def ppo_compiled() -> Any:
    def cart(s: Any, action: Any) -> Any:
        push = (20 * action - 10 + 0.05 * s[3] ** 2 * jnp.sin(s[2])) / 1.1
        spin = (9.8 * jnp.sin(s[2]) - jnp.cos(s[2]) * push) / (
            0.5 * (4 / 3 - 0.1 * jnp.cos(s[2]) ** 2 / 1.1)
        )
        return s + 0.02 * jnp.stack([s[1], push - 0.05 * spin * jnp.cos(s[2]) / 1.1, s[3], spin])

    def outputs(layers: Any, x: Any) -> Any:
        for weights, bias in layers[:-1]:
            x = jnp.tanh(x @ weights + bias)
        weights, bias = layers[-1]
        return x @ weights + bias

    def act(weights: Any, carried: Any, draws: Any) -> Any:
        actor, critic = weights
        states, ages = carried
        for_action, for_reset = draws
        logs = jax.nn.log_softmax(outputs(actor, states))
        actions = (for_action > jnp.exp(logs[:, 0])).astype(jnp.int32)
        moved = jax.vmap(cart)(states, actions.astype(float))
        done = (abs(moved[:, 0]) > 2.4) | (abs(moved[:, 2]) > 0.2095) | (ages >= 499)
        carried = jnp.where(done[:, None], 0.1 * for_reset - 0.05, moved), jnp.where(
            done, 0, ages + 1
        )
        return carried, (
            states,
            actions,
            logs[jnp.arange(4), actions],
            outputs(critic, states)[:, 0],
            done,
        )

    def look_back(carried: Any, step: Any) -> Any:
        advantage, later = carried
        value, done = step
        advantage = 1 + 0.99 * later * (1 - done) - value + 0.99 * 0.95 * (1 - done) * advantage
        return (advantage, value), advantage

    def loss(
        weights: Any, states: Any, actions: Any, old_logs: Any, advantages: Any, targets: Any
    ) -> Any:
        actor, critic = weights
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        logs = jax.nn.log_softmax(outputs(actor, states))
        ratio = jnp.exp(logs[jnp.arange(128), actions] - old_logs)
        gain = jnp.minimum(ratio * advantages, jnp.clip(ratio, 0.8, 1.2) * advantages)
        error = outputs(critic, states)[:, 0] - targets
        return (-gain + 0.25 * error**2 + 0.01 * (jnp.exp(logs) * logs).sum(1)).mean()

    def learn(columns: Any, learner: Any, ids: Any) -> Any:
        weights, means, squares, count = learner
        gradient = jax.grad(loss)(weights, *[column[ids] for column in columns])
        count = count + 1
        means = jax.tree.map(lambda mean, g: 0.9 * mean + 0.1 * g, means, gradient)
        squares = jax.tree.map(lambda square, g: 0.999 * square + 0.001 * g * g, squares, gradient)

        def adam(w: Any, mean: Any, square: Any) -> Any:
            return w - PPO_RATE * mean / (1 - 0.9**count) / (
                jnp.sqrt(square / (1 - 0.999**count)) + 1e-8
            )

        return (jax.tree.map(adam, weights, means, squares), means, squares, count), None

    def update(carried: Any, draws: Any) -> Any:
        learner, states, ages = carried
        for_actions, for_resets, orders = draws
        weights = learner[0]
        (states, ages), steps = jax.lax.scan(
            partial(act, weights), (states, ages), (for_actions, for_resets)
        )
        seen, actions, logs, values, done = steps
        last = jnp.zeros(4), outputs(weights[1], states)[:, 0]
        _, advantages = jax.lax.scan(look_back, last, (values, done.astype(float)), reverse=True)
        columns = [
            x.reshape(512, *x.shape[2:])
            for x in (seen, actions, logs, advantages, advantages + values)
        ]
        learner, _ = jax.lax.scan(partial(learn, columns), learner, orders.reshape(16, 128))
        return (learner, states, ages), done.sum()

    def train(weights: Any, states: Any, *draws: Any) -> Any:
        blank = jax.tree.map(jnp.zeros_like, weights)
        start = (weights, blank, blank, jnp.zeros(())), states, jnp.zeros(4, jnp.int32)
        (learner, _, _), episodes = jax.lax.scan(update, start, draws)
        actor, _ = learner[0]
        return episodes, actor[0][0]

    return jax.jit(train)


def ppo() -> Any:
    """Training is chaotic, so the run is short enough that rounding has not yet grown."""
    return tuple(np.asarray(x) for x in ppo_compiled()(*ppo_draws()))


# Dqn


DQN_ARGUMENTS = 5000, 8000, 1e-3, 0
WIDTH, BATCH = 64, 32
WEIGHTS = WIDTH * WIDTH + 8 * WIDTH + 2


@serial
def _layers(w: Any) -> Any:
    second = 5 * WIDTH
    third = second + WIDTH * WIDTH + WIDTH
    return (
        w[: second - WIDTH].reshape(4, WIDTH),
        w[second - WIDTH : second],
        w[second : third - WIDTH].reshape(WIDTH, WIDTH),
        w[third - WIDTH : third],
        w[third : third + 2 * WIDTH].reshape(WIDTH, 2),
        w[third + 2 * WIDTH :],
    )


@serial
def _forward(w: Any, x: Any) -> Any:
    w1, b1, w2, b2, w3, b3 = _layers(w)
    first = np.maximum(0, x @ w1 + b1)
    second = np.maximum(0, first @ w2 + b2)
    return first, second, second @ w3 + b3


@serial
def _cart(s: Any, action: Any) -> Any:
    push = (20 * action - 10 + 0.05 * s[3] ** 2 * np.sin(s[2])) / 1.1
    spin = (9.8 * np.sin(s[2]) - np.cos(s[2]) * push) / (
        0.5 * (4 / 3 - 0.1 * np.cos(s[2]) ** 2 / 1.1)
    )
    return s + 0.02 * np.array([s[1], push - 0.05 * spin * np.cos(s[2]) / 1.1, s[3], spin])


@serial
def _dqn_gradient(
    gradient: Any, w: Any, old: Any, states: Any, actions: Any, successors: Any, fallen: Any
) -> Any:
    by_old = _forward(old, successors)[2]
    by_new = _forward(w, successors)[2]
    first, second, q = _forward(w, states)
    by_q = np.zeros((BATCH, 2))
    for k in range(BATCH):
        target = 1 + 0.99 * (1 - fallen[k]) * by_old[k, by_new[k].argmax()]
        by_q[k, actions[k]] = 2 * (q[k, actions[k]] - target) / BATCH
    layers = _layers(w)
    by_second = (by_q @ layers[4].T) * (second > 0)
    by_first = (by_second @ layers[2].T) * (first > 0)
    parts = _layers(gradient)
    np.dot(states.T, by_first, parts[0])
    parts[1][:] = by_first.sum(0)
    np.dot(first.T, by_second, parts[2])
    parts[3][:] = by_second.sum(0)
    np.dot(second.T, by_q, parts[4])
    gradient[WEIGHTS - 2 :] = by_q.sum(0)


@serial
def dqn(size: Any, steps: Any, rate: Any, seed: Any) -> Any:
    """Training is chaotic, so the run is short enough that rounding has not yet grown."""
    stream = hashed(U(0), seed)
    w = np.array([0.4 * uniform(hashed(stream, 0), i) - 0.2 for i in range(WEIGHTS)])
    old = w.copy()
    gradient, means, squares = np.zeros(WEIGHTS), np.zeros(WEIGHTS), np.zeros(WEIGHTS)
    states, successors = np.zeros((size, 4)), np.zeros((size, 4))
    actions, fallen = np.zeros(size, np.int64), np.zeros(size)
    ends = np.zeros(steps)
    s, age = np.zeros(4), 0
    for t in range(steps):
        if uniform(hashed(stream, 1), t) < max(0.05, 1 - t / 5000):
            action = int(uniform(hashed(stream, 2), t) < 0.5)
        else:
            action = _forward(w, s.reshape(1, 4))[2].argmax()
        moved = _cart(s, action)
        fell = abs(moved[0]) > 2.4 or abs(moved[2]) > 0.2095
        row = t % size
        states[row] = s
        actions[row] = action
        successors[row] = moved
        fallen[row] = fell
        if t >= 500 and t % 4 == 0:
            for_rows = hashed(hashed(stream, 3), t)
            ids = np.array([int(min(t + 1, size) * uniform(for_rows, k)) for k in range(BATCH)])
            _dqn_gradient(gradient, w, old, states[ids], actions[ids], successors[ids], fallen[ids])
            count = (t - 500) // 4 + 1
            mean_share, square_share = 1 - 0.9**count, 1 - 0.999**count
            for j in range(WEIGHTS):
                means[j] = 0.9 * means[j] + 0.1 * gradient[j]
                squares[j] = 0.999 * squares[j] + 0.001 * gradient[j] ** 2
                w[j] -= rate * means[j] / mean_share / (np.sqrt(squares[j] / square_share) + 1e-8)
        if t % 200 == 0:
            old[:] = w
        if fell or age >= 499:
            for_reset = hashed(hashed(stream, 4), t)
            s, age = np.array([0.1 * uniform(for_reset, k) - 0.05 for k in range(4)]), 0
            ends[t] = 1
        else:
            s, age = moved, age + 1
    return w, ends
