"""`hilbertc doc`, and the page that the same code writes."""

import re
from pathlib import Path

import prelude_page
import pytest
from harness import ROOT

from hilbertc.cli import main
from hilbertc.expand.builtins import BUILTINS

GRID = """\
-- Moves on a grid.

-- How wide it is.
def width := 5
def _secret := 1

-- Where a step leads.
-- It never leaves the grid.
fn nextCell(table, startCell) => einsum("ij->i", table) + min(startCell, width)
"""


@pytest.fixture
def doc(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("lib/Shared").mkdir(parents=True)
    Path("lib/Shared/Grid.hb").write_text(GRID)

    def run(*words, status=0):
        assert main(["doc", *words]) == status
        return capsys.readouterr()[bool(status)]

    return run


def test_the_page_is_fresh():
    assert prelude_page.PAGE.read_text(encoding="utf-8") == prelude_page.page(), "run `make golden`"


def test_the_index_and_the_page_have_every_public_definition(doc):
    index, page = doc(), prelude_page.PAGE.read_text(encoding="utf-8")
    for path in ROOT.glob("prelude/*.hb"):
        names = set(re.findall(r"^def ([^\W_]\w*)", path.read_text(encoding="utf-8"), re.M))
        listed = index.partition(f"Prelude.{path.stem}:")[2].partition("\n\n")[0]
        section = page.partition(f"\n## Prelude.{path.stem}\n")[2].partition("\n## ")[0]
        assert names <= set(re.findall(r"\w+", listed))
        assert names == set(re.findall(r"^### (\w+)", section, re.M))


@pytest.mark.parametrize("topic", ["drawnFrom", "drawn_from", "Prelude.Trajectories.drawnFrom"])
def test_a_name_shows_its_module_signature_and_comment(doc, topic):
    assert doc(topic).startswith(
        "Prelude.Trajectories\n\ndef drawnFrom(row: Tensor[K], u: Scalar): Index\n    Sample an"
    )


def test_a_prelude_module_goes_by_either_name(doc):
    text = doc("Trajectories")
    assert text == doc("Prelude.Trajectories")
    assert "Episodes of a finite decision process" in text and "def rollout(" in text
    assert "_oneHot" not in text


def test_a_module_of_one_s_own_shows_the_shapes_that_were_inferred(doc):
    text = doc("lib/Shared/Grid.hb")
    assert text.startswith("Grid\n\nMoves on a grid.\n\ndef width\n    How wide it is.\n")
    assert "    Where a step leads.\n    It never leaves the grid.\n" in text
    assert "next_cell(table, start_cell)\n      table: [I, J]\n" in text
    assert "secret" not in text
    assert doc("Shared.Grid", "-I", "lib") == f"Shared.{text}"
    assert doc("Shared.Grid.width", "-I", "lib").endswith("\n\ndef width\n    How wide it is.\n")


def test_a_first_comment_that_belongs_to_a_definition_is_shown_once(doc):
    Path("One.hb").write_text("-- Unity.\ndef one := 1")
    assert doc("One") == "One\n\ndef one\n    Unity.\n"


def test_a_builtin_is_known(doc):
    assert doc("solveLinear").startswith("solveLinear(a, b)\n    The x with a x = b")
    for name in [*BUILTINS, "gaussian"]:
        assert doc(name).startswith(name)


@pytest.mark.parametrize(
    "topic, report",
    [
        ("rolout", "did you mean `rollout`?"),
        ("Prelude.Trajectory", "did you mean `Trajectories`?"),
        ("Trajectories._oneHot", "unknown name"),
        ("Shared.Grid", "unknown module"),
        ("Missing.hb", "cannot read Missing.hb"),
        ("Bad.hb", "Bad.hb:1:10"),
        ("", "unknown name"),
    ],
)
def test_what_cannot_be_shown_is_an_error(doc, topic, report):
    Path("Bad.hb").write_text("def f := nowhere")
    assert report in doc(topic, status=1)
