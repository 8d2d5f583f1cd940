"""Files as people save and name them, and outputs that are never lost."""

import errno
import os
import resource
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import hilbertc
from hilbertc.cli import main

CLEAN = """\
-- The agent's "discounted" floor, for x ≤ 3.
fn f(x: Tensor[N], y) ↦
        let total ≔ einsum("i->", x · y) in
        require(y ≥ 1e-9, floor(total - 2) / y, "y is {}", y) + (y ≤ 3)
"""
TWICE = "fn twice(x) ↦ 2 · x\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def compiled(data, name="Test.hb"):
    Path(name).write_bytes(data if isinstance(data, bytes) else data.encode())
    assert main([name, "-o", "out.py"]) == 0
    return Path("out.py").read_bytes()


def curled(text):
    parts = text.replace("'", "’").split('"')
    return parts[0] + "".join("“”"[at % 2] + part for at, part in enumerate(parts[1:]))


SAVED = {
    **{name: ("\ufeff" + CLEAN).encode(name) for name in ("utf-8", "utf-16-le", "utf-16-be")},
    "utf-32": CLEAN.encode("utf-32"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "line separators": CLEAN.replace("\n", "\u2028"),
    "tabs": CLEAN.replace(" " * 8, "\t").replace(" in", "\tin"),
    "trailing spaces": CLEAN.replace("\n", " \t\n"),
    "no final newline": CLEAN.rstrip(),
    "non-breaking": CLEAN.replace(" ", "\u00a0"),
    "thin": CLEAN.replace(" ", "\u2009"),
    "zero-width": "\u200b".join(CLEAN),
    "en dash": CLEAN.replace(" - ", " – ").replace("->", "–>").replace("e-9", "e–9"),
    "arrow": CLEAN.replace("->", "→"),
    **{sign: CLEAN.replace("·", sign) for sign in "⋅∙×∗"},
    "slanted": CLEAN.replace("≤", "⩽").replace("≥", "⩾"),
    "curly quotes": curled(CLEAN),
    "ligature": CLEAN.replace("fl", "ﬂ"),
    "full width": CLEAN.replace("(", "（").replace(")", "）"),
}


@pytest.mark.parametrize("form", SAVED)
def test_the_module_is_that_of_the_clean_file(form):
    assert SAVED[form] != CLEAN
    assert compiled(SAVED[form]) == compiled(CLEAN)


def test_look_alikes_mean_what_they_look_like():
    assert hilbertc.loads("fn f(x) ↦ (x × 3 – 1) ⋅ (x ⩽ 2) ÷ 2").f([2, 3]).tolist() == [2.5, 0]


def test_quoted_text_keeps_its_look_alikes():
    module = hilbertc.loads('fn f(x) ↦ require(x, x, "“a” – b × c")')
    with pytest.raises(ValueError, match="^“a” – b × c$"):
        module.f(0)


@pytest.mark.parametrize(
    "data, words, place",
    [
        ("– twice\n" + TWICE, "U+2013, en dash", "1:1"),
        (TWICE + "  – x\n", "U+2013, en dash", "2:3"),
        ("fn f(x) ↦ x — x\n", "U+2014, em dash", "1:13"),
        ("fn f(x) ↦ x –– x\n", "U+2013, en dash", "1:13"),
        ("fn f(x) ↦ x\xadx\n", "U+00AD, soft hyphen", "1:12"),
        ("fn f(x) ↦ \u202ex\n", "U+202E", "1:11"),
        (b"fn f(x) => x\n-- caf\xe9\n", "0xE9", "2:7"),
        (TWICE.encode("utf-16")[:-1], "UTF-16", "1:20"),
        ("fn f(x) => x".encode("utf-16-le"), "UTF-16", "1:2"),
    ],
)
def test_what_is_ambiguous_is_named_and_placed(capsys, data, words, place):
    Path("Test.hb").write_bytes(data if isinstance(data, bytes) else data.encode())
    assert main(["Test.hb"]) == 1
    message = capsys.readouterr().err
    assert words in message and f"Test.hb:{place}\n" in message


@pytest.mark.parametrize(
    "file, module, class_name",
    [
        ("my-model", "my_model", "MyModel"),
        ("2d grid", "_2d_grid", "_2dGrid"),
        ("class", "class_", "Class"),
        ("None", "none", "None_"),
        ("Über", "über", "Über"),
        ("U\u0308ber", "über", "Über"),
        ("model.v2 (copy)", "model_v2__copy_", "ModelV2Copy"),
    ],
)
def test_any_file_name_gives_a_module_that_imports(capsys, monkeypatch, file, module, class_name):
    Path(f"{file}.hb").write_text(TWICE, encoding="utf-8")
    assert main([f"{file}.hb"]) == 0
    assert capsys.readouterr() == (f"{module}.py\n", "")
    monkeypatch.syspath_prepend(os.getcwd())
    scope = {}
    exec(f"from {module} import {class_name} as found", scope)
    del sys.modules[module]
    assert scope["found"].Twice(4) == 8


@pytest.mark.parametrize("file, kind", [("Random", "standard"), ("Numpy", "installed")])
def test_a_name_that_hides_a_module_is_a_warning_and_cannot_break_the_compiler(file, kind):
    Path(f"{file}.hb").write_text(TWICE, encoding="utf-8")
    for _ in range(2):  # the second run has the first one's output beside it
        words = [sys.executable, "-m", "hilbertc", f"{file}.hb"]
        done = subprocess.run(words, capture_output=True, text=True)
        assert done.returncode == 0
        assert done.stderr.startswith("warning[H701]") and kind in done.stderr


def test_a_module_does_not_hide_its_own_earlier_copy(capsys, monkeypatch):
    monkeypatch.syspath_prepend(os.getcwd())
    compiled(TWICE), compiled(TWICE)
    assert not capsys.readouterr().err


@pytest.mark.parametrize("step", ["fsync", "replace"])
@pytest.mark.parametrize(
    "failure, status", [(OSError(errno.ENOSPC, "No space left"), 1), (KeyboardInterrupt(), 130)]
)
def test_a_failed_write_leaves_the_old_output_whole(monkeypatch, step, failure, status):
    def fail(*_):
        raise failure

    old = compiled(TWICE)
    Path("Test.hb").write_text(CLEAN, encoding="utf-8")
    monkeypatch.setattr(os, step, fail)
    assert main(["Test.hb", "-o", "out.py"]) == status
    assert Path("out.py").read_bytes() == old
    assert sorted(os.listdir()) == ["Test.hb", "out.py"]


@pytest.mark.parametrize("flags", [[], ["-u"]])
def test_standard_output_that_fills_up_is_an_error(flags):
    Path("Test.hb").write_text(TWICE, encoding="utf-8")
    with open("out.py", "wb") as file:
        done = subprocess.run(
            [sys.executable, "-B", *flags, "-m", "hilbertc", "Test.hb", "-o", "-"],
            stdout=file,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
        )
    assert done.returncode == 1
    assert done.stderr.startswith("error[H605]") and done.stderr.count("\n") == 1


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
@pytest.mark.parametrize("name", ["Test.hb", "test.txt"])
def test_the_source_is_never_overwritten(capsys, name, link):
    Path(name).write_text(TWICE, encoding="utf-8")
    if link:
        link(name, "out.py")
    assert main([name, "-o", "out.py" if link else name, "--force"]) == 1
    assert "never overwritten" in capsys.readouterr().err
    assert Path(name).read_text(encoding="utf-8") == TWICE


def test_two_sources_cannot_share_an_output(capsys):
    Path("my-model.hb").write_text(TWICE, encoding="utf-8")
    Path("MyModel.hb").write_text(CLEAN, encoding="utf-8")
    assert main(["my-model.hb", "MyModel.hb", "--force"]) == 1
    assert "would both be written" in capsys.readouterr().err
    assert runpy.run_path("my_model.py")["twice"](1) == 2


def test_a_rewritten_output_keeps_its_link_and_its_mode():
    os.symlink("real.py", "out.py")
    compiled(TWICE)
    os.chmod("real.py", 0o640)
    assert compiled(CLEAN) == Path("real.py").read_bytes()
    assert os.stat("real.py").st_mode & 0o777 == 0o640
