"""Errors: each has a code, a place and a fix, and the command line never shows a traceback."""

import io
import os
import pty
import re
import subprocess
import sys

import catalogue
import pytest
from harness import ROOT

import hilbertc
from hilbertc.cli import main

COMMAND = [sys.executable, "-m", "hilbertc"]


def refusal(text):
    with pytest.raises(hilbertc.CompileError) as caught:
        hilbertc.loads(text, name="Test")
    return str(caught.value)


def found(text):
    """Return each error's code and line."""
    pairs = re.findall(r"error\[(\w+)\].*\n *--> Test.hb:(\d+)", refusal(text))
    return [(code, int(line)) for code, line in pairs]


@pytest.mark.parametrize("entry", catalogue.ENTRIES, ids=lambda entry: entry.code)
def test_each_example_gives_its_code_and_the_page_shows_it(entry):
    report = catalogue.reported(entry)
    assert set(re.findall(r"^(?:error|warning)\[(\w+)\]", report, re.MULTILINE)) == {entry.code}
    page = catalogue.PAGE.read_text(encoding="utf-8")
    assert catalogue.section(entry, report) in page, "run `make golden`"


def test_the_catalogue_and_the_page_have_every_code_and_no_other():
    sources = "".join(x.read_text(encoding="utf-8") for x in ROOT.glob("hilbertc/**/*.py"))
    codes = sorted(set(re.findall(r'"(H\d{3})"', sources)))
    assert [entry.code for entry in catalogue.ENTRIES] == codes
    assert re.findall(r"^## (\w+)", catalogue.PAGE.read_text("utf-8"), re.MULTILINE) == codes


@pytest.mark.parametrize(
    "text, marked, advice",
    [
        ("def f(x): return x", ":", "def f(x) ≔ x"),
        ("def f(x):\n    return x", ":", "def f(x) ≔ x"),
        ("def f(x, y):\n    z = x + y\n    return z", ":", "def f(x) ≔ x"),
        ("def f(x: float): x + 1", ":", "def f(x) ≔ x"),
        ("def f(x) -> float: x", "-", "`:=`"),
        ("fn f(x) ↦ return x", "return x", "drop the word"),
        ("def f(x) = x", "=", "`≔` (or `:=`)"),
        ("fn f(x) = x", "=", "`↦` (or `=>`)"),
        ("fn f(x) -> x", "-", "`↦` (or `=>`)"),
        ("fn f(x) → x", "→", "`↦` (or `=>`)"),
        ("def f(x) ↦ x", "↦", "`≔`"),
        ("fn f(x) ↦ let y = x in y", "=", "`≔`"),
        ("gamma = 0.9", "gamma", "def gamma ≔"),
        ("# a comment", "#", "`--`"),
        ("// a comment", "/", "`--`"),
        ("fn f(x) ↦ x ** 2", "**", "x^2"),
        ("fn f(x) ↦ x // 2", "//", "floor("),
        ("fn f(x) ↦ x % 2", "%", "mod("),
        ("fn f(x) ↦ x' · x", "x'", "ij->ji"),
        ("fn f(x) ↦ x > 0 & x < 1", "&", "`and`"),
        ("fn f(x) ↦ 2x", "2x", "2 · x"),
        ("fn f(x) ↦ 2(x + 1)", "2(", "·"),
        ("fn f(x) ↦ x · 1_000", "1_000", "`1000`"),
        ("fn f(a, b, c) ↦ a ≤ b < c", "<", "a < b ∧ b < c"),
        ("fn f(x) ↦ np.sum(x)", "np", "sum(x)"),
        ("fn f(x) ↦ log(x)", "log", "ln(x)"),
        ("fn f(x) ↦ max(x)", "max(x)", "most(x)"),
        ("fn f(x) ↦ x[1:9:2]", ":", "step · range(n)"),
        ("fn f(x) ↦ [1:3]", ":", "for a ≤ i < b"),
        ("fn f(x) ↦ [x, x,]", ",", "remove it"),
        ("fn f(x) ↦ 1 if x else 0", "if", "if c then a else b"),
        ("fn f(x) ↦ einsum('i->', x)", "'", "double quotes"),
        ('fn f(x) ↦ einsum("ij,j", x, x)', '"ij,j"', '"ij,j->i"'),
        ("fn f(x) ↦ abs(x[0)", ")", "the bracket opens here"),
        ("fn f(x) ↦ [1, 2\nfn g(x) ↦ x", "[", "`]`"),
        ("import numpy as np", "import", "`open Name`"),
        ("fn f(length) ↦ lenght", "lenght", "`length`"),
        ("fn f(x) ↦ x⁴", "⁴", "x^4"),
        ("fn f(x) ↦ (x²)³ + x²³", "x²³", "x^23"),
    ],
)
def test_a_newcomer_is_shown_the_place_and_the_fix(text, marked, advice):
    message = refusal(text)
    line, carets = message.split("\n")[3:5]
    assert line[carets.index("^") : carets.rindex("^") + 1] == marked
    assert advice in message
    assert message.count("error[") == 1


def test_indexing_twice_is_valid():
    module = hilbertc.loads("fn f(x: Tensor[N, M], i, j) ↦ x[i][j]")
    assert module.f([[1, 2], [3, 4]], 1, 0) == 3


def test_errors_of_every_stage_are_reported_together_from_the_top():
    text = """\
fn a(x) ↦ nothing(x)
fn b(x) ↦ (x +
fn c(x: Tensor[2], y: Tensor[3]) ↦ x + y
def d(x) = x
def e ≔ 1
def e ≔ 2
fn f(x: Vector) ↦ x
fn g(x) ↦ x $ 1
"""
    codes = ["H202", "H104", "H302", "H109", "H206", "H107", "H102"]
    assert found(text) == list(zip(codes, [1, 2, 3, 4, 6, 7, 8], strict=True))


@pytest.mark.parametrize(
    "text, code",
    [
        ("def d(x) = x\nfn f(x) ↦ d(x)", "H109"),
        ("def d(x) = x\ndef e(x) ≔ d(x)\nfn f(x) ↦ e(x)", "H109"),
        ("def d(0, x) = x\ndef d(k, x) ≔ d(k − 1, x)\nfn f(x) ↦ d(x, x)", "H109"),
        ("gamma = 0.9\nfn f(x) ↦ gamma · x", "H105"),
        ("open Prelude.Trajectory\nfn f(x) ↦ turnIds(x)", "H204"),
        ("def d(x, x) ≔ x\nfn f(x) ↦ d(x, x)", "H206"),
        ("process P {\n  def a { b }\n  def c { d }\n}", "H106"),
    ],
)
def test_one_mistake_gives_one_error(text, code):
    assert found(text) == [(code, 1)]


@pytest.mark.parametrize("body", ["x $", "y", "sum((x, x))"])
def test_no_more_than_twenty_errors_are_reported(body):
    assert len(found("".join(f"fn f{n}(x) ↦ {body}\n" for n in range(50)))) == 20


def test_a_conflict_in_the_prelude_shows_the_call_first_and_then_the_other_place():
    message = refusal("open Prelude.Trajectories\nfn f(tr: Tensor[R, 3]) ↦ hereOf(tr, 0)")
    assert re.findall(r"--> (.*?):", message) == ["Test.hb", "Prelude/Trajectories.hb"]


def test_control_characters_do_not_reach_the_terminal():
    assert "\x1b" not in refusal('fn f(x) ↦ einsum("\x1b[2J->", x)')


@pytest.mark.parametrize(
    "terminal, no_colour, coloured", [(True, "", True), (True, "1", False), (False, "", False)]
)
def test_colour_is_for_terminals(monkeypatch, terminal, no_colour, coloured):
    monkeypatch.setenv("NO_COLOR", no_colour)
    monkeypatch.setenv("TERM", "xterm")
    reader, writer = pty.openpty() if terminal else os.pipe()
    with open(writer, "w") as stream, monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", stream)
        assert main(["Missing.hb"]) == 1
        stream.flush()
        shown = os.read(reader, 4096)
    os.close(reader)
    assert b"H601" in shown
    assert (b"\x1b[" in shown) == coloured


def test_an_internal_fault_says_so_and_other_files_are_still_tried(monkeypatch, capsys):
    monkeypatch.setattr("hilbertc.pipeline.optimise", lambda *_: 1 / 0)
    assert main([str(ROOT / "examples" / "Episodes.hb"), "Missing.hb", "--check"]) == 70
    message = capsys.readouterr().err
    assert "a bug in hilbertc" in message and "H601" in message


@pytest.mark.parametrize("path", [".", "x" * 5000, "a\0b.hb", "Missing/\udcff.hb"])
def test_a_path_that_cannot_be_read(capsys, path):
    assert main([path]) == 1
    assert capsys.readouterr().err.startswith("error[H601]")


def test_a_closed_pipe_ends_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    words = [*COMMAND, "examples/RandomWalk.hb", "-o", "-"]
    done = subprocess.run(words, cwd=ROOT, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")


@pytest.mark.parametrize("encoding", ["ascii", "cp1252", "shift_jis", "utf-8"])
def test_carets_line_up_on_a_console_that_lacks_a_character(encoding, tmp_path, monkeypatch):
    console = io.TextIOWrapper(io.BytesIO(), encoding, "backslashreplace")
    monkeypatch.setattr(sys, "stderr", console)
    (tmp_path / "A.hb").write_text("fn f(x) ↦ 2 · x − größe + 1", encoding="utf-8")
    assert main([str(tmp_path / "A.hb")]) == 1
    console.seek(0)
    code, carets = console.read().splitlines()[3:5]
    marked = code[carets.index("^") : carets.rindex("^") + 1]
    assert marked == "größe".encode(encoding, "backslashreplace").decode(encoding)
