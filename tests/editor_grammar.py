"""Rewrites the VS Code extension's grammar. `make golden` runs this."""

from harness import ROOT

from hilbertc.tools.textmate import grammar

STORED = ROOT / "editors" / "vscode" / "hilbert.tmLanguage.json"

if __name__ == "__main__":
    STORED.write_text(grammar(), encoding="utf-8")
