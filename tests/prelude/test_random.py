"""Prelude.Random against SciPy's distributions. The seeds are fixed, so no test can flicker."""

import itertools

import numpy as np
import pytest
from harness import doorway
from numpy import inf, nan
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

PROGRAM = """
open Prelude.Random
fn index(n, seed) ↦ indexFrom(n, seed)
fn normal(seed) ↦ normalFrom(seed)
fn exponential(rate, seed) ↦ exponentialFrom(rate, seed)
fn gamma(shape, seed) ↦ gammaFrom(shape, seed)
fn beta(a, b, seed) ↦ betaFrom(a, b, seed)
fn dirichlet(alpha, seed) ↦ dirichletFrom(alpha, seed)
fn poisson(mean, seed) ↦ poissonFrom(mean, seed)
fn binomial(n, p, seed) ↦ binomialFrom(n, p, seed)
fn order(n, seed) ↦ shuffled(n, seed)
fn share(seed) ↦ uniform(seed)
fn entries(a: Tensor[N, 1], b: Tensor[M], seeds: Tensor[N, M]) ↦ betaFrom(a, b, seeds)
fn streams(seed, steps) ↦
  [let own ≔ subseed(seed, t) in [uniform(seed, t), normalFrom(own), gammaFrom(2, own)]
   for t < steps]
"""
SEEDS = np.arange(40_000)
UNLIKELY = 1e-4


def the(name, way="default"):
    return doorway(PROGRAM, name, way)


def assert_follows(draws, below, cuts):
    """Test the counts between some cuts, given the chance of being at most each."""
    cuts = np.unique(cuts)
    chances = np.diff([0, *below(cuts), 1])
    counts = np.bincount(np.searchsorted(cuts, draws), minlength=len(chances))
    assert not np.isnan(draws).any()
    assert not counts[chances <= 0].any()
    expected = chances[chances > 0] * len(draws)
    excess = ((counts[chances > 0] - expected) ** 2 / expected).sum()
    assert stats.chi2.sf(excess, len(expected) - 1) > UNLIKELY


def assert_like(draws, peer):
    shares = np.r_[0.0005, 0.003, np.linspace(0.02, 0.98, 49), 0.997, 0.9995]
    assert_follows(draws, peer.cdf, peer.ppf(shares))


def assert_normal(draws, mean, deviation):
    assert_like((draws - mean) / deviation, stats.norm())


def test_inversions_give_the_quantile_of_their_uniform_draw():
    # The last two seeds are in the outermost tails, where other polynomials take over.
    seeds = np.r_[SEEDS, seed_that_gives(3), seed_that_gives(2**53 - 5000)]
    u = the("share")(seeds)
    assert max(u[-2], 1 - u[-1]) < 1e-11
    lower, upper = special.ndtri(u + 2**-54), -special.ndtri((1 - u) - 2**-54)
    assert_allclose(the("normal")(seeds), np.where(u < 0.5, lower, upper), rtol=2e-15)
    assert_allclose(the("exponential")(0.3, seeds), -np.log1p(-u) / 0.3, rtol=1e-15)
    assert_array_equal(the("index")(7, seeds), (7 * u).astype(int), strict=True)


def seed_that_gives(top):
    """Run SplitMix64 backwards, for a seed whose `subseed` is `top` or just above."""
    for z in itertools.count(top << 11):
        for shift, factor in ((31, 0x94D049BB133111EB), (27, 0xBF58476D1CE4E5B9)):
            z = (z ^ z >> shift ^ z >> 2 * shift) * pow(factor, -1, 2**64) % 2**64
        z = (z ^ z >> 30 ^ z >> 60) * pow(0x9E3779B97F4A7C15, -1, 2**64) % 2**64
        if 0 < z <= 2**53:
            return z - 1


@pytest.mark.parametrize("shape", [0.05, 0.999, 1, 1.7, 30, 1e6])
def test_gamma(shape):
    assert_like(the("gamma")(shape, SEEDS), stats.gamma(shape))


def test_gamma_at_the_extremes():
    cuts = 10.0 ** np.arange(-300, 0, 20)
    assert_follows(the("gamma")(1e-3, SEEDS), stats.gamma(1e-3).cdf, cuts)
    for shape in (1e12, 1e20):
        assert_normal(the("gamma")(shape, SEEDS), shape, shape**0.5)
    assert_allclose(the("gamma")([5e-324, 1e308], 1), [0, 1e308], rtol=1e-15)


@pytest.mark.parametrize(("a", "b"), [(1, 1), (0.5, 0.5), (0.02, 3), (40, 0.7), (2, 5), (3, 1e9)])
def test_beta(a, b):
    assert_like(the("beta")(a, b, SEEDS), stats.beta(a, b))


def test_beta_at_the_extremes():
    cuts = [1e-300, 1e-100, 1e-10, 0.5, 1 - 1e-10]
    assert_follows(the("beta")(1e-3, 2e-3, SEEDS), stats.beta(1e-3, 2e-3).cdf, cuts)
    for tiny in (1e-30, 1e-320):
        assert_follows(the("beta")(tiny, 3 * tiny, SEEDS), stats.bernoulli(0.25).cdf, [0, 1])
    assert_normal(the("beta")(1e14, 1e14, SEEDS), 0.5, 8e14**-0.5)
    assert_allclose(the("beta")([1e308, 1e308, 1e-300], [1e308, 1e-3, 1e308], 2), [0.5, 1, 0])


@pytest.mark.parametrize("alpha", [[1, 2, 7], [0.2, 0.5, 3]])
def test_dirichlet(alpha):
    draws = the("dirichlet")(alpha, SEEDS)
    assert_allclose(draws.sum(1), 1, rtol=1e-15)
    for own, column in zip(alpha, draws.T, strict=True):
        assert_like(column, stats.beta(own, sum(alpha) - own))
    assert_like(draws[:, 0] / draws[:, :2].sum(1), stats.beta(*alpha[:2]))


def test_dirichlet_at_the_extremes():
    draws = the("dirichlet")([1e-310, 1e-310, 2e-310], SEEDS)
    assert_array_equal(np.sort(draws), np.tile([0, 0, 1], (len(SEEDS), 1)))
    assert_follows(draws.argmax(1), lambda k: (k + 1) / 4, [0, 1])
    assert_allclose(the("dirichlet")([1e308, 1e308], 0), [0.5, 0.5])
    assert_array_equal(the("dirichlet")([0.01], 0), [1])


@pytest.mark.parametrize("mean", [0.01, 1, 9.99, 10, 27.5, 1e3, 1e7])
def test_poisson(mean):
    draws = the("poisson")(mean, SEEDS)
    assert_array_equal(draws, draws.round())
    assert_like(draws, stats.poisson(mean))


@pytest.mark.parametrize(
    ("n", "p"), [(1, 0.3), (19, 0.5), (20, 0.5), (70, 0.85), (1000, 0.999), (10**6, 0.37)]
)
def test_binomial(n, p):
    assert_like(the("binomial")(n, p, SEEDS), stats.binom(n, p))


def test_counts_at_the_extremes():
    for mean in (1e15, 1e24):
        assert_normal(the("poisson")(mean, SEEDS), mean, mean**0.5)
    assert_array_equal(the("poisson")([0, 1e-300, 1e300], 3), [0, 0, 1e300])
    n = 2.0**53
    assert_normal(the("binomial")(n, 0.25, SEEDS), n / 4, (n * 3 / 16) ** 0.5)
    assert_like(the("binomial")(1e15, 3e-15, SEEDS), stats.poisson(3))
    assert_like(n - the("binomial")(n, 1 - 16 / n, SEEDS), stats.poisson(16))
    assert_array_equal(the("binomial")([0, 0, 9, 9], [0.5, 1, 0, 1], 3), [0, 0, 0, 9])
    assert not the("binomial")(9, 1 - 0.9 - 0.1, SEEDS).any()


def test_every_order_is_as_likely():
    orders = the("order")(4, SEEDS)
    found, counts = np.unique(orders, axis=0, return_counts=True)
    assert_array_equal(found, np.array(list(itertools.permutations(range(4)))), strict=True)
    assert stats.chisquare(counts).pvalue > UNLIKELY
    assert the("order")(0, 1).shape == (0,)


def test_neighbouring_seeds_and_counters_are_independent():
    draws = the("streams")(np.arange(300), 300)
    shares = draws[..., 0], special.ndtr(draws[..., 1]), special.gammainc(2, draws[..., 2])
    upper, pairs = np.triu_indices(300, 1), [(shares[0], shares[1]), (shares[0], shares[2])]
    for u in shares:
        pairs += [(u[::2], u[1::2]), (u[:, ::2], u[:, 1::2]), (u[1::2, :-1], u[::2, 1:])]
        pairs += [(u[upper], u.T[upper])]
    for x, y in pairs:
        counts, _, _ = np.histogram2d(x.ravel(), y.ravel(), 16, [[0, 1], [0, 1]])
        assert stats.chisquare(counts.ravel()).pvalue > UNLIKELY


def test_entries_are_drawn_as_scalars_are():
    a, b, seeds = [[0.3], [4]], [0.5, 1, 9], np.arange(6).reshape(2, 3)
    expected = [[the("beta")(a[i][0], b[j], seeds[i, j]) for j in range(3)] for i in range(2)]
    assert_array_equal(the("entries")(a, b, seeds), expected)


@pytest.mark.parametrize(
    ("name", "parameters"),
    [("beta", ([0.01, 0.7, 1, 60], [3, 0.2, 1, 1e9])), ("poisson", ([0.5, 9, 12, 1e15],))],
)
def test_targets_give_the_same_bits(name, parameters):
    seeds = SEEDS[:2001, None]
    assert_array_equal(the(name, "numba")(*parameters, seeds), the(name)(*parameters, seeds))


@pytest.mark.parametrize(
    ("name", "given", "bad"),
    [
        ("index", lambda n: (n,), [0, 2.5, 2.0**54]),
        ("exponential", lambda rate: (rate,), [0]),
        ("gamma", lambda shape: (shape,), [0]),
        ("beta", lambda a: (a, 1), [0]),
        ("beta", lambda b: (1, b), [0]),
        ("dirichlet", lambda alpha: ([1, alpha],), [0]),
        ("poisson", lambda mean: (mean,), []),
        ("binomial", lambda n: (n, 0.5), [2.5, 2.0**54]),
        ("binomial", lambda p: (3, p), [1.01]),
    ],
)
def test_parameters_outside_their_range_are_errors(name, given, bad):
    for value in [*bad, -1, inf, nan]:
        with pytest.raises(ValueError, match=f"{name}From: "):
            the(name)(*given(value), 0)


DERIVATIVES = """
open Prelude.Random
fn gamma(a: Scalar, seed: Scalar) ↦ let x ≔ gammaFrom(a, seed) in (x, ∂ x / ∂ a)
fn shares(a: Tensor[K], seed: Scalar) ↦
  (∂ betaFrom(a[0], a[1], seed)² / ∂ a, ∂ dirichletFrom(a, seed)[0]² / ∂ a)
fn twice(a: Scalar) ↦ ∂ (∂ gammaFrom(a, 0) / ∂ a) / ∂ a
"""


@pytest.mark.parametrize("shape", [0.02, 0.5, 1, 3, 40, 299, 301, 1e5])
def test_a_gamma_draw_keeps_its_quantile_as_its_shape_changes(shape):
    order = np.argsort(the("gamma")(shape, SEEDS))
    x, found = doorway(DERIVATIVES, "gamma", "loop")(shape, order[[5, 4000, 20_000, -50, -2, -1]])
    step, peer = 1e-5 * min(shape, np.sqrt(shape)), stats.gamma(shape)
    ahead, behind = (
        np.where(x < shape, other.ppf(peer.cdf(x)), other.isf(peer.sf(x)))
        for other in (stats.gamma(shape + step), stats.gamma(shape - step))
    )
    assert_allclose(found, (ahead - behind) / (2 * step), rtol=1e-5)


@pytest.mark.parametrize("alpha", [[1, 1, 2], [0.1, 0.4, 0.2], [30, 3, 0.5]])
def test_the_derivatives_of_beta_and_dirichlet_draws_are_unbiased(alpha):
    def second_moment(a):
        return stats.beta(a[0], a[1:].sum()).moment(2)

    steps = 1e-6 * np.eye(3)
    for found, n in zip(doorway(DERIVATIVES, "shares", "loop")(alpha, SEEDS), (2, 3), strict=True):
        differences = [
            second_moment((alpha + x)[:n]) - second_moment((alpha - x)[:n]) for x in steps
        ]
        miss = np.abs(found.mean(0) - np.array(differences) / 2e-6)
        assert np.all(miss <= 4 * stats.sem(found))


def test_a_second_derivative_by_a_shape_is_no_number():
    assert np.isnan(doorway(DERIVATIVES, "twice", "loop")(2))
