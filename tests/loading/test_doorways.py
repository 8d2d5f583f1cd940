"""A doorway from the cache is, byte for byte, what compiling it again would give."""

import errno
import os
import subprocess
import sys
import warnings
from pathlib import Path

import pytest
from harness import ROOT

import hilbertc
from hilbertc import pipeline
from hilbertc.loading import doorways
from hilbertc.options import Options
from hilbertc.syntax.source import read_source

MAIN = """\
open Prelude.Tensors
open Shared

def scale ≔ 2

-- Adds up a walk.
fn walked(x: Tensor[N], n: Scalar) ↦
  loop total ≔ 0 for t < n do
    let step ≔ x[t] in
    total + scale · pick(x, step)

fn scaled(p, rate ≔ scale + p.a) ↦ {a ≔ rate · p.a, b ≔ require(p.b > 0, p.b, "not -- so")}

fn root(c: Scalar) ↦ ∂ fixedPoint(y ↦ (y + c / y) / 2, 1, 1e-9) / ∂ c

model Mean(size: Scalar): Learner {
  weight w: Tensor[size] from 0
  def at(i: Scalar) ≔ w[i] + sum(w · mix)
}
"""
SHARED = "def pick(x, i) ≔ x[i]\ndef mix ≔ 1\ndef spare ≔ 0\n"
MODEL = ["Mean.w", "Mean.at"]
ALL = ["walked", "scaled", "root", *MODEL]

# A file, some text in it, what that becomes, and the doorways that must be compiled again.
EDITS = {
    "lines added above": ("Main", "open Shared", "open Shared" + "\n" * 1000, []),
    "a line removed": ("Main", "Shared\n\n", "Shared\n", []),
    "a comment added": ("Main", "fn root", '-- A "root" \\ at Main.hb:7.\n--\n-- """\nfn root', []),
    "a comment changed": ("Main", "Adds up", "Sums " * 30, []),
    "a comment removed": ("Main", "-- Adds up a walk.\n", "", []),
    "a wrapper's comment": ("Main", "fn scaled", "-- Scales.\nfn scaled", []),
    "a method's comment": ("Main", "  def at", "  -- Reads.\n  def at", []),
    "comments inside": ("Main", "x[t] in\n", "x[t] in -- one\n\n    -- two\n", []),
    "lines added to a module": ("Shared", "def pick", "\n\n-- Picks.\ndef pick", []),
    "an unused definition": ("Shared", "spare ≔ 0", "spare ≔ 1", []),
    "another doorway": ("Main", "def scale", "fn other(x) ↦ x[9]\ndef scale", ["other"]),
    "a number": ("Main", "scale ≔ 2", "scale ≔ 3", ["walked", "scaled"]),
    "a module's definition": ("Shared", "x[i]", "x[i + 1]", ["walked"]),
    "a definition now hidden": ("Main", "def scale", "def mix ≔ 4\ndef scale", MODEL),
    "a builtin now hidden": ("Shared", "def spare", "def sum(x) ≔ x[0]\ndef spare", MODEL),
    "a clause": ("Shared", "def pick", "def pick(x, 7) ≔ 0\ndef pick", ["walked"]),
    "two lines joined": ("Main", "x[t] in\n   ", "x[t] in", ["walked"]),
    "a message": ("Main", "-- so", "-- much", ["scaled"]),
    "a local's name": ("Main", "total", "sofar", ["walked"]),
    "a default": ("Main", "scale + p.a", "scale − p.a", ["scaled"]),
    "an annotation": ("Main", "x: Tensor[N]", "x: Index[N]", ["walked"]),
    "a weight's shape": ("Main", "Tensor[size]", "Tensor[size + 1]", MODEL),
}


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HILBERT_CACHE", str(tmp_path / "cache"))
    write("Main", MAIN)
    write("Shared", SHARED)


@pytest.fixture
def planned(monkeypatch):
    """The title of each doorway that reaches the compiler, but for models' constructors."""
    titles, plan = [], pipeline.plan

    def spy(program, doorway, *rest):
        titles.extend([] if doorway.constructs else [doorway.title])
        return plan(program, doorway, *rest)

    monkeypatch.setattr(pipeline, "plan", spy)
    return titles


def write(stem, text):
    Path(f"{stem}.hb").parent.mkdir(exist_ok=True)
    Path(f"{stem}.hb").write_text(text, encoding="utf-8")


def edit(stem, old, new):
    text = Path(f"{stem}.hb").read_text(encoding="utf-8")
    assert old in text
    write(stem, text.replace(old, new))


def compiled_again(planned, stem="Main", **options):
    """Return the doorways that a compilation did not find, once its text is seen to be right."""
    options = Options(**options)
    given = read_source(Path(f"{stem}.hb")), stem, Path(), options, False
    fresh = pipeline.compile_module(*given)
    planned.clear()
    with doorways.cached_doorways(options) as reuse:
        assert pipeline.compile_module(*given, reuse=reuse) == fresh
    return list(planned)


@pytest.mark.parametrize("target", ["numpy", "numba"])
def test_an_edit_compiles_just_the_doorways_that_it_changes(target, planned):
    assert compiled_again(planned, target=target) == ALL
    for name, (stem, old, new, changed) in EDITS.items():
        edit(stem, old, new)
        assert compiled_again(planned, target=target) == changed, name
        write("Main", MAIN)
        write("Shared", SHARED)


def test_each_option_has_its_own_doorways(planned):
    write("Main", "fn f(x: Tensor[N]) ↦ loop y ≔ 0 for t < N do y + x[t]")
    choices = [{}, {"checked": True}, {"unroll": 2}, {"optimise": False}, {"target": "numba"}]
    choices += [{"shapes": (("x", (n,)),)} for n in (2, 3)]
    assert [compiled_again(planned, **each) for each in choices] == [["f"]] * len(choices)
    assert not any(compiled_again(planned, **each) for each in choices)
    assert not compiled_again(planned, include=(Path("elsewhere"),))


def test_a_run_names_the_line_and_shows_the_comment_of_today(planned):
    hilbertc.load("Main.hb")
    edit("Main", "-- Adds up a walk.", "-- Sums\n-- a walk.")
    edit("Shared", "def pick", "\n\ndef pick")
    planned.clear()
    walked = hilbertc.load("Main.hb").walked
    assert not planned
    assert walked.__doc__.split()[:3] == ["Sums", "a", "walk."]
    assert walked([1, 0], 2) == 2
    with pytest.raises(ValueError, match=r"\(Main.hb:10,"):
        walked([1, 0], 3)
    with pytest.raises(ValueError, match=r"\(Shared.hb:3,"):
        walked([1, 5], 2)


@pytest.mark.parametrize(
    ("stem", "text"),
    [
        ("Main", 'fn f(x, i) ↦ require(i > 0, x[i], "see Main.hb:1")'),
        ("Main", "open deep.Main\nfn f(x, i) ↦ x[i] + g(x, i + 1)"),
        ("MyShared", "open Shared\nfn f(x, i) ↦ x[i] + pick(x, i + 1)"),
        ("It's\t{odd}", "fn f(x, i) ↦ x[i]"),
    ],
)
def test_lines_that_cannot_be_told_apart_are_not_moved(stem, text, planned):
    write("deep/Main", "\ndef g(x, i) ≔ x[i]")
    write("Shared", "\n" + SHARED)
    write(stem, text)
    assert compiled_again(planned, stem) == ["f"]
    write(stem, f"{text}\n-- below")
    assert not compiled_again(planned, stem)
    write(stem, f"\n{text}")
    assert compiled_again(planned, stem) == ["f"]


def test_kernels_keep_different_names(planned):
    model = (
        "model {}(n: Scalar): Learner {{\n  weight w: Scalar from 1\n  def f(k: Scalar) ≔ {}\n}}\n"
    )
    loop = "loop y ≔ w for t < k do sin(y)"
    write("Main", model.format("A", loop))
    compiled_again(planned, target="numba")
    write("Main", model.format("B", loop) + model.format("A", loop))
    assert "A.f" in compiled_again(planned, target="numba")


def test_a_warning_is_given_each_time_at_its_place():
    for blank in range(2):
        with pytest.warns(UserWarning, match=f"Hilbert.hb:{blank + 1}:"):
            hilbertc.loads("\n" * blank + "fn f(x, i: Index) ↦ ∂ x[i] / ∂ i")


def test_a_mistake_in_one_doorway_loses_no_other(planned):
    edit("Main", "def scale", "fn wrong(x: Scalar) ↦ x[0]\ndef scale")
    for _ in range(2):
        with pytest.raises(hilbertc.CompileError, match="Main.hb:4:"):
            hilbertc.load("Main.hb")
    assert planned == ["wrong", *ALL, "wrong"]


def answer(value, comment=""):
    with warnings.catch_warnings(action="error"):
        return hilbertc.loads(f"fn f ↦ {value}\n-- {comment}").f()


def test_a_damaged_or_misplaced_entry_is_not_used():
    answer(15)
    (old,) = Path("cache").glob("*.doorway")
    answer(1111)
    (new,) = set(Path("cache").glob("*.doorway")) - {old}
    whole = new.read_bytes()
    damages = [
        old.read_bytes(),
        whole.replace(b"1111", b"1112"),
        whole[:-9],
        b"",
        bytes(len(whole)),
    ]
    for at, damaged in enumerate(damages):
        new.write_bytes(damaged)
        assert answer(1111, at) == 1111
        assert new.read_bytes() == whole


@pytest.mark.parametrize("failing", ["replace", "mkdir", "listdir"])
def test_a_full_disk_leaves_no_other_program_in_force(failing, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    assert answer(15) == 15
    with monkeypatch.context() as patch:
        patch.setattr(os, failing, full)
        assert answer(1111) == 1111
    assert [answer(1111), answer(15, "again"), answer(1111, "again")] == [1111, 15, 1111]
    assert not list(Path("cache").glob(".*"))


def started(code):
    command = [sys.executable, "-c", f"import hilbertc, os\n{code}"]
    return subprocess.Popen(command, env=os.environ | {"PYTHONPATH": str(ROOT)})


@pytest.mark.parametrize(
    "mishap",
    [
        "os.replace = lambda *_: os._exit(0)",
        "import resource, signal; signal.signal(signal.SIGXFSZ, signal.SIG_IGN)\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))",
    ],
    ids=["killed before the rename", "cut short"],
)
def test_a_write_that_never_ends_leaves_no_other_program_in_force(mishap):
    pytest.importorskip("resource")
    assert answer(15) == 15
    quiet = "import sys; sys.dont_write_bytecode = True"
    assert (
        started(f"{quiet}\n{mishap}\nassert hilbertc.loads('fn f => 1111').f() == 1111").wait() == 0
    )
    assert len(list(Path("cache").glob("*.doorway"))) == 1
    assert [answer(1111), answer(15, "again")] == [1111, 15]


def test_processes_that_race_and_evict_each_get_their_own_program():
    code = """
import inspect, re
from hilbertc.loading import doorways
doorways.MOST_DOORWAYS = 3
for turn in range(20):
    blank = turn + {}
    module = hilbertc.loads("\\n" * blank + f"fn f(x: Tensor[N]) => x[{{turn % 4}}]")
    assert module.f([0, 1, 2, 3]) == turn % 4
    assert set(re.findall(r"Hilbert.hb:(\\d+)", inspect.getsource(module))) == {{str(blank + 1)}}
"""
    racers = [started(code.format(offset)) for offset in (0, 100, 200)]
    assert [each.wait() for each in racers] == [0, 0, 0]
    assert len(list(Path("cache").glob("*.doorway"))) <= 4
