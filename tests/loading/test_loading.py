"""`load`'s cache never changes an answer, and what it returns can be inspected and pickled."""

import ast
import copy
import inspect
import linecache
import multiprocessing
import os
import pickle
import shutil
import subprocess
import sys
import threading
import time
import traceback
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import cloudpickle
import pytest
from harness import ROOT

import hilbertc
from hilbertc import pipeline
from hilbertc.loading import cache

SUM = """
def summed(0, total) ≔ total
def summed(k, total) ≔ summed(k − 1, total + k)
fn triangle(n) ↦ summed(n, 0)
"""
COMPILER = {"lark", "jinja2", "black"}
COMPILER |= {f"hilbertc.{x}" for x in ("pipeline", "syntax", "check", "expand", "ir", "emit")}


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HILBERT_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def compilations(monkeypatch):
    """The name of each module that reaches the compiler."""
    names, compile_module = [], pipeline.compile_module

    def spy(source, name, *rest, **keywords):
        names.append(name)
        return compile_module(source, name, *rest, **keywords)

    monkeypatch.setattr(pipeline, "compile_module", spy)
    return names


def write(path, text):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(text, encoding="utf-8")


def python(code, root=ROOT):
    command = [sys.executable, "-c", f"import sys, hilbertc\n{code}"]
    environment = os.environ | {"PYTHONPATH": str(root)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_a_warm_load_imports_no_compiler():
    write("Sum.hb", f"open Prelude.Trajectories\nopen Shared\n{SUM}")
    write("Shared.hb", "def unused ≔ 1")
    code = (
        "print(hilbertc.load('Sum.hb').triangle(4), hilbertc.loads('fn f => 2').f(), *sys.modules)"
    )
    cold, warm = python(code), python(code)
    assert cold[:2] == warm[:2] == ["10.0", "2.0"]
    assert "jinja2" in cold
    assert not COMPILER & set(warm)


@pytest.mark.parametrize("changed", ["Main.hb", "A.hb", "lib/B.hb"])
def test_an_edit_is_seen_though_size_and_date_stay(changed, compilations):
    write("Main.hb", "open A\nfn f ↦ a + 1")
    write("A.hb", "open B\ndef a ≔ b + 1")
    write("lib/B.hb", "def b ≔ 1")
    assert [hilbertc.load("Main.hb", include="lib").f() for _ in range(2)] == [3, 3]
    before = os.stat(changed)
    write(changed, Path(changed).read_text(encoding="utf-8").replace("1", "5"))
    os.utime(changed, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert hilbertc.load("Main.hb", include="lib").f() == 7
    assert compilations == ["Main", "Main"]


def test_a_module_that_appears_earlier_on_the_path_or_vanishes_is_seen():
    def value():
        return hilbertc.loads("open Deep.N\nfn f ↦ n", include=["first", "second"]).f()

    os.mkdir("first"), os.mkdir("second")
    for n, folder in enumerate(["second", "first", "."]):
        write(f"{folder}/Deep/N.hb", f"def n ≔ {n}")
        assert value() == n
    shutil.rmtree("Deep"), shutil.rmtree("first")
    assert value() == 0
    shutil.rmtree("second")
    with pytest.raises(hilbertc.CompileError, match="unknown module"):
        value()


def test_the_same_relative_path_in_another_folder_is_another_program(tmp_path, monkeypatch):
    for n in (1, 2):
        monkeypatch.chdir(tmp_path)
        write(f"{n}/Main.hb", "open N\nfn f ↦ n")
        write(f"{n}/N.hb", f"def n ≔ {n}")
        monkeypatch.chdir(str(n))
        assert hilbertc.load("Main.hb").f() == n


def test_a_module_saved_during_compilation_is_not_remembered(monkeypatch):
    compile_module = pipeline.compile_module

    def saved_first(*arguments, **keywords):
        write("N.hb", "def n ≔ 2")
        return compile_module(*arguments, **keywords)

    write("N.hb", "def n ≔ 1")
    with monkeypatch.context() as patch:
        patch.setattr(pipeline, "compile_module", saved_first)
        assert hilbertc.loads("open N\nfn f ↦ n").f() == 2
    write("N.hb", "def n ≔ 1")
    assert hilbertc.loads("open N\nfn f ↦ n").f() == 1


def test_each_option_name_and_version_has_its_own_entry(compilations, monkeypatch):
    choices = [{}, {"name": "Other"}, {"target": "numba"}, {"unroll": 2}, {"shape": "v=3"}]
    choices += [{"optimise": False}, {"checked": True}, {"include": "lib"}]
    for options in choices * 2:
        hilbertc.loads("fn f(v, i) ↦ v[i]", **options)
    assert len(compilations) == len(choices)
    monkeypatch.setattr(hilbertc, "__version__", "99")
    hilbertc.loads("fn f(v, i) ↦ v[i]")
    assert len(compilations) == len(choices) + 1


def test_an_edit_to_the_compiler_or_the_prelude_is_seen(tmp_path):
    clone = tmp_path / "clone"
    for name in ("hilbertc", "prelude", "templates"):
        shutil.copytree(ROOT / name, clone / name)
    write(clone / "prelude/Mine.hb", "def n ≔ 1")
    show = "print(hilbertc.loads('open Prelude.Mine\\nfn f => n').f(), 'jinja2' in sys.modules)\n"
    assert python(show, clone) == ["1.0", "True"]
    edit = "with open('clone/prelude/Mine.hb', 'w') as file: file.write('def n := 2')\n"
    assert python(show + edit + show, clone) == ["1.0", "False", "2.0", "True"]
    write(clone / "prelude/Mine.hb", "def n ≔ 1")
    with open(clone / "hilbertc/optimise/algebra.py", "a") as file:
        file.write("# edited\n")
    assert python(show, clone) == ["1.0", "True"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda own, other: b"",
        lambda own, other: own[: len(own) // 2],
        lambda own, other: b"\xff\0" * 99,
        lambda own, other: own.replace(b"12345", b"12346"),
        lambda own, other: other,
    ],
    ids=["empty", "cut short", "noise", "one digit", "another entry"],
)
def test_a_damaged_entry_is_replaced(damage, compilations):
    hilbertc.loads("fn f ↦ 12345")
    (own,) = Path("cache").glob("*.entry")
    hilbertc.loads("fn f ↦ 2")
    (other,) = set(Path("cache").glob("*.entry")) - {own}
    own.write_bytes(damage(own.read_bytes(), other.read_bytes()))
    assert [hilbertc.loads("fn f ↦ 12345").f() for _ in range(2)] == [12345] * 2
    assert len(compilations) == 3


def test_a_cache_that_cannot_be_written_is_done_without(monkeypatch):
    write("file", "kept")
    monkeypatch.setenv("HILBERT_CACHE", "file/cache")
    for target in ("numpy", "numba"):
        assert hilbertc.loads("fn f(x) ↦ x + 41", target=target).f(1) == 42
    assert os.listdir() == ["file"]


def test_processes_may_fill_one_cache_at_once():
    code = "print(*(hilbertc.loads(f'fn f => {n % 6}').f() for n in range(12)))"
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(python, [code] * 3)) == [[f"{n % 6}.0" for n in range(12)]] * 3
    kept = sorted(path.suffix for path in Path("cache").iterdir())
    assert kept == [".doorway"] * 6 + [".entry"] * 6


def test_threads_load_one_at_a_time(monkeypatch):
    """Two that are inside `ast.parse` at once can make it raise `SystemError`."""
    parse, inside, company = ast.parse, threading.Lock(), []

    def watched(*arguments, **keywords):
        company.append(inside.locked())
        with inside:
            time.sleep(0.001)
            return parse(*arguments, **keywords)

    monkeypatch.setattr(ast, "parse", watched)
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda n: hilbertc.loads(f"fn f ↦ {n}").f(), range(8))
        assert list(results) == list(range(8))
    assert company and not any(company)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
@pytest.mark.parametrize(
    ("pause", "patience"),
    [("'Automaton' in code.co_names", 60), ("'twice' in code.co_names", 0)],
    ids=["importing the compiler", "running the module, and not waited for"],
)
def test_a_child_forked_during_a_load_can_load(pause, patience):
    code = f"""
import os, signal, threading, time
hilbertc.loading.lock.PATIENCE, paused = {patience}, threading.Event()

def pause(frame, event, _):
    code = frame.f_code
    if event == "call" and code.co_name == "<module>" and {pause}:
        sys.setprofile(None)
        paused.set()
        time.sleep(0.3)

def load():
    os.write(1, b"%d " % hilbertc.loads("fn twice(x) => 2 * x").twice(4))

threading.Thread(target=lambda: (sys.setprofile(pause), load())).start()
assert paused.wait(60)
if not (child := os.fork()):
    signal.alarm(60)
    load()
    os._exit(0)
os.waitpid(child, 0)
load()
"""
    assert python(code) == ["8"] * 3


def test_a_full_cache_drops_what_was_used_longest_ago(monkeypatch, compilations):
    monkeypatch.setattr(cache, "MOST_ENTRIES", 3)
    write("cache/notes.entry", "not ours")
    for name in "ABC":
        hilbertc.loads("fn f ↦ 1", name)
    for path in Path("cache").iterdir():
        os.utime(path, (0, 0))
    for name in "ADAB":
        hilbertc.loads("fn f ↦ 1", name)
    assert compilations == list("ABCDB")
    assert Path("cache/notes.entry").exists()


@pytest.mark.parametrize("target", ["numpy", "numba"])
def test_tracebacks_and_inspect_show_the_generated_code(target):
    module = hilbertc.loads('fn rootOf(x) ↦ require(x ≥ 0, sqrt(x), "negative")', target=target)
    for _ in range(2):
        with pytest.raises(ValueError, match="negative") as caught:
            module.root_of(-1)
        (frame,) = [x for x in traceback.extract_tb(caught.tb) if x.name == "root_of"]
        source = inspect.getsource(module.root_of)
        assert {"numpy": "_require(", "numba": "_kernel("}[target] in frame.line
        assert frame.line in source
        kernels = inspect.getsource(module).partition("def _root_of_")[2]
        assert "sqrt(" in {"numpy": source, "numba": kernels}[target]
        assert source in inspect.getsource(module)
        assert "RootOf = " in inspect.getsource(module.Hilbert)
        linecache.clearcache()


def test_inspect_shows_a_model():
    model = hilbertc.loads("model M(n) : Learner { weight w : Tensor[n] from 0 }").M
    assert inspect.getsource(model).startswith("class M(")
    assert inspect.getdoc(model.W) == "The weight `w`, a Tensor[n]."


# Tests before this one leave threads, of which `fork` warns.
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods()[:2])
def test_doorways_reach_workers_that_have_no_cache_and_no_source(method, monkeypatch):
    write("file", "")
    monkeypatch.setenv("HILBERT_CACHE", "file/cache")
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        pool.submit(int).result()  # the worker starts before the modules exist
        write("Sum.hb", f"{SUM}\nfn {method} ↦ 0")
        module = hilbertc.load("Sum.hb")
        os.remove("Sum.hb")
        jitted = hilbertc.loads(f"fn {method}(x) ↦ x / 2", target="numba")
        assert list(pool.map(module.Sum.Triangle, range(5))) == [0, 1, 3, 6, 10]
        assert pool.submit(getattr(jitted, method), 3).result() == 1.5
        assert pool.submit(copy.copy, module.Sum).result() is module.Sum


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_a_doorway_unpickles_as_itself(protocol):
    triangle = hilbertc.loads(SUM).triangle
    assert pickle.loads(pickle.dumps(triangle, protocol)) is triangle


def test_a_closure_over_a_module_or_a_method_reaches_a_fresh_process():
    module = hilbertc.loads(f"{SUM}\nmodel M(n) : Learner {{ def more ≔ n + 1 }}")
    sent = cloudpickle.dumps((lambda: module.triangle(3), module.M(4).More))
    code = "import pickle, sys; print(*(f() for f in pickle.load(sys.stdin.buffer)))"
    assert subprocess.check_output([sys.executable, "-c", code], input=sent).split() == [
        b"6.0",
        b"5.0",
    ]


def test_bytes_are_not_a_program():
    with pytest.raises(TypeError, match="takes a str, not bytes"):
        hilbertc.loads(SUM.encode())


def test_a_missing_llvmlite_gives_the_line_that_installs_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "llvmlite", None)
    with pytest.raises(ModuleNotFoundError, match=r'pip install "\.\[numba\]"'):
        hilbertc.loads(SUM, "NoNumba", target="numba")
