"""Making once a check that a loop or an `every` would repeat unchanged.

Only the first effects of a body can move out of it. A later one could not raise before they had
had their iteration, and a program must keep raising the same error. But a later copy of a check
that has passed can go, wherever it stands, even in a loop or an `every` that follows.
"""

from collections import ChainMap
from collections.abc import Iterable
from dataclasses import replace

from hilbertc.ir import build, walk
from hilbertc.ir.build import TRUE, ZERO, apply
from hilbertc.ir.indexed import Binder
from hilbertc.ir.nodes import Function, Kind, Loop, Node
from hilbertc.ir.operands import Check
from hilbertc.ir.operations import Op
from hilbertc.ir.primitives import widest

Effects = tuple[Node, ...]
# Each mask that has passed a check, with the conditions on which it was checked.
_Passed = ChainMap[Node, list[set[Node]]]


def check_once(function: Function) -> Function | None:
    """Return the function with such checks moved or dropped, if it has any."""
    before: dict[Node, Effects] = {}  # for an owner, the checks that have moved out of it
    repeated = _repeated(function.effects)

    def listed(old: Iterable[Node], new: Iterable[Node]) -> Effects:
        pairs = zip(old, new, strict=True)
        kept = ((was, now) for was, now in pairs if was not in repeated)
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


def _repeated(effects: Effects) -> set[Node]:
    """Return the checks that, wherever they are listed, follow one that was no weaker."""
    verdicts: dict[Node, bool] = {}

    def visit(listed: Iterable[Node], passed: _Passed, reached: set[Node]) -> None:
        for effect in listed:
            live = reached.union(build.conjuncts(effect.args[0]))
            if effect.op == Op.CHECK:
                enough = alternatives(Check.of(effect).holds)
                is_repeat = any(earlier <= live for x in enough for earlier in passed.get(x, ()))
                verdicts[effect] = is_repeat and verdicts.get(effect, True)
                for mask in _proved_by(effect):
                    passed[mask] = [*passed.get(mask, ()), live - reached]
            elif effect.op == Op.LOOP:
                loop = Loop.of(effect)
                visit(loop.early_effects + loop.effects, passed.new_child(), live)
            elif effect.op == Op.EVERY:
                binder = Binder.of(effect)
                visit(binder.body, *_outside(binder.level, passed, live))

    visit(effects, ChainMap(), set())
    return {check for check, is_repeat in verdicts.items() if is_repeat}


def _proved_by(check: Node) -> list[Node]:
    """Return the masks that hold if a check has passed. With no entries, it tests nothing."""
    holds = Check.of(check).holds
    if widest(check.args) != holds.shape:
        return []
    if holds.op != Op.LT:
        return [holds]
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
