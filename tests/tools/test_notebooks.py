"""The tutorial notebook and the cell magic, in a real kernel, and the Pygments lexer."""

import re
import sys
import tomllib
from importlib.metadata import EntryPoint

import nbformat
import pytest
from harness import ROOT
from jupyter_client import AsyncKernelManager
from nbclient import NotebookClient
from pygments import plugin
from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
from pygments.token import Comment, Error, Keyword, Name, Number, Operator, String

from hilbertc.tools.lexer import HilbertLexer

TUTORIAL = nbformat.read(ROOT / "examples" / "tutorial.ipynb", as_version=4)
PAGE_INLINE = """
from IPython.core import page
get_ipython().set_hook("show_in_pager", page.as_hook(page.display_page), 0)
"""
CELLS = {
    "define": "%%hilbert\n-- Twice x.\nfn twiceOf(x) ↦ 2 · x",
    "call": "print(twice_of([1, 2]), 'Cell' in globals())",
    "model": "%%hilbert\nmodel Cell(n) : Learner { def more ≔ n + 1 }",
    "use model": "print(Cell(1).More())",
    "source": "twice_of??",
    "redefine": "%%hilbert\nfn twiceOf(x) ↦ x + x + 1",
    "refused": "%%hilbert\nfn twiceOf(x) ↦ 0\nfn g(x) ↦ cumulat(x)",
    "call again": "print(twice_of(1))",
    "variables": "size = 3",
    "options": "%%hilbert tables --checked --shape v={size} -I 'my lib'\n"
    "open N\nfn at(v, i) ↦ v[i + n]",
    "backslashes": "%%hilbert -I C:\\lib -I my\\ lib\nopen M\nopen N\nfn both ↦ m + n",
    "use both": "print(both())",
    "module": "print(tables.at([4, 5, 6], 0), 'at' in globals())",
    "checked": "tables.at([4, 5, 6], 2)",
    "pinned": "tables.at([4, 5], 0)",
    "bad target": "%%hilbert --target c\nfn f ↦ 1",
    "bad unroll": "%%hilbert --unroll 0\nfn f ↦ 1",
    "bad name": "%%hilbert 2d\nfn f ↦ 1",
    "help": "%%hilbert?",
}


@pytest.fixture(scope="module")
def cells(tmp_path_factory):
    """Run the tutorial and then `CELLS` in one kernel. Return every cell, with its outputs."""
    folder = tmp_path_factory.mktemp("notebook")
    (folder / "my lib").mkdir()
    (folder / "my lib" / "N.hb").write_text("def n := 1")
    (folder / "C:\\lib").mkdir()
    (folder / "C:\\lib" / "M.hb").write_text("def m := 2")
    extra = map(nbformat.v4.new_code_cell, [PAGE_INLINE, *CELLS.values()])
    notebook = nbformat.v4.new_notebook(cells=[*TUTORIAL.cells, *extra])
    manager = AsyncKernelManager(ip="127.0.0.1")
    manager.kernel_spec.argv[0] = sys.executable
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("IPYTHONDIR", str(folder / "ipython"))
        client = NotebookClient(notebook, manager, allow_errors=True, timeout=120)
        return client.execute(cwd=str(folder), cleanup_kc=True).cells


def shown(cell):
    parts = [
        each.get("text") or each.get("data", {}).get("text/plain") or "\n".join(each.traceback)
        for each in cell.get("outputs", [])
    ]
    return re.sub(r"\x1b\[[\d;]*m", "", "".join(parts))


@pytest.fixture
def output(cells):
    return dict(zip(CELLS, map(shown, cells[-len(CELLS) :]), strict=True))


def test_a_folder_keeps_its_backslashes(output):
    assert (output["backslashes"], output["use both"]) == ("", "3.0\n")


def test_the_tutorial_runs(cells):
    """Its own assertions compare sampling, planning and learning with one another."""
    code = [cell for cell in cells[: len(TUTORIAL.cells)] if cell.cell_type == "code"]
    assert all(cell.execution_count for cell in code)
    assert [x for cell in code for x in cell.outputs if x.output_type == "error"] == []
    assert "learnt:" in shown(code[-1])


def test_a_cell_defines_its_doorways_and_can_be_run_again(output):
    assert output["define"] == ""
    assert output["call"] == "[2. 4.] False\n"
    assert output["use model"] == "2.0\n"
    assert output["call again"] == "3.0\n"
    assert "def twice_of(" in output["source"] and "Twice x." in output["source"]


def test_a_refused_cell_shows_its_line_and_no_python_traceback(output):
    assert output["refused"].startswith("error[H202]: unknown name `cumulat`")
    assert "Cell.hb:3:11" in output["refused"]


def test_a_named_cell_is_a_module_and_takes_options(output):
    assert output["module"] == "5.0 False\n"
    assert "index 3 is not a position" in output["checked"]
    assert "but [3] is expected" in output["pinned"]
    assert "--target {numpy,numba,cuda}" in output["help"]


@pytest.mark.parametrize("name", ["bad target", "bad unroll", "bad name"])
def test_a_bad_option_is_a_usage_error(output, name):
    assert output[name].startswith("UsageError") and name.split()[1] in output[name]


def test_the_lexer_knows_primes_and_products():
    tokens = [each for each in HilbertLexer().get_tokens("inf' @ v''") if each[1].strip()]
    assert tokens == [(Name, "inf'"), (Operator, "@"), (Name, "v''")]


def test_the_lexer_tells_the_kinds_of_token_apart():
    text = 'open Prelude.X\nfn inner(γ: Scalar) ↦ if γ² ≤ 1e-3 then most("--") else info.sum -- if'
    tokens = {word: kind for kind, word in HilbertLexer().get_tokens(text)}
    expected = {
        "Prelude.X": Name.Namespace,
        "inner": Name.Function,
        "γ": Name,
        "info": Name,
        "most": Name.Builtin,
        "sum": Name.Attribute,
        "Scalar": Keyword.Type,
        "if": Keyword,
        "²": Operator,
        "↦": Operator,
        "1e-3": Number,
        '"--"': String,
        "-- if": Comment.Single,
    }
    assert {word: tokens[word] for word in expected} == expected


def test_the_lexer_reads_every_program_here():
    paths = [
        x for each in ("prelude", "examples", "tests/rollouts") for x in ROOT.glob(f"{each}/*.hb")
    ]
    assert paths
    for path in paths:
        tokens = HilbertLexer().get_tokens(path.read_text(encoding="utf-8"))
        assert [word for kind, word in tokens if kind is Error] == [], path


def test_pygments_finds_the_lexer_by_its_entry_point(monkeypatch):
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"][
        "entry-points"
    ]

    def entry_points(group):
        return [EntryPoint(*each, group) for each in declared[group].items()]

    monkeypatch.setattr(plugin, "iter_entry_points", entry_points)
    assert isinstance(get_lexer_by_name("hilbert"), HilbertLexer)
    assert isinstance(get_lexer_for_filename("Episodes.hb"), HilbertLexer)
