"""Stopping a loop that has no count, once a value has stepped past where it would have ended."""

from dataclasses import replace

from hilbertc.ir import build, walk
from hilbertc.ir.build import FOREVER, TRUE, ZERO, apply
from hilbertc.ir.indexed import substituted_in_scope
from hilbertc.ir.nodes import Loop, Message, Node
from hilbertc.ir.operations import Op
from hilbertc.ir.scopes import outside_inputs


def guarded(loop: Loop, doorway: str) -> Loop:
    """Add checks that fail only in an iteration after which the loop would certainly never end."""
    checks, outside = [], set(outside_inputs(build.loop(loop)))
    for variable in loop.variables:
        for op in (Op.SUB, Op.ADD) * (not variable.rank):
            if (lost := _lost(loop, outside, variable, op)) is not None:
                message = f"{doorway}: `{loop.name}` can never meet its base case: a count is at "
                live, holds = apply(Op.ACTIVE, attr=loop.id), apply(Op.NOT, lost)
                checks.append(
                    apply(
                        Op.CHECK, live, holds, build.number(variable), attr=Message((message, ""))
                    )
                )
    return replace(loop, effects=(*walk.effective(checks), *loop.effects))


def _lost(loop: Loop, outside: set[Node], variable: Node, op: Op) -> Node | None:
    """Return when a value that moves by `op` is beyond all that it is tested for equality with.

    That proves the loop endless if the value then only moves further, and nothing else that the
    loop's test reads changes. Only what is known `outside` the loop counts as a bound.
    """
    tests = {
        test: bound
        for test in walk.ordered([loop.go, *loop.nexts], lambda x: x.args * (loop.id in x.loops))
        if test.op in (Op.EQ, Op.NE) and not test.rank
        for value, bound in (test.args, test.args[::-1])
        if value is variable and bound in outside
    }
    if not tests:
        return None
    missed = {test: build.truth(test.op == Op.NE) for test in tests}
    after = substituted_in_scope([loop.go, *loop.nexts], missed, loop.id)
    nexts = {old: after[new] for old, new in zip(loop.variables, loop.nexts, strict=True)}
    read = [x for x in walk.ordered([after[loop.go]]) if loop.id in x.loops]
    if any(x is loop.counter or nexts.get(x, x) is not x for x in read):
        return None
    arms = walk.ordered([nexts[variable]], lambda x: x.args[1:] * (x.op == Op.SELECT))
    moves = [x for x in arms if x.op != Op.SELECT and x is not variable]
    if not moves or not all(_is_step(x, variable, op, loop.id) for x in moves):
        return None
    # NaN is beyond every bound, and so is an infinity that no step can leave.
    far = FOREVER if op == Op.SUB else apply(Op.NEG, FOREVER)
    beyond = TRUE
    for bound in dict.fromkeys(tests.values()):
        ahead = apply(Op.LE, bound, variable) if op == Op.SUB else apply(Op.LE, variable, bound)
        finite = apply(Op.OR, apply(Op.NE, variable, far), apply(Op.EQ, bound, far))
        beyond = apply(Op.AND, beyond, apply(Op.NOT, apply(Op.AND, ahead, finite)))
    return build.both([beyond, *(apply(Op.LE, ZERO, x.args[1]) for x in moves)])


def _is_step(x: Node, variable: Node, op: Op, loop: int) -> bool:
    return x.op == op and x.args[0] is variable and loop not in x.args[1].loops
