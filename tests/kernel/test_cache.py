"""The cache of machine code saves builds, and nothing that befalls it changes an answer."""

import importlib.util
import os
import pickle
import py_compile
import re
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from children import posix_only, printed
from harness import assert_same

import hilbertc
from hilbertc.cli import main

PROGRAM = """
fn grown(n) ↦ loop x ≔ 1 for t < n do 2 · x + 1
fn halved(x: Scalar) ↦ loop x ≔ x + [0, 0][min(x, 0)] while x > 1 do x / 2
"""
# It gives a module of the same length, whose `grown(3)` is 729 + 91 and not 15.
EDITED = PROGRAM.replace("2 · x", "9 · x")

COUNTING = """
{}
built, build = [], made._compile
made._compile = lambda text: built.append(text) or build(text)
print(int(made.grown(3)), "built" if built else "cached")
"""
IMPORTING = COUNTING.format("import made")
LOADING = COUNTING.format("import hilbertc; made = hilbertc.load('Made.hb', target='numba')")
each_start = pytest.mark.parametrize("script", [IMPORTING, LOADING], ids=["import", "load"])


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    compiled(PROGRAM)


def compiled(text, stem="Made"):
    Path(f"{stem}.hb").write_text(text, encoding="utf-8")
    assert main([f"{stem}.hb", "--target", "numba"]) == 0


def imported(name="made"):
    """Import a module afresh, as another process would. It lists what it has `built`."""
    spec = importlib.util.spec_from_file_location(name, Path(f"{name}.py").absolute())
    module = importlib.util.module_from_spec(spec)
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, name, module)
        patch.setattr("sys.dont_write_bytecode", False)
        spec.loader.exec_module(module)
    module.built, build = [], module._compile
    module._compile = lambda text: module.built.append(text) or build(text)
    return module


def builds(module, name, argument, expected):
    """Check a call's answer, and return how many pieces of machine code it had built."""
    before = len(module.built)
    assert getattr(module, name)(argument) == expected
    return len(module.built) - before


def files():
    return set(Path().rglob("*.kernel"))


@each_start
def test_a_second_process_builds_nothing(script):
    runs = [printed(script, ".", HILBERT_CACHE="cache") for _ in range(2)]
    assert runs == [["15", "built"], ["15", "cached"]]


@each_start
def test_an_unwritable_folder_costs_only_the_cache(script):
    # Permissions do not stop root, but a file where a folder should be stops everyone.
    (blocked := Path("__pycache__").absolute()).touch()
    places = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "HILBERT_CACHE"], blocked)
    assert printed(script, ".", **places) == ["15", "built"]
    assert not files()


DAMAGE = {
    "empty": lambda own, other: b"",
    "cut short": lambda own, other: own[:-9],
    "zeros": lambda own, other: bytes(len(own)),
    "one bit": lambda own, other: own[:200] + bytes([own[200] ^ 1]) + own[201:],
    "another kernel": lambda own, other: other,
    "another kernel's code": lambda own, other: own[:32] + other[32:],
}


def test_damaged_files_are_replaced():
    module = imported()
    module.halved(8)
    before = files()
    module.grown(3)
    (own,) = files() - before
    compiled(EDITED, "Other")
    imported("other").grown(3)
    (other,) = files() - before - {own}
    for name, damage in DAMAGE.items():
        own.write_bytes(damage(own.read_bytes(), other.read_bytes()))
        assert builds(imported(), "grown", 3, 15) == 1, name
    assert builds(imported(), "grown", 3, 15) == 0


def test_a_folder_in_a_file_s_place_is_done_without():
    imported().grown(3)
    for path in (before := files()):
        path.unlink()
        path.mkdir()
    assert builds(imported(), "grown", 3, 15) == len(before)
    assert files() == before


@posix_only
def test_a_full_disk_leaves_no_old_kernel_in_force():
    imported().grown(3)
    before = files()
    compiled(EDITED)
    py_compile.compile("made.py")
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99))"
    assert printed(full + IMPORTING, ".") == ["820", "built"]
    assert files() == before
    assert builds(imported(), "grown", 3, 820) == 1


@posix_only
def test_a_kill_during_a_write_leaves_no_kernel_in_force():
    imported().grown(3)
    compiled(EDITED)
    py_compile.compile("made.py")
    killed = """import resource, signal
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)"""
    assert printed(killed + IMPORTING, ".", status=-signal.SIGXFSZ) == []
    assert 500 in [path.stat().st_size for path in files()]
    assert builds(imported(), "grown", 3, 820) == 1


def test_processes_may_race_to_fill_and_empty_one_cache():
    compiled(EDITED, "Other")
    script = """
import pathlib, {0} as made
for _ in range(15):
    print(int(made.grown(3)))
    made._OBJECT_CODE.clear(), made._grown_loop_kernel._plans.clear()
    made._grown_loop_kernel.built.clear()
    for path in pathlib.Path("__pycache__").glob("[0-7]*.kernel"):
        path.unlink(missing_ok=True)
"""
    with ThreadPoolExecutor(3) as pool:
        runs = pool.map(lambda x: printed(script.format(x), "."), ["made", "other", "made"])
        assert list(runs) == [["15"] * 15, ["820"] * 15, ["15"] * 15]


def test_a_module_that_is_recompiled_within_a_second_is_seen():
    assert imported().grown(3) == 15
    before = os.stat("made.py")
    compiled(EDITED)
    assert os.stat("made.py").st_size == before.st_size
    os.utime("made.py", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert imported().grown(3) == 820


def test_stale_bytecode_is_refused_rather_than_mixed_with_a_new_text():
    imported()
    (bytecode,), before = Path("__pycache__").glob("made.*.pyc"), os.stat("made.py")
    stale = bytecode.read_bytes()
    compiled(EDITED)
    bytecode.write_bytes(stale)
    os.utime("made.py", ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(ImportError, match="delete any __pycache__"):
        imported()


RESTYLED = {
    "comments": lambda text: text.replace("\n    for ", "\n# a reader's note\n    for "),
    "tabs": lambda text: re.sub("(?m)^(    )+", lambda x: "\t" * (len(x[0]) // 4), text),
    "quotes": lambda text: re.sub('_EDITION = "(.*)"', r"_EDITION = '\1'", text),
}


@pytest.mark.parametrize("restyle", RESTYLED.values(), ids=RESTYLED)
def test_a_module_may_be_commented_or_reformatted(restyle):
    text = Path("made.py").read_text(encoding="utf-8")
    assert restyle(text) != text
    Path("made.py").write_text(restyle(text), encoding="utf-8")
    assert printed("import made; print(made.grown(3))", ".") == ["15.0"]


def test_an_old_import_keeps_its_program_and_spoils_no_new_one():
    old = imported()
    compiled(f"fn first(x) ↦ exp(x) + 1\n{EDITED}")
    new = imported()
    assert (old.grown(3), new.grown(3), imported().grown(3)) == (15, 820, 820)
    os.remove("made.py")
    assert_same(old.grown(np.full(20, 3)), [15] * 20)


def test_an_edit_builds_only_the_kernel_that_it_changes():
    module = imported()
    module.grown(3), module.halved(8)
    compiled(EDITED)
    module = imported()
    assert (builds(module, "halved", 8, 1), builds(module, "grown", 3, 820)) == (0, 1)


def test_programs_share_equal_kernels():
    imported().grown(3)
    compiled("fn bits(count) ↦ loop y ≔ 1 for k < count do 2 · y + 1", "Other")
    assert builds(imported("other"), "bits", 4, 31) == 0


def test_a_moved_line_builds_nothing_but_is_named_in_errors():
    for line, text in (3, PROGRAM), (5, f"-- a comment\nfn other(x) ↦ x + 1\n{PROGRAM}"):
        compiled(text)
        module = imported()
        with pytest.raises(ValueError, match=rf"index -1 .* \(Made.hb:{line}\b"):
            module.halved([1, -1])
    assert not module.built


def test_each_version_processor_and_setting_has_its_own_files(monkeypatch):
    imported().grown(3)
    triple, name, features = imported()._processor()
    changes = [
        lambda _: patch.setattr("llvmlite.__version__", "99.0"),
        lambda _: patch.setattr("llvmlite.binding.llvm_version_info", (99, 0, 0)),
        lambda module: setattr(module, "_processor", lambda: (triple, "generic", features)),
        lambda module: setattr(module, "_processor", lambda: (triple, name, "")),
    ]
    for change in changes:
        with monkeypatch.context() as patch:
            change(module := imported())
            assert builds(module, "grown", 3, 15) == len(module._OBJECT_CODE)
    monkeypatch.setenv("HILBERT_BOUNDSCHECK", "1")
    compiled("fn last(x: Tensor[N]) ↦ loop y ≔ 0 for a in x do a", "Other")
    imported("other").last([1, 2])
    monkeypatch.setenv("HILBERT_BOUNDSCHECK", "0")
    assert builds(imported("other"), "last", [1, 2], 2) > 0


def test_a_full_cache_drops_what_was_used_longest_ago():
    module = imported()
    module.grown(3)
    used, folder = files(), Path("__pycache__")
    for at in range(10):
        (folder / f"{at}.kernel").touch()
    for path in folder.iterdir():
        os.utime(path, (0, 0))
    (module := imported()).grown(3)
    module._MOST_CACHED_FILES = 10
    module._keep(folder / "00.kernel", b"")
    assert used < files() and len(files()) <= 10
    assert list(folder.glob("*.pyc"))


def test_machine_code_that_uses_scipy_is_not_run_without_it():
    text = """open Prelude.LinearAlgebra
fn shrunk(k, a: Tensor[N, N]) ↦ loop x ≔ a[0] for t < k do solve(a, x)"""
    compiled(text)
    script = "import made, numpy; print(made.shrunk(2, 2 * numpy.eye(32))[0])"
    without = f"import sys; sys.modules['scipy'] = None\n{script}"
    assert printed(script, ".") == printed(without, ".") == ["0.5"]


def test_kernels_need_no_file(monkeypatch):
    monkeypatch.setenv("HILBERT_CACHE", os.devnull)
    module = hilbertc.loads(PROGRAM, "Fileless", target="numba")
    assert module.grown(3) == 15
    Path("sent").write_bytes(pickle.dumps(module.halved))
    script = """import linecache, pickle
halved = pickle.load(open("sent", "rb"))
linecache.clearcache()
print(halved(12))"""
    assert printed(script, ".") == ["0.75"]
    assert not files()


def test_kernels_reach_dask_s_processes(monkeypatch):
    dask = pytest.importorskip("dask")
    monkeypatch.setenv("HILBERT_CACHE", os.devnull)
    grown = dask.delayed(hilbertc.loads(PROGRAM, "Sent", target="numba").grown)
    assert dask.compute(grown(3), grown(4), scheduler="processes", num_workers=1) == (15, 31)
