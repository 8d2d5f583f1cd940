"""Large programs compile, and those past a limit are refused with a way out."""

import runpy

import numpy as np
import pytest

import hilbertc
from hilbertc.cli import main
from hilbertc.syntax.oversize import oversized
from hilbertc.syntax.source import make_source

HALVED = "def go(0, x) ≔ x\ndef go(k, x) ≔ go(k − 1, x + 0.5)\n"


def doubling(step):
    """Forty definitions, each of which calls the one before it, `F`, twice."""
    lines = [f"def f{n + 1}(x) ≔ {step.replace('F', f'f{n}')}\n" for n in range(40)]
    return f"def f0(x) ≔ x · x\n{''.join(lines)}fn f(x) ↦ f40(x)"


def nested(depth, opening, inside, closing):
    return opening * depth + inside + closing * depth


def clauses(count):
    return "".join(f"def g({n}) ≔ {n * n}\n" for n in range(count)) + "fn f(x) ↦ g(x)"


LARGE = {
    "brackets": ("fn f(x) ↦ " + nested(1000, "(", "x", " + 1)"), 1003),
    "calls": ("fn f(x) ↦ " + nested(1000, "abs(", "x", " + 1)"), 1003),
    "signs": ("fn f(x) ↦ " + "− " * 2001 + "x", -3),
    "sum": ("fn f(x) ↦ " + " + ".join(["x"] * 5000), 15000),
    "lets": ("fn f(x) ↦ " + "let x ≔ x + 2 in " * 2000 + "x", 4003),
    "cases": ("fn f(x) ↦ " + "".join(f"if x < {n} then {n} else " for n in range(300)) + "0", 4),
    "clauses": (clauses(500), 9),
    "doubling": (doubling("F(x) + F(x)"), 9 * 2**40),
    "doubling branches": (doubling("if x > 1 then F(x) + 1 else −F(x)"), 49),
    "pattern": (
        f"fn f(x) ↦ let {nested(32, '(_, ', 'y', ')')} ≔ {nested(32, '(0, ', 'x', ')')} in y",
        3,
    ),
}
REFUSED = {
    "source": ("-- " + "x" * 1_000_000, "H505"),
    "brackets": ("fn f(x) ↦ " + nested(100_000, "(", "x", ")"), "H501"),
    "type": ("fn f(x): " + nested(900, "(Scalar, ", "Scalar", ")") + " ↦ x", "H501"),
    "pattern": ("fn f(x) ↦ let " + nested(900, "(_, ", "y", ")") + " ≔ x in y", "H501"),
    "tuple": ("fn f(x) ↦ " + nested(900, "(x, ", "x", ")"), "H501"),
    "tuple result": ("fn f(x) ↦ " + nested(400, "(x, ", "x", ")"), "H501"),
    "axes": ("fn f(x) ↦ " + nested(900, "[", "x", "]"), "H501"),
    "clauses": (clauses(501), "H501"),
    "doubling calls": (doubling("F(F(x))"), "H502"),
    "doubling checks": (
        doubling("if x > 1 then F(x) else −F(x)").replace("x · x", 'require(x > 0, x, "low")'),
        "H502",
    ),
    "doubling tuples": (doubling("(F(x), F(x))"), "H501"),
}


@pytest.mark.parametrize("name", LARGE)
def test_a_large_program_compiles(tmp_path, name):
    text, expected = LARGE[name]
    (tmp_path / "Large.hb").write_text(text, encoding="utf-8")
    assert main([str(tmp_path / "Large.hb")]) == 0
    assert runpy.run_path(str(tmp_path / "large.py"))["f"](3) == expected


@pytest.mark.parametrize("name", REFUSED)
def test_past_a_limit_the_way_out_is_named(tmp_path, capsys, name):
    text, code = REFUSED[name]
    (tmp_path / "Large.hb").write_text(text, encoding="utf-8")
    assert main([str(tmp_path / "Large.hb")]) == 1
    message = capsys.readouterr().err
    assert message.startswith(f"error[{code}]") and len(message) < 2000
    assert "= help: " in message or "axes" in message


@pytest.mark.parametrize(
    "body",
    [
        "x" + "+x" * 490_000,
        "[" + "0.5,\n" * 190_000 + "1]",
        "let x ≔ x · x in " * 50_000 + "x",
        "if x then 1 else " * 50_000 + "x",
        "−" * 900_000 + "x",
        "x" + "[0]" * 300_000,
    ],
    ids=lambda body: body[:9],
)
def test_an_oversized_declaration_is_refused_unparsed(monkeypatch, body):
    monkeypatch.delattr("hilbertc.syntax.parser._feed")
    with pytest.raises(hilbertc.CompileError, match=r"H502.*`long`"):
        hilbertc.loads(f"def long(x) ≔ {body}\nfn f(x) ↦ long(x)")


def test_long_comments_and_many_declarations_are_no_oversized_one():
    lets = "let (a, b) ≔ (x, 1e-9) in let x ≔ a in "  # four operations
    for text in [
        "fn f(x) ↦ x -- " + "+ x " * 99_000,
        "def g ≔ 1 + 1\n" * 60_000,
        "fn f(x) ↦ " + lets * 24_999,
    ]:
        assert oversized(make_source(text, "Test.hb"), text) is None


def test_a_huge_file_is_refused_unread(tmp_path):
    with open(tmp_path / "Huge.hb", "wb") as file:
        file.truncate(2**36)
    with pytest.raises(hilbertc.CompileError, match="H505"):
        hilbertc.load(tmp_path / "Huge.hb")


def test_the_deepest_loops_do_not_double_the_work_at_each_level():
    """With two passes at each level, this body would be expanded past the limit on operations."""
    heads = "".join(f"loop x ≔ x for t{at} < n do " for at in range(8))
    text = f"fn f(n, x) ↦ {heads}{' + '.join(['x'] * 250)}"
    assert hilbertc.loads(text, unroll=1).f(1, 2) == 500


def test_full_unrolling_up_to_its_limit():
    assert hilbertc.loads(HALVED + "fn f(x) ↦ go(10000, x)", unroll="full").f(1) == 5001
    with pytest.raises(hilbertc.CompileError, match="(?s)H504.*--unroll 4"):
        hilbertc.loads(HALVED + "fn f(x) ↦ go(10001, x)", unroll="full")


@pytest.mark.parametrize("target", ["numpy", "numba"])
def test_a_run_that_cannot_fit_raises_memory_error(target):
    text = """
    def go(0, x) ≔ x
    def go(k, x) ≔ go(k − 1, x + cumulate(x))
    fn f(k, n) ↦ go(k, range(n))
    fn g(k, x: Tensor[N]) ↦ go(k, x)
    """
    module = hilbertc.loads(text, target=target)
    with pytest.raises(MemoryError):
        module.f(2, 1e15)
    with pytest.raises(MemoryError):
        module.g(2, np.broadcast_to(1.0, (10**15,)))
