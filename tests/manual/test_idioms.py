"""Each row of docs/idioms.md gives the same value in Python and in Hilbert."""

import re

import numpy as np
import pytest
from harness import ROOT, assert_same

import hilbertc

PAGE = (ROOT / "docs" / "idioms.md").read_text(encoding="utf-8")
ROWS = [
    pytest.param(section.split()[0], python, hilbert, id=python)
    for section in PAGE.split("\n## ")
    for python, hilbert in re.findall(r"(?m)^\| `(.*)` \| `(.*)` \|$", section)
]
PROGRAM = """
open Prelude.Tensors
open Prelude.Worlds
fn f(x: Tensor[N], y: Tensor[N], m: Tensor[N, N], ids: Index[N], i: Index,
     p: Tensor[N, A, N], r: Tensor[N, A]) ↦ let world ≔ denseWorld(p, r) in {}
"""


def arguments():
    rng = np.random.default_rng(0)
    x, y, *rows = rng.normal(size=(6, 4))
    p, r = rng.dirichlet(np.ones(4), (4, 3)), rng.random((4, 3))
    return {
        "x": x,
        "y": y,
        "m": np.array(rows),
        "ids": np.array([2, 0, 2, 1]),
        "i": 1,
        "p": p,
        "r": r,
    }


def in_python(library, text):
    names = arguments()
    if library == "JAX":
        jax = pytest.importorskip("jax")
        names = {name: jax.numpy.asarray(value) for name, value in names.items()}
        return eval(text, {"jax": jax, "lax": jax.lax, **names})
    if library == "quantecon":
        markov = pytest.importorskip("quantecon.markov")
        names |= vars(markov) | {"dp": markov.DiscreteDP(names["r"], names["p"], 0.9)}
    return eval(text, {"np": np, **names})


@pytest.mark.parametrize(("library", "python", "hilbert"), ROWS)
def test_both_sides_agree(library, python, hilbert):
    actual = hilbertc.loads(PROGRAM.format(hilbert)).f(**arguments())
    assert_same(actual, in_python(library, python), 1e-5 if library == "JAX" else 1e-9)
