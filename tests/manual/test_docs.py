"""Every example in the README and the manual compiles or runs, and every link leads somewhere."""

import re
import subprocess
import sys

import pytest
from harness import ROOT

import hilbertc

PAGES = [ROOT / "README.md", ROOT / "benchmarks" / "README.md", *sorted(ROOT.glob("docs/*.md"))]
WITH_A_CARD = f"""\
import sys
sys.path.append({str(ROOT / "tests")!r})
import card
(plugged_in := card.plugged_in(".")).__enter__()
"""


def fences(page):
    """Return each fenced block's label and text."""
    text = page.read_text(encoding="utf-8")
    return re.findall(r"^```([^\n]*)\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)


def examples(*labels):
    return [
        pytest.param(text, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, (label, text) in enumerate(fences(page))
        if label.split(" file=")[0] in labels
    ]


def name_of(page):
    return "gpu-on-a-card" if page.stem == "gpu" else page.stem


@pytest.fixture(scope="module")
def shown_files(tmp_path_factory):
    """A folder with the tutorial's files, which open one another."""
    folder = tmp_path_factory.mktemp("shown")
    save_files(ROOT / "docs" / "tutorial.md", folder)
    return folder


def save_files(page, folder):
    for label, text in fences(page):
        if " file=" in label:
            (folder / label.split(" file=")[1]).write_text(text, encoding="utf-8")


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("text", examples("hilbert"))
def test_hilbert_example_compiles(text, shown_files):
    has_doorway = re.search(r"^(fn|model) ", text, re.MULTILINE)
    module = hilbertc.loads(
        text if has_doorway else f"{text}\nfn probe ↦ 0", name="Example", include=[shown_files]
    )
    assert module.__all__


@pytest.mark.parametrize("text", examples("hilbert warning"))
def test_doubtful_hilbert_example_is_warned_of(text):
    with pytest.warns(UserWarning, match=r"warning\[H7"):
        hilbertc.loads(text, name="Example")


@pytest.mark.parametrize("text", examples("hilbert error"))
def test_bad_hilbert_example_is_refused(text):
    with pytest.raises(hilbertc.CompileError):
        hilbertc.loads(text, name="Example")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "python" in dict(fences(page))], ids=name_of
)
def test_python_examples_run(page, tmp_path):
    """A page's Python is one script, run beside examples/ and the files that the page shows."""
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    save_files(page, tmp_path)
    script = "\n".join(text for label, text in fences(page) if label == "python")
    if 'target="cuda"' in script:
        script = f"{WITH_A_CARD}{script}"
    (tmp_path / "page.py").write_text(script, encoding="utf-8")
    done = subprocess.run(
        [sys.executable, "page.py"], cwd=tmp_path, capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, done.stderr
    for label, text in fences(page):
        if label == "output":
            assert text in done.stdout


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_to_files_and_headings(page):
    prose = re.sub(r"(?s)```.*?```|`[^`]*`", "", page.read_text(encoding="utf-8"))
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}
