"""Making only in a loop's first iteration a long check that every iteration would make alike.

Such is the check on `successor[s, k]` in a sweep over `v[successor[s, k]]`. It cannot leave the
loop unless it comes first, since a program must keep raising the same error. One that shares a
pass with the values that it guards is left alone: there it takes the place of their guards.
"""

from dataclasses import replace

from hilbertc.ir import build, walk
from hilbertc.ir.build import ZERO, apply
from hilbertc.ir.indexed import Binder
from hilbertc.ir.nodes import Function, Loop, Node
from hilbertc.ir.operations import Op
from hilbertc.optimise.checks import on_condition


def check_first_iterations(function: Function) -> Function | None:
    """Return the function with such checks cut short, if it has any."""

    def change(node: Node, args: list[Node]) -> Node:
        new = build.rebuilt(node, args)
        if node.op != Op.LOOP:
            return new
        loop = Loop.of(new)
        if not any(
            x.op == Op.EVERY or x.args[1].rank
            for x in loop.early_effects + loop.effects
            if x.op != Op.TRACE
        ):
            return new
        inside = walk.ordered(loop.iteration, lambda x: x.args if loop.id in x.loops else ())
        passes = {x.args[0] for x in inside if x.op in (Op.BUILD, Op.REDUCE) and loop.id in x.loops}
        early = tuple(_shortened(x, loop, passes) for x in loop.early_effects)
        late = tuple(_shortened(x, loop, passes) for x in loop.effects)
        return build.loop(replace(loop, early_effects=early, effects=late))

    return walk.if_changed(function, change)


def _shortened(effect: Node, loop: Loop, passes: set[Node]) -> Node:
    """`passes` holds the indices over which an iteration works out values."""
    is_long = effect.op == Op.CHECK and effect.args[1].rank
    if effect.op == Op.EVERY:
        binder = Binder.of(effect)
        is_long = binder.index not in passes
        if not (is_long and _is_alike(effect, loop)):
            body = (_shortened(each, loop, passes) for each in binder.body)
            return build.every(binder.live, binder.index, body)
    if is_long and _is_alike(effect, loop):
        return on_condition(effect, [effect.args[0], apply(Op.EQ, loop.counter, ZERO)])
    return effect


def _is_alike(effect: Node, loop: Loop) -> bool:
    """Return whether an effect only checks, with the same outcome in each iteration that it has."""
    reached = {apply(Op.ACTIVE, attr=loop.id)}
    if effect not in walk.ordered(loop.early_effects, _listed):
        reached.update(build.conjuncts(loop.go))
    effects = walk.ordered([effect], _listed)
    deciding = [y for x in effects for y in (*build.conjuncts(x.args[0]), *x.args[1:2])]
    return all(x.op in (Op.CHECK, Op.EVERY) for x in effects) and all(
        x in reached or loop.id not in x.loops for x in deciding
    )


def _listed(effect: Node) -> tuple[Node, ...]:
    return Binder.of(effect).body if effect.op == Op.EVERY else ()
