"""Installed copies work away from the checkout, and a generated module needs only NumPy."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest
from harness import ROOT

from hilbertc.cli import main

# Builds use this environment's hatchling, so nothing is downloaded.
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir"]
USE = """
from episodes import Episodes
p = [[[1, 0], [0, 1]], [[0, 1], [1, 0]]]
r, pol = [[0, 0], [1, 0]], [[0, 1], [1, 0]]
print(Episodes.EpisodeOf(p, r, pol, [[0.5] * 2], [[0] * 4] * 2).tolist())
"""
EPISODE = "[[0.0, 1.0, 0.0, 1.0], [1.0, 0.0, 0.0, 0.0]]"


def run(*command, cwd, path=()):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment["PYTHONPATH"] = os.pathsep.join(map(str, path))
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


@pytest.fixture
def project(tmp_path):
    """A copy of what the package is built from."""
    copy = tmp_path / "project"
    for name in ("hilbertc", "prelude", "templates"):
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, copy)
    return copy


def wheel(project):
    run(*PIP, "wheel", *OFFLINE, "--wheel-dir", project.parent, ".", cwd=project)
    return next(project.parent.glob("*.whl"))


def git_url(project):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    for words in (["init"], ["add", "."], [*identity, "commit", "--no-gpg-sign", "-m", "Test"]):
        run("git", *words, cwd=project)
    return f"git+{project.as_uri()}"


@pytest.mark.parametrize("requirement", [wheel, git_url])
def test_an_installed_copy_compiles_the_example(project, tmp_path, requirement):
    site, work = tmp_path / "site", tmp_path / "work"
    run(*PIP, "install", *OFFLINE, "--target", site, requirement(project), cwd=tmp_path)
    shutil.rmtree(project)
    assert (site / "hilbertc" / "py.typed").is_file()
    work.mkdir()
    shutil.copy(ROOT / "examples" / "Episodes.hb", work)
    # -S skips .pth files, so the editable install of the checkout is out of reach.
    python, path = [sys.executable, "-S"], [site, sysconfig.get_path("purelib")]
    assert run(*python, site / "bin" / "hilbertc", "Episodes.hb", cwd=work, path=path)
    assert run(*python, "-c", USE, cwd=work, path=path) == EPISODE
    for_numba = ["-m", "hilbertc", "Episodes.hb", "--target", "numba", "-o", "-"]
    assert "import llvmlite" in run(*python, *for_numba, cwd=work, path=path)


def test_a_generated_module_runs_where_only_numpy_can_be_imported(tmp_path):
    site = tmp_path / "site"
    site.mkdir()
    for folder in Path(np.__file__).parent.parent.glob("numpy*"):
        (site / folder.name).symlink_to(folder)
    assert main([str(ROOT / "examples" / "Episodes.hb"), "-o", str(tmp_path)]) == 0
    absent = "import importlib.util as u; assert not any(map(u.find_spec, ['hilbertc', 'numba']))"
    assert run(sys.executable, "-S", "-c", absent + USE, cwd=tmp_path, path=[site]) == EPISODE
