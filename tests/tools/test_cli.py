"""The command line, and `load` and `loads`."""

import os
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from harness import ROOT

import hilbertc
from hilbertc.cli import main

TWICE = "fn twice(x) ↦ 2 · x\n"
EPISODES = ROOT / "examples" / "Episodes.hb"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("Twice.hb", TWICE)


def write(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text, encoding="utf-8")


def files():
    return {str(path): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def run(*words, **environment):
    command = [sys.executable, "-m", "hilbertc", *words]
    return subprocess.run(command, capture_output=True, env=os.environ | environment)


def test_the_module_is_written_beside_the_source_and_its_path_printed(capsys):
    write("sub/myModel.hb", TWICE)
    assert main(["sub/myModel.hb", "Twice.hb"]) == 0
    assert capsys.readouterr() == (f"{Path('sub/my_model.py')}\ntwice.py\n", "")
    assert runpy.run_path("sub/my_model.py")["MyModel"].Twice(4) == 8
    assert len(files()) == 4


@pytest.mark.parametrize(
    ("given", "written"), [("other.py", "other.py"), ("old", "old/twice.py"), ("a/", "a/twice.py")]
)
def test_output_to_a_file_or_a_folder(given, written):
    os.mkdir("old")
    assert main(["Twice.hb", "-o", given]) == 0
    assert runpy.run_path(written)["twice"](4) == 8
    assert len(files()) == 2


def test_the_text_depends_on_neither_folder_locale_nor_hash_seed():
    write("Episodes.hb", EPISODES.read_text(encoding="utf-8"))
    for target in ("numpy", "numba"):
        assert main(["Episodes.hb", "--target", target]) == 0
        before = files()
        done = run(EPISODES, "--target", target, "-o", "-", PYTHONHASHSEED="7", LC_ALL="C")
        assert (done.returncode, done.stderr, done.stdout) == (0, b"", before["episodes.py"])
        assert files() == before


def test_the_header_names_the_source_and_the_options(capsys):
    main(["Twice.hb", "-o", "-", "-O0", "--unroll", "3", "--shape", "x=2x5"])
    header = capsys.readouterr().out.partition("import")[0]
    for words in ["Twice.hb", "--target numpy", "-O0", "--unroll 3", "--shape x=2x5"]:
        assert words in header


@pytest.mark.parametrize(
    ("line", "column", "carets", "words"),
    [
        ("fn f(x) ↦ x · · 2", 15, 1, "expected an expression"),
        ("fn f(x) ↦ x + nothing", 15, 7, "unknown name `nothing`"),
        ("open Prelude.Nothing", 6, 15, "unknown module `Prelude.Nothing`"),
        ("fn f(x) ↦ drawnFrom(x)", 11, 12, "takes 2 arguments, but 1 was given"),
    ],
)
def test_an_error_is_located_and_leaves_the_output_untouched(capsys, line, column, carets, words):
    main(["Twice.hb"])
    write("Twice.hb", f"open Prelude.Trajectories\n\n{line}\n{TWICE}")
    capsys.readouterr()
    before = files()
    assert main(["Twice.hb"]) == 1
    out, err = capsys.readouterr()
    title, place, _, excerpt, marks, *_ = err.splitlines()
    assert (out, files()) == ("", before)
    assert words in title
    assert place == f"  --> Twice.hb:3:{column}"
    assert excerpt == f" 3 | {line}"
    assert marks == "   | " + " " * (column - 1) + "^" * carets
    with pytest.raises(hilbertc.CompileError) as caught:
        hilbertc.load("Twice.hb")
    assert f"{caught.value}\n" == err


def test_the_process_exits_with_1_and_no_traceback():
    write("Bad.hb", "fn f(x) => y")
    done = run("Bad.hb", "Twice.hb")
    assert (done.returncode, done.stdout.split()) == (1, [b"twice.py"])
    assert done.stderr.startswith(b"error[")
    assert not Path("bad.py").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["Missing.hb"], "cannot read Missing.hb"),
        (["Latin.hb"], "not UTF-8"),
        (["Twice.hb", "--shape", "y=3"], "`y`"),
        (["Twice.hb", "-o", "Twice.hb", "--force"], "never overwritten"),
        ([str(EPISODES), "-o", "out.py", "--unroll", "full"], "--shape"),
        ([str(EPISODES), "-o", "out.py", "--shape", "tr=5x3"], "Episodes.hb:"),
    ],
)
def test_other_errors_write_nothing(capsys, words, message):
    Path("Latin.hb").write_bytes("fn f(é) => é".encode("latin-1"))
    before = files()
    assert main(words) == 1
    assert message in capsys.readouterr().err
    assert files() == before


@pytest.mark.parametrize(
    "words",
    [
        "",
        "Twice.hb --fast",
        "Twice.hb --target jax",
        "Twice.hb --unroll 0",
        "Twice.hb --unroll most",
        "Twice.hb --shape x",
        "Twice.hb --shape x=2y3",
        "Twice.hb Twice.hb -o one.py",
    ],
)
def test_bad_usage_exits_with_2(capsys, words):
    with pytest.raises(SystemExit) as caught:
        main(words.split())
    assert caught.value.code == 2
    assert capsys.readouterr().err.startswith("usage: hilbertc")
    assert list(files()) == ["Twice.hb"]


@pytest.mark.parametrize(
    ("flag", "words"), [("--version", hilbertc.__version__), ("--help", "--unroll")]
)
def test_version_and_help(capsys, flag, words):
    with pytest.raises(SystemExit) as caught:
        main([flag])
    assert caught.value.code == 0
    assert words in capsys.readouterr().out


def test_check_reports_a_missing_or_stale_module_and_writes_nothing():
    assert main(["Twice.hb", "--check"]) == 1
    assert list(files()) == ["Twice.hb"]
    main(["Twice.hb"])
    assert main(["Twice.hb", "--check"]) == 0
    assert main(["Twice.hb", "--check", "-O0"]) == 1
    write("Twice.hb", "fn twice(x) ↦ x + x")
    before = files()
    assert main(["Twice.hb", "--check"]) == 1
    assert files() == before
    assert main(["Twice.hb"]) == main(["Twice.hb", "--check"]) == 0


def test_only_force_overwrites_a_hand_written_file(capsys):
    write("twice.py", "precious = 1\n")
    assert main(["Twice.hb"]) == 1
    assert "--force" in capsys.readouterr().err
    assert Path("twice.py").read_text() == "precious = 1\n"
    assert main(["Twice.hb", "--force"]) == 0
    assert runpy.run_path("twice.py")["twice"](4) == 8


def test_include_folders():
    write("lib/Numbers.hb", "def five ≔ 5")
    write("Uses.hb", "open Numbers\nfn f() ↦ five")
    assert main(["Uses.hb"]) == 1
    assert main(["Uses.hb", "-I", "lib"]) == 0
    assert runpy.run_path("uses.py")["f"]() == 5
    assert hilbertc.loads("open Numbers\nfn f() ↦ five", include="lib").f() == 5


def test_load_and_loads_write_nothing_here():
    assert hilbertc.load("Twice.hb").Twice.Twice(4) == 8
    assert hilbertc.loads(TWICE, name="Other", target="numba").Other.Twice(4) == 8
    assert list(files()) == ["Twice.hb"]


@pytest.mark.parametrize("options", [{"target": "jax"}, {"unroll": 0}, {"shape": "x"}], ids=str)
def test_a_bad_keyword_is_a_value_error(options):
    with pytest.raises(ValueError, match=repr(*options.values())):
        hilbertc.loads(TWICE, **options)


def test_a_pinned_shape_is_enforced_but_allows_batch_axes():
    text = 'fn f(v) ↦ einsum("n->", v)\nfn g(v) ↦ einsum("n->", v)'
    module = hilbertc.loads(text, shape={"f.v": (3,)})
    assert module.f(np.ones((2, 3))).tolist() == [3, 3]
    assert module.g(np.ones(4)) == 4
    with pytest.raises(ValueError, match=r"`v` has shape \(4,\)"):
        module.f(np.ones(4))


@pytest.mark.parametrize(
    ("name", "arguments", "words"),
    [
        ("sampled_index", ([0.5, 0.5], 1), r"draw 1 is outside \[0, 1\)"),
        ("sampled_index", ([0.5, 0.25], 0.5), "sums to 0.75"),
        ("replay_rows", ([[1], [2]], [0, 2]), "index 2"),
        ("replay_rows", ([[1], [2]], [0.5]), "index 0.5"),
    ],
)
def test_checked_raises_where_the_default_is_silent(name, arguments, words):
    assert np.isfinite(getattr(hilbertc.load(EPISODES), name)(*arguments)).all()
    with pytest.raises(ValueError, match=words):
        getattr(hilbertc.load(EPISODES, checked=True), name)(*arguments)
