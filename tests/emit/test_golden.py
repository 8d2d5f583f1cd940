"""The generated text: it is what was reviewed, it is tidy, it runs, and it unrolls as asked."""

import ast
import importlib.util
import inspect
import re
import subprocess
import sys
import textwrap

import black
import numpy as np
import pytest
import worlds
from harness import ROOT, assert_same
from refresh_golden import GOLDEN, HAS_GOLDEN_STYLE, SOURCE, excerpt

import hilbertc
from hilbertc.cli import main

FLAGS = {
    "episodes_numpy": [],
    "episodes_pinned": ["--shape", "tr=4x4"],
    "episodes_numba": ["--target", "numba"],
}


@pytest.fixture(scope="module", params=FLAGS)
def path(request, tmp_path_factory):
    """A whole module, as it is written today."""
    path = tmp_path_factory.mktemp("golden") / f"{request.param}.py"
    assert main([str(SOURCE), "-o", str(path), *FLAGS[request.param]]) == 0
    return path


@pytest.fixture
def generated(capsys):
    def text(*flags):
        assert main([str(SOURCE), "-o", "-", *flags]) == 0
        return capsys.readouterr().out

    return text


def rollout_loops(text):
    """Return the loops of `episode_of`, and of functions that are named after it."""
    functions = [node for node in ast.parse(text).body if isinstance(node, ast.FunctionDef)]
    (doorway,) = [node for node in functions if node.name == "episode_of"]
    own = [doorway, *(node for node in functions if node.name.startswith("_episode_of"))]
    return [x for node in own for x in ast.walk(node) if isinstance(x, ast.For | ast.While)]


def marked_turns(text):
    return re.findall(r"^ *# turn (.+)$", text, re.MULTILINE)


@pytest.mark.parametrize("path", GOLDEN, ids=lambda path: path.stem)
def test_the_text_is_unchanged(path):
    made, golden = excerpt(*GOLDEN[path]), path.read_text(encoding="utf-8")
    if not HAS_GOLDEN_STYLE:  # another year's black may lay the same code out differently
        made, golden = (ast.unparse(ast.parse(each)) for each in (made, golden))
    assert made == golden, "run `make golden`"


def test_it_opens_with_its_doorways(path):
    body = ast.parse(path.read_bytes()).body
    defined = [x.name for x in body if isinstance(x, ast.FunctionDef | ast.ClassDef)]
    public = [name for name in defined if not name.startswith("_")]
    assert "episode_of" in public and defined[: len(public)] == public


def test_variables_have_the_callers_names():
    text = """
        def repeated(0, f, tr) ≔ tr
        def repeated(k, f, tr) ≔ repeated(k − 1, f, f(tr))
        def visit(tr) ≔ let (q, known) ≔ tr in (q / 2 + known, cumulate(known))
        fn f(x: Tensor[N], k) ↦ repeated(k, visit, (x, −x))"""
    source = inspect.getsource(hilbertc.loads(textwrap.dedent(text)).f)
    assigned = {x.id for x in ast.walk(ast.parse(source)) if isinstance(x, ast.Name)}
    assert {"q", "known"} <= assigned and not {"tr", "tr2"} & assigned


def test_black_changes_nothing(path):
    text = path.read_text(encoding="utf-8")
    assert black.format_str(text, mode=black.Mode()) == text


def test_ruff_has_nothing_to_say(path):
    command = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("target", ["numpy", "numba"])
@pytest.mark.slow_to_build
def test_ruff_has_nothing_to_say_of_solvers_and_learners(target, tmp_path):
    sources = [ROOT / "examples" / "decisions" / name for name in ("Cliff.hb", "Gambler.hb")]
    sources += dict.fromkeys(source for source, own in GOLDEN.values() if own.target == target)
    assert main([*map(str, sources), "--target", target, "-o", f"{tmp_path}/"]) == 0
    test_ruff_has_nothing_to_say(tmp_path)


def test_it_imports_only_the_standard_library_and_its_target(path):
    nodes = list(ast.walk(ast.parse(path.read_bytes())))
    names = [alias.name for x in nodes if isinstance(x, ast.Import) for alias in x.names]
    names += [x.module for x in nodes if isinstance(x, ast.ImportFrom)]
    others = {name.partition(".")[0] for name in names} - sys.stdlib_module_names
    assert others == ({"numpy", "llvmlite"} if "numba" in path.stem else {"numpy"})


def test_it_holds_only_helpers_that_it_uses(path):
    module = ast.parse(path.read_bytes())
    defined = {x.name for x in module.body if isinstance(x, ast.FunctionDef | ast.ClassDef)}
    used = {x.id for x in ast.walk(module) if isinstance(x, ast.Name)}
    # A kernel's second text is kept by its decorator.
    assert {x for x in defined - used if not x.endswith("_vectorised")} == {"Episodes"}


def test_it_runs(path, monkeypatch):
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    monkeypatch.setitem(sys.modules, path.stem, module)
    spec.loader.exec_module(module)
    w = worlds.world(np.random.default_rng(0), (50,), 3)
    assert_same(module.Episodes.EpisodeOf(**w), worlds.plain_episodes(*w.values()))
    assert_same(module.Episodes.SampledIndex([0.2, 0.5, 0.3], 0.6), 1)
    assert_same(module.Episodes.ReplayRows([[1, 2], [3, 4], [5, 6]], [2, 0]), [[5, 6], [1, 2]])


def test_a_pinned_shape_gives_exactly_its_turns_and_no_loop(generated):
    text = generated("--shape", "tr=201x4")
    assert marked_turns(text) == [str(turn) for turn in range(200)]
    assert not rollout_loops(text)
    module = {}
    exec(compile(text, "episodes.py", "exec"), module)
    w = worlds.world(np.random.default_rng(0), (4,), 200)
    assert_same(module["episode_of"](**w), worlds.plain_episodes(*w.values()))


def test_the_default_has_straight_line_turns_and_unroll_1_is_compact(generated):
    compact, default, seven = generated("--unroll", "1"), generated(), generated("--unroll", "7")
    assert len(marked_turns(compact)) <= 1 < len(marked_turns(default))
    assert len(marked_turns(seven)) == 7
    assert len(compact) < len(default)
    assert rollout_loops(compact) and rollout_loops(default)


def test_unroll_keeps_the_loop_of_a_pinned_shape(generated):
    text = generated("--shape", "tr=201x4", "--unroll", "3")
    assert rollout_loops(text)
    assert len(marked_turns(text)) < 6


def test_numba_unrolls_only_on_request(generated):
    assert len(marked_turns(generated("--target", "numba", "--shape", "tr=201x4"))) <= 1
    assert len(marked_turns(generated("--target", "numba", "--unroll", "3"))) >= 3


def test_only_the_literal_translation_contracts_one_hots(generated):
    contraction = re.compile(r'\(\s*"sat,s,a->t"')
    assert contraction.search(generated("-O0"))
    assert not contraction.search(generated())
