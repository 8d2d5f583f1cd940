"""Excusing a read of no position if a mask or a condition drops what it gave.

That is known only once the whole doorway is expanded. Until then the check of a read holds the read
itself as one more value, and its message is a `ReadMessage`. The check of a site that may
make a NaN waits in the same form, but for `nans/flow.py`.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from hilbertc.expand import needs
from hilbertc.ir import build, walk
from hilbertc.ir.build import FALSE, TRUE, apply
from hilbertc.ir.indexed import Binder
from hilbertc.ir.nodes import Loop, Message, Node
from hilbertc.ir.operations import Op

# Stands for true in the guard of a read that repeats a checked one. That keeps the two apart, so
# that the uses of the repeat add nothing to where the checked one is needed.
REPEATED = apply(Op.PASSED)


@dataclass(frozen=True)
class ReadMessage:
    message: Message
    loops_before: int  # how many loops had begun when the read was made
    is_of_nan: bool = False


@dataclass(frozen=True)
class _Scope:
    """The loops and indices around a check, and what is known to hold within them."""

    loops: frozenset[int] = frozenset()
    indices: tuple[Node, ...] = ()
    known: frozenset[Node] = frozenset()

    def lacks(self, node: Node) -> bool:
        """Return whether a node reads another loop, or another index in place of one of these."""
        return not node.loops <= self.loops or any(
            needs.indices_at(level, node) != [index]
            for level, index in enumerate(self.indices)
            if level in node.indices
        )


@dataclass(frozen=True)
class _Moment:
    """When a check is made: after so many loops have begun, and within some of them."""

    loops_before: int
    loops_around: frozenset[int]

    def waiting(self, roots: Iterable[Node]) -> set[Node]:
        """Return the nodes that cannot be worked out yet.

        A later loop might be endless but for the check, and one around it is not done.
        """
        found: set[Node] = set()
        for node in walk.ordered(roots):
            loop = node.attr.id if node.op == Op.LOOP else -1
            is_late = loop >= self.loops_before or loop in self.loops_around
            if is_late or not found.isdisjoint(node.args):
                found.add(node)
        return found


def excused(
    effects: Sequence[Node], results: Sequence[Node], dropped: Iterable[Node]
) -> dict[Node, Node]:
    """Map each node to itself with the checks of its reads finished.

    `dropped` holds values that a condition has already removed from some of their uses.
    """
    if not (scopes := _read_checks(effects)):
        return _finished([*effects, *results], {})  # a loop that never runs is not listed
    roots = dict.fromkeys(dropped, FALSE) | dict.fromkeys([*effects, *results], TRUE)
    places: dict[Node, set[tuple[Node, _Scope]]] = {}
    for check, scope in scopes:
        places.setdefault(check.args[-1], set()).add((check.args[0], scope))
    reads, shared = set(places), [read for read in places if len(places[read]) > 1]
    wanted = needs.needs_of(reads, roots, _used_by, shared)

    @cache
    def wanted_before(moment: _Moment) -> dict[Node, Node]:
        """Take all that is handed to what must wait as needed, whatever that then does."""
        late = moment.waiting(roots)
        handed = (
            x for node in walk.ordered(roots, _used_by) if node in late for x in _used_by(node)
        )
        given = roots | dict.fromkeys(handed, TRUE)
        early = {x: given[x] for x in given if x not in late}
        return needs.needs_of(reads, early, _used_by, shared)

    excuses: dict[Node, Node] = {}
    for check, scope in scopes:
        read, moment = check.args[-1], _Moment(check.attr.loops_before, scope.loops)
        excuse = _excuse(check, wanted.get(read, TRUE), scope)
        if moment.waiting([excuse]):
            excuse = _excuse(check, wanted_before(moment).get(read, TRUE), scope)
        excuses[check] = excuse if excuses.get(check, excuse) is excuse else FALSE
    return _finished([*effects, *results], excuses)


def masked_and_unused(
    effects: Sequence[Node], results: Sequence[Node], masked: Sequence[Node]
) -> list[Node]:
    """Return the reads that nothing uses, but that a mask might have dropped if something did."""
    if not masked or not (reads := dict.fromkeys(x.args[-1] for x, _ in _read_checks(effects))):
        return []
    used = set(walk.ordered([*effects, *results], _used_by))
    unused = [each for each in reads if each not in used]
    return [x for x in walk.ordered(masked) if x in unused] if unused else []


def _used_by(node: Node) -> Sequence[Node]:
    """Asking whether a derivative converges makes no use of its value."""
    return () if _waits(node) or node.op == Op.CONVERGES else node.args


def only_check_reads(effects: Iterable[Node]) -> bool:
    """Return whether effects do nothing but check reads, and so matter only if those do."""
    return all(map(_waits, _listed(effects)))


def can_spare_last_test(loop: Loop) -> bool:
    """Return whether a loop's test only checks reads that its count makes no use of."""
    tests = _listed(loop.early_effects)
    return all(_waits(x) and loop.id in x.args[-1].loops for x in tests)


def _listed(effects: Iterable[Node]) -> list[Node]:
    reached = walk.ordered(effects, lambda x: Binder.of(x).body if x.op == Op.EVERY else ())
    return [x for x in reached if x.op != Op.EVERY]


def _waits(node: Node) -> bool:
    return node.op == Op.CHECK and isinstance(node.attr, ReadMessage)


def is_nan_site(node: Node) -> bool:
    return _waits(node) and node.attr.is_of_nan


def _checks_a_read(node: Node) -> bool:
    return _waits(node) and not node.attr.is_of_nan


def _read_checks(effects: Sequence[Node]) -> list[tuple[Node, _Scope]]:
    found, work = [], [(each, _Scope()) for each in effects]
    for effect, scope in work:
        if effect.op == Op.LOOP:
            loop = Loop.of(effect)
            inside = _Scope(scope.loops | {loop.id}, scope.indices, _known_within(effect, scope))
            work += [(each, inside) for each in (*loop.early_effects, *loop.effects)]
        elif effect.op == Op.EVERY:
            binder = Binder.of(effect)
            indices = (*scope.indices, binder.index)
            inside = _Scope(scope.loops, indices, _known_within(effect, scope))
            work += [(each, inside) for each in binder.body]
        elif _checks_a_read(effect):
            found.append((effect, scope))
    return found


def _known_within(owner: Node, scope: _Scope) -> frozenset[Node]:
    return scope.known.union(build.conjuncts(owner.args[0]), [needs.has_any(owner)])


def _excuse(check: Node, need: Node, scope: _Scope) -> Node:
    """Return where a check's read is not needed, as far as that can be told where it stands."""
    live, holds, *_, read = check.args
    known = scope.known.union(build.conjuncts(live))
    need = needs.assuming(need, lambda x: x.op == Op.ACTIVE or scope.lacks(x), known)
    need = needs.of_indices(read, need, holds)
    return apply(Op.NOT, needs.for_any_index(need, len(scope.indices)))


def _finished(roots: list[Node], excuses: dict[Node, Node]) -> dict[Node, Node]:
    def inputs(node: Node) -> Sequence[Node]:
        if not _checks_a_read(node):
            return node.args
        live, holds, *values, _ = node.args
        return live, holds, *values, excuses.get(node, FALSE)

    changed: dict[Node, Node] = {}
    for node in walk.ordered(roots, inputs):
        args = [changed[each] for each in inputs(node)]
        if _checks_a_read(node):
            live, holds, *values, excuse = args
            holds = apply(Op.OR, holds, excuse)
            changed[node] = apply(Op.CHECK, live, holds, *values, attr=node.attr.message)
        else:
            changed[node] = TRUE if node is REPEATED else build.rebuilt(node, args)
    return changed
