"""hilbertc.replay on passes large enough to share: its threads, torch's, `fork` and exit."""

import importlib.util
import multiprocessing
import os
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

from hilbertc.replay import _sharing, cat_frames, done_to_mask, find_start_stop_traj

WHY = "this needs the `torchrl` extra: run `make torchrl`"
needs_torch = pytest.mark.skipif(not importlib.util.find_spec("torch"), reason=WHY)
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs `fork`")

# Many tiny frames, short frames, long frames, and frames whose colours come last.
SHAPES = [(3, 222_222, 5), (3, 3333, 401), (3, 333, 4001), (3, 333, 1001, 3)]


@pytest.fixture(autouse=True)
def five_cores(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(5)), raising=False)
    monkeypatch.setattr(_sharing._pool, "_cpu_quota", lambda: 5)
    monkeypatch.delenv("HILBERT_THREADS", raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)


def assert_stacks_of_three(shape, masked, given=np.asarray):
    rng, steps = np.random.default_rng(0), np.arange(shape[1])
    frames = rng.integers(256, size=shape, dtype=np.uint8)
    first = steps - steps % 50 if masked else 0
    mask = done_to_mask(steps % 50 == 49, 3) if masked else None
    shifted = [frames[:, np.maximum(steps - back, first)] for back in (2, 1, 0)]
    stacks = cat_frames(given(frames), 3, -1, time_dim=1 - len(shape), done_mask=mask)
    assert type(stacks) is type(given(frames))
    assert np.array_equal(stacks, np.concatenate(shifted, -1))


def assert_bounds_from_ids(length):
    ids = np.arange(2_000_001) // length
    lengths = find_start_stop_traj(trajectory=ids, at_capacity=False)[2]
    assert np.array_equal(lengths, np.bincount(ids))


def printed(script):
    """Run a script that has `check`, a pass that two threads share. Only a hang takes a minute."""
    opening = """
import os, threading, numpy as np
os.sched_getaffinity = lambda _: {0, 1}
def check(given=np.asarray):
    from hilbertc.replay import cat_frames
    frames = np.arange(1_000_000).reshape(-1, 10)
    stacks = np.asarray(cat_frames(given(frames), 2, -1, time_dim=-2))
    print(np.array_equal(stacks[1:], np.hstack([frames[:-1], frames[1:]])), flush=True)
"""
    words = [sys.executable, "-c", opening + script]
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True, timeout=60).stdout


@pytest.mark.parametrize("threads", ["1", "2", "5"])
@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_stacks(monkeypatch, shape, masked, threads):
    monkeypatch.setenv("HILBERT_THREADS", threads)
    assert_stacks_of_three(shape, masked)


@needs_torch
@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_stacks_of_tensors(shape, masked):
    assert_stacks_of_three(shape, masked, importlib.import_module("torch").from_numpy)


def test_callers_may_overlap():
    with ThreadPoolExecutor(4) as callers:
        list(callers.map(assert_bounds_from_ids, [1, 7, 200, 500_000] * 3))


@pytest.mark.parametrize("limit", ["1", "0", "many"])
def test_one_thread_is_the_callers(monkeypatch, limit):
    monkeypatch.setenv("HILBERT_THREADS", limit)
    seen = []
    _sharing.in_parts(lambda _: seen.append(threading.current_thread()), 100, 2**30)
    assert seen == [threading.current_thread()]
    assert not _sharing.suits_torch(2**30)


def test_a_helpers_failure_reaches_the_caller():
    caller, helped = threading.current_thread(), threading.Event()

    def work(_):
        if threading.current_thread() is not caller:
            helped.set()
            raise MemoryError("in a helper")
        helped.wait(60)

    with pytest.raises(MemoryError, match="in a helper"):
        _sharing.in_parts(work, 100, 2**30)


def test_the_caller_does_it_all_if_no_thread_can_start():
    script = """
def refuse(_): raise RuntimeError("can't start new thread")
threading.Thread.start = refuse
check()
"""
    assert printed(script).split() == ["True"]


def test_a_call_while_python_exits():
    assert printed("import atexit; check(); atexit.register(check)").split() == ["True"] * 2


def test_a_first_call_after_the_main_thread_has_ended():
    script = "threading.Thread(target=lambda: (threading.main_thread().join(), check())).start()"
    assert printed(script).split() == ["True"]


def test_ctrl_c_at_any_call_leaves_the_helpers_working():
    script = """
import itertools, sys
from hilbertc.replay._sharing import _pool, in_parts
_pool._cpu_quota = lambda: 2
check()
for count in itertools.count():
    calls = itertools.count()
    def interrupt(*_):
        if next(calls) == count: raise KeyboardInterrupt
    try:
        sys.setprofile(interrupt); in_parts(lambda _: None, 100, 2**30); sys.setprofile(None)
        break
    except KeyboardInterrupt:
        both = threading.Barrier(2)
        in_parts(lambda _: both.wait(30), 100, 2**30)
check(); print(count > 10)
"""
    assert printed(script).split() == ["True"] * 3


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's scheduler")
def test_the_callers_scheduling_is_left_alone():
    script = "policy = os.sched_getscheduler(0); check(); print(os.sched_getscheduler(0) == policy)"
    assert printed(script).split() == ["True"] * 2


def test_sleeping_helpers_keep_no_array_alive():
    rows = np.zeros(100)
    alive = weakref.ref(rows)
    _sharing.in_parts(rows.__getitem__, 100, 2**30)
    del rows
    assert alive() is None


FORKED = """
if not os.fork():
    import signal; signal.alarm(50)
    check(given); os._exit(0)
alive = threading.active_count()
os.wait(); check(given); print(alive)
"""


@posix_only
def test_no_thread_is_alive_across_a_fork():
    assert printed("given = np.asarray; check()" + FORKED).split() == ["True"] * 3 + ["1"]


@posix_only
@needs_torch
def test_a_forked_child_keeps_off_torchs_threads():
    script = "import torch; torch.set_num_threads(2); given = torch.from_numpy; check(given)"
    assert printed(script + FORKED).split() == ["True"] * 3 + ["1"]


@posix_only
@needs_torch
def test_so_does_a_worker_that_imports_replay_after_the_fork():
    script = """
import multiprocessing, signal, torch
torch.set_num_threads(2); torch.ones(4_000_000).exp()
def work():
    signal.alarm(50); check(torch.from_numpy)
multiprocessing.get_context("fork").Process(target=work).start()
"""
    assert printed(script).split() == ["True"]


def test_a_spawned_worker_may_use_them():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as worker:
        assert worker.submit(_sharing.suits_torch, 2**30).result()
