"""Prelude.Markov against quantecon."""

import numpy as np
import pytest
from harness import assert_same, doorway
from numpy.testing import assert_allclose
from scipy import stats

approximation = pytest.importorskip("quantecon.markov.approximation")
pytestmark = pytest.mark.filterwarnings("ignore:The API of")

PROGRAM = """open Prelude.Markov
fn tauchenChain(n, ρ, σ) ↦ tauchen(n, ρ, σ)
fn narrow(n, ρ, σ) ↦ tauchen(n, ρ, σ, width ≔ 2)
fn rouwenhorstChain(n, ρ, σ) ↦ rouwenhorst(n, ρ, σ)
fn tauchenMoves(v: Tensor[2]) ↦ ∂ tauchen(4, v[0], v[1]) / ∂ v
fn rouwenhorstMoves(v: Tensor[2]) ↦ ∂ rouwenhorst(4, v[0], v[1]) / ∂ v
"""


def the(name):
    return doorway(PROGRAM, name, "loop")


def peer(name, *given, **more):
    chain = getattr(approximation, name)(*given, **more)
    return chain.state_values, chain.P


@pytest.mark.parametrize("given", [(2, 0.5, 1), (7, 0.9, 0.1), (12, -0.6, 2), (25, 0.99, 0.01)])
def test_the_chains_are_quantecons(given):
    assert_same(the("tauchenChain")(*given), peer("tauchen", *given), 1e-13)
    assert_same(the("narrow")(*given), peer("tauchen", *given, n_std=2), 1e-13)
    assert_same(the("rouwenhorstChain")(*given), peer("rouwenhorst", *given), 1e-13)


def test_a_small_chance_keeps_its_digits():
    grid, p = the("tauchenChain")(3, 0.98, 1)
    assert_allclose([p[0, 2], p[2, 0]], stats.norm.sf(1.48 * grid[2]), rtol=1e-11)


@pytest.mark.parametrize("name", ["tauchen", "rouwenhorst"])
def test_derivatives_match_differences_of_quantecon(name):
    point = np.array([0.8, 0.3])
    found = the(f"{name}Moves")(point)
    for at, step in enumerate(1e-6 * np.eye(2)):
        ahead, behind = peer(name, 4, *(point + step)), peer(name, 4, *(point - step))
        for own, a, b in zip(found, ahead, behind, strict=True):
            assert_allclose(own[..., at], (a - b) / 2e-6, atol=1e-7)


@pytest.mark.parametrize("name", ["tauchenChain", "rouwenhorstChain"])
def test_one_state_stays_at_0_and_a_process_that_does_not_settle_is_refused(name):
    assert_same(the(name)(1, 0.5, 1), ([0], [[1]]))
    for given in [(0, 0.5, 1), (3, 1, 1), (3, 0.5, 0), (3, np.nan, 1)]:
        with pytest.raises(ValueError, match="a chain needs"):
            the(name)(*given)
