"""Carrying whole numbers as integers, so that an index needs no converting or testing."""

from collections.abc import Sequence
from dataclasses import replace

from hilbertc.ir import build, walk
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.nodes import EXACT, LARGEST_COUNT, Carried, Function, Kind, Loop, Node
from hilbertc.ir.operands import Check, Select
from hilbertc.ir.operations import Op
from hilbertc.optimise.ranges import integer_division

# A value that starts within ±_START and grows by _GROWTH an iteration stays within ±_LIMIT for as
# many iterations as a loop can make.
_START, _GROWTH, _LIMIT = LARGEST_COUNT, 3, EXACT // 2


def carry_integers(function: Function) -> Function | None:
    """A carried scalar that always holds an integer, and cannot grow large, is of that kind."""
    found = False

    def change(node: Node, args: list[Node]) -> Node:
        nonlocal found
        node = build.rebuilt(node, args)
        if node.op != Op.LOOP:
            return node
        loop = Loop.of(node)
        if not (limits := _limits(loop)):
            loop, limits = _with_checked_positions(loop)
        if not limits:
            return node
        found = True
        loop, changed = _narrowed(loop, limits)
        names.update(walk.renamed(names, changed))
        return build.loop(loop)

    names = dict(function.names)
    changed = walk.transformed(function.roots, change)
    inner = {node: node for node in names if node not in changed}
    return walk.updated(replace(function, names=names), inner | changed) if found else None


def _narrowed(loop: Loop, limits: dict[Node, int]) -> tuple[Loop, dict[Node, Node]]:
    mapping = {
        variable: build.apply(
            Op.CARRIED, attr=Carried(loop.id, variable.attr.slot, Kind.INTEGER, limit)
        )
        for variable, limit in limits.items()
    }
    variables = tuple(mapping.get(variable, variable) for variable in loop.variables)
    changed: dict[Node, Node] = dict(mapping)
    inside = walk.ordered(loop.iteration, lambda x: x.args if loop.id in x.loops else ())
    for node in (each for each in inside if each not in mapping and loop.id in each.loops):
        new = build.rebuilt(node, [changed.get(arg, arg) for arg in node.args])
        changed[node] = (new.op == Op.FLOOR and integer_division(new)) or new
    return walk.within_iteration(replace(loop, variables=variables), changed)[0], changed


def _with_checked_positions(loop: Loop) -> tuple[Loop, dict[Node, int]]:
    """Return an equal loop, and the limits of what it can now carry as integers.

    A value that the iteration checks for a position is one, or else the loop goes no further. So
    the middle of a bisection is an integer, and so is the place where a search has stopped.
    """
    given = {*build.conjuncts(loop.go), *build.conjuncts(loop.live)}
    positions: dict[Node, Node] = {}
    for check in (Check.of(x) for x in (*loop.early_effects, *loop.effects) if x.op == Op.CHECK):
        live = (x for x in build.conjuncts(check.live) if (x.op, x.attr) != (Op.ACTIVE, loop.id))
        tests = build.conjuncts(check.holds) if given.issuperset(live) else []
        for integer in (x.args[0] for x in tests if x.op == Op.INSIDE and not x.rank):
            x = integer.args[0] if integer.op == Op.TRUNC else integer
            if x is integer or _converted(x)[1] in tests:
                positions[x] = build.apply(Op.NATURAL, integer)

    def sources(node: Node) -> Sequence[Node]:
        is_shift = node.op in (Op.ADD, Op.SUB) and not node.rank
        return () if node in positions else node.args if is_shift else _arms(node)

    changed = dict(positions)
    for node in walk.ordered(loop.nexts if positions else (), sources):
        if own := {x: changed[x] for x in sources(node) if x in changed}:
            changed[node] = build.rebuilt(node, [own.get(arg, arg) for arg in node.args])
    nexts = tuple(changed.get(each, each) for each in loop.nexts)
    limits = _limits(replace(loop, nexts=nexts)) if nexts != loop.nexts else {}
    pairs = zip(loop.variables, nexts, loop.nexts, strict=True)
    return replace(loop, nexts=tuple(new if x in limits else old for x, new, old in pairs)), limits


def _magnitude(node: Node) -> int:
    return max(-node.low, node.high) if node.kind is Kind.INTEGER else 2 * EXACT


def _limits(loop: Loop) -> dict[Node, int]:
    """Return a bound on each value that can be an integer if the others are."""
    firsts = dict(zip(loop.variables, loop.firsts, strict=True))
    hopeful = [
        variable
        for variable, first in firsts.items()
        if variable.kind is Kind.REAL and not variable.rank and _magnitude(first) <= _START
    ]

    def reach(limit: int) -> dict[Node, int]:
        nexts = _narrowed(loop, dict.fromkeys(hopeful, limit))[0].nexts
        return dict(zip(loop.variables, map(_magnitude, nexts), strict=True))

    while hopeful:
        near, far = reach(_START), reach(_LIMIT)
        slow = [x for x in hopeful if max(near[x] - _START, far[x] - _LIMIT) <= _GROWTH]
        if slow == hopeful and all(near[x] <= _START for x in slow):
            return {x: max(near[x], _magnitude(firsts[x])) for x in slow}
        if slow == hopeful:
            return {
                x: _LIMIT if far[x] > _START else max(far[x], _magnitude(firsts[x])) for x in slow
            }
        spoilt = _made_real_by(set(hopeful).difference(slow), loop)
        hopeful = [variable for variable in slow if variable not in spoilt]
    return {}


def _made_real_by(reals: set[Node], loop: Loop) -> set[Node]:
    """Return all that is real because some carried values are, in this iteration or a later one."""
    following = dict(zip(loop.variables, loop.nexts, strict=True))

    def sources(node: Node) -> Sequence[Node]:
        if node in following:
            return [following[node]]
        if node.op not in ENTRYWISE or node.kind is not Kind.REAL or loop.id not in node.loops:
            return ()
        return node.args

    readers: dict[Node, list[Node]] = {}
    for node in walk.ordered(following, sources):
        for source in sources(node):
            readers.setdefault(source, []).append(node)
    return set(walk.ordered(reals, lambda node: readers.get(node, ())))


def carry_positions(function: Function) -> Function | None:
    """A real that is read only as an index can be carried as an integer, and a mask.

    That spares converting it again, if the iteration has already converted what it comes from.
    """
    nodes = walk.ordered(function.roots)
    readers: dict[Node, set[Node]] = {}
    for node in nodes:
        for arg in (
            node.args if node.op != Op.LOOP else Loop.of(node).iteration + Loop.of(node).firsts
        ):
            readers.setdefault(arg, set()).add(node)
    for node in nodes:
        if node.op != Op.LOOP:
            continue
        loop = Loop.of(node)
        ends = {each.attr for each in readers.get(node, ()) if each.op == Op.RESULT}
        for at, variable in enumerate(loop.variables):
            if variable.rank or variable.kind is not Kind.REAL or variable.attr.slot in ends:
                continue
            choices = walk.ordered([loop.nexts[at]], _arms)
            fresh = [x for x in choices if x.op != Op.SELECT and loop.id in x.loops]
            is_cheap = all(x.kind is Kind.INTEGER or _converted(x)[0] in readers for x in fresh)
            users = {x for x in readers.get(variable, ()) if x.op != Op.CHECK}  # which only show it
            if is_cheap and users == set(_converted(variable)):
                new, inside = _with_position(loop, at, choices)
                names = function.names | walk.renamed(function.names, inside)
                stem = function.names.get(variable, "index")
                names |= zip(new.variables[at:], (f"{stem}_at", f"{stem}_is_integer"), strict=False)
                changed = walk.substituted(function.roots, {node: build.loop(new)})
                kept = {each: each for each in names}
                return walk.updated(replace(function, names=names), kept | changed)
    return None


def _arms(node: Node) -> Sequence[Node]:
    return Select.of(node)[1:] if node.op == Op.SELECT else ()


def _converted(x: Node) -> tuple[Node, Node]:
    integer = build.apply(Op.TRUNC, x)
    return integer, build.apply(Op.EQ, integer, x)


def _with_position(loop: Loop, at: int, choices: list[Node]) -> tuple[Loop, dict[Node, Node]]:
    converted: dict[Node, tuple[Node, ...]] = {}
    for node in choices:
        converted[node] = _converted(node)
        if node.op == Op.SELECT:
            arms = zip(converted[node.args[1]], converted[node.args[2]], strict=True)
            converted[node] = tuple(build.apply(Op.SELECT, node.args[0], *pair) for pair in arms)
    slot = loop.variables[at].attr.slot
    labels = Carried(loop.id, slot, Kind.INTEGER, 2**63), Carried(loop.id, -1 - slot, Kind.MASK)
    pair = tuple(build.apply(Op.CARRIED, attr=label) for label in labels)
    new = replace(
        loop,
        variables=loop.variables[:at] + pair + loop.variables[at + 1 :],
        firsts=loop.firsts[:at] + _converted(loop.firsts[at]) + loop.firsts[at + 1 :],
        nexts=loop.nexts[:at] + converted[loop.nexts[at]] + loop.nexts[at + 1 :],
    )
    variable, first = loop.variables[at], loop.firsts[at]
    mapping = dict(zip(_converted(variable), pair, strict=True))
    if any(x.op == Op.CHECK and variable in x.args for x in walk.ordered(loop.iteration)):
        # The message shows a value that is no integer. Often only the first can be one.
        # No `every` can hide an index that the first reads: it is deeper than all around the loop.
        odd = first
        if any(x.kind is Kind.REAL and x.op != Op.SELECT and x is not first for x in choices):
            odd = build.carried(loop.id, 1 + max(x.attr.slot for x in new.variables), Kind.REAL, ())
            firsts, nexts = (*new.firsts, first), (*new.nexts, loop.nexts[at])
            new = replace(new, variables=(*new.variables, odd), firsts=firsts, nexts=nexts)
        mapping[variable] = build.apply(Op.SELECT, pair[1], pair[0], odd)
    return walk.within_iteration(new, mapping)
