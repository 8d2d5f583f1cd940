"""`hilbertc explain`."""

import re

import numpy as np
import pytest
from harness import ROOT, peak_bytes

import hilbertc
from hilbertc.cli import main

EXAMPLES = ROOT / "examples"
JOBS = ROOT / "benchmarks" / "programs" / "jobs"
both_targets = pytest.mark.parametrize("target", ["numpy", "numba"])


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
    titles = ["shapes", "stored", "recomputed", "vectorised", "threaded", "rewrites", "IR", "notes"]
    assert all(list(each) == titles for each in doorways.values())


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


@both_targets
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


@both_targets
def test_a_copy_in_a_loop_is_noted(explain, target):
    text = """
def kept(0, v, old) ≔ (v, old)
def kept(k, v, old) ≔ kept(k − 1, v + 2 · (positions(v) = k), v)
fn f(n, v: Tensor[N]) ↦ kept(n, v, v)
"""
    notes = explain(text, "--target", target)["f"]["notes"]
    assert any("`kept`" in note and "a copy of `v` [N]" in note for note in notes)


@both_targets
@pytest.mark.parametrize("name", ["QLearning", "RandomWalk", "Viterbi"])
def test_the_examples_update_their_tables_in_place(explain, name, target):
    [doorway] = explain(EXAMPLES / f"{name}.hb", "--target", target).values()
    assert any("scatter" in line for line in doorway["IR"])
    assert doorway["notes"] == ["none"]


def stepping(body, carried="w ≔ w"):
    head = "fn f(w: Tensor[N], q: Tensor[N, 3], ids: Index[T, 8], d: Tensor[T])"
    return f"{head} ↦ loop {carried} for t < T do let i ≔ ids[t, 0] in {body}"


TWO = "w ≔ w, v ≔ 2 · w"
TILES = 'einsum("if,a->fa", marked(positions(q), ids[t]), range(3) = 1)'
# Each is quick, but costs the table's size if it is translated literally.
REWRITTEN = {
    "tiles": stepping(f"q + d[t] · {TILES}", "q ≔ q"),
    "loop in a branch": stepping(
        "if d[t] > 0 then (loop w ≔ w for j < 2 do if positions(w) = t + j then j else w) else w"
    ),
    "comprehension": stepping("[if k = i then d[t] else w[k] for k < N]"),
    "a step towards 1": stepping("w + 0.1 · (positions(w) = i) · (1 − w)"),
    "all but one": stepping("w · (positions(w) ≠ i)"),
    "one of many maxima": stepping("let q[i, 0] += most(q)[i] in q", "q ≔ q"),
    "either table": stepping(
        "if d[t] > 0 then (let w[i] += v[i] in (w, v)) else (let v[i] += w[i] in (w, v))", TWO
    ),
    "pushed": """fn f(w: Tensor[N, Y], to: Index[N, Y], p: Tensor[Y, Y]) ↦
  einsum("ij,ijk,jl->kl", w, einsum("ij,k->ijk", to, ones(range(N))) = range(N), p)""",
}
SLOW = {
    "a one-hot of shape [N] survives": stepping("w + sin(w · (positions(w) = i))"),
    "a mask of a range of shape [N]": stepping("w + (abs(positions(w) − i) < 2)"),
    "a copy of `w` [N] is made for an update": stepping(
        "let old ≔ w in let w[i] += 1 in (w, x + old[w[0]])", "w ≔ w, x ≔ 0"
    ),
    "a copy of `w` [N] is made when an `if`": stepping(
        "let v[i] += 1 in if d[t] > 0 then w else v", "v ≔ w"
    ),
    "a copy of `w` [N] is made to be the next `v`": stepping("let w[i] += v[i] in (w, w)", TWO),
    "a copy of `w` [N] is made for the loop": stepping(
        "x + (loop w ≔ w for j < 2 do let w[i + j] += x · w[j] in w)[i]", "x ≔ 0"
    ),
    "[N] is made whole to read a few": stepping("let w[i] += sorted(w)[0] in w"),
}


@both_targets
@pytest.mark.parametrize("name", REWRITTEN)
def test_a_cost_that_rewriting_removes_is_noted_only_without_it(explain, name, target):
    assert explain(REWRITTEN[name], "--target", target)["f"]["notes"] == ["none"]
    notes = explain(REWRITTEN[name], "--target", target, "-O0")["f"]["notes"]
    assert any(re.search(r"which costs .*\bN\b", note) for note in notes)


@both_targets
@pytest.mark.parametrize("cause", SLOW)
def test_a_cost_that_grows_with_a_table_is_noted(explain, cause, target):
    [note] = explain(SLOW[cause], "--target", target)["f"]["notes"]
    assert note.startswith("in each step of the loop `f` (")
    assert cause in note
    assert note.endswith("which costs N")


@both_targets
@pytest.mark.parametrize(
    "text",
    [
        stepping("let w[i] += v[i] in (v, w)", TWO),
        stepping("0.9 · w + d[t]"),
        stepping("w + exp(positions(w) = i) / sum(w)"),
    ],
)
def test_no_cost_is_noted_beyond_what_the_source_asks_for(explain, text, target):
    assert explain(text, "--target", target)["f"]["notes"] == ["none"]


@both_targets
def test_a_backup_stores_its_expectation_and_no_table_of_choices(explain, target):
    backup = explain(JOBS / "Savings.hb", "--target", target)["backup"]
    assert backup["stored"] == ["[Y, N] once: a product from `p`, `v`", "[N, Y] once: the result"]
    [terms] = backup["recomputed"]
    assert terms.startswith("for each i < N, j < Y, k < N:")
    assert terms.endswith("no table of `c` and `utility`")


@pytest.mark.parametrize("optimise", [True, False])
def test_draws_are_said_to_be_stored_just_if_they_take_memory(explain, optimise):
    text = """fn f(steps, seed) ↦ let draws ≔ [uniform(seed, t, c) for t < steps, c < 500] in
  loop x ≔ 0 for t < steps do x + draws[t, 7]"""
    found = explain(text, *([] if optimise else ["-O0"]))["f"]
    f = hilbertc.loads(text, optimise=optimise).f
    is_stored = peak_bytes(f, 500, 1) > np.zeros((500, 500)).nbytes
    assert is_stored != optimise
    assert ("[steps, 500] once: `draws`" in found["stored"]) == is_stored
    assert ("never made: `draws` [steps, 500]" in found["recomputed"]) != is_stored


@both_targets
def test_a_table_that_may_not_fit_is_both_stored_and_recomputed(explain, target):
    text = """fn f(x: Tensor[N], y: Tensor[M], z: Tensor[K]) ↦
  [most(let dear ≔ exp(y[j] · z[k]) in abs(dear − x[i]) for k < K) for i < N, j < M]"""
    found = explain(text, "--target", target)["f"]
    assert "[M, K] once: `dear` (if it fits the budget)" in found["stored"]
    assert found["notes"] == ["none"]
    assert (
        "again for each i < N, if its table does not fit the budget: `dear`" in found["recomputed"]
    )


@pytest.mark.parametrize("name", ["Savings", "MonteCarlo", "Dyna"])
def test_what_runs_vectorised_is_what_the_module_has(explain, name, capsys):
    [found] = explain(JOBS / f"{name}.hb", "--target", "numba").values()
    assert main([str(JOBS / f"{name}.hb"), "--target", "numba", "-o", "-"]) == 0
    module, said = capsys.readouterr().out, " ".join(found["vectorised"])
    assert ("instances in lanes" in said) == ("_kernel.in_lanes(" in module)
    widths = re.findall(r"for first_\w+ in range\(.*, (\d+)\):", module)
    widths += re.findall(r"= _lanes_for\(\s*(\d+),", module)
    assert set(re.findall(r"runs in (\d+) lanes", said)) == set(widths)
    assert ("j < Y runs" in said or "i < N runs" in said) == (name == "Savings")


@pytest.mark.parametrize(
    ("body", "sharing"),
    [
        ("[most(abs(a − b) for b in x) for a in x]", "a batch, and the entries of one instance"),
        ("loop y ≔ 0 for a in x do y / 2 + a", "a batch; one instance has one thread"),
        ('loop y ≔ 0 for a in x do trace(y / 2 + a, "{}", y)', "one thread, to print in order"),
        (
            "loop x ≔ x for t < 9 do [most(sin(a − b) for b in x) for a in x]",
            "a batch, and the work of each large step",
        ),
    ],
)
def test_what_threads_share(explain, body, sharing):
    text = f"fn f(x: Tensor[N]) ↦ {body}"
    [line] = explain(text, "--target", "numba")["f"]["threaded"]
    assert line.endswith(sharing)
    assert explain(text)["f"]["threaded"] == ["none"]


def test_each_kernel_has_a_line_under_a_name_that_the_program_has(explain):
    text = """fn f(p: Tensor[S, S], x: Tensor[S], n) ↦
  let weights ≔ exp(p) / 2 in loop x ≔ x for t < n do [most(row · x) for row in weights]"""
    found = explain(text, "--target", "numba")["f"]
    for section in "vectorised", "threaded":
        assert [x.partition(" (")[0].partition(":")[0] for x in found[section]] == [
            "the checks on `n`",
            "`weights`",
            "the loop `f`",
        ]


def test_the_manual_shows_what_is_printed(explain):
    page = (ROOT / "docs" / "cli.md").read_text(encoding="utf-8")
    pattern = r"```hilbert file=Explained.hb\n(.*?)```.*?```text\n(.*?)```"
    source, shown = re.search(pattern, page, re.DOTALL).groups()
    printed = [
        re.sub(r"\(\S*Test\.hb", "(Explained.hb", line)
        for doorway, sections in explain(source, "--target", "numba").items()
        for line in [doorway, *(x for title, own in sections.items() for x in [f"{title}:", *own])]
    ]
    rest = iter(printed)
    assert [x for x in map(str.strip, shown.splitlines()) if x and x not in rest] == []


def test_an_error_is_reported_and_nothing_is_written(explain, tmp_path, capsys):
    explain("fn f(x) ↦ x + 1")
    source = tmp_path / "Test.hb"
    source.write_text("fn f(x) ↦ missing(x)", encoding="utf-8")
    assert main(["explain", str(source)]) == 1
    output = capsys.readouterr()
    assert "Test.hb:1:11" in output.err
    assert not output.out
    assert list(tmp_path.iterdir()) == [source]


DIAGONALS = "fn f(c: Tensor[N, N]) ↦ loop c ≔ c for 1 ≤ l < N do {}"
ROWS = "fn f(d: Tensor[N], w: Tensor[N, N]) ↦ loop d ≔ d for k < N do {}"
NOTES = {DIAGONALS: "to change one line", ROWS: "one entry at a time"}
REMADE = "[if j − i {} l then ln(c[i, j − 1] + c[i + 1, j]) else c[i, j] for i < N, j < N]"
ENTRIES = "loop d ≔ d for j < N do "


@pytest.mark.parametrize(
    ("program", "step", "count"),
    [
        (DIAGONALS, REMADE.format("="), 1),
        (DIAGONALS, REMADE.format(">"), 0),
        (DIAGONALS, "loop c ≔ c for i < N − l do let c[i, i + l] ≔ ln(c[i + 1, i + l]) in c", 0),
        (ROWS, ENTRIES + "let d[j] ≔ min(d[j], d[k] + w[k, j]) in d", 1),
        (ROWS, ENTRIES + "if w[k, j] < d[j] then (let d[j] ≔ w[k, j] in d) else d", 1),
        (ROWS, ENTRIES + "let d[k] ≔ min(d[k], d[j] + w[k, j]) in d", 0),
        (ROWS, "[min(d[j], d[k] + w[k, j]) for j < N]", 0),
    ],
)
def test_a_slow_form_gets_a_note_that_its_cure_removes(explain, program, step, count):
    notes = explain(program.format(step), "--target", "numba")["f"]["notes"]
    assert sum(NOTES[program] in each for each in notes) == count
