"""The thread pool, and how work is shared on it, with plain Python as the work."""

import gc
import importlib
import os
import subprocess
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from harness import ROOT

from hilbertc.replay import _sharing

# Only a hang takes this many seconds.
PATIENCE = 60


@pytest.fixture
def pool(monkeypatch):
    """The pool's module, on a machine of five cores with no limit set."""
    monkeypatch.syspath_prepend(ROOT / "templates")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(5)), raising=False)
    monkeypatch.delenv("HILBERT_THREADS", raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    return importlib.import_module("runtime.pool")


@pytest.fixture
def share():
    """Run `run(first, last)` on five threads, for parts of a count."""

    def shared(run, count, lead=0):
        def serve(parts):
            for part in parts:
                run(*part)

        _sharing._on_threads(serve, _sharing._even_parts(count, 20, lead), 5)

    return shared


@pytest.mark.parametrize(
    ("own", "openmp", "quota", "threads"),
    [
        (None, None, 64, 5),
        (None, None, 3, 3),
        ("4", None, 3, 3),
        (None, "2", 64, 2),
        (" ", "3,1", 64, 3),
        ("4", "2", 64, 4),
        (None, "9", 64, 5),
        (None, "0", 64, 5),
        (None, "auto", 64, 5),
    ],
)
def test_the_least_limit_holds(pool, monkeypatch, own, openmp, quota, threads):
    monkeypatch.setattr(pool, "_cpu_quota", lambda: quota)
    for name, value in {"HILBERT_THREADS": own, "OMP_NUM_THREADS": openmp}.items():
        if value:
            monkeypatch.setenv(name, value)
    assert pool._usable_threads() == threads


def version_1(folder, quota):
    return {f"{folder}/cpu.cfs_quota_us": quota, f"{folder}/cpu.cfs_period_us": 100_000}


@pytest.mark.parametrize(
    ("groups", "files", "cpus"),
    [
        ("0::/", {"cpu.max": "300000 100000"}, 3),
        ("0::/", {"cpu.max": "250000 100000"}, 2),
        ("0::/", {"cpu.max": "20000 100000"}, 1),
        ("0::/", {"cpu.max": "max 100000"}, None),
        ("0::/a/b:c", {"a/cpu.max": "100000 50000", "a/b:c/cpu.max": "400000 100000"}, 2),
        ("0::/a", {"b/cpu.max": "100000 100000"}, None),
        ("3:cpuset:/\n2:cpu,cpuacct:/docker/1f\n0::/", version_1("cpu,cpuacct", 400_000), 4),
        ("1:cpu:/a", version_1("cpu", -1) | version_1("cpu/a", 200_000), 2),
        ("1:cpu:/", version_1("cpu", -1), None),
        (None, {}, None),
    ],
)
def test_a_containers_quota(pool, tmp_path, groups, files, cpus):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | ({"proc/self/cgroup": groups} if groups else {})).items():
        if os.name != "posix" and ":" in name:
            pytest.skip("needs a colon in a folder's name")
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert pool._cpu_quota(str(tmp_path)) == (cpus or sys.maxsize)


@pytest.mark.parametrize("lead", [0, 8])
def test_each_unit_runs_once(share, lead):
    def run(first, last):
        parts.append((first, last))
        time.sleep(1e-4)

    for count in (1, 2, 8, 9, 17, 1003):
        parts = []
        share(run, count, lead)
        assert [at for part in sorted(parts) for at in range(*part)] == list(range(count))
        assert all(first < last for first, last in parts) and min(parts)[1] >= min(lead, count)


def test_large_work_gets_every_thread(share):
    together = threading.Barrier(5, timeout=PATIENCE)
    seen = set()
    share(lambda *_: (together.wait(), seen.add(threading.get_ident()))[1], 5)
    assert len(seen) == 5


def test_callers_may_nest_and_overlap(share):
    def table(_):
        cells = np.zeros((20, 20))

        def rows(first, last):
            for row in cells[first:last]:
                share(lambda a, b, row=row: np.add.at(row, range(a, b), 1), 20)

        share(rows, 20)
        return cells

    with ThreadPoolExecutor(4) as callers:
        assert np.array_equal(list(callers.map(table, range(8))), np.ones((8, 20, 20)))


def test_a_finished_call_keeps_no_array_alive(share):
    together, rows = threading.Barrier(5, timeout=PATIENCE), np.zeros(5)
    alive = weakref.ref(rows)
    gc.disable()
    try:
        share(lambda *_, rows=rows: rows.fill(together.wait()), 5)
        del rows
        assert alive() is None
    finally:
        gc.enable()


FORKS = """
import os, threading
from hilbertc.replay._sharing import _on_threads as spread
def together():
    meeting = threading.Barrier(3, timeout=60)
    spread(lambda parts: [meeting.wait() for _ in parts], [(0, 1)] * 3, 3)
for _ in range(20):
    together()
    if not os.fork():
        together(); os._exit(0)
    assert threading.active_count() == 1
    assert not os.path.isdir("/proc/self/task") or len(os.listdir("/proc/self/task")) == 1
    assert os.wait()[1] == 0
"""


@pytest.mark.skipif(os.name != "posix", reason="needs `fork`")
def test_a_fork_meets_no_helper_and_both_sides_get_new_ones():
    command = [sys.executable, "-W", "always", "-c", FORKS]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=PATIENCE)
    assert (done.returncode, done.stderr) == (0, "")
