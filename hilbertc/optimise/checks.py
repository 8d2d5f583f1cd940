"""Making once a check that a loop or an `every` would repeat unchanged.

Only the first effects of a body can move out of it. A later one could not raise before they had
had their iteration, and a program must keep raising the same error. But a later copy of a check
that has passed can go, wherever it stands, even in a loop or an `every` that follows.
"""

from collections import ChainMap
from collections.abc import Iterable, Iterator
from dataclasses import replace

from hilbertc.ir import build, walk
from hilbertc.ir.build import TRUE, ZERO, apply
from hilbertc.ir.indexed import Binder
from hilbertc.ir.nodes import EXACT, Function, Kind, Loop, Node
from hilbertc.ir.operands import Check
from hilbertc.ir.operations import Op, Reduction
from hilbertc.ir.primitives import widest

Effects = tuple[Node, ...]
# Each mask that has passed a check, with the conditions on which it was checked.
_Passed = ChainMap[Node, list[set[Node]]]


def check_once(function: Function) -> Function | None:
    """Return the function with such checks moved or dropped, if it has any."""
    before: dict[Node, Effects] = {}  # for an owner, the checks that have moved out of it
    settled = _settled(function.effects)

    def listed(old: Iterable[Node], new: Iterable[Node]) -> Effects:
        pairs = zip(old, new, strict=True)
        kept = ((was, _without(now, was, settled.get(was))) for was, now in pairs)
        return walk.effective(each for was, now in kept for each in (*before.get(was, ()), now))

    def change(node: Node, args: list[Node]) -> Node:
        new = build.rebuilt(node, args)
        if node.op == Op.EVERY:
            binder = Binder.of(new)
            body = listed(Binder.of(node).body, binder.body)
            before[node], new = _out_of_every(replace(binder, body=body))
        elif node.op == Op.LOOP:
            old, loop = Loop.of(node), Loop.of(new)
            early = listed(old.early_effects, loop.early_effects)
            late = listed(old.effects, loop.effects)
            before[node], new = _out_of_loop(replace(loop, early_effects=early, effects=late))
        return new

    changed = walk.transformed(function.roots, change)
    effects = listed(function.effects, (changed[each] for each in function.effects))
    if effects == function.effects:
        return None
    return replace(walk.updated(function, changed), effects=effects)


def _without(check: Node, original: Node, settled: set[Node] | None) -> Node:
    """Return a check without the parts of its test that earlier checks have settled."""
    if not settled:
        return check
    live, holds, *values = check.args
    if original.args[1] in settled:
        return build.rebuilt(check, [live, TRUE, *values])
    left = build.both(x for x in build.conjuncts(holds) if x not in settled)
    return build.rebuilt(check, [live, left, *values]) if left.shape == holds.shape else check


def _settled(effects: Effects) -> dict[Node, set[Node]]:
    """Return the tests of each check that, wherever it is listed, follow one that was no weaker.

    That is the whole of its test, or a part that says that a number equals its floor.
    """
    verdicts: dict[Node, set[Node]] = {}

    def visit(listed: Iterable[Node], passed: _Passed, reached: set[Node]) -> None:
        for effect in listed:
            live = reached.union(build.conjuncts(effect.args[0]))
            if effect.op == Op.CHECK:
                holds = Check.of(effect).holds
                known = {
                    test
                    for test in (holds, *filter(_floored, build.conjuncts(holds)))
                    if any(then <= live for x in _enough_for(test) for then in passed.get(x, ()))
                }
                verdicts[effect] = known & verdicts.get(effect, known)
                for mask in _proved_by(effect):
                    passed[mask] = [*passed.get(mask, ()), live - reached]
            elif effect.op == Op.LOOP:
                loop = Loop.of(effect)
                visit(loop.early_effects + loop.effects, passed.new_child(), live)
            elif effect.op == Op.EVERY:
                binder = Binder.of(effect)
                visit(binder.body, *_outside(binder.level, passed, live))

    visit(effects, ChainMap(), set())
    return verdicts


def _enough_for(test: Node) -> list[Node]:
    """Return masks of which any proves a test. A count of cases is 0 if they all need ¬m, and m."""
    found = alternatives(test)
    for each in tuple(found):
        total = each.args[0] if each.op == Op.EQ and each.args[1] is ZERO else each
        if total is not each and total.attr is Reduction.SUM and total.args[1].op == Op.NUMBER:
            index, cases = total.args[0], build.conjuncts(total.args[1].args[0])
            found += [x.args[0] for x in cases if x.op == Op.NOT and index.attr not in x.indices]
    return found


def _floored(test: Node) -> Node | None:
    """Return x, if a test is `x = floor(x)`."""
    is_such = test.op == Op.EQ and test.args[1].op == Op.FLOOR
    return test.args[0] if is_such and test.args[1].args[0] is test.args[0] else None


def _is_exact(bound: Node) -> bool:
    return bound.kind is Kind.INTEGER and max(-bound.low, bound.high) <= EXACT


def _proved_whole(holds: Node) -> Iterator[Node]:
    """Yield both tests of being an integer, for each number that a mask shows to be one.

    A number that equals its floor may be too large to convert, unless the mask also bounds it.
    """
    tests = build.conjuncts(holds)
    ordered = [x.args for x in tests if x.op in (Op.LT, Op.LE)]
    for test in (x for x in tests if x.op == Op.EQ and x.shape == holds.shape):
        x = test.args[1]
        if test.args[0].op == Op.TRUNC and test.args[0].args[0] is x:
            yield from (test, apply(Op.EQ, x, apply(Op.FLOOR, x)))
        elif number := _floored(test):
            yield test
            is_above = any(b is number and _is_exact(a) for a, b in ordered)
            if is_above and any(a is number and _is_exact(b) for a, b in ordered):
                yield apply(Op.EQ, apply(Op.TRUNC, number), number)


def _proved_by(check: Node) -> list[Node]:
    """Return the masks that hold if a check has passed. With no entries, it tests nothing."""
    holds = Check.of(check).holds
    if widest(check.args) != holds.shape:
        return []
    if holds.op != Op.LT:
        return [holds, *_proved_whole(holds)]
    low, high = holds.args
    proved = [holds, apply(Op.LE, low, high)]
    if low.kind is high.kind is Kind.INTEGER:
        proved.append(apply(Op.LE, low, apply(Op.SUB, high, build.ONE)))
    return proved


def alternatives(mask: Node) -> list[Node]:
    """Return a mask, and those that it is the disjunction of. Any of them is enough for it."""
    return walk.ordered([mask], lambda x: x.args if x.op == Op.OR else ())


def _outside(level: int, passed: _Passed, live: set[Node]) -> tuple[_Passed, set[Node]]:
    """Return what is known inside a binder, which may hide an index of its level further out."""
    if not any(level in x.indices for x in live) and not any(
        level in x.indices for mask, lives in passed.items() for x in {mask}.union(*lives)
    ):
        return passed.new_child(), live
    return ChainMap(), set()


def _out_of_every(binder: Binder) -> tuple[Effects, Node]:
    """Return the checks that can be made before an `every`, and what is left of it."""
    reached = [binder.live, apply(Op.LT, ZERO, binder.count)]
    moved: list[Node] = []
    for effect in (_at_first(each, binder.index) for each in binder.body):
        if binder.level in effect.indices or not _only_checks(effect):
            break
        moved.append(on_condition(effect, [*reached, effect.args[0]]))
    return tuple(moved), build.every(binder.live, binder.index, binder.body[len(moved) :])


def _out_of_loop(loop: Loop) -> tuple[Effects, Node]:
    """Return the checks that can be made before a loop, and what is left of it."""
    active = apply(Op.ACTIVE, attr=loop.id)
    reached = [loop.live, apply(Op.LT, ZERO, loop.count)]

    def movable(effects: Effects) -> Effects:
        moved = []
        for effect in (_at_first(each, loop.counter) for each in effects):
            live = [each for each in build.conjuncts(effect.args[0]) if each is not active]
            if effect.op != Op.CHECK or any(loop.id in x.loops for x in (*live, *effect.args[1:])):
                break
            moved.append(on_condition(effect, [*reached, *live]))
        return tuple(moved)

    early = movable(loop.early_effects)
    is_reached = len(early) == len(loop.early_effects) and loop.go is TRUE
    late = movable(loop.effects) if is_reached else ()
    left = replace(
        loop, early_effects=loop.early_effects[len(early) :], effects=loop.effects[len(late) :]
    )
    return early + late, build.loop(left)


def _at_first(effect: Node, position: Node) -> Node:
    """Return an effect whose messages give 0 for a position, where one that it ignores fails."""
    if effect.op == Op.EVERY:
        binder = Binder.of(effect)
        return build.every(binder.live, binder.index, (_at_first(x, position) for x in binder.body))
    if effect.op != Op.CHECK:
        return effect
    values = (ZERO if each is position else each for each in effect.args[2:])
    return build.rebuilt(effect, [*effect.args[:2], *values])


def _only_checks(effect: Node) -> bool:
    if effect.op == Op.EVERY:
        return all(map(_only_checks, Binder.of(effect).body))
    return effect.op == Op.CHECK


def on_condition(effect: Node, conditions: list[Node]) -> Node:
    """Return a check, or an `every` of checks, that is made only where all the conditions hold."""
    live = build.both(conditions)
    if effect.op == Op.CHECK:
        return build.rebuilt(effect, [live, *effect.args[1:]])
    binder = Binder.of(effect)
    body = [on_condition(each, [live, each.args[0]]) for each in binder.body]
    return build.every(live, binder.index, body)
