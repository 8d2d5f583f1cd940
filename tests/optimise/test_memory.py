"""Peak memory, as tracemalloc sees NumPy's allocations."""

import numpy as np
import pytest
import worlds
from harness import ROOT, assert_same, doorway, measured, tracing_memory

EPISODES = (ROOT / "examples" / "Episodes.hb").read_text(encoding="utf-8")
tuned = pytest.mark.parametrize("way", ["default", "loop", "numba"])


@tuned
@pytest.mark.parametrize(
    ("states", "actions", "sparse", "batch", "turns"),
    [
        (64, 4, True, (4000,), 50),
        (500, 6, True, (2000,), 50),
        (256, 8, False, (2000,), 50),
        (256, 8, False, (20_000,), 2),
        (500, 6, False, (), 1000),
    ],
)
def test_a_rollout_needs_at_most_twice_its_inputs_plus_its_output(
    way, states, actions, sparse, batch, turns
):
    w = worlds.world(np.random.default_rng(0), batch, turns, sparse, states, actions)
    episodes, peak = measured(doorway(EPISODES, "episodeOf", way), *w.values())
    assert episodes.nbytes <= peak <= 2 * sum(x.nbytes for x in w.values()) + episodes.nbytes


@tuned
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.uint8])
@pytest.mark.parametrize("step", [1, 2], ids=["contiguous", "strided"])
def test_picked_rows_neither_copies_nor_converts_the_buffer(way, dtype, step):
    rng = np.random.default_rng(0)
    buffer = np.zeros((1_000_000, 8 * step), dtype)[:, ::step]
    ids = rng.integers(len(buffer), size=256)
    buffer[ids] = rng.integers(256, size=(256, 8))
    rows, peak = measured(doorway(EPISODES, "replayRows", way), buffer, ids)
    assert_same(rows, buffer[ids])
    assert peak < 8 * rows.nbytes


@tuned
def test_consecutive_rows_need_no_indices(way):
    x = np.random.default_rng(0).random(1_000_000)
    text = "fn f(x: Tensor[T]) ↦ let at ≔ range(rows(x) − 1) in x[at + 1] − x[at]"
    steps, peak = measured(doorway(text, "f", way), x)
    assert_same(steps, np.diff(x))
    assert peak < 1.1 * steps.nbytes


@tuned
def test_a_small_result_keeps_no_large_value_alive(way):
    x = np.random.default_rng(0).random(400_000)
    function = doorway("fn f(x: Tensor[T]) ↦ cumulate(x)[range(3)]", "f", way)
    function(x)
    with tracing_memory() as traced:
        result, held = function(x), traced()[0]
    assert_same(result, np.cumsum(x)[:3])
    assert held < x.nbytes / 100
