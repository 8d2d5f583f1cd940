"""The compiler runs in one direction, and knows nothing of the prelude."""

import ast
import re
import subprocess
import sys

import pytest
from harness import ROOT

STAGES = ["syntax", "check", "expand", "differentiate", "optimise"]
STAGES += ["plan", "kernel", "targets", "emit"]
# Leaves that any stage may use, because they import no stage.
SHARED = [
    "ir",
    "diagnostics",
    "memoising",
    "nesting",
    "options",
    "resources",
    "target",
    "trampoline",
]


def sources(part):
    package = ROOT / "hilbertc"
    return list((package / part).rglob("*.py")) or [package / f"{part}.py"]


def imported_parts(path):
    """Yield the parts of hilbertc that a file imports, at any depth."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), f"{path} has a relative import"
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                package, _, rest = (prefix + alias.name).partition(".")
                if package == "hilbertc":
                    yield rest.partition(".")[0]


@pytest.mark.parametrize("part", SHARED + STAGES)
def test_a_stage_imports_only_what_comes_before_it(part):
    allowed = SHARED + (STAGES[: STAGES.index(part) + 1] if part in STAGES else [])
    for path in sources(part):
        assert set(imported_parts(path)) <= set(allowed), path


def test_importing_the_package_loads_no_compiler():
    code = "import sys, hilbertc; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split())
    assert "hilbertc" in loaded
    assert not loaded & {"lark", "jinja2", "black", "numba"}
    assert not loaded & {f"hilbertc.{part}" for part in [*STAGES, "ir", "pipeline"]}


def test_the_compiler_names_no_definition_of_the_prelude():
    """A rewrite that tested for a name would leave a user's own definitions slow."""
    prelude = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("prelude/*.hb"))
    defined = set(re.findall(r"^def (\w+)", prelude, re.MULTILINE))
    assert "rollout" in defined
    defined -= {"mul", "count", "solve", "total"}  # also the IR's operations, and a local's name
    for path in ROOT.glob("hilbertc/**/*.py"):
        if path.name == "_generated.py":  # output of the compiler, which quotes its source
            continue
        text = path.read_text(encoding="utf-8")
        constants = {x.value for x in ast.walk(ast.parse(text)) if isinstance(x, ast.Constant)}
        assert not defined & constants, path
        assert not defined & set(re.findall(r"\w*[a-z][A-Z]\w*", text)), path
