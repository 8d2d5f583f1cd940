"""Computing a subterm once for each value of the indices that it reads.

Hoisting takes a term out of the *innermost* loops and indices that it does not read. In

    [most(u(i, j, k) + expensive(j, k) for k < N) for i < N, j < Y]

that leaves `expensive(j, k)` to be computed again for each i. So it becomes a table over j and k,
which reads no index and is hoisted in its iteration. Nodes are total, so it does not matter that
the table may hold entries that a branch would have passed over.

Whether a table fits the budget may be known only at run time. It then has no rows if it does not,
and a read is `if fits then table[j, k] else expensive(j, k)`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

from hilbertc import trampoline
from hilbertc.ir import build, walk
from hilbertc.ir.build import TRUE, ZERO, apply
from hilbertc.ir.costs import DIVISION, TRANSCENDENTAL
from hilbertc.ir.indexed import Binder, substituted_in_scope
from hilbertc.ir.nodes import Batching, Function, Kind, Loop, Node
from hilbertc.ir.operations import BINDERS, EFFECTS, Op
from hilbertc.ir.scopes import is_bound_in
from hilbertc.optimise.entries import body_at
from hilbertc.optimise.rules import rebuilt
from hilbertc.optimise.work import work_of
from hilbertc.plan.inputs import OWNERS
from hilbertc.plan.volumes import CACHED_ENTRIES, held_shapes, is_covered, volume
from hilbertc.trampoline import Steps

BUDGET = 25_000_000  # entries, or 200 MB, for the tables of one pass
_MANY_CHEAP_STEPS = 8
Indices = tuple[Node, ...]


@dataclass(frozen=True)
class _Pass:
    """What tables must have in common to be made together."""

    indices: Indices  # from the outermost
    lengths: tuple[Node, ...]
    is_expensive: bool  # whether a read is quicker even from beyond the cache


def tabulate(function: Function) -> Function | None:
    """Return the function with such tables, if it needs any."""
    if not any(node.op in BINDERS for node in walk.ordered(function.roots)):
        return None
    return _Tabulator(function).run()


def budget_test(table: Node) -> Node | None:
    """Return the test on which a `build` has rows, if it is a table that may not fit."""
    count = Binder.of(table).count
    is_tested = count.op == Op.SELECT and count.args[0].op == Op.LE and count.args[2] is ZERO
    return count.args[0] if is_tested else None


class _Tabulator:
    def __init__(self, function: Function) -> None:
        self._function, self._names = function, dict(function.names)
        self._held = held_shapes(function)
        self._batched = {x.name: x for x in function.parameters if x.batching is Batching.FREE}
        self._looped: set[str] = set()  # the parameters that have come to decide a size
        self._direct: dict[Node, frozenset[Node]] = {}
        self._decided: dict[Node, set[Indices]] = {}  # over which indices each is in a table
        self._done: dict[Node, Node] = {}

    def run(self) -> Function | None:
        function = self._function
        for root in function.roots:
            trampoline.run(self._visit(root))
        if not self._decided:
            return None
        parameters = tuple(
            replace(x, batching=Batching.LOOPED) if x.name in self._looped else x
            for x in function.parameters
        )
        return walk.updated(replace(function, parameters=parameters, names=self._names), self._done)

    def _visit(self, node: Node) -> Steps[Node]:
        """Work from the outermost owner inwards, so that a table is made as seldom as it can be."""
        if node not in self._done:
            new = node
            # A term that stays beside its table may have parts that deserve their own.
            while new.op in OWNERS and (better := self._with_tables(new)) is not new:
                new = better
            args = yield trampoline.each([self._visit(arg) for arg in new.args])
            self._done[node] = rebuilt(new, args)
        return self._done[node]

    def _with_tables(self, owner: Node) -> Node:
        """Return an owner that reads from tables all that it would otherwise repeat."""
        reads: dict[Node, Node] = {}
        for pass_, terms in self._repeated(owner).items():
            fits = self._fits(pass_, terms)
            for term in terms if fits is not build.FALSE else ():
                reads[term] = self._read(term, pass_, fits)
        if not reads:
            return owner
        # The reads hold their indices as they are, so the count of one keeps any such term.
        kept = {x: x for x in walk.ordered(reads.values()) if x.op == Op.INDEX} | reads

        def is_kept(node: Node) -> bool:
            """What comes before the owner has other readers, so changing it would copy it."""
            return node in kept or not (node is owner or is_bound_in(node, owner))

        changed: dict[Node, Node] = {}
        for node in walk.ordered([owner], lambda x: () if is_kept(x) else x.args):
            if is_kept(node):
                changed[node] = kept.get(node, node)
            else:
                changed[node] = rebuilt(node, [changed[x] for x in node.args])
            if node in self._decided:
                self._decided.setdefault(changed[node], set()).update(self._decided[node])
        self._names |= walk.renamed(self._names, changed)
        return changed[owner]

    def _repeated(self, owner: Node) -> dict[_Pass, list[Node]]:
        """Return the largest expensive terms that read indices inside an owner, but not its own."""
        bound: set[Node] = set()
        found: dict[_Pass, list[Node]] = {}

        def follows_owner(node: Node) -> bool:
            if owner.op != Op.LOOP and Binder.of(owner).index in self._reads(node):
                return True
            return not node.loops <= owner.loops

        def inputs(node: Node) -> Sequence[Node]:
            if node is not owner and not follows_owner(node):
                indices = tuple(sorted(self._reads(node) & bound, key=lambda x: x.attr))
                if not indices:
                    return ()
                if pass_ := self._pass_for(node, indices):
                    found.setdefault(pass_, []).append(node)
                    return ()
            if node.op in BINDERS and node is not owner:
                bound.add(Binder.of(node).index)
            return () if node.op == Op.INDEX else node.args

        walk.ordered([owner], inputs)
        return found

    def _reads(self, root: Node) -> frozenset[Node]:
        """Return the free indices that a node reads, other than through the count of another."""

        def inputs(node: Node) -> Sequence[Node]:
            return node.args if node.indices and node not in self._direct else ()

        for node in walk.ordered([root], inputs) if root not in self._direct else ():
            if node in self._direct:
                continue
            reads = frozenset[Node]().union(*(self._direct[arg] for arg in inputs(node)))
            if node.op == Op.INDEX:
                reads = frozenset([node])
            elif node.op in BINDERS and node.indices:
                binder = Binder.of(node)
                reads = (reads - {binder.index}) | self._direct[binder.count]
            self._direct[node] = reads
        return self._direct[root]

    def _own_nodes(self, term: Node, indices: Indices) -> list[Node]:
        """Return the parts of a term that read all the indices, and are not yet in a table."""

        def is_own(node: Node) -> bool:
            is_in_table = indices in self._decided.get(node, ())
            return self._reads(node).issuperset(indices) and not is_in_table

        reached = walk.ordered([term], lambda x: x.args if is_own(x) else ())
        return list(filter(is_own, reached))

    def _pass_for(self, term: Node, indices: Indices) -> _Pass | None:
        """Return the pass that would make a term's table, if it should and can have one."""
        if term.op in EFFECTS or term.op in (Op.MIX, Op.BROADCAST):
            return None
        if any(x.attr >= indices[0].attr for x in self._reads(term).difference(indices)):
            return None
        own = self._own_nodes(term, indices)
        work = work_of(own)
        is_cheap = all(work_of([node]) < DIVISION for node in own) and (
            work < _MANY_CHEAP_STEPS or term.kind is Kind.MASK
        )
        if is_cheap or _runs_effects(term):
            return None
        lengths = []
        for index in indices:
            length = self._length(index, term)
            if not length or not self._can_size(length, is_worth_looping=work == math.inf):
                return None
            lengths.append(length)
        return _Pass(indices, tuple(lengths), work >= TRANSCENDENTAL)

    def _length(self, index: Node, term: Node) -> Node | None:
        """Return the greatest count of an index. It may step with another, as in `k < i + 1`."""
        (count,) = index.args
        if not count.indices:
            return count
        is_clamped = count.op == Op.MAX and count.args[1] is ZERO
        terms, _ = build.linear(count.args[0] if is_clamped else count)
        outer, *others = (atom for atom in terms if atom.indices)
        if others or outer.op != Op.INDEX or outer.args[0].indices or outer in self._reads(term):
            return None
        (outer_count,) = outer.args
        extreme = apply(Op.SUB, outer_count, build.ONE) if terms[outer] > 0 else ZERO
        greatest = substituted_in_scope([count], {outer: extreme})[count]
        return apply(Op.SELECT, apply(Op.LT, ZERO, outer_count), greatest, ZERO)

    def _can_size(self, length: Node, is_worth_looping: bool) -> bool:
        """A size is the same for a whole batch, so what decides one has its instances run apart."""
        batched = [self._batched[name] for name in length.varies if name in self._batched]
        if length.loops:
            return False
        return not batched or (is_worth_looping and not any(x.node.rank for x in batched))

    def _fits(self, pass_: _Pass, terms: list[Node]) -> Node:
        """Return whether the tables of some terms are within the budget."""
        shapes = [pass_.lengths + term.shape for term in terms]
        if all(is_covered(shape, self._held) for shape in shapes):
            return TRUE
        limit = build.const(BUDGET if pass_.is_expensive else CACHED_ENTRIES)
        given = [x.node.shape for x in self._function.parameters if x.node.rank]
        if pass_.is_expensive and given:
            limit = apply(Op.MAX, limit, _total(given))
        return apply(Op.LE, _total(shapes), limit)

    def _read(self, term: Node, pass_: _Pass, fits: Node) -> Node:
        """Return what stands for a term: a read of its table, where that fits."""
        first, *rest = pass_.lengths
        lengths = (apply(Op.SELECT, fits, first, ZERO), *rest)
        table = term
        for index, length in zip(pass_.indices[::-1], lengths[::-1], strict=True):
            own = build.index(index.attr, length)
            table = build.tabulated(own, body_at(Binder(TRUE, index, (table,)), own))
            self._looped |= length.varies & self._batched.keys()
            if index in self._names:
                self._names.setdefault(own, self._names[index])
        if term in self._names:
            self._names[table] = self._names[term]
        read = build.gather(table, fits, dict(enumerate(pass_.indices)))
        choice = apply(Op.SELECT, fits, read, term)
        # Where the table may not fit, the term stays, and must not get the same table again.
        stays = self._own_nodes(choice, pass_.indices) if fits is not TRUE else [choice]
        for node in stays:
            self._decided.setdefault(node, set()).add(pass_.indices)
        return choice


def _total(shapes: Sequence[Sequence[Node]]) -> Node:
    return reduce(lambda a, b: apply(Op.ADD, a, b), map(volume, shapes))


def _runs_effects(term: Node) -> bool:
    """A loop that checks or prints must run where it is listed, and nowhere else."""
    reached = walk.ordered([term], lambda x: x.args if x.indices else ())
    loops = (Loop.of(x) for x in reached if x.op == Op.LOOP and x.indices)
    return any(loop.early_effects or loop.effects for loop in loops)
