"""`hilbertc explain`."""

import re

import pytest
from harness import ROOT

from hilbertc.cli import main

EXAMPLES = ROOT / "examples"


@pytest.fixture
def explain(tmp_path, capsys):
    """Explain a file or some text, and return each doorway's lines by section."""

    def run(source, *flags):
        if isinstance(source, str):
            (tmp_path / "Test.hb").write_text(source, encoding="utf-8")
            source = tmp_path / "Test.hb"
        assert main(["explain", str(source), *flags]) == 0
        doorways = {}
        for line in filter(None, capsys.readouterr().out.splitlines()):
            if not line.startswith(" "):
                sections = doorways[line] = {}
            elif not line.startswith("    "):
                lines = sections[line.strip(" :")] = []
            else:
                lines.append(line.strip())
        return doorways

    return run


def test_every_doorway_gets_every_section(explain):
    doorways = explain(EXAMPLES / "Episodes.hb")
    assert list(doorways) == ["episodeOf", "sampledIndex", "replayRows"]
    assert all(list(each) == ["shapes", "rewrites", "IR", "notes"] for each in doorways.values())


def test_shapes_are_inferred_for_an_unannotated_doorway(explain):
    doorways = explain(EXAMPLES / "Episodes.hb")
    assert doorways["episodeOf"]["shapes"] == [
        "p: [S, A, S]",
        "r: [S, A]",
        "pol: [S, A]",
        "draws: [T, 2]",
        "tr: [T + 1, 4]",
        "returns float64 [T + 1, 4]",
    ]
    assert doorways["sampledIndex"]["shapes"] == ["row: [K]", "u: scalar", "returns int64 scalar"]


def test_a_pinned_shape_shows(explain):
    shapes = explain(EXAMPLES / "Episodes.hb", "--shape", "tr=4x4")["episodeOf"]["shapes"]
    assert "draws: [3, 2]" in shapes


def test_a_guessed_rank_is_said_to_be_one(explain):
    [shape, _] = explain("fn f(x) ↦ rows(x)")["f"]["shapes"]
    assert "guess" in shape


@pytest.mark.parametrize("target", ["numpy", "numba"])
def test_the_rollout_is_rewritten_and_leaves_no_note(explain, target):
    rollout = explain(EXAMPLES / "Episodes.hb", "--target", target)["episodeOf"]
    assert all(re.fullmatch(r"\d+ × [a-z ]+", line) for line in rollout["rewrites"])
    for rewrite, operation in [
        ("one hot to", "gather"),
        ("to scatter", "scatter"),
        ("to search", "search"),
    ]:
        assert any(rewrite in line for line in rollout["rewrites"])
        assert any(f"= {operation}" in line for line in rollout["IR"])
    assert rollout["notes"] == ["none"]


def test_the_literal_rollout_keeps_its_one_hots(explain):
    rollout = explain(EXAMPLES / "Episodes.hb", "-O0")["episodeOf"]
    assert rollout["rewrites"] == ["none"]
    assert any("`rolled`" in note and "one-hot of shape [S]" in note for note in rollout["notes"])


def test_a_one_hot_in_a_loop_is_noted_where_the_loop_is_called(explain):
    text = """
def summed(0, v) ≔ v
def summed(k, v) ≔ summed(k − 1, cumulate(v · v · (positions(v) = k) + exp(positions(v) = k)))
fn f(n, v: Tensor[N]) ↦ summed(n, v)
"""
    [note] = explain(text)["f"]["notes"]
    assert re.search(r"`summed` \(.*Test\.hb:4\): a one-hot of shape \[N\]", note)


def test_a_one_hot_outside_a_loop_is_not_noted(explain):
    assert explain("fn f(v: Tensor[N], i) ↦ positions(v) = i")["f"]["notes"] == ["none"]


@pytest.mark.parametrize("target", ["numpy", "numba"])
def test_a_copy_in_a_loop_is_noted(explain, target):
    text = """
def kept(0, v, old) ≔ (v, old)
def kept(k, v, old) ≔ kept(k − 1, v + 2 · (positions(v) = k), v)
fn f(n, v: Tensor[N]) ↦ kept(n, v, v)
"""
    notes = explain(text, "--target", target)["f"]["notes"]
    assert any("`kept`" in note and "a copy of `v` [N]" in note for note in notes)


@pytest.mark.parametrize("target", ["numpy", "numba"])
@pytest.mark.parametrize("name", ["QLearning", "RandomWalk", "Viterbi"])
def test_the_examples_update_their_tables_in_place(explain, name, target):
    [doorway] = explain(EXAMPLES / f"{name}.hb", "--target", target).values()
    assert any("scatter" in line for line in doorway["IR"])
    assert not any("copy" in note for note in doorway["notes"])


def test_an_error_is_reported_and_nothing_is_written(explain, tmp_path, capsys):
    explain("fn f(x) ↦ x + 1")
    source = tmp_path / "Test.hb"
    source.write_text("fn f(x) ↦ missing(x)", encoding="utf-8")
    assert main(["explain", str(source)]) == 1
    output = capsys.readouterr()
    assert "Test.hb:1:11" in output.err
    assert not output.out
    assert list(tmp_path.iterdir()) == [source]
