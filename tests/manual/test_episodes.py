"""The example's three doorways on cases small enough to work out by hand."""

import re
import shutil
import subprocess
import sys

import demo
import numpy as np
import pytest
from harness import ROOT, WAYS, assert_same, doorway

EPISODES = (ROOT / "examples" / "Episodes.hb").read_text(encoding="utf-8")


@pytest.mark.parametrize("way", WAYS)
def test_two_state_episode(way):
    p = [[[1, 0], [0, 1]], [[0, 1], [1, 0]]]
    episode = doorway(EPISODES, "episodeOf", way)(
        p, [[0, 0], [1, 0]], [[0, 1], [1, 0]], np.full((3, 2), 0.5), np.zeros((4, 4))
    )
    assert_same(episode, [[0, 1, 0, 1], [1, 0, 1, 1], [1, 0, 1, 1], [1, 0, 0, 0]])


@pytest.mark.parametrize("way", WAYS)
def test_sampled_index_is_an_integer(way):
    index = doorway(EPISODES, "sampledIndex", way)([0.2, 0.5, 0.3], 0.6)
    assert index == 1
    assert type(index) is np.int64


@pytest.mark.parametrize("way", WAYS)
def test_replay_rows(way):
    rows = doorway(EPISODES, "replayRows", way)([[1, 2], [3, 4], [5, 6]], [2, 0])
    assert_same(rows, [[5, 6], [1, 2]])


def test_the_demo_estimates_the_true_chance_in_both_ways(tmp_path):
    for name in ("Episodes.hb", "Reaching.hb", "demo.py"):
        shutil.copy(ROOT / "examples" / name, tmp_path)
    for words in (["-m", "hilbertc", "Episodes.hb"], ["demo.py"]):
        shown = subprocess.check_output([sys.executable, *words], cwd=tmp_path, encoding="utf-8")
    moves = demo.frozen_lake()[0][range(16), demo.BEST_ACTIONS]
    truth = np.linalg.matrix_power(moves, demo.TURNS)[0, demo.GOAL]
    estimates = re.findall(r"success is ([\d.]+) ± ([\d.]+)", shown)
    assert [abs(float(x) - truth) < 2 * float(margin) for x, margin in estimates] == [True, True]
