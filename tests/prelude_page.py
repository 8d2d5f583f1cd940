"""Rewrites docs/prelude.md from the comments in prelude/. Run `make golden`."""

from pathlib import Path

from hilbertc.tools.doc import prelude_markdown

PAGE = Path(__file__).resolve().parent.parent / "docs" / "prelude.md"
INTRODUCTION = """\
<!-- Generated from prelude/ by `make golden`. -->
# The prelude

The prelude is ordinary Hilbert, in [prelude/](../prelude). Use a module with a line such as \
`open Prelude.Trajectories`. To call one of its definitions from Python, wrap it in a `fn`. \
`hilbertc doc NAME` prints any part of this page, and [the language](language.md#builtins) lists \
the builtins.

"""


def page():
    return INTRODUCTION + prelude_markdown()


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
