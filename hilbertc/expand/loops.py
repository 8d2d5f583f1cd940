"""What tail calls, `loop` and `scan` share: finding the state that a loop carries.

A body is expanded with the first values, and again with a variable in place of each value that
changed, wide enough for what it became. Once a pass changes nothing, that pass is the loop.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, cast

from hilbertc.diagnostics import Span
from hilbertc.expand import records, standstill
from hilbertc.expand.context import Context, Repetition
from hilbertc.expand.lengths import KEEP_ONE_LENGTH
from hilbertc.expand.values import Tensor, Value, functions, refilled, shared_dtype, tensors
from hilbertc.expand.whereabouts import public_name
from hilbertc.ir import build, walk
from hilbertc.ir.nodes import EXACT, Kind, Loop, Node
from hilbertc.ir.operations import Op
from hilbertc.nesting import Record, leaves_of
from hilbertc.trampoline import Steps

# A shape settles once it has met every length. One that makes a new length each time never does.
_MOST_WIDENINGS = 10
State = tuple[Value, ...]


@dataclass(frozen=True)
class Start:
    """A loop before it runs: a name and a first value for all that it carries."""

    name: str
    span: Span
    carried: tuple[str, ...]
    firsts: State
    ranks: Any  # the form that `firsts` will have grown to, with the rank of each tensor
    count: Node = build.FOREVER
    all_change: bool = False  # so there is no need to try the first values
    mark: str = ""  # the words that tell it from other loops of its definition
    solves: bool = False  # it seeks a fixed point, so its iterations are meant to be alike


@dataclass(frozen=True)
class Iteration:
    """What one iteration does: whether it goes on, and then the next state."""

    goes_on: Node
    following: State
    early_effects: int  # how many effects come before it decides
    matched: set[Node] = field(default_factory=set)  # what clauses compare with numbers
    records: State = ()


@dataclass(frozen=True)
class Settled:
    """A loop's parts, the pass that gave them, and its state with a variable for what changes."""

    loop: Loop
    iteration: Iteration
    state: State


# Expands one iteration, given the state and the counter.
Follow = Callable[[State, Node], Steps[Iteration]]


def settle(context: Context, start: Start, follow: Follow) -> Steps[Settled]:
    start = replace(start, firsts=cast(State, records.spread(start.firsts, start.ranks)))
    at, firsts, ranks = start.span, tensors(start.firsts), leaves_of(int, start.ranks)
    state = [_padded(first, rank) for first, rank in zip(firsts, ranks, strict=True)]
    names = [x for pair in zip(start.firsts, start.carried, strict=True) for x in _names(*pair)]
    loop_id, live = len(context.loop_spans), _reached(context)
    counter = build.apply(Op.COUNTER, start.count, attr=loop_id)
    outer_live, outer_effects = context.live, context.effects
    context.live_reads += 1
    context.loop_spans[loop_id] = context.place(at).call or at
    loops = (x.name for x in context.repetitions if x.position.op == Op.COUNTER)
    name = public_name(context.prelude_frames, start.name)
    title = start.mark if start.mark and name in loops else f"`{name}`"
    phrase, is_written = f"in iteration {{}} of {title}", context.is_in_users_code
    repetition = Repetition(counter, name, phrase, is_written=is_written and not start.solves)
    context.enter(repetition, at)
    if is_written:
        context.written_loops.add(loop_id)
    # A step leaves inf and NaN as they are, so such a count must be tried as a variable.
    doubted = {slot for slot, x in enumerate(state) if start.all_change or _absorbs_steps(x.node)}
    # Each pass of an outer loop comes here again. Starting afresh would double the work each level.
    path = (*(frame.called_at for frame in context.stack), at)
    changing = doubted = doubted | context.changing_slots.get(path, set())
    mark = context.mark()
    widenings: Counter[int] = Counter()
    while True:
        context.live, context.effects = build.apply(Op.ACTIVE, attr=loop_id), []
        inside = [
            _variable(loop_id, slot, x) if slot in changing else x for slot, x in enumerate(state)
        ]
        given = cast(State, refilled(start.firsts, iter(inside)))
        iteration: Iteration = yield follow(given, counter)
        _refuse_changing_functions(context, start, iteration)
        nexts = tensors(iteration.following)
        moved = {slot for slot, x in enumerate(nexts) if x.node is not inside[slot].node}
        moved |= changing - doubted
        wider = [_widened(context, *each, at) for each in zip(names, state, nexts, strict=True)]
        if moved == changing and all(map(_alike, state, wider)):
            break
        widenings.update(at for at, x in enumerate(wider) if x.node.shape != state[at].node.shape)
        for slot, times in widenings.items():
            if times > _MOST_WIDENINGS:
                title = f"the length of `{names[slot]}` would change from one iteration to the next"
                raise context.error("H305", title, at, hint=KEEP_ONE_LENGTH)
        state, changing, doubted = wider, moved, set()
        context.forget_since(mark)
    effects, slots = context.effects, sorted(changing)
    context.changing_slots[path] = changing
    context.live, context.effects = outer_live, outer_effects
    context.leave()
    for slot in slots:
        # A part of a tuple is better called by the name that takes the tuple apart.
        is_own = names.count(names[slot]) == 1 and "[" not in names[slot]
        context.name(inside[slot], names[slot], 4 if is_own else 2)
        if not firsts[slot].rank and _is_unsized(context, inside[slot].node, nexts):
            title = f"`{names[slot]}` starts as a number, and nothing gives it a length"
            hint = "start from a tensor of the right shape, such as `[0 for i < n]`"
            raise context.error("H301", title, at, hint=hint)
    loop = Loop(
        loop_id,
        start.name,
        live,
        start.count,
        counter,
        iteration.goes_on,
        tuple(inside[slot].node for slot in slots),
        tuple(_fitted(context, names[slot], firsts[slot], inside[slot], at) for slot in slots),
        tuple(_fitted(context, names[slot], nexts[slot], inside[slot], at) for slot in slots),
        tuple(effects[: iteration.early_effects]),
        tuple(effects[iteration.early_effects :]),
    )
    return Settled(loop, iteration, given)


def run(context: Context, loop: Loop, state: State, known: dict[Node, Node]) -> State:
    """List a loop as an effect, and return a state with the last value of each of its variables.

    `known` holds those that are known without running it.
    """
    if context.checked:
        line = context.line(context.loop_spans[loop.id])
        loop = standstill.guarded(loop, context.doorway.name, line)
    node = build.loop(loop)
    context.effects += walk.effective([node])
    lasts = []
    for each in tensors(state):
        if each.node in loop.variables:
            last = known.get(each.node) or build.apply(Op.RESULT, node, attr=each.node.attr.slot)
            if each.node in context.names:
                weight, name = context.names[each.node]
                context.offer(last, weight - 1, name)
            each = replace(each, node=last)
        lasts.append(each)
    return cast(State, refilled(state, iter(lasts)))


def _names(value: Value, name: str) -> list[str]:
    """Return what to call each tensor in a carried value."""
    if isinstance(value, Record):
        return [x for field, part in value.items() for x in _names(part, f"{name}.{field}")]
    if isinstance(value, tuple) and not all(isinstance(each, Tensor) for each in value):
        return [x for at, part in enumerate(value) for x in _names(part, f"{name}[{at}]")]
    return [name] * len(tensors(value))


def _reached(context: Context) -> Node:
    """Return when a loop runs. One that reads no index is hoisted out of an empty `for` too."""
    live = context.live
    for each in reversed(context.repetitions):
        if each.position.op != Op.INDEX:
            break
        live = build.apply(Op.AND, live, build.apply(Op.LT, build.ZERO, each.position.args[0]))
    return live


def _refuse_changing_functions(context: Context, start: Start, iteration: Iteration) -> None:
    for name, old, new in zip(start.carried, start.firsts, iteration.following, strict=True):
        if functions(old) != functions(new):
            title = f"the function `{name}` would change from one iteration to the next"
            hint = "carry the numbers that it depends on, and make the function in the body"
            raise context.error("H306", title, start.span, hint=hint)


def _absorbs_steps(node: Node) -> bool:
    return node.constant is not None and not abs(node.constant) < EXACT


def _is_unsized(context: Context, variable: Node, nexts: list[Tensor]) -> bool:
    """Return whether an iteration takes the positions of an axis whose length 1 is only padding."""
    if variable not in context.measured or variable.shape[0] is not build.ONE:
        return False
    sources = (x for x in walk.ordered(x.node for x in nexts) if x.op in (Op.PARAM, Op.STACK))
    return not any(build.ONE in x.shape for x in sources)


def _padded(first: Tensor, rank: int) -> Tensor:
    shape = (build.ONE,) * (rank - first.node.rank) + first.node.shape
    return replace(first, node=build.broadcast(first.node, shape))


def _variable(loop_id: int, slot: int, like: Tensor) -> Tensor:
    kind = Kind.MASK if like.node.kind is Kind.MASK else Kind.REAL
    return replace(like, node=build.carried(loop_id, slot, kind, like.node.shape))


def _widened(context: Context, name: str, old: Tensor, new: Tensor, at: Span) -> Tensor:
    node = old.node if new.node.kind is Kind.MASK else build.number(old.node)
    with context.in_field(name):
        shape = context.common_shape([node, new.node], at)
    return Tensor(build.broadcast(node, shape), shared_dtype(old, new))


def _alike(a: Tensor, b: Tensor) -> bool:
    masks = (a.node.kind is Kind.MASK, b.node.kind is Kind.MASK)
    return a.node.shape == b.node.shape and a.dtype == b.dtype and masks[0] == masks[1]


def _fitted(context: Context, name: str, value: Tensor, variable: Tensor, at: Span) -> Node:
    node = value.node if variable.node.kind is Kind.MASK else build.number(value.node)
    with context.in_field(name):
        return build.broadcast(node, context.common_shape([variable.node, node], at))
