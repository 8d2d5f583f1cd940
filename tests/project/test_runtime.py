"""The runtime's files are copied into one namespace, in which a user's names may hide some."""

import ast
import builtins
from collections import Counter

from harness import ROOT

TREES = [
    ast.parse(path.read_text(encoding="utf-8"))
    for path in sorted((ROOT / "templates" / "runtime").rglob("*.py"))
]


def defined(statement):
    targets = getattr(statement, "targets", [getattr(statement, "target", statement)])
    return [getattr(each, "id", None) or getattr(each, "name", None) for each in targets]


DEFINED = Counter(name for tree in TREES for x in tree.body for name in defined(x) if name)


# A module for a card holds its own version of each of these.
REPLACED = """
_build_when_reached _called _choose _fault _kernel _lift _poll _report _routine _scratch _show
_vload _vstore
"""


def test_no_two_helpers_have_one_name():
    assert sorted(name for name, times in DEFINED.items() if times > 1) == REPLACED.split()


def test_no_parameter_has_the_name_of_a_global():
    """The linker would rename its uses along with the global's."""
    nodes = [node for tree in TREES for node in ast.walk(tree)]
    imported = {x.asname or x.name for x in nodes if isinstance(x, ast.alias)}
    parameters = {x.arg for x in nodes if isinstance(x, ast.arg)}
    assert parameters & {*imported, *DEFINED, *dir(builtins)} <= {"_"}
