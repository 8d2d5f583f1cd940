"""Keeping hoisted work under the `if` that it came from.

In a loop, `if n < 100 then f(range(n), x) else 1` has an invariant `range(n)`, which is hoisted out
of the loop and so out of the branch. Where the condition is invariant too, it goes along: the
length becomes `if n < 100 then n else 0`, and a large hoisted value gets the same guard.
"""

from collections.abc import Callable, Iterator

from hilbertc.ir import build, walk
from hilbertc.ir.build import ZERO, apply
from hilbertc.ir.indexed import hides
from hilbertc.ir.nodes import Function, Kind, Node
from hilbertc.ir.operands import Select
from hilbertc.ir.operations import BINDERS, EFFECTS, Op
from hilbertc.ir.scopes import is_bound_in
from hilbertc.optimise.rules import rebuilt
from hilbertc.plan.host import is_outermost

# The masks that hold wherever a node is needed, in the order in which they were met.
Conditions = tuple[Node, ...]
# Whether to note a mask on which a node makes its operands depend.
_IsNoted = Callable[[Node, Node], bool]
_SHORT_COUNT = 1000
_GROWING = frozenset({Op.EINSUM, Op.SOLVE, Op.LOOP, *BINDERS})


def guard_hoisted(function: Function) -> Function | None:
    """Return the function with such guards, if it needs any."""
    needed = _conditions(function, is_bound_in)
    users = walk.users(function.roots)
    sizes = {size for node in users for size in node.shape if size.op == Op.NATURAL}
    guards: dict[Node, list[Node]] = {}
    for node, conditions in needed.items():
        usable = [each for each in conditions if not is_bound_in(each, node)]
        if node in sizes:  # a size is the same for a whole batch
            guards[node] = [each for each in usable if each.varies <= function.unbatched]
        elif usable and _is_hoisted(node, users[node]) and _is_large(node, needed):
            guards[node] = usable
    return _guarded(function, guards)


def guard_counts(function: Function) -> Function | None:
    """Return the function with each count at its least for the instances that do not need it.

    A stage in an arm runs for a whole batch. In `if n ≤ N then sum(… for k < n) else 0`, it would
    otherwise take n steps for just the instances whose n is too large.
    """
    batched = function.batched
    guards = {
        node: [each for each in conditions if is_outermost(each) and each.varies & batched]
        for node, conditions in _conditions(function, lambda *_: True).items()
        if node.op == Op.INDEX and _may_be_vast(node.args[0], batched)
    }
    return _guarded(function, guards)


def _may_be_vast(count: Node, batched: frozenset[str]) -> bool:
    return is_outermost(count) and bool(count.varies & batched) and count.high > _SHORT_COUNT


def _guarded(function: Function, guards: dict[Node, list[Node]]) -> Function | None:
    if not any(guards.values()):
        return None
    changed: dict[Node, Node] = {}

    def renewed(mask: Node) -> Node:
        """A condition is met before what it guards, but its negation may be no node at all."""
        return changed.get(mask) or apply(Op.NOT, changed[mask.args[0]])

    for node in walk.ordered(function.roots):
        new = rebuilt(node, [changed[arg] for arg in node.args])
        guard = build.both(map(renewed, guards.get(node, ())))
        if guard is not build.TRUE and node.op == Op.INDEX:
            least = build.const(int(node.args[0].low))
            new = build.index(node.attr, apply(Op.SELECT, guard, new.args[0], least))
        elif guard is not build.TRUE:
            new = apply(Op.SELECT, guard, new, ZERO)
        changed[node] = new
    return walk.updated(function, changed)


def _conditions(function: Function, is_noted: _IsNoted) -> dict[Node, Conditions]:
    found: dict[Node, Conditions] = dict.fromkeys(function.roots, ())
    for node in reversed(walk.ordered(function.roots)):
        # A condition says nothing of another `for`, even one that has the same index node.
        kept = [each for each in found[node] if not hides(node, [each])]
        for arg, own in _operands(node, is_noted):
            held = tuple(dict.fromkeys((*kept, *own)))
            found[arg] = tuple(each for each in found.get(arg, held) if each in held)
    return found


def _operands(node: Node, is_noted: _IsNoted) -> Iterator[tuple[Node, list[Node]]]:
    """Yield each operand, with the conditions under which this node needs it."""

    def noted(mask: Node) -> list[Node]:
        return [each for each in build.conjuncts(mask) if is_noted(node, each)]

    if node.op == Op.SELECT and not (select := Select.of(node)).condition.rank:
        yield select.condition, []
        yield select.then, noted(select.condition)
        yield select.otherwise, noted(apply(Op.NOT, select.condition))
    elif node.op in EFFECTS:
        live, *rest = node.args
        own = build.conjuncts(live) if node.op in (Op.CHECK, Op.TRACE) else noted(live)
        yield live, []
        yield from ((arg, own) for arg in rest)
    else:
        yield from ((arg, []) for arg in node.args)


def _is_hoisted(node: Node, users: list[Node]) -> bool:
    """Only a real is guarded, as reads may rely on what is proved of an integer or a mask."""
    is_value = node.kind is Kind.REAL and node.op not in (Op.SAMPLER, Op.BROADCAST, Op.CARRIED)
    readers = (x for x in users if x.op != Op.LOOP or x.attr.id not in node.loops)
    return is_value and any(is_bound_in(user, node) for user in readers)


def _is_large(hoisted: Node, needed: dict[Node, Conditions]) -> bool:
    """Return whether a value, or what only its branch needs for it, can dwarf the arguments."""
    own = walk.ordered([hoisted], lambda x: [arg for arg in x.args if needed[arg]])
    return any(x.op in _GROWING or any(size.varies for size in x.shape) for x in own)
