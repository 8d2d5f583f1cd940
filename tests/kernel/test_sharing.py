"""Loops that threads share inside a kernel: their bits, their errors, Ctrl-C and `fork`."""

import gc
import os
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pytest
from children import PATIENCE, posix_only, printed
from harness import assert_same

import hilbertc
from hilbertc.cli import main

PROGRAM = """
fn swept(v: Tensor[S], n) ↦
  loop v ≔ v for t < n do [most(v[mod(s + a, S)] / (a + 1) for a < 3) + 1 for s < S]
fn total(x: Tensor[N]) ↦ (sum(exp(x[i]) for i < N), argmax(floor(x[i]) for i < N))
fn totals(x: Tensor[N], n) ↦ loop y ≔ 0 for t < n do sum(exp(x[i] − y) for i < N) / N
fn best(x: Tensor[N], n) ↦
  loop high ≔ 0, low ≔ 0, top ≔ 0 for t < n do (argmax(x + t), argmin(x + t), most(x + t))
fn rows(x: Tensor[N, K]) ↦ sum(exp(x[i]) for i < N)
fn rowTotals(x: Tensor[N, K], n) ↦
  loop y ≔ zeros(x[0]) for t < n do sum(exp(x[i] − y) for i < N) / N

def counted(n) ≔ loop k ≔ 0 while k ≠ n do mod(k + 1, 2^40)
fn checked(x: Tensor[N], n) ↦
  loop y ≔ 0 for t < n do
    y + sum(let k ≔ counted(abs(x[i]) + t) in require(x[i] ≥ 0, k, "entry {}", i) for i < N)
"""
THREADS = [1, 2, 3, 5]
normal = lambda *shape: np.random.default_rng(0).normal(size=shape)  # noqa: E731


@pytest.fixture(scope="module")
def module():
    return hilbertc.loads(PROGRAM, "Shared", target="numba")


@pytest.fixture
def threads(module, monkeypatch):
    """Set the number of threads, on a machine of five cores."""
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(5)), raising=False)
    monkeypatch.setattr(module, "_cpu_quota", lambda: 5)
    monkeypatch.setenv("HILBERT_THREADS", "5")
    return lambda count: monkeypatch.setenv("HILBERT_THREADS", str(count))


@pytest.fixture
def on_any_threads(module, threads):
    """Make a call on each number of threads, and return the one result that all must give."""

    def call(function, *arguments, is_shared=True):
        results = []
        for count in THREADS:
            threads(count)
            module._pool()._dismiss()
            results.append(function(*arguments))
            assert_same(results[-1], results[0])
            assert bool(module._pool()._threads) == (count > 1) or not is_shared
        return results[0]

    return call


def swept(v, n):
    for _ in range(n):
        v = np.max([np.roll(v, -a, -1) / (a + 1) for a in range(3)], 0) + 1
    return v


def totals(x, n):
    y = 0
    for _ in range(n):
        y = np.exp(x - y).mean(0)
    return y


def test_a_sum_has_the_same_bits_on_any_number_of_threads(module, on_any_threads):
    x = normal(300_007)
    assert_same(on_any_threads(module.total, x), (np.exp(x).sum(), np.floor(x).argmax()), 1e-13)
    assert_same(on_any_threads(module.totals, x, 3), totals(x, 3), 1e-13)


def test_so_has_a_sum_of_tensors(module, on_any_threads):
    x = normal(40_003, 9)
    assert_same(on_any_threads(module.rows, x), np.exp(x).sum(0), 1e-12)
    in_a_loop = on_any_threads(module.row_totals, x, 3, is_shared=False)
    assert_same(in_a_loop, totals(x, 3), 1e-12)


@pytest.mark.parametrize("planted", [9, -9, np.nan, np.inf, -np.inf])
def test_the_first_of_equal_extremes_wins(module, on_any_threads, planted):
    for places in [0, 200_002], [200_002], [77_777, 77_778, 150_000], slice(None):
        x = np.floor(normal(200_003)).clip(-2, 2)
        x[places] = planted
        assert_same(on_any_threads(module.best, x, 2), (x.argmax(), x.argmin(), x.max() + 1))


def test_each_entry_counts_once_wherever_the_parts_end(module, threads):
    for length in [0, 1, 15, 17, *range(1000, 90_000, 4099)]:
        v = normal(length)
        assert_same(module.swept(v, 3), swept(v, 3))
        assert module.checked(np.ones(length), 2) == 3 * length


@pytest.mark.parametrize("batch", [(2,), (3,), (2, 3)])
def test_the_instances_of_a_small_batch_share_their_loops_too(module, on_any_threads, batch):
    x = normal(*batch, 60_001)
    assert_same(on_any_threads(module.swept, x, 3), swept(x, 3))
    alone = [module.totals(each, 3) for each in x.reshape(-1, 60_001)]
    assert_same(on_any_threads(module.totals, x, 3), np.reshape(alone, batch))


@pytest.mark.parametrize("states", [50, 200_000])
def test_python_does_nothing_for_each_sweep(module, threads, states):
    def calls(sweeps):
        seen = []
        sys.setprofile(lambda frame, event, _: event == "call" and seen.append(frame))
        try:
            result = module.swept(v, sweeps)
        finally:
            sys.setprofile(None)
        return len(seen), result

    threads(2)
    v = normal(states)
    module.swept(v, 200)
    # A caller that waits long for a helper also lets Python look for signals, on a busy machine.
    count, result = min((calls(200) for _ in range(5)), key=lambda found: found[0])
    assert count < 100
    assert_same(result, swept(v, 200))


@pytest.mark.parametrize("count", THREADS)
def test_the_first_error_wins_though_it_comes_last(module, threads, count):
    threads(count)
    x = np.ones((2, 20_000))
    x[0, [5000, 9000, 19_999]], x[1] = [-1e6, -1, -1], -1
    with pytest.raises(ValueError, match=r"entry 5000\b"):
        module.checked(x[0], 2)
    with pytest.raises(ValueError, match=r"entry 5000\b"):
        module.checked(x, 2)


def test_an_error_ends_the_later_parts_that_would_never_end(module, threads):
    x = np.full(20_000, 0.5)
    x[:100] = -1e6
    with pytest.raises(ValueError, match=r"entry 0\b"):
        module.checked(x, 1)
    assert module.checked(np.ones(20_000), 1) == 20_000


def test_several_threads_may_call_at_once(module, threads):
    together, x = threading.Barrier(4), normal(8, 50_000)

    def call(v):
        together.wait(PATIENCE)
        return [(module.swept(v, 3), module.totals(v, 3)) for _ in range(10)]

    with ThreadPoolExecutor(4) as pool:
        for v, results in zip(x, pool.map(call, x), strict=True):
            for each in results:
                assert_same(each, (swept(v, 3), module.totals(v, 3)))


def test_the_caller_does_all_the_work_if_no_thread_can_start(module, threads, monkeypatch):
    module._pool()._dismiss()
    monkeypatch.setattr(module, "_IDLE_CREWS", {})
    monkeypatch.setattr(threading.Thread, "start", mock.Mock(side_effect=RuntimeError))
    v = normal(200_000)
    assert_same(module.swept(v, 3), swept(v, 3))
    assert threading.Thread.start.called


def test_a_finished_call_keeps_no_array_alive(module, threads):
    module.swept(normal(200_000), 3)
    gc.disable()
    try:
        v = normal(200_001)
        result = module.swept(v, 3)
        alive = weakref.ref(v), weakref.ref(result if result.base is None else result.base)
        del v, result
        assert [each() for each in alive] == [None, None]
    finally:
        gc.enable()


def test_failures_use_up_no_locks(module, threads):
    x = np.full(20_000, -1.0)
    module.checked(-x, 1)
    with mock.patch.object(module, "_Crew", side_effect=AssertionError):
        for _ in range(10):
            with pytest.raises(ValueError, match="entry 0"):
                module.checked(x, 1)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shared")
    (folder / "Shared.hb").write_text(PROGRAM, encoding="utf-8")
    assert main([str(folder / "Shared.hb"), "--target", "numba"]) == 0
    return folder


# `checked` never ends if an entry is not whole.
START = """
import os, signal, sys, threading, time, warnings, numpy as np, shared
warnings.simplefilter("ignore")
signal.signal(signal.SIGINT, signal.default_int_handler)
shared._usable_threads = lambda: 3
N = 20_000

def seconds(thread):
    return time.clock_gettime(time.pthread_getcpuclockid(thread.ident))

def wait_for_busy_helpers(count):
    helpers = lambda: [x for x in threading.enumerate() if x.name == "hilbert" and x.ident]
    while sum(seconds(x) > 0.05 for x in helpers()) < count:
        time.sleep(0.01)

def works():
    return shared.checked(np.ones(N), 2) == 3 * N
"""
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs each thread's clock")


@linux_only
@pytest.mark.parametrize(
    ("x", "busy"),
    [
        ("np.full(N, 0.5)", 2),
        ("np.full((2, N), 0.5)", 2),
        ("np.full(600, 0.5)", 2),
        # The caller begins with the first third, and is slow enough that a helper takes the next.
        ("np.r_[3e7, np.ones(N // 2), 0.5, np.ones(N // 2)]", 1),
    ],
    ids=["on every thread", "in a batch", "guessed to be short", "while the caller waits"],
)
def test_ctrl_c_stops_a_shared_loop(folder, x, busy):
    script = f"""{START}
def press():
    wait_for_busy_helpers({busy})
    time.sleep(0.1)
    os.kill(os.getpid(), signal.SIGINT)

threading.Thread(target=press).start()
try:
    shared.checked({x}, 1)
except KeyboardInterrupt:
    helpers = list(shared._pool()._threads)
    shared._pool()._dismiss()
    for each in helpers:
        each.join()
    print(works())
"""
    assert printed(script, folder) == ["True"]


@posix_only
@pytest.mark.parametrize("count", [1, 3])
def test_ctrl_c_stops_a_long_batch_of_short_loops(folder, count):
    script = f"""{START}
shared._usable_threads = lambda: {count}
x = np.broadcast_to(np.zeros(10**6), (10**6, 10**6))
shared.total(x[:2])
threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    shared.total(x)
except KeyboardInterrupt:
    print(works())
"""
    assert printed(script, folder) == ["True"]


@posix_only
def test_what_a_signal_s_handler_raises_reaches_the_caller(folder):
    script = f"""{START}
def ring(*_):
    print(works())
    raise TimeoutError

works()
signal.signal(signal.SIGALRM, ring)
signal.setitimer(signal.ITIMER_REAL, 0.1)
try:
    shared.checked(np.full(N, 0.5), 1)
except TimeoutError:
    print(works())
"""
    assert printed(script, folder) == ["True", "True"]


def test_ctrl_c_at_any_stage_of_a_build_is_heard_and_spoils_nothing(folder):
    script = f"""{START}
def press(frame, event, _):
    global left
    if event == "call" and frame.f_globals is vars(shared) and not (left := left - 1):
        sys.setprofile(None)
        raise KeyboardInterrupt

for attempt in range(999):
    left = int(1.3 ** attempt)
    sys.setprofile(press)
    try:
        is_right = works()
        break
    except KeyboardInterrupt:
        pass
sys.setprofile(None)
print(attempt > 25, left > 0, is_right)
other = threading.Thread(target=lambda: print(int(shared.swept([1, 2], 1).sum())))
other.start()
"""
    assert printed(script, folder) == ["True", "True", "True", "5"]


def test_ctrl_c_is_not_lost_while_llvmlite_frees_an_object():
    def press(frame, event, _):
        if event == "call" and frame.f_code.co_name == "__del__" and "llvmlite" in str(frame):
            sys.setprofile(None)
            raise KeyboardInterrupt

    f, hook = hilbertc.loads("fn f(x) ↦ x + 1", "Stopped", target="numba").f, sys.unraisablehook
    sys.setprofile(press)
    try:
        with pytest.raises(KeyboardInterrupt):
            f(1)
    finally:
        sys.setprofile(None)
    assert sys.unraisablehook is hook
    assert f(1) == 2


def test_a_module_may_be_reloaded_while_its_helpers_spin(folder):
    script = f"""{START}
import gc, importlib
shared._SPINS = 10**12
print(works())
importlib.reload(shared), gc.collect(), time.sleep(0.1)
print(works())
"""
    assert printed(script, folder) == ["True", "True"]


FORK = """
if not (child := os.fork()):
    signal.alarm(60)
    print(works(), len(shared._pool()._threads))
    os._exit(0)
assert os.waitpid(child, 0)[1] == 0
print(works())
"""
BEFORE_A_FORK = {
    "after helpers have run": "works()",
    "during another thread's build": """
inside, build = threading.Event(), shared._object_code
shared._object_code = lambda *given: (inside.set(), time.sleep(0.02), build(*given))[2]
threading.Thread(target=works).start()
inside.wait()""",
    "during another thread's call": """
threading.Thread(target=shared.checked, args=(np.full(N, 0.5), 1), daemon=True).start()
wait_for_busy_helpers(2)""",
}


@linux_only
@pytest.mark.parametrize("when", BEFORE_A_FORK)
def test_both_sides_of_a_fork_can_share_loops(folder, when):
    assert printed(START + BEFORE_A_FORK[when] + FORK, folder) == ["True", "2", "True"]
