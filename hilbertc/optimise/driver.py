"""Applying the rewrites until none fires."""

from collections import Counter
from dataclasses import dataclass, field

from hilbertc import trampoline
from hilbertc.ir import walk
from hilbertc.ir.nodes import Function, Node
from hilbertc.ir.operations import Op
from hilbertc.optimise import (
    algebra,
    comprehensions,
    contractions,
    gathers,
    lists,
    loops,
    ranges,
    scatters,
    searches,
    selective_sums,
)
from hilbertc.optimise.checks import check_once
from hilbertc.optimise.copies import read_past_copies
from hilbertc.optimise.entries import compute_entries
from hilbertc.optimise.recomputing import Tables
from hilbertc.optimise.restating import restate
from hilbertc.optimise.rules import Rule, in_place_of, rebuilt
from hilbertc.trampoline import Steps

_FAMILIES = (
    algebra,
    ranges,
    contractions,
    gathers,
    lists,
    scatters,
    searches,
    comprehensions,
    selective_sums,
    loops,
)
RULES: list[Rule] = [rule for family in _FAMILIES for rule in family.RULES]
# These need to see the whole function. Each returns None once it has nothing left to change.
_PASSES = {
    "check made once": check_once,
    "entry computed where it is read": compute_entries,
    "mask widened over its term": selective_sums.widen_masks,
    "update read without a copy": read_past_copies,
    "comprehension as array operations": restate,
    **loops.PASSES,
}
_REWRITES_PER_NODE = 50


@dataclass
class Report:
    """How often each rewrite fired, and which one, if any, ran out of budget."""

    fired: Counter[str] = field(default_factory=Counter)
    exhausted_by: str = ""


def optimise(function: Function, report: Report | None = None) -> Function:
    """Return a function that gives the same results and raises the same errors, sooner."""
    report = report or Report()
    function = simplify(function, report)
    for name, change in _PASSES.items():
        while (changed := change(function)) is not None:
            report.fired[name] += 1
            function = simplify(changed, report)
    return function


def simplify(function: Function, report: Report) -> Function:
    """Apply the rules: once to see which tables are made in full, and again to spare the others."""
    function = _sweep(function, report, Tables(function))
    tables = Tables(function)
    return _sweep(function, report, tables) if tables.find_those_made() else function


def _sweep(function: Function, report: Report, tables: Tables) -> Function:
    """Rewrite every node, each after its operands."""
    by_op: dict[Op, list[Rule]] = {}
    for rule in RULES:
        for op in rule.ops:
            by_op.setdefault(op, []).append(rule)
    budget = _REWRITES_PER_NODE * (len(walk.ordered(function.roots)) + 100)
    done: dict[Node, Node] = {}

    def by_first_rule(node: Node) -> Node:
        nonlocal budget
        for rule in by_op.get(node.op, []):
            if rule.recomputes and not tables.is_spared_by(node):
                continue
            if (found := rule.rewrite(node)) and (new := in_place_of(found, node)) is not node:
                report.fired[rule.name] += 1
                budget -= 1
                if not budget:  # Stopping is safe: every step so far has kept the meaning.
                    report.exhausted_by = rule.name
                return new
        return node

    def simplified(node: Node) -> Steps[Node]:
        for arg in node.args:
            if arg not in done:
                yield simplified(arg)
        new = rebuilt(node, [done[arg] for arg in node.args])
        if new is node and budget:
            new = by_first_rule(node)
        if new is not node and new not in done:
            yield simplified(new)
        done[node] = node if new is node else done[new]
        tables.follow(node, done[node])
        return done[node]

    for root in function.roots:
        trampoline.run(simplified(root))
    return walk.updated(function, done)
