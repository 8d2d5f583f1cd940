"""`hilbertc lsp`, as an editor meets it."""

import random
import sys
from pathlib import Path

import pytest
from harness import ROOT
from lsp_client import CURSOR, Editor
from lsprotocol.types import DiagnosticSeverity, Position, SymbolKind
from pygls.uris import to_fs_path

from hilbertc.cli import main

MODEL = """\
-- A running mean.
model Mean(n) : Learner {
  -- The estimate so far.
  weight m : Tensor[n] from 0
  def gap(x: Tensor[n]) ≔ x − m
  def learn(x) {
    m ≔ m + 0.1 · gap(x)
  }
}
"""


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return tmp_path_factory.mktemp("library")


@pytest.fixture(scope="module")
def server(library):
    editor = Editor("--stdio", "-I", library)
    yield editor
    assert editor.quit() == (0, "")


@pytest.fixture
def editor(server):
    yield server
    for uri in list(server.texts):
        server.close(uri)
    assert server.complaints == []


@pytest.fixture
def uri(tmp_path):
    """A file that has never been saved."""
    return (tmp_path / "Main.hb").as_uri()


def problems(editor, uri=None):
    text = editor.texts[uri or editor.uri]
    return [(each.code, editor.marked(each.range, text)) for each in editor.problems(uri)]


def labels(editor):
    return {each.label for each in editor.completions()}


def test_errors_come_and_go_while_typing(editor, uri):
    editor.type(uri, "fn f(x) ↦ x +")
    assert problems(editor) == [("H105", "fn f(x) ↦ x +«»")]
    editor.type(uri, "fn f(x) ↦ x + cumulat(x)")
    (problem,) = editor.problems()
    assert editor.marked(problem.range) == "fn f(x) ↦ x + «cumulat»(x)"
    assert problem.message == "unknown name `cumulat`\nhelp: did you mean `cumulate`?"
    assert problem.severity == DiagnosticSeverity.Error
    editor.type(uri, "fn f(x) ↦ x + cumulate(x)")
    assert editor.problems() == []


def test_an_error_of_shape_is_found_beside_one_of_syntax(editor, uri):
    editor.type(uri, "fn g(x) ↦ (x\nfn f(a: Tensor[2], b: Tensor[3]) ↦ a + b")
    assert [(x.code, x.range.start.line) for x in editor.problems()] == [("H104", 0), ("H302", 1)]


def test_a_warning(editor, uri):
    editor.type(uri, "fn f(x, i: Index) ↦ ∂ x[i] / ∂ i")
    (problem,) = editor.problems()
    assert problem.severity == DiagnosticSeverity.Warning
    assert editor.marked(problem.range).partition("«")[2].startswith("i»")


def test_a_file_needs_no_doorway_and_no_name(editor):
    editor.type("untitled:Untitled-1", "open Prelude.Statistics\ndef f(x) ≔ mean(x)")
    assert editor.problems() == []


def test_an_error_inside_the_prelude_is_shown_at_the_call(editor, uri):
    editor.type(uri, "open Prelude.LinearAlgebra\nfn f(a: Tensor[2], b: Tensor[3]) ↦ dot(a, b)")
    (problem,) = editor.problems()
    assert (problem.code, problem.range.start.line) == ("H302", 1)


def test_an_opened_file_counts_as_the_editor_has_it(editor, uri, tmp_path):
    grid = tmp_path / "Grid.hb"
    editor.type(uri, "open Grid\nfn f(x) ↦ x · width")
    assert problems(editor) == [("H204", "open «Grid»")]
    editor.type(grid.as_uri(), "def height ≔ 3")
    assert problems(editor, uri) == [("H202", "fn f(x) ↦ x · «width»")]
    editor.type(grid.as_uri(), "def height ≔ 3\ndef width ≔ heigth")
    (problem,) = editor.problems(uri)
    assert editor.marked(problem.range, editor.texts[uri]) == "open «Grid»"
    assert problem.message.startswith("Grid.hb:2: unknown name `heigth`")
    (cause,) = problem.related_information
    assert cause.location.uri == grid.as_uri()
    assert editor.marked(cause.location.range) == "def width ≔ «heigth»"
    grid.write_text("def width ≔ 4", encoding="utf-8")
    editor.close(grid.as_uri())
    assert editor.problems(uri) == []


def test_a_change_on_the_disk_is_noticed(editor, uri, library):
    (library / "Sizes.hb").write_text("def depth ≔ 4", encoding="utf-8")
    editor.type(uri, "open Sizes\nfn f ↦ depth")
    assert editor.problems() == []
    (library / "Sizes.hb").write_text("def breadth ≔ 4", encoding="utf-8")
    editor.save()
    assert problems(editor) == [("H202", "fn f ↦ «depth»")]


def test_a_library_finds_its_neighbours_by_their_full_names(editor, tmp_path):
    (tmp_path / "Shared").mkdir()
    (tmp_path / "Shared" / "Base.hb").write_text("def one ≔ 1", encoding="utf-8")
    editor.type((tmp_path / "Shared" / "Grid.hb").as_uri(), "open Shared.Base\ndef two ≔ one + 1")
    assert editor.problems() == []


def test_the_prelude_has_no_problems(editor):
    for path in ROOT.glob("prelude/*.hb"):
        editor.type(path.as_uri(), path.read_text(encoding="utf-8"))
        assert editor.problems() == [], path
        editor.close(path.as_uri())


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (
            "-- The best of each row.\nfn be‸st(q: Tensor[S, A]) ↦ most(q)",
            ["fn best(q: Tensor[S, A])", "The best of each row.", "q: [S, A]", "returns [S]"],
        ),
        ('fn f(‸p, v) ↦ einsum("st,t->s", p, v)', ["Shape: `[S, T]`"]),
        ("fn f(q: Tensor[S, A]) ↦ let v ≔ most(q) in v‸ + 1", ["Shape: `[S]`"]),
        ("fn f(q: Tensor[S, A]) ↦ let p ≔ (q, most(q)) in ‸p", ["`([S, A], [S])`"]),
        ("fn f(q: Tensor[S, A]) ↦ [most(‸row) for row in q]", ["Shape: `[A]`"]),
        ("fn f(q: Tensor[S, A]) ↦ loop v ≔ q[0] for t < 3 do ‸v / 2", ["Shape: `[A]`"]),
        ("fn f(q: Tensor[S, A]) ↦ scan v ≔ q[0] for ‸r in q do (v + r, v)", ["Shape: `[A]`"]),
        ("fn f(q: Tensor[S, A]) ↦ let g ≔ ‸x ↦ most(x) in g(q)", ["Shape: `[S, A]`"]),
        ("fn f(q: Tensor[S, A]) ↦ let q[0, 1] += 2 in ‸q", ["Shape: `[S, A]`"]),
        ("fn f(w: Tensor[A]) ↦ let ‸g ≔ ∂ w² / ∂ w in g", ["Shape: `[A, A]`"]),
        ("fn f(q: Tensor[S, A], w: Tensor[A]) ↦ let ‸t ≔ q · w in t[0, 0, 0]", ["`[S, A]`"]),
        ("fn f(q: Tensor[S, A]) ↦ q / ‸A", ["The length of an axis."]),
        ("def g(‸x) ≔ 2 · x\nfn f(q: Tensor[S, A]) ↦ g(q) + g(q[0])", ["`[S, A]`; `[A]`"]),
        ("def g(x: Tensor[N, 3]) ≔ let ‸y ≔ most(x) in y", ["Shape: `[N]`"]),
        (
            "open Prelude.LinearAlgebra\nfn f(q: Tensor[S, A]) ↦ trans‸pose(q)",
            ["def transpose(a: Tensor[M, N])", "`Prelude.LinearAlgebra`", "returns [A, S]"],
        ),
        ("open Prelude.Stat‸istics", ["Summaries of a sample"]),
        ("fn f(x) ↦ cumu‸late(x)", ["cumulate(x)", "unning sums"]),
        ("-- One.\ndef one ≔ 1\nfn f(x) ↦ (o‸ne +", ["def one", "One."]),
        (MODEL.replace("x − m", "x − ‸m"), ["weight m : Tensor[n]", "The estimate so far."]),
        (MODEL.replace("Mean", "Me‸an"), ["model Mean(n) : Learner", "A running mean."]),
    ],
)
def test_hover(editor, uri, text, shown):
    editor.type(uri, text)
    found = editor.hover().contents.value
    assert [each for each in shown if each not in found] == [], found


@pytest.mark.parametrize("text", ["fn f(x) ↦ x -- ‸x", "fn f(x) ↦ 1 ‸+ x", "fn f ↦ ‸y", "‸"])
def test_where_no_known_name_is_there_is_no_answer(editor, uri, text):
    editor.type(uri, text)
    assert (editor.hover(), editor.definition()) == (None, None)


@pytest.mark.parametrize(
    "marked",
    [
        "fn f(x) ↦ ‸g(x)\ndef «g»(0) ≔ 1\ndef g(k) ≔ k",
        "def x ≔ 1\nfn f(«x») ↦ x‸ + 1",
        "fn f(«x») ↦ let x ≔ ‸x + 1 in x",
        "fn f(x) ↦ let (y, «x») ≔ (x, x) in ‸x",
        "fn f(i, n) ↦ [‸i for «i» < n]",
        "fn f(«i») ↦ [i for i < ‸i]",
        "fn f(«i») ↦ [i for ‸i ≤ i < 9]",
        "fn f(i) ↦ sum(1 for 1 ≤ «i» < 9 if ‸i > 2)",
        "fn f(x, a, «a'») ↦ x[a:a'‸] @ x",
        "fn f(n) ↦ sum(sum(1 for j < ‸i) for «i» < n)",
        "fn f(«v») ↦ loop v ≔ ‸v while v > 1 do v / 2",
        "fn f(v) ↦ loop «v» ≔ v while ‸v > 1 do v / 2",
        "fn f(v) ↦ scan s ≔ v for «t» < 3 do (s, ‸t)",
        "fn f(x) ↦ let g ≔ (y, «x») ↦ ‸x in g(x, x)",
        "fn f(x) ↦ let «g»(y) ≔ y in ‸g(x)",
        "fn f(q) ↦ let «q»[0] ≔ 1 in ‸q",
        "fn f(q: Tensor[S, «A» + 1], v: Tensor[A]) ↦ q / ‸A",
        "fn f(«do») ↦ loop x ≔ 1 for t < do do ‸do",
        MODEL.replace("weight m", "weight «m»").replace("    m ≔", "    ‸m ≔"),
        MODEL.replace("def gap", "def «gap»").replace("· gap", "· ‸gap"),
        MODEL.replace("Mean(n)", "Mean(«n»)").replace("x: Tensor[n]", "x: Tensor[‸n]"),
    ],
)
def test_definition(editor, uri, marked):
    editor.type(uri, marked.replace("«", "").replace("»", ""))
    found = editor.definition()
    assert found.uri == uri
    expected = marked.replace(CURSOR, "").split("\n")[found.range.start.line]
    assert editor.marked(found.range) == expected


def test_definition_in_the_prelude_and_in_another_file(editor, uri, tmp_path):
    (tmp_path / "my grid").mkdir()
    grid = tmp_path / "my grid" / "Grid.hb"
    grid.write_bytes("open Prelude.Statistics\r\n\r\ndef 𝑤 ≔ 4\r\n".encode("utf-8-sig"))
    for text, path, start in [
        ("open Grid\nfn f(x) ↦ ‸mean(x)", ROOT / "prelude" / "Statistics.hb", "def «mean»("),
        ("open Grid\nfn f(x) ↦ ‸𝑤", grid, "def «𝑤» ≔"),
        ("open Gr‸id", grid, "«»open"),
    ]:
        editor.type(grid.with_name("Main.hb").as_uri(), text)
        found = editor.definition()
        assert Path(to_fs_path(found.uri)) == path
        assert editor.marked(found.range, path.read_text("utf-8-sig")).startswith(start)


@pytest.mark.parametrize(
    ("text", "offered", "withheld"),
    [
        ("def g(y) ≔ y\nfn f(x) ↦ let z ≔ ‸x in z", "g f x cumulate let γ", "y z"),
        ("fn f(x) ↦ (let z ≔ x in z) + (let w ≔ 1 in ‸x)", "x w", "z"),
        ("fn f(q: Tensor[S, A]) ↦ [‸q for i < S, j < A]", "q i j S A", ""),
        ("fn f(n) ↦ [1 for i < n, j < ‸n]", "i", "j"),
        ("fn f(n) ↦ loop v ≔ ‸n for t < n do v", "n", "v t"),
        ("fn f(n) ↦ loop v ≔ n for t < n do ‸v", "v t", ""),
        ("fn f(n) ↦ let g(u) ≔ ‸u in g(n)", "u", "g"),
        ("def g(y) ≔ y\nfn f(rate) ↦ let z ≔ 1 in (ra‸", "rate z g", "y ra"),
        ("open Prelude.Trajectories\nfn f ↦ ‸", "rollout", "_uniform"),
        (MODEL.replace("0.1", "‸0.1"), "m n gap x", "learn"),
        ("open Prelude.‸", "Prelude.Statistics", "cumulate"),
        ("fn f(x) ↦ x -- the ‸", "", "x"),
    ],
)
def test_completion_of_names(editor, uri, text, offered, withheld):
    editor.type(uri, text)
    assert labels(editor) & {*offered.split(), *withheld.split()} == set(offered.split())


RECORDS = """def net(x: Tensor[N]) ≔ {layer ≔ {w ≔ x, bias ≔ 0}, steps ≔ 1}
def scaled(x, by ≔ 2) ≔ by · x
"""


@pytest.mark.parametrize(
    ("text", "offered"),
    [
        ("fn f(x) ↦ net(x).‸", "layer steps"),
        ("fn f(x) ↦ let r ≔ net(x) in r.layer.b‸ + 1", "w bias"),
        ("fn f(x) ↦ let r ≔ net(x) in let r.‸ ≔ 2 in r", "layer steps"),
        ("def g(p: {rate: Scalar, decay: Scalar}) ≔ p.‸", "rate decay"),
        ("fn f(p) ↦ p.rate + p.‸", "rate"),
        # Where the record is not known, any field that the file names may do.
        ("fn f(x) ↦ let y ≔ (net(x).‸", "layer w bias steps"),
    ],
)
def test_completion_of_fields(editor, uri, text, offered):
    editor.type(uri, RECORDS + text)
    assert {each.label for each in editor.completions(trigger=".")} == set(offered.split())


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("fn f(x: Tensor[T]) ↦ net(x).lay‸er", "`{w: [T], bias: scalar}`"),
        ("fn f(p: {q: Tensor[S, A]}) ↦ p.‸q", "`[S, A]`"),
        ("fn f({q}: {q: Tensor[S, A]}) ↦ ‸q", "`[S, A]`"),
        ("fn f(x) ↦ scaled(x, b‸y ≔ 3)", "by ≔ 2"),
    ],
)
def test_hover_on_fields_and_named_arguments(editor, uri, text, shown):
    editor.type(uri, RECORDS + text)
    assert shown in editor.hover().contents.value


def test_primes_and_slices(editor, uri):
    editor.type(uri, "fn f(q': Tensor[S, S']) ↦ let v' ≔ q'[:, 0] in v‸'")
    assert "[S]" in editor.hover().contents.value
    editor.type(uri, "fn f(value') ↦ val‸")
    assert "value'" in labels(editor)


def test_completion_of_ones_own_modules(editor, uri, tmp_path):
    (tmp_path / "Shared").mkdir()
    (tmp_path / "Shared" / "Grid.hb").touch()
    editor.type(uri, "open Shared.G‸")
    (item,) = [each for each in editor.completions() if each.label == "Shared.Grid"]
    assert editor.marked(item.text_edit.range) == "open «Shared.G»"


def test_completing_a_name_of_the_prelude_opens_its_module(editor, uri):
    editor.type(uri, "-- An introduction.\n\n-- About f.\nfn f(x) ↦ varia‸")
    (item,) = [each for each in editor.completions() if each.label == "variance"]
    (edit,) = item.additional_text_edits
    assert (edit.new_text, edit.range.start) == ("open Prelude.Statistics\n", Position(2, 0))


@pytest.mark.parametrize(
    ("typed", "symbol"),
    [(":=", "≔"), ("=>", "↦"), ("<=", "≤"), (">=", "≥"), ("!=", "≠"), ("*", "·"), ("-", "−")]
    + [("^2", "²"), ("and", "∧"), ("not", "¬"), ("pi", "π"), ("lambda", "λ"), ("Delta", "Δ")]
    + [("\\gamma", "γ"), ("partial", "∂")],
)
def test_completion_of_symbols(editor, uri, typed, symbol):
    editor.type(uri, f"fn f(𝑥) ↦ 𝑥 {typed}‸ 2")
    (item,) = [each for each in editor.completions() if each.filter_text == typed]
    assert item.text_edit.new_text == symbol
    assert editor.marked(item.text_edit.range) == f"fn f(𝑥) ↦ 𝑥 «{typed}» 2"


@pytest.mark.parametrize("typed", ["=>", "x *", "x + ", "ga"])
def test_all_that_is_offered_replaces_the_same_text(editor, uri, typed):
    """Neovim has one start for a whole menu. An item with no edit replaces the word typed."""
    editor.type(uri, f"fn f(x) ↦ {typed}‸")
    word = len(typed) if typed.isalpha() else 0
    ranges = [each.text_edit and each.text_edit.range for each in editor.completions()]
    assert len({x.end.character - x.start.character if x else word for x in ranges}) == 1


def test_an_ordinary_sign_opens_no_menu(editor, uri):
    editor.type(uri, "fn f(x) ↦ x >‸")
    assert editor.completions(trigger=">") == []


def test_outline(editor, uri):
    editor.type(uri, f"def k ≔ 2\ndef g(0) ≔ 1\ndef g(n) ≔\n  n\n\n{MODEL}fn broken(x) ↦ (x +")

    def listed(symbols):
        return [(x.name, x.kind, x.range.start.line, x.range.end.line) for x in symbols]

    symbols = editor.outline()
    assert listed(symbols) == [
        ("k", SymbolKind.Constant, 0, 0),
        ("g", SymbolKind.Function, 1, 3),
        ("Mean", SymbolKind.Class, 6, 13),
        ("broken", SymbolKind.Function, 14, 14),
    ]
    assert listed(symbols[2].children) == [
        ("m", SymbolKind.Field, 8, 8),
        ("gap", SymbolKind.Method, 9, 9),
        ("learn", SymbolKind.Method, 10, 12),
    ]
    assert editor.marked(symbols[1].selection_range) == "def «g»(0) ≔ 1"


def test_the_editor_is_asked_to_watch_modules_and_their_changes_count(editor, uri, library):
    module = library / "Watched.hb"
    module.write_text("def old ≔ 1", encoding="utf-8")
    editor.type(uri, "open Watched\nfn f ↦ new")
    assert "`new`" in editor.problems()[0].message
    (watching,) = editor.registered
    assert watching.method == "workspace/didChangeWatchedFiles"
    assert [each["globPattern"] for each in watching.register_options["watchers"]] == [
        "**/*.hb",
        {"baseUri": library.as_uri(), "pattern": "**/*.hb"},
    ]
    module.write_text("def new ≔ 10", encoding="utf-8")
    editor.notice_change(module)
    assert editor.problems() == []


def test_an_editor_gets_only_the_forms_that_it_takes(editor, uri):
    text = f"{MODEL}-- Twice x * 1.\nfn twice(x: Tensor[N]) ↦ 2 · x\nfn f(y) ↦ twi{CURSOR}ce(y)"
    old = Editor(capabilities={})
    shown = []
    for each in old, editor:
        each.type(uri, text)
        (item,) = (x for x in each.completions() if x.label == "twice")
        shown.append((each.hover().contents, item.documentation, each.outline()))
    assert old.quit() == (0, "") and old.registered == []
    (hover, about, symbols), (rich_hover, rich_about, _) = shown
    assert (hover.kind, rich_hover.kind, rich_about.kind) == ("plaintext", "markdown", "markdown")
    assert hover.value == "fn twice(x: Tensor[N])\n\nTwice x * 1.\n\nx: [N]\nreturns [N]"
    assert (about, rich_about.value) == ("Twice x * 1.", "Twice x \\* 1.")
    assert [(x.name, x.container_name, x.location.range.start.line) for x in symbols] == [
        ("Mean", None, 1),
        ("m", "Mean", 3),
        ("gap", "Mean", 4),
        ("learn", "Mean", 5),
        ("twice", None, 10),
        ("f", None, 11),
    ]


def test_semantic_tokens(editor, uri):
    text = "fn f(for: Tensor[N]) ↦ let g(y) ≔ N in sum(g(i) for i in for) -- all"
    editor.type(uri, f"open Prelude.Statistics\n{text}")
    assert editor.colours() == [
        ("open", "keyword"),
        ("Prelude.Statistics", "namespace"),
        ("fn", "keyword"),
        ("f", "function declaration"),
        ("for", "parameter declaration"),
        ("Tensor", "type"),
        ("N", "typeParameter declaration"),
        ("↦", "operator"),
        ("let", "keyword"),
        ("g", "function declaration"),
        ("y", "variable declaration"),
        ("≔", "operator"),
        ("N", "typeParameter"),
        ("in", "keyword"),
        ("sum", "function defaultLibrary"),
        ("g", "function"),
        ("i", "variable"),
        ("for", "keyword"),
        ("i", "variable declaration"),
        ("in", "keyword"),
        ("for", "parameter"),
        ("-- all", "comment"),
    ]


# Each is read as `name`, though it is not stored so.
NAMES = ["𝑥", "e\u0301te\u0301", "a\u200bb", "\ufb01t", "\u1112\u1161\u11ab"]


def check_positions(editor, uri, newline, name):
    lines = ["\ufeff-- 😀 \f \u2028 \x85", "", f"fn f({name},\u00a0y) ↦ {name} · ‸y + oops -- 😀"]
    editor.type(uri, newline.join(lines))
    line = lines[2].replace(CURSOR, "")
    assert problems(editor) == [("H202", line.replace("oops", "«oops»"))]
    assert editor.marked(editor.hover().range) == line.replace("· y", "· «y»")
    assert editor.marked(editor.definition().range) == line.replace("y)", "«y»)")
    words = ["fn", "f", name, "y", "↦", name, "·", "y", "+", "oops", "-- 😀"]
    assert [word for word, _ in editor.colours()] == [lines[0][1:], *words]


@pytest.mark.parametrize("name", NAMES, ids=ascii)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"], ids=ascii)
def test_positions(editor, uri, newline, name):
    check_positions(editor, uri, newline, name)


def test_positions_in_bytes(uri):
    editor = Editor(encoding="utf-8")
    try:
        for name in NAMES:
            check_positions(editor, uri, "\r\n", name)
    finally:
        assert editor.quit() == (0, "")


def odd_texts():
    yield from ["", "\n\n", "\0", "\ud800 x", "\x1a", "fn f ↦ 1\u2028fn g ↦ y", "}{", "--", "open"]
    yield from ["open Main", "open ..", "model M {", "fn f ↦ " + "(" * 2_000, "x" * 1_000_001]
    yield "fn f(x) ↦ " + " + ".join(["x"] * 1_500)
    yield "def f(x) ≔ f(x) + 1\nfn g(x) ↦ f(x)"
    yield "fn f(x) ↦ " + "[" * 400 + "x" + " for i < 2]" * 400
    yield "def g(n) ≔ g(n + 1)\nfn f ↦ g(0)"
    yield "def a ≔ b\ndef b ≔ a\ndef a ≔ b\n" * 15
    rng = random.Random(0)
    whole = MODEL + (ROOT / "examples" / "Inventory.hb").read_text(encoding="utf-8")
    for _ in range(25):
        at = rng.randrange(len(whole))
        yield whole[:at] + rng.choice([*'(){}[],"≔↦∂\n', " for "]) + whole[at + rng.randrange(9) :]


def test_any_text_is_survived(editor, uri):
    rng = random.Random(0)
    for text in odd_texts():
        editor.type(uri, text)
        assert "H900" not in [each.code for each in editor.problems()], text
        editor.outline()
        editor.colours()
        for place in (Position(rng.randrange(20), rng.randrange(40)), Position(0, 10**6)):
            editor.hover(place)
            editor.definition(place)
            editor.completions(place)
    editor.type(uri, "fn f ↦ y")
    assert problems(editor) == [("H202", "fn f ↦ «y»")]


def test_a_missing_extra_is_named(monkeypatch, capsys):
    for name in [each for each in sys.modules if each.startswith(("pygls", "hilbertc.tools.lsp"))]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "pygls", None)
    assert main(["lsp"]) == 1
    assert 'pip install ".[lsp]"' in capsys.readouterr().err
