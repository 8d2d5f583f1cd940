"""Generated modules pass a user's type checkers, and calls to them are typed."""

import re
import subprocess
import sys

import pytest

from hilbertc.cli import main
from hilbertc.target import TARGETS

SOURCE = """
open Prelude.Decisions
open Prelude.Trajectories

fn episodeOf(p, r, pol, draws, tr) ↦ rollout(p, r, pol, draws, tr)
fn solved(p, r, gamma) ↦ policyIterated(p, r, gamma)
fn summary(x: Tensor[N]): (Scalar, Mask[N]) ↦ (most(x), x > 0)
fn triangle(n) ↦ einsum("k->", range(n))

fn moved(p, dt ≔ 0.5, steps ≔ [0, dt]): {nextPlace: Scalar, path: {rises: Mask[2]}} ↦
  {nextPlace ≔ p.place + dt · p.speed, path ≔ {rises ≔ steps > p.place}}

model Net(n ≔ 2, p ≔ {rate ≔ 1 / n}) : Learner {
  weight layer : {w: Tensor[n], b: Scalar} from p.rate
  def scaled(by ≔ layer.b) ≔ by · layer
}

model Mean(n, rate) : Learner {
  weight mean : Tensor[n] from 0
  weight seen : Scalar from 0
  def gap(x: Tensor[n]) ≔ x − mean
  def train(x: Tensor[n]) {
    mean ≔ mean + rate · gap(x)
    seen ≔ seen + 1
  }
}
"""
USE = """
from typing import assert_type

import numpy as np
from numpy.typing import NDArray

import {module} as made

Reals = NDArray[np.float64]

assert_type(made.summary([1, 2]), tuple[np.float64 | Reals, NDArray[np.bool_]])
assert_type(made.Made.Solved([[[1]]], [[0]], gamma=0.5), tuple[Reals, NDArray[np.int64]])
made.triangle(count=3)  # wrong
made.triangle(dict(n=3).keys())  # wrong

moved = made.moved(dict(place=1, speed=[2, 3]), dt=0.1)
assert_type(moved["next_place"], np.float64 | Reals)
assert_type(moved["path"]["rises"], NDArray[np.bool_])
made.moved(moved["path"])
moved["nextPlace"]  # wrong
made.moved(3)  # wrong

net = made.Net(p=dict(rate=1))
net.Layer = net.Scaled()
assert_type(net.Scaled(2)["w"], Reals)

model = made.Mean(2, rate=0.5)
model.Train([1, 2])
model.Mean = [3, 4]
assert_type(model.Mean, Reals)
assert_type(model.Seen, np.float64)
assert_type(model.Gap([1, 2]), Reals)
made.Mean(2.5, 0.5)  # wrong
model.Seen = None  # wrong
"""
CHECKERS = {
    "mypy": ["mypy", "--config-file=", "."],
    "strict mypy": ["mypy", "--config-file=", "--strict", "."],
    "pyright": ["pyright", "--pythonpath", sys.executable],
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    source = folder / "Made.hb"
    source.write_text(SOURCE, encoding="utf-8")
    for target in TARGETS:
        assert main([str(source), "--target", target, "-o", str(folder / f"on_{target}.py")]) == 0
        (folder / f"use_{target}.py").write_text(USE.format(module=f"on_{target}"))
    return folder


@pytest.mark.parametrize("checker", CHECKERS)
def test_a_checker_finds_the_user_s_mistakes_and_no_others(checker, request):
    pytest.importorskip(CHECKERS[checker][0], reason="`make lint` installs it")
    command = [sys.executable, "-m", *CHECKERS[checker]]
    folder = request.getfixturevalue("project")
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
    found = set(re.findall(r"(\w+)\.py:(\d+):(?:\d+ -)? (?:error|warning)", done.stdout))
    wrong = [str(at) for at, line in enumerate(USE.split("\n"), 1) if line.endswith("# wrong")]
    assert found == {(f"use_{x}", at) for x in TARGETS for at in wrong}, done.stdout
