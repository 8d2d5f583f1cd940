"""Machine code inside a process: the threads that share a batch, `fork` and Ctrl-C."""

import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from children import PATIENCE, posix_only, printed, python
from harness import ROOT, assert_same

import hilbertc
from hilbertc.cli import main
from hilbertc.replay import cat_frames
from hilbertc.replay._sharing import _pool as pool

LOOPS = """
def mixed(0, x) ≔ x
def mixed(k, x) ≔ mixed(k − 1, mod(5 · x + 1, 1021))
fn counted(n, x) ↦ mixed(n, x)

def remixed(0, n, x) ≔ x
def remixed(k, n, x) ≔ remixed(k − 1, n, mixed(n, x))
fn nested(n, x) ↦ remixed(2, n, x)

def sought(goal, x, steps) ≔
  if x = goal then steps else sought(goal, mod(5 · x + 1, 1021), steps + 1)
fn conditional(goal, x) ↦ sought(goal, x, 0)

def resought(0, goal, x, total) ≔ total
def resought(k, goal, x, total) ≔ resought(k − 1, goal, x, total + sought(goal, x + k − 1, 0))
fn conditionalInside(goal, x) ↦ resought(floor(x), goal, x, 0)

fn summed(n, x) ↦ sum(sum(mod(j, 5) · x for j < n) for i < 3)
fn squared(n, x) ↦ sum(sum(sum(mod(i + j, 2) · x for j < 10^14) for i < 2) for k < n − 6)

fn flipped(n, x) ↦
  sum(loop v ≔ [n, x, x] while most(abs(v)) > 6.5 do −v)
"""


def mixed(n, x):
    for _ in range(n):
        x = (5 * x + 1) % 1021
    return x


@pytest.fixture(scope="module")
def loops():
    return hilbertc.loads(LOOPS, name="Loops", target="numba")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A folder with Loops.hb and its modules, loops_numpy.py and loops_numba.py."""
    folder = tmp_path_factory.mktemp("loops")
    source = folder / "Loops.hb"
    source.write_text(LOOPS, encoding="utf-8")
    for target in ("numpy", "numba"):
        output = folder / f"loops_{target}.py"
        assert main([str(source), "--target", target, "-o", str(output)]) == 0
    return folder


@pytest.fixture
def started(monkeypatch):
    """Pretend that there are five cores, and list the threads that start."""
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(5)), raising=False)
    monkeypatch.delenv("HILBERT_THREADS", raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    pool._pool()._dismiss()
    threads, start = [], threading.Thread.start
    monkeypatch.setattr(threading.Thread, "start", lambda x: (threads.append(x), start(x)))
    return threads


@pytest.mark.parametrize(("limit", "threads"), [(None, 5), ("1", 1), ("2", 2), ("3", 3), ("9", 5)])
def test_results_do_not_depend_on_the_threads(loops, started, monkeypatch, limit, threads):
    x = np.arange(1003)
    loops.counted(1, 1)
    if limit:
        monkeypatch.setenv("HILBERT_THREADS", limit)
    assert_same(loops.counted(2_000, x), mixed(2_000, x))
    assert 1 + len(started) == min(threads, pool._cpu_quota())


def test_calls_modules_and_replay_share_their_threads(loops, started, monkeypatch):
    monkeypatch.setenv("HILBERT_THREADS", "2")
    other = hilbertc.loads(LOOPS, name="Raced", target="numba")
    for module in (loops, other, loops):
        assert_same(module.counted(2_000, np.arange(1003)), mixed(2_000, np.arange(1003)))
    cat_frames(np.zeros((100_000, 10)), 2, -1, time_dim=-2)
    assert 1 + len(started) == min(2, pool._cpu_quota())


@pytest.mark.parametrize("limit", ["1", "4"])
def test_rollouts_do_not_depend_on_the_threads(started, monkeypatch, limit):
    monkeypatch.setenv("HILBERT_THREADS", limit)
    rng = np.random.default_rng(0)
    p, pol = rng.dirichlet(np.ones(40), (40, 3)), rng.dirichlet(np.ones(3), 40)
    args = p, rng.normal(size=(40, 3)), pol, rng.random((3001, 100, 2)), np.zeros((101, 4))
    ours, expected = (
        hilbertc.load(ROOT / "examples" / "Episodes.hb", target=target).episode_of(*args)
        for target in ("numba", "numpy")
    )
    assert_same(ours, expected)
    assert 1 + len(started) == min(int(limit), pool._cpu_quota())


def test_counts_that_differ_across_threads(loops, started):
    counts = np.arange(3_000)
    orbit = [7]
    for _ in counts[1:]:
        orbit.append(mixed(1, orbit[-1]))
    assert_same(loops.counted(counts, 7), orbit)


@pytest.mark.parametrize(("n", "lanes"), [(3, 100), (1_000_000, 1)])
def test_no_thread_for_small_work_or_one_instance(loops, started, n, lanes):
    assert_same(loops.counted(n, np.full(lanes, 7)), [mixed(n, 7)] * lanes)
    assert not started


@pytest.mark.parametrize("limit", ["0", "-1", "many"])
def test_a_bad_limit_is_named(loops, monkeypatch, limit):
    monkeypatch.setenv("HILBERT_THREADS", limit)
    with pytest.raises(ValueError, match=f"HILBERT_THREADS.*{limit}"):
        loops.counted(2_000, np.arange(1003))


@pytest.mark.parametrize("target", ["numpy", "numba"])
def test_calls_from_several_threads_at_once(target):
    # A name of its own makes a new module, so the callers also race to compile it.
    counted = hilbertc.loads(LOOPS, name="Raced", target=target).counted
    together = threading.Barrier(4)

    def call(caller):
        together.wait(PATIENCE)
        return counted(1_000 + caller, np.arange(1003) + caller)

    with ThreadPoolExecutor(4) as pool:
        for caller, result in enumerate(pool.map(call, range(8))):
            assert_same(result, mixed(1_000 + caller, np.arange(1003) + caller))


@posix_only
def test_calls_after_fork(folder):
    script = """
import os, numpy as np, loops_numba as loops
total = lambda: print(int(loops.counted(2_000, np.arange(1003)).sum()))
total()
if child := os.fork():
    assert os.waitpid(child, 0)[1] == 0
total()
"""
    assert printed(script, folder) == [str(mixed(2_000, np.arange(1003)).sum())] * 3


INTERRUPTED = """
import os, signal, threading, traceback, numpy as np, loops_{target} as loops
signal.signal(signal.SIGINT, signal.default_int_handler)
loops.{name}(6, 1)
for lanes in (), (100,):
    try:
        print("calling")
        loops.{name}({forever}, np.ones(lanes))
    except KeyboardInterrupt as stop:
        print(any(x.filename == loops.__file__ for x in traceback.extract_tb(stop.__traceback__)))
    helpers = set(threading.enumerate()) - {{threading.current_thread()}}
    if not os.fork():  # which ends each helper, once it has dropped its work
        os._exit(0)
    for thread in helpers:
        thread.join()
    print(int(loops.{name}(6, 1)))
"""


@posix_only
@pytest.mark.parametrize("target", ["numpy", "numba"])
@pytest.mark.parametrize(
    ("name", "forever", "answer"),
    [
        ("counted", 1e15, mixed(6, 1)),
        ("nested", 1e15, mixed(12, 1)),
        ("conditional", -1, 1),
        ("conditional_inside", -1, 1),
        ("summed", 1e15, 30),
        ("squared", 7, 0),
        ("flipped", 7, 8),
    ],
)
def test_ctrl_c_stops_a_call_and_the_module_still_works(folder, target, name, forever, answer):
    with python(INTERRUPTED.format(target=target, name=name, forever=forever), folder) as process:
        for _ in ("one instance", "a batch"):
            assert process.stdout.readline() == "calling\n"
            time.sleep(0.2)
            process.send_signal(signal.SIGINT)
            assert process.stdout.readline() == "True\n"
            assert process.stdout.readline() == f"{answer}\n"
