"""No comment, text, file name or identifier becomes code, or breaks the module."""

import ast
import builtins
import inspect
import keyword
import re
from pathlib import Path

import numpy as np
import pytest
from harness import ROOT

import hilbertc
from hilbertc.cli import main
from hilbertc.emit.naming import snake_case
from hilbertc.syntax.mistakes import RESERVED

AWKWARD = [
    '"""; raise SystemExit; """',
    "'''; raise SystemExit; '''",
    'ends in a quote"',
    "ends in a backslash\\",
    '\\""" \\N{nothing} \\x \\u12 \\',
    "{{ 7 * 7 }} {% raise %} {0} %s",
    "a\u2028raise SystemExit\x85raise SystemExit\x0craise SystemExit",
    "# fmt: off \ue000 3 t \x1b \u202e",
    "coding: utf-7 +AAo-raise SystemExit",
    "_public_name_x",
]
LOOP = "def go(0, a) ≔ a\ndef go(k, a) ≔ go(k − 1, require(a < 50, a + 1, {}))\n"


def generated(tmp_path, text, file="Test.hb"):
    """Return the names in the formatted module that the command line writes."""
    (tmp_path / file).write_text(text, encoding="utf-8")
    assert main([str(tmp_path / file), "-o", str(tmp_path / "out.py"), "--checked"]) == 0
    scope = {}
    exec(compile((tmp_path / "out.py").read_bytes(), "out.py", "exec"), scope)
    return scope


@pytest.mark.parametrize("text", AWKWARD)
def test_a_comment_is_only_a_docstring(tmp_path, text):
    function = generated(tmp_path, f"-- {text}\nfn f(x) ↦ x + 1 -- {text}\n")["f"]
    assert function(1) == 2
    assert function.__doc__.split()[: len(text.split())] == text.split()


@pytest.mark.parametrize("text", [each.replace('"', "'") for each in AWKWARD])
def test_a_message_is_only_a_message(tmp_path, text):
    function = generated(tmp_path, LOOP.format(f'"{text}"') + "fn f(n, x) ↦ go(n, x)")["f"]
    assert function(5, 1) == 6
    with pytest.raises(ValueError) as caught:
        function(5, 48)
    assert str(caught.value) == text


@pytest.mark.parametrize(
    "name", [*AWKWARD, "a\nraise SystemExit\n", "{}", "_", "\udcff", "ValueError", "NDArray", "数"]
)
def test_a_file_name_is_only_a_name(tmp_path, name):
    scope = generated(tmp_path, "fn f(x: Tensor[N], i) ↦ x[i]", f"{name}.hb")
    assert scope["f"]([5, 6], 1) == 6
    assert [scope[each].F for each in scope["__all__"] if each != "f"] == [scope["f"]]
    with pytest.raises(ValueError, match="index 2 .* size 2"):
        scope["f"]([5, 6], 2)


def hazards():
    """Every word that Python or a generated module has a use for, one for each Python name."""
    words = {*keyword.kwlist, *keyword.softkwlist, *dir(builtins)}
    with_helpers = inspect.getsource(hilbertc.load(ROOT / "examples" / "Episodes.hb"))
    for text in (with_helpers, *(x.read_bytes() for x in ROOT.glob("tests/golden/*.py"))):
        nodes = ast.walk(ast.parse(text))
        words |= {node.id for node in nodes if isinstance(node, ast.Name)}
    words |= {"self", "_global_np", "_public_name_np", "a_public_name_b", "__class__", "ﬁn", "ª"}
    words -= RESERVED | {"inf", "_", "go", "table", "stepped"}
    return sorted({snake_case(word): word for word in sorted(words)}.values())


STEPPED = "def stepped(0, v, s) ≔ s\ndef stepped(k, v, s) ≔ stepped(k − 1, v, s + v[k − 1])\n"


def test_a_parameter_is_not_overwritten_by_one_with_underscores():
    assert hilbertc.loads("fn f(_x, x_, x) ↦ [_x, x_, x]").f(1, 2, 3).tolist() == [1, 2, 3]


def test_any_word_can_name_a_parameter():
    names = hazards()
    module = hilbertc.loads(
        f"{STEPPED}fn go(table: Tensor[N], {', '.join(names)}) ↦"
        f" stepped(2, table, 0) + {' + '.join(names)}"
    )
    given = {snake_case(name): at for at, name in enumerate(names)}
    assert module.go([100, 200], **given) == 300 + sum(range(len(names)))


def test_any_word_can_name_a_doorway():
    names = [x for x in hazards() if re.fullmatch("[a-z]+", x)]
    doorways = "".join(f"fn {x}(v: Tensor[N]) ↦ stepped(2, v, {n})\n" for n, x in enumerate(names))
    module = hilbertc.loads(STEPPED + doorways)
    for at, name in enumerate(names):
        assert getattr(module, snake_case(name))([[1, 2], [3, 4]]).tolist() == [at + 3, at + 7]
    with pytest.raises(ValueError, match="has shape"):
        module.len(1)


@pytest.mark.parametrize("target", ["numpy", "numba"])
def test_doorways_named_as_builtins_break_no_kernel_and_no_model(target):
    names = [x for x in dir(builtins) if x.isalpha() and x.islower() and x not in RESERVED]
    text = """
fn grown(n) ↦ loop x ≔ 1 for t < n do 2 · x + 1
model Total(n) : Learner {
  weight w : Tensor[n] from 1
  def add(x: Tensor[n]) { w ≔ w + x }
}
"""
    module = hilbertc.loads(text + "".join(f"fn {x}(y) ↦ y\n" for x in names), target=target)
    total = module.Total(2)
    total.Add([3, 4])
    assert (module.grown(3), total.W.tolist(), module.super(6)) == (15, [4, 5], 6)


@pytest.mark.parametrize("target", ["numpy", "numba"])
def test_names_inside_a_loop_hide_nothing(target):
    names = [
        "lane",
        "until_poll",
        "at",
        "first",
        "np",
        "range",
        "class",
        "t",
        "call",
        "_uint",
        "fault",
    ]
    listed, moved = ", ".join(names), ", ".join(f"{x} + {n}" for n, x in enumerate(names))
    text = f"def go(0, {listed}) ≔ [{listed}]\ndef go(k, {listed}) ≔ go(k − 1, {moved})\n"
    module = hilbertc.loads(f"{text}fn f(n, {listed}) ↦ go(n, {listed})", target=target)
    np.testing.assert_array_equal(module.f(5, *[1] * len(names)), 1 + 5 * np.arange(len(names)))


@pytest.mark.parametrize("name", ["sys", "itertools"])
def test_a_loop_with_no_count_may_carry_the_name_of_a_module(name):
    text = "fn f(x: Scalar) ↦ loop x ≔ x while x > 1 do loop x ≔ x − 3 while x > 9 do x / 2"
    assert hilbertc.loads(text.replace("x", name)).f(23) == -1


@pytest.mark.parametrize(
    "text",
    ["fn f(aB, a_b) ↦ aB", "fn f(class, class_) ↦ 1", "fn ª ↦ 1\nfn a ↦ 2", "fn f(X, x) ↦ x"],
)
def test_names_that_collide_in_python_are_refused(text):
    with pytest.raises(hilbertc.CompileError, match="H210"):
        hilbertc.loads(text)


def test_compiling_runs_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("Shared.py").write_text("open('ran', 'w')")
    Path("Shared.hb").write_text("def forever(x) := if x > 0 then forever(x + 1) else x")
    Path("Test.hb").write_text('open Shared\nfn f => require(0, forever(1), "raised")')
    assert main(["Test.hb", "-o", "out/Shared.py"]) == 0
    assert not Path("ran").exists()
