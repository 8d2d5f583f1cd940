"""Applying the rewrites until none fires."""

from collections import Counter
from dataclasses import dataclass, field

from hilbertc import trampoline
from hilbertc.ir import build, walk
from hilbertc.ir.nodes import Function, Kind, Node
from hilbertc.ir.operations import Op
from hilbertc.ir.primitives import widest
from hilbertc.optimise import algebra, contractions, gathers, loops, ranges, scatters, searches
from hilbertc.optimise.rules import Rule
from hilbertc.trampoline import Steps

_FAMILIES = (algebra, ranges, contractions, gathers, scatters, searches, loops)
RULES: list[Rule] = [rule for family in _FAMILIES for rule in family.RULES]
_REWRITES_PER_NODE = 50


@dataclass
class Report:
    """How often each rewrite fired, and which one, if any, ran out of budget."""

    fired: Counter[str] = field(default_factory=Counter)
    exhausted_by: str = ""


def optimise(function: Function, report: Report | None = None) -> Function:
    """Return a function that gives the same results and raises the same errors, sooner."""
    report = report or Report()
    function = _rewritten(function, report)
    for name, change in loops.PASSES.items():
        while (changed := change(function)) is not None:
            report.fired[name] += 1
            function = _rewritten(changed, report)
    return function


def _rewritten(function: Function, report: Report) -> Function:
    """Rewrite once to see which tables are needed in full, and again to read into the others."""
    function = _swept(function, report, None)
    if not any(map(_may_wait, walk.ordered(function.roots))):
        return function
    whole = set(walk.ordered(function.roots, lambda node: node.args[node.op == Op.GATHER :]))
    return _swept(function, report, whole)


def _may_wait(node: Node) -> bool:
    """Return whether a gather is better read from its table, if that is made anyway."""
    return node.op == Op.GATHER and (bool(widest(node.args[2:])) or not node.loops)


def _swept(function: Function, report: Report, whole: set[Node] | None) -> Function:
    """Rewrite every node. `whole` is the tables needed in full, or None while any may be."""
    by_op: dict[str, list[Rule]] = {}
    for rule in RULES:
        for op in rule.ops:
            by_op.setdefault(op, []).append(rule)
    budget = _REWRITES_PER_NODE * (len(walk.ordered(function.roots)) + 100)
    done: dict[Node, Node] = {}

    def simplified(node: Node) -> Steps[Node]:
        nonlocal budget
        for arg in node.args:
            if arg not in done:
                yield simplified(arg)
        new = build.rebuilt(node, [done[arg] for arg in node.args])
        if new is not node:
            new = _with_kind(new, node)
        for rule in by_op.get(node.op, []) if new is node and budget else []:
            if rule.redoes and _may_wait(node) and (whole is None or node.args[0] in whole):
                continue
            if (found := rule.rewrite(node)) is None:
                continue
            new = _with_kind(build.broadcast(found, node.shape), node)
            if new is not node:
                report.fired[rule.name] += 1
                budget -= 1
                # Stopping is safe: every step so far has kept the meaning.
                report.exhausted_by = report.exhausted_by if budget else rule.name
                break
        if new is not node and new not in done:
            yield simplified(new)
        done[node] = node if new is node else done[new]
        if whole and node in whole:
            whole.add(done[node])
        return done[node]

    for root in function.roots:
        trampoline.run(simplified(root))
    return walk.updated(function, done)


def _with_kind(new: Node, old: Node) -> Node:
    """Keep a mask a mask, a number a number, and an index an integer."""
    if old.kind is Kind.MASK:
        return build.mask(new)
    new = build.number(new)
    return build.apply(Op.TRUNC, new) if old.kind is Kind.WHOLE else new
