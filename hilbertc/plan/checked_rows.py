"""Checking all the rows of a table at once, where one row after another would be checked.

A draw from `p[s, a]` takes a few reads, so adding up the row to check it would cost far more than
the draw. If the table stays the same, and the call makes at least as many checks as it has rows,
each row's sum is tabulated first. Where every row passes, the check is then skipped. Otherwise it
reads the sums, so that only a row that is reached can fail.
"""

import string
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from hilbertc.ir import build, walk
from hilbertc.ir.build import TRUE, ZERO, apply
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.hints import hint_for
from hilbertc.ir.indexed import Binder, hides
from hilbertc.ir.names import Name, Origin
from hilbertc.ir.nodes import Function, Kind, Loop, Node
from hilbertc.ir.operands import Check, Gather
from hilbertc.ir.operations import BINDERS, Op
from hilbertc.plan.volumes import volume

REDUCTIONS = frozenset({Op.EINSUM, Op.MOST, Op.LEAST, Op.COUNT, Op.REDUCE})
_REDUCED = {Op.MOST: "most", Op.LEAST: "least", Op.COUNT: "count"}
_AT_ONCE = Origin(
    "",
    summary="Check all of a table's rows at once, if that pays. If that leaves a doubt, each row "
    "is checked as it is read, so one that is never read cannot fail.",
)
# In Python, checking one row in a loop takes as long as checking so many at once.
_ROWS_AN_ITERATION = build.const(32)


@dataclass(frozen=True)
class _Rows:
    """Some reads of a row: the `keys` that choose it, each with the length of its axis."""

    reads: list[Node]
    keys: dict[Node, Node]

    @property
    def shape(self) -> tuple[Node, ...]:
        return tuple(self.keys.values())

    @property
    def ok(self) -> Node:
        return build.both(Gather.of(each).ok for each in self.reads)


def check_rows_once(function: Function, loops_are_slow: bool) -> Function | None:
    """Return the function with such tables, if it needs any."""
    finder, made = _Finder(function), list[Check]()
    for effect in function.effects:
        is_slow = loops_are_slow and effect.op == Op.LOOP
        finder.visit([effect], (_ROWS_AN_ITERATION,) * is_slow, made)
    better = finder.better
    if not any(better.values()):
        return None
    changed: dict[Node, Node] = {}
    for node in walk.ordered(function.roots, lambda x: (better.get(x) or x).args):
        new = better.get(node) or node
        changed[node] = build.rebuilt(new, [changed[each] for each in new.args])
    return walk.updated(replace(function, names=finder.names | function.names), changed)


def reductions_under(roots: Sequence[Node]) -> list[Node]:
    """Return the reductions from which arithmetic works out some scalars."""
    return [x for x in walk.ordered(roots, _arithmetic) if x.op in REDUCTIONS and not x.rank]


def _arithmetic(node: Node) -> Sequence[Node]:
    return node.args if node.op in ENTRYWISE and not node.rank else ()


def _with(root: Node, terms: Mapping[Node, Node]) -> Node:
    """Return a scalar's arithmetic, done on other values in place of its reductions."""
    changed = dict(terms)
    for node in filter(_arithmetic, walk.ordered([root], _arithmetic)):
        changed[node] = build.rebuilt(node, [changed.get(each, each) for each in node.args])
    return changed.get(root, root)


class _Finder:
    """Finds the `better` form of each check that has one, and `names` for the parts of those."""

    def __init__(self, function: Function) -> None:
        self._function = function
        self.better: dict[Node, Node | None] = {}
        self.names: dict[Node, str] = {}

    def visit(self, effects: Sequence[Node], counts: tuple[Node, ...], made: list[Check]) -> None:
        """Look at effects that are repeated `counts` times, after some checks were `made`."""
        for effect in effects:
            if effect.op == Op.LOOP:
                loop = Loop.of(effect)
                self.visit(loop.early_effects + loop.effects, (*counts, loop.count), [*made])
            elif effect.op == Op.EVERY:
                binder = Binder.of(effect)
                self.visit(binder.body, (*counts, binder.count), [*made])
            elif effect.op == Op.CHECK:
                new = self._tabulated(effect, counts, made)
                self.better[effect] = new if self.better.get(effect, new) is new else None
                made.append(Check.of(effect))

    def _tabulated(self, node: Node, counts: tuple[Node, ...], made: list[Check]) -> Node | None:
        check, terms = Check.of(node), reductions_under(node.args[1:])
        if any(x.rank for x in node.args) or not (rows := _rows_read_by(terms)):
            return None
        tables = {term: table for term in terms if (table := _for_every_row(term, rows))}
        pays, exists = _pays(counts, rows.shape), _unless_checked(rows.ok, check, made)
        blank = build.broadcast(ZERO, rows.shape)
        tables = {term: apply(Op.SELECT, pays, table, blank) for term, table in tables.items()}
        passes = _with(check.holds, tables)
        if len(tables) < len(terms) or not passes.rank or not _is_steady(passes):
            return None
        failures = build.total(apply(Op.NOT, passes))
        all_pass = apply(Op.SELECT, pays, apply(Op.EQ, failures, ZERO), build.FALSE)
        is_covered = apply(Op.OR, exists, _passes_zeros(check, terms, rows))
        doubt = apply(Op.NOT, apply(Op.AND, all_pass, is_covered))
        # With a guard of its own, a row is not shared with other readers, and so not always read.
        reads = {
            x: build.rebuilt(x, [x.args[0], build.both([x.args[1], doubt]), *x.args[2:]])
            for x in rows.reads
        }
        direct, looked_up = walk.substituted(terms, reads, None, lambda x: hides(x, [doubt])), {}
        is_known = apply(Op.AND, pays, exists)
        for term, table in tables.items():
            entry = build.gather(table, rows.ok, dict(enumerate(rows.keys)))
            looked_up[term] = apply(Op.SELECT, is_known, entry, direct[term])
        name = hint_for(self._function, rows.reads[0].args[0])
        self._name(node, f"check_{name}_row")
        self._name(is_known, f"{name}_row_is_known")
        self._name(pays, f"{name}_has_few_rows")
        self._name(failures, f"{name}_bad_rows")
        self._name(all_pass, f"{name}_rows_pass")
        self._name(doubt, f"{name}_is_in_doubt")
        if pays.op == Op.LE:
            self._name(pays.args[1], "rows_worth_checking")
        for term in terms:
            word = self._function.names.get(term) or _REDUCED.get(term.op, "total")
            self._name(tables[term], f"{name}_{word}_by_row")
            self._name(looked_up[term], f"{name}_{word}")
        live = build.both([doubt, check.live])
        return build.rebuilt(node, [live, *(_with(each, looked_up) for each in node.args[1:])])

    def _name(self, node: Node, name: str) -> None:
        if node.op != Op.CONST:
            self.names[node] = Name(name, _AT_ONCE if _is_steady(node) else None)


def _unless_checked(ok: Node, check: Check, made: list[Check]) -> Node:
    """Return what is left of a guard, where a check comes after some others."""
    live = set(build.conjuncts(check.live))
    before = (each for each in made if live.issuperset(build.conjuncts(each.live)))
    passed = {mask for each in before for mask in build.conjuncts(each.holds)}
    return build.both(mask for mask in build.conjuncts(ok) if mask not in passed)


def _is_steady(node: Node) -> bool:
    return not node.loops and not node.indices


def _rows_read_by(terms: Sequence[Node]) -> _Rows | None:
    """Return the rows that terms read, if different ones are read in a loop or in a batch."""
    outer = frozenset[int]().union(*(term.indices for term in terms))
    reads, keys = [], dict[Node, Node]()

    def inputs(node: Node) -> Sequence[Node]:
        is_own = node in terms or node.rank or not node.indices <= outer
        if is_own and node.op == Op.GATHER and _is_steady((read := Gather.of(node)).table):
            own = {
                x: axis
                for axis, x in read.indices.items()
                if x.indices <= outer and x.op != Op.CONST
            }
            differs = any(x.loops or not x.varies <= read.table.varies for x in own)
            if differs and not read.depth and read.ok.indices <= outer:
                reads.append(node)
                for key, axis in own.items():
                    size = read.table.shape[axis]
                    keys[key] = (
                        size if keys.get(key, size) is size else apply(Op.MIN, keys[key], size)
                    )
            return ()
        return node.args if is_own else ()

    walk.ordered(terms, inputs)
    # A `for` that is worked out elsewhere may have the same index node as one around the check.
    binders = (Binder.of(x) for x in walk.ordered(terms if outer else ()) if x.op in BINDERS)
    is_hidden = any(not {*reads}.isdisjoint(x.dependants()) for x in binders if x.level in outer)
    return _Rows(reads, keys) if reads and not is_hidden else None


def _for_every_row(term: Node, rows: _Rows) -> Node | None:
    """Return the table of a term's values, if nothing but the keys makes it change."""
    if whole := _as_array(term, rows):
        return whole
    indices = {key: build.index(at, size) for at, (key, size) in enumerate(rows.keys.items())}
    changed = dict(indices)
    for node in walk.ordered([term], lambda x: () if x in indices else _operands(x, rows)):
        if node in indices or not (node.indices or any(x in changed for x in node.args)):
            continue
        args = [changed.get(arg, arg) for arg in node.args]
        if node in rows.reads:
            args[1] = _has_fixed_positions(Gather.of(node))
        if node.op == Op.INDEX and node.attr in term.indices:
            return None
        if hides(node, [term]):
            return None
        is_index = node.op == Op.INDEX
        changed[node] = (
            build.index(node.attr + len(indices), *args) if is_index else build.rebuilt(node, args)
        )
    table = changed.get(term, term)
    if table.loops or any(x.op == Op.LOOP and x.indices for x in walk.ordered([table])):
        return None
    for index in reversed(indices.values()):
        table = build.tabulated(index, table)
    sources = frozenset[str]().union(*(each.args[0].varies for each in rows.reads))
    return table if table.varies <= sources else None


def _has_fixed_positions(read: Gather) -> Node:
    """Return what is left of a guard once every row is read: that its constants are in range."""
    fixed = ((x, axis) for axis, x in read.indices.items() if x.op == Op.CONST)
    return build.both(apply(Op.INSIDE, x, read.table.shape[axis]) for x, axis in fixed)


def _operands(node: Node, rows: _Rows) -> Sequence[Node]:
    """A read of every row is given a guard of its own."""
    return node.args[2:] if node in rows.reads else node.args


def _as_array(term: Node, rows: _Rows) -> Node | None:
    """Return array operations for all rows, if a term reduces what it makes of each entry."""
    tables = {}
    for read in rows.reads:
        table, _, indices = Gather.of(read)
        if indices == dict(enumerate(rows.keys)) and table.shape[:-1] == rows.shape:
            tables[read] = table
    if not (entries := _entries(term, tables)) or not _is_steady(entries):
        return None
    if term.op != Op.EINSUM:
        return apply(term.op, entries)
    letters = string.ascii_letters[: entries.rank]
    return build.einsum([(entries, letters)], letters[:-1])


def _entries(term: Node, values: Mapping[Node, Node]) -> Node | None:
    """Return what a term reduces, with values in place of the rows, if it reads no other tensor."""
    if len(term.args) > 1 or term.args[0].rank != 1:
        return None
    changed = dict(values)
    for node in walk.ordered(term.args, lambda x: x.args if x.op in ENTRYWISE and x.rank else ()):
        if node.op in ENTRYWISE and node.rank:
            changed[node] = build.rebuilt(node, [changed.get(each, each) for each in node.args])
        elif node not in values and node.op != Op.CONST:
            return None
    return changed[term.args[0]]


def _pays(counts: Sequence[Node], shape: Sequence[Node]) -> Node:
    """Return whether a call makes as many checks as there are rows. An unknown count is large."""
    if not all(x.kind is Kind.INTEGER and _is_steady(x) for x in counts):
        return TRUE
    return apply(Op.LE, volume(shape), apply(Op.OVERALL, volume(counts)))


def _passes_zeros(check: Check, terms: Sequence[Node], rows: _Rows) -> Node:
    """Return whether a check is sure to pass the zeros that stand for a row that does not exist."""
    zeros = {read: build.zero_of(read) for read in rows.reads}
    are_zero = all(
        x.op in (Op.EINSUM, Op.COUNT) and _entries(x, zeros) in (ZERO, build.FALSE) for x in terms
    )
    return build.truth(are_zero and _with(check.holds, dict.fromkeys(terms, ZERO)) is TRUE)
