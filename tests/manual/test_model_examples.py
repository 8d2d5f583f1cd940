"""The examples of learning and fitting, against NumPy and scikit-learn."""

import runpy
import sys

import numpy as np
import pytest
from harness import ROOT, assert_same
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPRegressor

import hilbertc

MODELS = ROOT / "examples" / "models"


@pytest.mark.parametrize(
    ("runner", "outcome"),
    [
        ("bandit.py", "It pays 1.30 on average, and is valued at 1.30."),
        ("live_cliff.py", "the greedy path returns -13."),
        ("xor.py", "Predictions: 0.00 1.00 1.00 0.00"),
    ],
)
def test_a_model_learns_as_numpy_does(runner, outcome, capsys):
    runpy.run_path(str(MODELS / runner), run_name="__main__")
    said = capsys.readouterr().out
    assert outcome in said and "NumPy agrees" in said


def test_the_network_takes_scikit_learn_s_step():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(20, 3)), rng.normal(size=(20, 1))
    ours = hilbertc.load(MODELS / "Xor.hb").Network(3, 5, seed=1)
    theirs = MLPRegressor(
        hidden_layer_sizes=[5], solver="sgd", alpha=0, momentum=0, learning_rate_init=0.1
    )
    theirs.partial_fit(x, y[:, 0])
    theirs.coefs_[:], theirs.intercepts_[:] = [ours.W1, ours.W2], [np.zeros(5), np.zeros(1)]
    theirs.partial_fit(x, y[:, 0])
    ours.Train(x, y, 0.1)
    assert_same((ours.W1, ours.W2), tuple(theirs.coefs_), 1e-12)


@pytest.mark.parametrize("target", ["numpy", "numba"])
@pytest.mark.parametrize("runner", ["line_fit.py", "nearest.py"])
def test_runner_agrees_with_numpy(runner, target, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [runner, "--target", target])
    runpy.run_path(str(MODELS / runner), run_name="__main__")
    assert "NumPy agrees" in capsys.readouterr().out


def test_the_examples_agree_with_scikit_learn():
    t, y = runpy.run_path(str(MODELS / "line_fit.py"))["points"]()
    model = LinearRegression().fit(t[:, None], y)
    expected = model.intercept_, model.coef_[0], model.score(t[:, None], y)
    assert_same(hilbertc.load(MODELS / "LineFit.hb").line(t, y), expected, 1e-12)

    spirals = runpy.run_path(str(MODELS / "nearest.py"))["spirals"]
    known, unseen, ks = spirals(200, 0), spirals(100, 1), [1, 6, 50]
    scores = [KNeighborsClassifier(k).fit(*known).score(*unseen) for k in ks]
    assert_same(
        hilbertc.load(MODELS / "Nearest.hb").accuracy(*unseen, *known, [0, 1, 2], ks), scores
    )
