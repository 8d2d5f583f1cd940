"""Turning a tail-recursive definition into a loop."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import cast

from hilbertc.check.program import Definition
from hilbertc.check.ranks import Known, carried_ranks
from hilbertc.diagnostics import Span
from hilbertc.expand.context import KEEP_ONE_LENGTH, Context
from hilbertc.expand.counting import count_turns
from hilbertc.expand.values import Tensor, Value, nesting, refilled, shared_dtype, tensors
from hilbertc.ir import build, walk
from hilbertc.ir.nodes import EXACT, Kind, Loop, Node
from hilbertc.ir.operations import Op
from hilbertc.trampoline import Steps

DEEPEST_LOOPS = 8
# A shape settles once it has met every length. One that makes a new length each time never does.
_MOST_WIDENINGS = 10


@dataclass(frozen=True)
class Turn:
    """What following a body found: when it reaches the leaves asked for, and their value."""

    reached: Node
    value: Value
    early_effects: int
    matched: set[Node]


# Follows the body from some arguments: to its tail calls if told True, else to its other leaves.
Follow = Callable[[tuple[Value, ...], bool], Steps[Turn]]


def expand_loop(
    context: Context, definition: Definition, arguments: tuple[Value, ...], follow: Follow, at: Span
) -> Steps[Value]:
    """Run the tail calls as a loop, then evaluate the base case on what the loop leaves."""
    if len(context.open_loops) >= DEEPEST_LOOPS:
        title = f"loops are nested more than {DEEPEST_LOOPS} deep"
        raise context.error("H501", title, at, hint="merge two of them into one count")
    firsts = tensors(arguments)
    ranks = _flat(carried_ranks(context.program, definition, cast(tuple[Known], _ranks(arguments))))
    state = [_padded(first, rank) for first, rank in zip(firsts, ranks, strict=True)]
    names = [
        name
        for name, value in zip(definition.parameters, arguments, strict=True)
        for _ in tensors(value)
    ]
    outer_live, outer_effects = context.live, context.effects
    context.live_reads += 1
    loop_id = len(context.loop_spans)
    context.loop_spans[loop_id] = context.place(at).call or at
    context.open_loops.append((loop_id, definition.name))
    # Which values change, and their shapes and kinds, are found by expanding until they settle.
    # A step leaves inf and NaN as they are, so such a count must be tried as a variable.
    changing = doubted = {slot for slot, x in enumerate(state) if _absorbs_steps(x.node)}
    marks = len(context.demands), len(context.calls)
    widenings: Counter[int] = Counter()
    while True:
        context.live, context.effects = build.apply(Op.ACTIVE, attr=loop_id), []
        inside = [
            _variable(loop_id, slot, x) if slot in changing else x for slot, x in enumerate(state)
        ]
        turn = yield follow(cast(tuple[Value, ...], refilled(arguments, iter(inside))), True)
        if nesting(turn.value) != nesting(arguments):
            title = f"`{definition.name}` is called with {nesting(arguments)}"
            raise context.error("H304", f"{title}, but calls itself with {nesting(turn.value)}", at)
        nexts = tensors(turn.value)
        moved = {slot for slot, x in enumerate(nexts) if x.node is not inside[slot].node}
        moved |= changing - doubted
        wider = [_widened(context, old, new, at) for old, new in zip(state, nexts, strict=True)]
        if moved == changing and all(map(_alike, state, wider)):
            break
        widenings.update(at for at, x in enumerate(wider) if x.node.shape != state[at].node.shape)
        for slot, times in widenings.items():
            if times > _MOST_WIDENINGS:
                title = f"the length of `{names[slot]}` would change from turn to turn of a loop"
                raise context.error("H305", title, at, hint=KEEP_ONE_LENGTH)
        state, changing, doubted = wider, moved, set()
        del context.demands[marks[0] :]
        while len(context.calls) > marks[1]:
            context.calls.popitem()
    effects, slots = context.effects, sorted(changing)
    context.live, context.effects = outer_live, outer_effects
    context.open_loops.pop()
    for slot in slots:
        context.name(inside[slot], names[slot], 4)
        if not firsts[slot].node.rank and _is_unsized(context, inside[slot].node, nexts):
            title = f"`{names[slot]}` starts as a number, and nothing gives it a length"
            hint = "start from a tensor of the right shape, such as `zeros(range(n))`"
            raise context.error("H301", title, at, hint=hint)
    loop = Loop(
        loop_id,
        definition.name,
        outer_live,
        build.FOREVER,
        build.apply(Op.COUNTER, build.FOREVER, attr=loop_id),
        turn.reached,
        tuple(inside[slot].node for slot in slots),
        tuple(_fitted(context, firsts[slot].node, inside[slot].node, at) for slot in slots),
        tuple(_fitted(context, nexts[slot].node, inside[slot].node, at) for slot in slots),
        tuple(effects[: turn.early_effects]),
        tuple(effects[turn.early_effects :]),
    )
    loop, finals = count_turns(context, loop, turn.matched)
    node = build.loop(loop)
    context.effects += walk.effective([node])
    for slot in slots:
        last = finals.get(inside[slot].node) or build.apply(Op.RESULT, node, attr=slot)
        state[slot] = replace(state[slot], node=last)
        context.name(state[slot], names[slot], 3)
    end: Turn = yield follow(cast(tuple[Value, ...], refilled(arguments, iter(state))), False)
    return end.value


def _absorbs_steps(node: Node) -> bool:
    return node.constant is not None and not abs(node.constant) < EXACT


def _is_unsized(context: Context, variable: Node, nexts: list[Tensor]) -> bool:
    """Return whether a turn takes the positions of an axis whose length 1 is only padding."""
    if variable not in context.measured or variable.shape[0] is not build.ONE:
        return False
    sources = (x for x in walk.ordered(x.node for x in nexts) if x.op in (Op.PARAM, Op.STACK))
    return not any(build.ONE in x.shape for x in sources)


def _ranks(value: Value) -> Known:
    return value.node.rank if isinstance(value, Tensor) else tuple(map(_ranks, value))


def _flat(known: Known) -> list[int]:
    return [known] if isinstance(known, int) else [rank for each in known for rank in _flat(each)]


def _padded(first: Tensor, rank: int) -> Tensor:
    shape = (build.ONE,) * (rank - first.node.rank) + first.node.shape
    return replace(first, node=build.broadcast(first.node, shape))


def _variable(loop_id: int, slot: int, like: Tensor) -> Tensor:
    kind = Kind.MASK if like.node.kind is Kind.MASK else Kind.REAL
    return replace(like, node=build.carried(loop_id, slot, kind, like.node.shape))


def _widened(context: Context, old: Tensor, new: Tensor, at: Span) -> Tensor:
    node = old.node if new.node.kind is Kind.MASK else build.number(old.node)
    shape = context.common_shape([node, new.node], at)
    return Tensor(build.broadcast(node, shape), shared_dtype(old, new))


def _alike(a: Tensor, b: Tensor) -> bool:
    masks = (a.node.kind is Kind.MASK, b.node.kind is Kind.MASK)
    return a.node.shape == b.node.shape and a.dtype == b.dtype and masks[0] == masks[1]


def _fitted(context: Context, value: Node, variable: Node, at: Span) -> Node:
    value = value if variable.kind is Kind.MASK else build.number(value)
    return build.broadcast(value, context.common_shape([variable, value], at))
