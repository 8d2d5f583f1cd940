"""The compiler reads little of the prelude and trusts the rest, so all of it is checked here."""

import pytest

from hilbertc import pipeline
from hilbertc.check import prelude
from hilbertc.check.modules import load_modules
from hilbertc.check.names import resolve
from hilbertc.check.program import Module
from hilbertc.diagnostics import Source
from hilbertc.expand.builtins import BUILTINS
from hilbertc.ir import walk
from hilbertc.ir.nodes import Loop
from hilbertc.ir.operations import Op
from hilbertc.ir.signature import shape_text
from hilbertc.options import Options
from hilbertc.syntax.parser import parse
from hilbertc.syntax.printer import show_clause

TABLES = "p: Tensor[S, A, S], r: Tensor[S, A]"
SOLVERS = [
    "optimum(denseWorld(p, r), 0.9, 1e-6)",
    "optimum(denseWorld(p, r), 1, 1e-6)",
    "longRunOf(denseWorld(p, r), r, 1e-6)",
    "averageOptimum(denseWorld(p, r), 1e-6)",
    "policyIterated(p, r, 0.9)",
    "policyIterated(p, r, 1)",
]


def checked(text):
    return pipeline.check(Source("Test.hb", text), "Test", None, Options())


@pytest.mark.parametrize("name", prelude.all_prelude_names())
def test_a_file_has_no_mistake_and_reads_the_same_in_parts(name):
    def described(clauses):
        return [(show_clause(x), x.comment, x.name.span, x.body.span) for x in clauses]

    source, errors = prelude.read_prelude(name), []
    program = resolve(load_modules(source, name, [], errors), BUILTINS, errors)
    assert not errors and not program.slips and not program.models
    opened = [(each.path, each.span) for each in parse(source).opens]
    assert [(each.path, each.span) for each in prelude.openings_of(source)] == opened
    in_parts = prelude.Definitions(source, lambda _, clauses: described(clauses))
    whole = {x: described(each.clauses) for x, each in program.main.definitions.items()}
    assert dict(in_parts) == whole


def test_only_what_is_called_is_resolved():
    program = checked(f"open Prelude.Worlds\nfn f({TABLES}) ↦ {SOLVERS[0]}")
    assert [each.name for each in program.recursion] == ["f"]
    pipeline.lower(program, program.doorways[0], Options(optimise=False))
    called = {each.name for each in program.recursion}
    assert {"optimum", "_discounted"} <= called
    assert not called & {"longRunOf", "_bracketed"}


@pytest.mark.parametrize("call", SOLVERS)
def test_a_solver_keeps_the_promises_that_make_it_quick_to_expand(call, monkeypatch):
    def outline():
        function = pipeline.lower(program, program.doorways[0], Options(optimise=False))
        loops = [Loop.of(each) for each in walk.ordered(function.roots) if each.op == Op.LOOP]
        carried = sorted((x.name, [each.rank for each in x.variables]) for x in loops)
        return function.dtypes, [shape_text(each) for each in function.results], carried

    program = checked(f"open Prelude.Worlds\nopen Prelude.Decisions\nfn f({TABLES}) ↦ {call}")
    trusting = outline()
    monkeypatch.setattr(Module, "is_internal", False)
    assert trusting == outline()
