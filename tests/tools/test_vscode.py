"""The VS Code extension's grammar knows the words that the parser does."""

import json
import re

import pytest
from editor_grammar import STORED
from harness import ROOT

from hilbertc.tools.textmate import grammar
from hilbertc.tools.tokens import Kind, tokens_of

RULES = [
    (re.compile(rule["match"]), rule)
    for rule in json.loads(STORED.read_text(encoding="utf-8"))["patterns"]
]
SCOPES = {
    "keyword.control": Kind.KEYWORD,
    "keyword.other": Kind.DECLARER,
    "keyword.operator.wordlike": Kind.WORD_OPERATOR,
    "comment": Kind.COMMENT,
    "constant": Kind.NUMBER,
}


def scoped(text):
    """Yield each token and its scope, as TextMate finds them with rules that have no nesting."""
    for line in text.splitlines():
        at = 0
        while line[at:].strip():
            at += len(line[at:]) - len(line[at:].lstrip())
            found, rule = next((x, rule) for form, rule in RULES if (x := form.match(line, at)))
            for group, scope in rule.get("captures", {"0": rule}).items():
                yield found[int(group)], scope["name"]
            at = found.end()


def marked(text):
    return [
        (word, kind)
        for word, scope in scoped(text)
        for prefix, kind in SCOPES.items()
        if scope.startswith(prefix)
    ]


def test_the_grammar_is_current():
    assert STORED.read_text(encoding="utf-8") == grammar(), "run `make golden`"


def test_every_word_of_the_parser_s_grammar_is_a_keyword():
    parser = (ROOT / "hilbertc" / "syntax" / "grammar.lark").read_text(encoding="utf-8")
    words = re.findall(r'"([a-z]+)"', parser) + re.findall(r"\|([a-z]+)\(\?!", parser)
    words += re.findall(r" ([A-Z]+)(?<!RECORD)\b", re.search("%declare.*", parser)[0])
    assert {"weight", "then", "not", "SCAN"} < set(words)
    for word in map(str.lower, words):
        assert marked(f"{word} x ≔")[0][0] == word


@pytest.mark.parametrize("folder", ["prelude", "examples/decisions", "examples/models"])
def test_real_programs_get_the_keywords_that_our_own_highlighting_gives(folder):
    for path in (ROOT / folder).glob("*.hb"):
        text = path.read_text(encoding="utf-8")
        expected = [(x.text, x.kind) for x in tokens_of(text) if x.kind in SCOPES.values()]
        assert marked(text) == expected, path


def test_a_name_that_is_like_a_keyword_is_none():
    assert not marked("(for, do, loop, scan.while, info, in', undef x, inf2, γlet) ≔ x2²")


def test_the_manifest_names_files_that_exist():
    manifest = json.loads((STORED.parent / "package.json").read_text(encoding="utf-8"))
    (language,), (colours,) = (manifest["contributes"][x] for x in ("languages", "grammars"))
    for name in manifest["main"], language["configuration"], colours["path"]:
        assert (STORED.parent / name).is_file()
    assert colours["scopeName"] == json.loads(grammar())["scopeName"]
