"""Applying the rewrites until none fires."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from hilbertc import trampoline
from hilbertc.ir import walk
from hilbertc.ir.nodes import Function, Node
from hilbertc.ir.operations import Op
from hilbertc.optimise import (
    algebra,
    comprehensions,
    contractions,
    flattening,
    gathers,
    lists,
    loops,
    nans,
    ranges,
    scatters,
    searches,
    selective_sums,
    sparse_steps,
)
from hilbertc.optimise.checks import check_once
from hilbertc.optimise.copies import read_past_copies
from hilbertc.optimise.counts import counts_as_integers
from hilbertc.optimise.entries import compute_entries
from hilbertc.optimise.powers import powers_as_products
from hilbertc.optimise.recomputing import Tables
from hilbertc.optimise.restating import restate
from hilbertc.optimise.rules import Rule, in_place_of, rebuilt
from hilbertc.trampoline import Steps

_FAMILIES = (
    algebra,
    ranges,
    nans,
    flattening,
    contractions,
    gathers,
    lists,
    scatters,
    sparse_steps,
    searches,
    comprehensions,
    selective_sums,
    loops,
)
RULES: list[Rule] = [rule for family in _FAMILIES for rule in family.RULES]
# These need to see the whole function. Each returns None once it has nothing left to change.
_BINS = [
    ("mask widened over its term", selective_sums.widen_masks),
    ("sum into bins", selective_sums.fill_bins),
]
_PASSES: list[tuple[str, Callable[[Function], Function | None]]] = [
    ("power as product", powers_as_products),
    ("check made once", check_once),
    ("count used as an integer", counts_as_integers),
    *_BINS,  # a table of such sums is far cheaper whole than entry by entry
    ("entry computed where it is read", compute_entries),
    *_BINS,
    ("update read without a copy", read_past_copies),
    ("comprehension as array operations", restate),
    *loops.PASSES.items(),
]
_REWRITES_PER_NODE = 50


@dataclass
class Report:
    """How often each rewrite fired, and which one, if any, ran out of budget.

    A rule sees only a node, so it need not be tried on one twice. No rule fires on the nodes in
    `settled`, and on those in `waiting` none does but perhaps one that recomputes.
    """

    fired: Counter[str] = field(default_factory=Counter)
    exhausted_by: str = ""
    settled: set[Node] = field(default_factory=set, repr=False)
    waiting: set[Node] = field(default_factory=set, repr=False)


def optimise(function: Function, report: Report | None = None) -> Function:
    """Return a function that gives the same results and raises the same errors, sooner."""
    report = report or Report()
    function = simplify(function, report)
    for name, change in _PASSES:
        while (changed := change(function)) is not None:
            report.fired[name] += 1
            function = simplify(changed, report)
    return function


def simplify(function: Function, report: Report) -> Function:
    """Apply the rules: once to see which tables are made in full, and again to spare the others."""
    nodes = walk.ordered(function.roots)
    tables = Tables(function, nodes)
    swept = _sweep(function, nodes, report, tables)
    if swept.roots != function.roots:
        nodes = walk.ordered(swept.roots)
        tables = Tables(swept, nodes)
    return _sweep(swept, nodes, report, tables) if tables.find_those_made() else swept


def _sweep(function: Function, nodes: list[Node], report: Report, tables: Tables) -> Function:
    """Rewrite every node, each after its operands."""
    by_op: dict[Op, list[Rule]] = {}
    for rule in RULES:
        for op in rule.ops:
            by_op.setdefault(op, []).append(rule)
    recomputed = {op for rule in RULES if rule.recomputes for op in rule.ops}
    budget = _REWRITES_PER_NODE * (len(nodes) + 100)
    done: dict[Node, Node] = {}
    replaced: set[Node] = set()

    def by_first_rule(node: Node) -> Node:
        nonlocal budget
        if node in report.settled:
            return node
        must_wait = node.op in recomputed and not tables.is_spared_by(node)
        if must_wait and node in report.waiting:
            return node
        for rule in by_op.get(node.op, ()):
            if rule.recomputes and must_wait:
                continue
            if (found := rule.rewrite(node)) and (new := in_place_of(found, node)) is not node:
                report.fired[rule.name] += 1
                budget -= 1
                if not budget:  # Stopping is safe: every step so far has kept the meaning.
                    report.exhausted_by = rule.name
                return new
        (report.waiting if must_wait else report.settled).add(node)
        return node

    def one_step(node: Node) -> Node:
        """Return a node with its operands rewritten or, if they stay, after one rule."""
        is_same = replaced.isdisjoint(node.args)
        new = node if is_same else rebuilt(node, [done[arg] for arg in node.args])
        return by_first_rule(node) if new is node and budget else new

    def replace_by(node: Node, new: Node) -> Steps[None]:
        if new not in done:
            yield simplified(new)
        done[node] = done[new]
        replaced.add(node)
        tables.follow(node, done[node])

    def simplified(root: Node) -> Steps[None]:
        for arg in root.args:
            if arg not in done:
                yield simplified(arg)
        if (new := one_step(root)) is root:
            done[root] = root
        else:
            yield replace_by(root, new)

    # Most nodes stay as they are, and these are spared the cost of a generator.
    for node in nodes:
        if node not in done:
            if (new := one_step(node)) is node:
                done[node] = node
            else:
                trampoline.run(replace_by(node, new))
    return walk.updated(function, done)
