"""The benchmarks' programs against their hand-written peers, which run here as plain Python."""

import sys
from functools import cache
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
from harness import ROOT, assert_same

import hilbertc

JOBS = ROOT / "benchmarks" / "programs" / "jobs"


@cache
def peers():
    def njit(function=None, **_):
        return function or (lambda each: each)

    names, numba = {}, SimpleNamespace(njit=njit, prange=range)
    with (
        mock.patch.dict(sys.modules, numba=numba),
        mock.patch.object(sys, "path", [str(ROOT / "benchmarks"), *sys.path]),
    ):
        exec((ROOT / "benchmarks" / "peers" / "jobs.py").read_text(encoding="utf-8"), names)
    return names


@pytest.mark.parametrize("way", ["numpy", "numba"])
@pytest.mark.parametrize(
    ("job", "scale"),
    [
        ("Savings", 0.04),
        ("Perishable", 0.3),
        ("MonteCarlo", 0),
        ("Restock", 0),
        ("Dyna", 0.001),
        ("Sparse", 0),
    ],
)
def test_a_job_gives_what_its_peer_gives(job, scale, way):
    pytest.importorskip("gymnasium")
    (name, peer), arguments = peers()["JOBS"][job], peers()["arguments"](job, scale)
    with np.errstate(over="ignore"):
        expected = peer(*arguments)
    ours = getattr(hilbertc.load(JOBS / f"{job}.hb", target=way), name)
    assert_same(
        ours(*arguments), expected, rtol=1e-13 if job in ("Savings", "Perishable", "Sparse") else 0
    )
