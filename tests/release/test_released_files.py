"""Modules and pickles that the releases wrote."""

import importlib
import pickle
import shutil
import sys
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
from harness import assert_same

from hilbertc.cli import main
from hilbertc.interop import blockwise
from release.calls import ROLLOUT

STORED = Path(__file__).parent / "stored"
on_both_targets = pytest.mark.parametrize("target", ["numpy", "numba"])


@pytest.fixture
def module_file(tmp_path, monkeypatch):
    """Where to put the module `stored`, so that it can be imported."""
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path / "stored.py"
    sys.modules.pop("stored", None)


def episode(p, r, pol, draws):
    log, state = np.zeros((len(draws) + 1, 4)), 0
    for t, (u, v) in enumerate(draws):
        action = np.searchsorted(pol[state].cumsum(), u, "right")
        successor = np.searchsorted(p[state, action].cumsum(), v, "right")
        log[t] = state, action, r[state, action], successor
        state = log[t + 1, 0] = successor
    return log


def assert_whole(table):
    """The table had learnt from one step. It shows that, learns on, and can be saved again."""
    assert repr(table) == "Table(3, 2, 0.9)"
    assert_same((table.Q, table.Steps), ([[0, 0], [5, 0], [0, 0]], 1))
    table.Train([0, 0], [0, 1], [0, 1], [1, 0], [False, False], 0.5)
    for protocol in 2, 5:
        again = pickle.loads(pickle.dumps(table, protocol))
        assert_same((again.Best(), again.Steps), ([2.25, 5, 0], 3))


@on_both_targets
def test_a_module_runs_through_blockwise(module_file, target):
    shutil.copy(STORED / f"stored_{target}.py", module_file)
    module = importlib.import_module("stored")
    p, r, pol, draws, log = ROLLOUT
    logs = blockwise(module.episode_of, p, r, pol, da.from_array(draws, (2, -1, -1)), log)
    assert_same(logs.compute(scheduler="sync"), [episode(p, r, pol, each) for each in draws])

    x = np.array([[1, 3, 2], [6, 5, 4]])
    lazy = blockwise(module.Stored.Summary, da.from_array(x, (1, 2)), scale=2)
    assert [each.dtype for each in lazy] == [np.float64, np.int64, np.float64]
    for results in da.compute(*lazy, scheduler="sync"), module.summary(x, 2):
        assert_same(results, (2 * x.cumsum(1), [1, 0], x > 2))


@on_both_targets
def test_a_pickle_that_carries_its_module_opens(target):
    assert_whole(pickle.loads((STORED / f"loaded_{target}.pickle").read_bytes()))


def test_a_pickle_whose_methods_are_kernels_opens_and_runs_them():
    planner = pickle.loads((STORED / "618bcc4" / "loaded_numba.pickle").read_bytes())
    assert_same(planner.V, [4, 0, 4])
    planner.Train([1, 3])
    assert_same(pickle.loads(pickle.dumps(planner)).Gaps(), [0, 4, 4])
    module = sys.modules[type(planner).__module__]
    assert sum(bool(getattr(each, "signatures", ())) for each in vars(module).values()) >= 2


@pytest.mark.parametrize(("target", "protocol"), [(None, 5), ("numpy", 2), ("numba", 5)])
def test_a_pickle_that_names_its_module_opens(module_file, target, protocol):
    """The module is compiled afresh for a target, or else is the one that the release wrote."""
    if target:
        assert main([str(STORED / "Stored.hb"), "--target", target, "-o", str(module_file)]) == 0
    else:
        shutil.copy(STORED / "stored_numpy.py", module_file)
    assert_whole(pickle.loads((STORED / f"imported_{protocol}.pickle").read_bytes()))
