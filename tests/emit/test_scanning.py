"""The patterns that linking reads Python with agree with Python's own parser."""

import ast

import pytest
from harness import ROOT

from hilbertc.emit.scanning import names_in, statements_in, without_bodies, without_prefix

RUNTIME = sorted((ROOT / "templates" / "runtime").rglob("*.py"))
AWKWARD = '''
def f(a, b: Unread = first):
    """It has "quotes", a \\""" and a # that hides nothing:
margin
    """
    x = g(key=a, other="it's", c=a == b).attribute  # comment's
    return f"{inner({'k': deep}):>{width}} text" + 'say "no"' + 1e-5 * θ[::step]
'''


def variables(node):
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


@pytest.mark.parametrize("path", RUNTIME, ids=lambda path: path.stem)
def test_each_helper_and_all_that_it_uses_is_found(path):
    text = path.read_text(encoding="utf-8")
    for source, node in zip(statements_in(text), ast.parse(text).body, strict=True):
        assert ast.dump(ast.parse(source).body[0]) == ast.dump(node)
        assert variables(node) <= names_in(source)


def test_quotes_comments_attributes_and_keywords_are_no_variables():
    assert names_in(AWKWARD) - {"f"} == variables(ast.parse(AWKWARD))
    assert statements_in(AWKWARD * 2) == [AWKWARD[1:]] * 2
    assert variables(ast.parse(without_bodies(AWKWARD[1:]))) == {"Unread", "first"}


def test_only_variables_lose_a_prefix():
    source = 'def f(my_my_a: int):\n    return g(my_my_my_a, "my_b", x.my_c, amy_d)  # my_e\n'
    assert without_prefix(source, "my_") == source.replace("my_my_my_a", "my_my_a")
