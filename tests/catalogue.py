"""Every code that hilbertc reports, with an example. Run it to rewrite docs/errors.md."""

import contextlib
import io
import shlex
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from unittest import mock

from hilbertc.cli import main

PAGE = Path(__file__).resolve().parent.parent / "docs" / "errors.md"
TWICE = "fn twice(x) ↦ 2 · x"
HALVED = "def go(0, x) ≔ x\ndef go(k, x) ≔ go(k − 1, x / 2)\nfn halved(n, x) ↦ go(n, x)"
INTRODUCTION = """\
<!-- Generated from tests/catalogue.py by `make golden`. -->
# Errors and warnings

An error gives a code and a place, and a fix if there is one. Up to 20 independent errors are \
reported together. An error inside the prelude points at your own call first. \
[Limits](cli.md#limits) lists the bounds behind the H5 codes.

The H7 codes are for programs that would be valid, but are nearly always a mistake. Most are \
errors. H701, H706 and H712 to H716 are warnings: the command line prints them and \
exits with 0. \
`load`, `loads` and `%%hilbert` issue each as a `UserWarning`, \
even when the program comes from the cache, so `-W error` refuses such a program. \
Importing a generated module issues no warning.
"""


@dataclass(frozen=True)
class Entry:
    """`source` is saved as Example.hb. `described` stands for what is too long, or no text."""

    code: str
    title: str
    source: str | bytes
    words: str = "Example.hb"
    files: dict[str, str] = field(default_factory=dict)
    described: str = ""
    raised: Exception | None = None


ENTRIES = [
    Entry(
        "H101",
        "The file is in an unknown encoding",
        "fn twice(x) => 2 · x".encode("cp1252"),
        described="`fn twice(x) => 2 · x`, saved as Windows-1252.",
    ),
    Entry("H102", "A character that Hilbert does not use", "fn twice(x) ↦ 2 · x  # doubled"),
    Entry("H103", "`--` touches a value", "fn f(a, b) ↦ a--b"),
    Entry("H104", "Brackets do not pair", "fn f(a, b) ↦ (a + b · 2"),
    Entry(
        "H105",
        "A word or symbol is out of place",
        "fn f(x) ↦ if x > 0 then x\nfn g(n) ↦ loop s ≔ 0 for t < n: s + t",
    ),
    Entry("H106", "A construct that is not supported", "model M : Frame { }"),
    Entry("H107", "A type that does not exist", "fn f(x: Matrix[N, M]) ↦ x"),
    Entry("H108", "A dash that may have been a comment", f"– Doubles a number.\n{TWICE}"),
    Entry(
        "H109",
        "Syntax from another language",
        "def f(x): return x\nfn g(x) ↦ x ** 2\nfn h(x, T) ↦\n  for t in range(T):\n    x = x / 2\n"
        "fn k(x, i, v) ↦\n  x[i] = v\n  x",
    ),
    Entry(
        "H110",
        "A `for`, a loop or a function is malformed",
        "fn f(n) ↦ sum(i for i ≤ n)\nfn g(x) ↦ scan x ≔ x while x > 1 do (x / 2, x)",
    ),
    Entry(
        "H201",
        "The wrong number of arguments, or an unknown name for one",
        "def gap(a, b) ≔ a − b\nfn f(x) ↦ gap(x)\n"
        "def utility(c, gamma ≔ 2) ≔ c^(1 − gamma)\nfn g(x) ↦ utility(x, gama ≔ 3)",
    ),
    Entry(
        "H202",
        "An unknown name, or one outside its scope",
        "fn f(row, u) ↦ drawnFrom(cumulat(row), u)\n"
        "fn g(x: Tensor[N]) ↦ sum(x[i] for i < N) · x[i]",
    ),
    Entry("H203", "Something that is not a function is called", "fn f(x, i) ↦ x(i)"),
    Entry("H204", "An unknown module", f"open Prelude.Trajectory\n{TWICE}"),
    Entry(
        "H205",
        "Modules open each other",
        f"open Grid\n{TWICE}",
        files={"Grid.hb": "open Example"},
    ),
    Entry("H206", "A name is defined twice", "def rate ≔ 0.1\ndef rate ≔ 0.2\nfn f(x) ↦ rate · x"),
    Entry(
        "H207",
        "Two opened modules define a name",
        "open Fast\nopen Slow\nfn f(x) ↦ rate · x",
        files={"Fast.hb": "def rate ≔ 0.5", "Slow.hb": "def rate ≔ 0.1"},
    ),
    Entry(
        "H208",
        "A string is misplaced, or its `{}` do not match its values",
        'fn f(x) ↦ require(x > 0, x, "got {}")',
    ),
    Entry("H209", "Bad `einsum` subscripts", 'fn f(a, b) ↦ einsum("ij,jk", a, b)'),
    Entry("H210", "Two names become the same in Python", "fn stepSize(x) ↦ x\nfn step_size(x) ↦ x"),
    Entry("H211", "Nothing is exported", "def twice(x) ≔ 2 · x"),
    Entry(
        "H212",
        "A weight or a block is misused",
        "model Mean : Learner {\n  weight total : Scalar from 0\n"
        "  def train(x) {\n    totl ≔ total + x\n  }\n}",
    ),
    Entry(
        "H213", "A derivative by something that is not a name", "fn f(x) ↦ derivative(x², 2 · x)"
    ),
    Entry("H301", "The wrong number of axes", 'fn f(x: Tensor[N]) ↦ einsum("ij->i", x)'),
    Entry(
        "H302",
        "Sizes disagree",
        "open Prelude.Trajectories\nfn f(tr: Tensor[R, 3], t) ↦ hereOf(tr, t)",
    ),
    Entry("H304", "A tuple, a record and a tensor are confused", "fn f(x) ↦ sum((x, x))"),
    Entry(
        "H305",
        "A stored length is ragged, or changes inside a loop",
        "fn f(x: Tensor[N]) ↦ [x[j] for i < N, j < i]\n"
        "fn g(n) ↦ loop s ≔ 0 for t < n do s + most(range(t))",
    ),
    Entry(
        "H306",
        "A function would have to exist at run time",
        "fn chosen(c, x) ↦ (if c then exp else ln)(x)\nfn crossing(a) ↦ x ↦ a · x\n"
        "fn changing(n) ↦ (loop g ≔ exp for t < n do x ↦ g(x) + 1)(0)",
    ),
    Entry(
        "H307",
        "A bound is not a valid count",
        "fn f(x: Tensor[N]) ↦ [x[i] for i < x]\nfn g ↦ sum(i for i < 2.5)",
    ),
    Entry(
        "H308",
        "A loop's body does not give its carried values",
        "fn f(n) ↦ loop a ≔ 0, b ≔ 1 for t < n do a + b",
    ),
    Entry(
        "H309",
        "A field is unknown, or two records do not fit",
        "fn f(x) ↦ {place ≔ x, speed ≔ 0}.sped\n"
        "fn g(n) ↦ loop s ≔ {x ≔ 0, v ≔ 1} for t < n do {x ≔ s.x + s.v}",
    ),
    Entry(
        "H401",
        "Definitions call each other",
        "def even(n) ≔ if n = 0 then 1 else odd(n − 1)\n"
        "def odd(n) ≔ if n = 0 then 0 else even(n − 1)\nfn f(n) ↦ even(n)",
    ),
    Entry(
        "H402",
        "Recursion that is not a tail call, to an unknown depth",
        "def total(0) ≔ 0\ndef total(k) ≔ k + total(k − 1)\nfn f(n) ↦ total(n)",
    ),
    Entry("H403", "A loop that never ends", "def go(x) ≔ go(x + 1)\nfn f(x) ↦ go(x)"),
    Entry("H404", "Full unrolling of an unknown count", HALVED, "Example.hb --unroll full"),
    Entry(
        "H405",
        "A derivative is fed back into what it differentiates",
        "fn f(x, n) ↦ loop y ≔ x for t < n do y · ∂ y / ∂ x",
    ),
    Entry(
        "H501",
        "Something is nested too deeply, or has too many parts",
        "fn f(x) ↦ " + "(\n" * 1001 + "x" + ")" * 1001,
        described="`x` inside 1,001 pairs of brackets.",
    ),
    Entry(
        "H502",
        "A doorway expands too far",
        "def f(0, x) ≔ x\ndef f(k, x) ≔ f(k − 1, x + 1) + f(k − 1, x · x)\nfn g(x) ↦ f(40, x)",
    ),
    Entry(
        "H503",
        "Calls are expanded too deep",
        "def total(0) ≔ 0\ndef total(k) ≔ k + total(k − 1)\nfn f(x) ↦ x · total(6000)",
    ),
    Entry("H504", "A loop unrolls too far", HALVED, "Example.hb --unroll 20000"),
    Entry(
        "H505",
        "The source is too long",
        TWICE + " " * 1_000_000,
        described="A file of more than a million characters.",
    ),
    Entry(
        "H506",
        "The compiler ran out of memory",
        TWICE,
        described="Any program, on a machine with no memory to spare.",
        raised=MemoryError(),
    ),
    Entry("H601", "A file cannot be read", "", "Missing.hb"),
    Entry("H602", "`--shape` names no parameter", TWICE, "Example.hb --shape y=3"),
    Entry(
        "H603",
        "The output would replace someone's work",
        TWICE,
        files={"example.py": "print('written by hand')"},
    ),
    Entry("H604", "`--check` finds the output missing or stale", TWICE, "Example.hb --check"),
    Entry("H605", "The output cannot be written", TWICE, "Example.hb -o Example.hb/out/twice.py"),
    Entry("H701", "The output has another module's name", TWICE, "Example.hb -o random.py"),
    Entry(
        "H702",
        "Axes with different names are broadcast together",
        "fn gaps(q: Tensor[S, A]) ↦ q − most(q)",
    ),
    Entry(
        "H703",
        "An index that no axis has",
        "fn last(x: Tensor[N]) ↦ x[-1]\nfn past(x: Tensor[N]) ↦ x[N]",
    ),
    Entry(
        "H704",
        "`zeros`, `ones` or `reshaped` is given lengths",
        "fn blank ↦ zeros([5, 3])\nfn grid(v) ↦ reshaped(v, [2, 3])",
    ),
    Entry(
        "H705",
        "`=` where a loop's next value belongs",
        "fn f(n) ↦ loop s ≔ 0 for t < n do s = s + t",
    ),
    Entry("H706", "A derivative by an Index or a Mask", "fn f(x, i: Index) ↦ ∂ x[i] / ∂ i"),
    Entry("H707", "`uniform` is given a range", "fn noisy(x) ↦ x + uniform(0, 1)"),
    Entry(
        "H708",
        "A reduced axis is broadcast back onto its table",
        "fn chances(p: Tensor[S, S]) ↦ p / sum(p)",
    ),
    Entry(
        "H709",
        "A size and a definition have the same name",
        "def A ≔ 4\nfn f(q: Tensor[S, A]) ↦ sum(q) / A",
    ),
    Entry(
        "H710",
        "A derivative by a name that was bound again",
        "fn f(w) ↦\n  let loss ≔ w² in\n  loop w ≔ w for t < 3 do w − 0.1 · ∂ loss / ∂ w",
    ),
    Entry(
        "H711",
        "`=` where an argument belongs",
        "def step(w, rate) ≔ w − rate\nfn f(w, rate) ↦ step(w, rate = rate / 2)",
    ),
    Entry(
        "H712",
        "A derivative's variable is only compared, or only says where a search starts",
        "def root(a) ≔ loop x ≔ 0 for t < 50 do if (x + 0.5^t)² < a then x + 0.5^t else x\n"
        "fn f(a) ↦ ∂ root(a) / ∂ a",
    ),
    Entry("H713", "`uniform` may be given a range", "fn pick(n) ↦ floor(uniform(0, n))"),
    Entry(
        "H714",
        "A loop repeats one draw",
        "open Prelude.Random\nfn walk(n, seed) ↦ loop x ≔ 0 for t < n do x + normalFrom(seed)",
    ),
    Entry(
        "H715",
        "Draws are shared, which may not be meant",
        "fn noise(n, seed) ↦ [uniform(seed) for i < n]",
    ),
    Entry(
        "H716",
        "An update is never read",
        "fn visits(q: Tensor[S]) ↦\n"
        "  let s ≔ loop s ≔ 0 for t < 9 do let q[s] += 1 in mod(s + 1, S) in q",
    ),
    Entry("H717", "A mask is used to select entries", "fn gains(x: Tensor[N]) ↦ sum(x[x > 0])"),
    Entry(
        "H718",
        "A column meets a vector",
        "fn loss(prediction: Tensor[N, 1], y: Tensor[N]) ↦ sum(sum((prediction − y)²))",
    ),
    Entry(
        "H900",
        "A fault in hilbertc itself",
        TWICE,
        described="Any program that meets a bug in the compiler.",
        raised=KeyError("size"),
    ),
]


def reported(entry):
    """Return what the command line prints to standard error for an example."""
    with contextlib.ExitStack() as stack:
        stack.enter_context(contextlib.chdir(stack.enter_context(tempfile.TemporaryDirectory())))
        for name, text in {"Example.hb": entry.source, **entry.files}.items():
            Path(name).write_bytes(text if isinstance(text, bytes) else f"{text}\n".encode())
        if entry.raised:
            stack.enter_context(mock.patch("hilbertc.pipeline.expand", side_effect=entry.raised))
        stack.enter_context(contextlib.redirect_stdout(io.StringIO()))
        errors = stack.enter_context(contextlib.redirect_stderr(io.StringIO()))
        main(shlex.split(entry.words))
        return errors.getvalue()


def section(entry, report):
    parts = [f"## {entry.code}: {entry.title}"]
    if entry.described:
        parts.append(entry.described)
    elif entry.source:
        # A program that is sound by itself is refused for its flags or its neighbours.
        label = "hilbert warning" if report.startswith("warning") else "hilbert error"
        label = "hilbert" if entry.source in (TWICE, HALVED) else label
        parts.append(f"```{label}\n{entry.source}\n```")
    parts += [f"Beside it, {name} holds `{text}`." for name, text in entry.files.items()]
    return "\n\n".join([*parts, f"```text\n$ hilbertc {entry.words}\n{report}```\n"])


if __name__ == "__main__":
    sections = [section(entry, reported(entry)) for entry in ENTRIES]
    PAGE.write_text("\n".join([INTRODUCTION, *sections]), encoding="utf-8")
