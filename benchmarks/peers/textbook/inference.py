"""The peers of Particles.hb and Gibbs.hb."""

from typing import Any

import numpy as np

from peers.jobs import U, hashed, serial, uniform


@serial
def particles(ys: Any, n: Any, seed: Any, is_systematic: Any) -> Any:
    """It uses Numba's generator, so its results agree with ours only on average."""
    np.random.seed(seed)
    x, moved, w = np.zeros((3, n))
    total, means = 0.0, np.empty(len(ys))
    for t in range(len(ys)):
        top = -np.inf
        for i in range(n):
            moved[i] = 0.95 * x[i] + 0.3 * np.random.normal()
            w[i] = -(np.log(2 * np.pi) + moved[i] + ys[t] ** 2 * np.exp(-moved[i])) / 2
            top = max(top, w[i])
        mass = moment = 0.0
        for i in range(n):
            odds = np.exp(w[i] - top)
            mass, moment = mass + odds, moment + odds * moved[i]
            w[i] = mass
        total += top + np.log(mass / n)
        means[t] = moment / mass
        j, u = 0, np.random.random()
        for i in range(n):
            if is_systematic:
                while w[j] < (i + u) / n * mass and j < n - 1:
                    j += 1
            else:
                j = int(np.searchsorted(w, np.random.random() * mass))
            x[i] = moved[j]
    return total, means


@serial
def ising(n: Any, sweeps: Any, seed: Any) -> Any:
    s = np.ones((n, n))
    for t in range(sweeps):
        for i in range(n):
            stream = hashed(hashed(hashed(U(0), seed), t), i)
            for j in range(n):
                field = s[i - 1, j] + s[(i + 1) % n, j] + s[i, j - 1] + s[i, (j + 1) % n]
                s[i, j] = 1 if uniform(stream, j) < 1 / (1 + np.exp(-0.8 * field)) else -1
    return s


@serial
def topics(
    document: Any, word: Any, documents: Any, words: Any, kinds: Any, sweeps: Any, seed: Any
) -> Any:
    topic = np.arange(len(word)) % kinds
    in_document, of_word = np.zeros((documents, kinds)), np.zeros((words, kinds))
    every, below = np.zeros((2, kinds))
    for n in range(len(word)):
        in_document[document[n], topic[n]] += 1
        of_word[word[n], topic[n]] += 1
        every[topic[n]] += 1
    for t in range(sweeps):
        stream = hashed(hashed(U(0), seed), t)
        for n in range(len(word)):
            d, w, k = document[n], word[n], topic[n]
            in_document[d, k] -= 1
            of_word[w, k] -= 1
            every[k] -= 1
            total = 0.0
            for k in range(kinds):
                total += (
                    (in_document[d, k] + 0.1) * (of_word[w, k] + 0.01) / (every[k] + words * 0.01)
                )
                below[k] = total
            u, k = uniform(stream, n) * total, 0
            while below[k] <= u and k < kinds - 1:
                k += 1
            topic[n] = k
            in_document[d, k] += 1
            of_word[w, k] += 1
            every[k] += 1
    return topic
