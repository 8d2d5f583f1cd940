"""A call of a definition: inlined, or made a loop if the definition calls itself last."""

from dataclasses import replace
from functools import partial
from typing import cast

from hilbertc.check.inference import tail_call_ranks
from hilbertc.check.program import Definition, Recursion
from hilbertc.diagnostics import Span
from hilbertc.expand import loops, records
from hilbertc.expand.annotations import Signature, annotated, as_result, shared_sizes
from hilbertc.expand.branches import Branches, Outcome
from hilbertc.expand.context import Context, Frame
from hilbertc.expand.counting import count_iterations
from hilbertc.expand.loops import Iteration, Settled, Start, State
from hilbertc.expand.values import Evaluate, Value, functions, nesting, tensors
from hilbertc.ir import build
from hilbertc.ir.nodes import Node
from hilbertc.ir.operations import Op
from hilbertc.trampoline import Steps

DEEPEST_CALLS = 5_000
_GUARDED_CALL_STEPS = 8  # about what it costs to expand one, beside its operations

_NOT_TAIL = """\
carry the result in a parameter, so that the call is the last thing done:
def total(0, acc) ≔ acc
def total(k, acc) ≔ total(k − 1, acc + k)"""


def call(
    context: Context,
    definition: Definition,
    arguments: tuple[Value, ...],
    spans: list[Span],
    at: Span,
    evaluate: Evaluate,
) -> Steps[Value]:
    """Expand a call that stands at `at`, with arguments that stand at `spans`."""
    # A call with no check or loop in it is the same in every branch, and is expanded just once.
    anywhere = (definition, arguments, ())
    place = context.live, build.truth(context.is_repeating_reads)
    here = (definition, arguments, (*place, *(each.position for each in context.indices)))
    if anywhere in context.calls:
        return context.calls[anywhere]
    if here in context.calls:
        context.live_reads += 1
        return context.calls[here]
    reads, traces, marks = context.live_reads, context.traces, context.marks
    _refuse_bottomless(context, definition, arguments, at)
    enter(
        context, Frame(definition, at, definition.parameters, arguments, len(context.repetitions))
    )
    sizes = shared_sizes(context, definition)
    signature = Signature(definition, spans, sizes)
    arguments = signature.read(context, arguments, spans)
    signature.name_axes(context, arguments)
    if context.program.recursion_of(definition) is Recursion.TAIL:
        result: Value = yield _tail_calls(context, signature, arguments, at, evaluate)
    else:
        _, result = yield Branches(context, evaluate).clauses(signature, arguments)
    for clause in definition.clauses:
        what = definition.result_title
        result = annotated(context, result, clause.result, sizes, what, clause.body.span)
        result = as_result(context, result, clause.result, definition.name)
    context.end_call(result)
    if context.bindings is not None:
        context.bindings.append((definition.clauses[0].name, result))
    if not definition.is_doorway and not definition.default_of and result not in arguments:
        context.name(result, definition.name, 2, by=definition)
    if context.live_reads == reads:
        context.calls[anywhere] = result
    else:
        context.step(_GUARDED_CALL_STEPS)
        # Each call must print, and give its own bindings to a function that may differentiate.
        if context.traces == traces and (context.marks == marks or not functions(result)):
            context.calls[here] = result
    return result


def enter(context: Context, frame: Frame) -> None:
    if len(context.stack) >= DEEPEST_CALLS:
        title = f"`{frame.definition.name}` is expanded more than {DEEPEST_CALLS:,} calls deep"
        raise context.error("H503", title, frame.called_at, hint=_NOT_TAIL)
    context.stack.append(frame)


def _refuse_bottomless(
    context: Context, definition: Definition, arguments: tuple[Value, ...], at: Span
) -> None:
    """A recursion has a known depth only if each call changes some constant argument."""
    if context.program.recursion_of(definition) is not Recursion.NESTED or not context.stack:
        return
    caller = context.stack[-1]
    if caller.definition is definition and not caller.is_local:
        before = set(enumerate(tensors(caller.arguments)))
        now = enumerate(tensors(arguments))
        if all(leaf.node.op != Op.CONST or (at, leaf) in before for at, leaf in now):
            title = f"`{definition.name}` calls itself outside tail position"
            title += ", to a depth that is not known when compiling"
            raise context.error("H402", title, at, hint=_NOT_TAIL)


def _tail_calls(
    context: Context, signature: Signature, arguments: State, at: Span, evaluate: Evaluate
) -> Steps[Value]:
    """Run the tail calls as a loop, then evaluate the base case on what the loop leaves."""
    definition = signature.definition
    ranks = tail_call_ranks(context.program, definition, arguments)
    start = Start(definition.name, at, definition.parameters, arguments, ranks)
    follow = partial(_iteration, context, signature, at, evaluate)
    settled: Settled = yield loops.settle(context, start, follow)
    loop, known = count_iterations(context, settled.loop, settled.iteration.matched)
    lasts = loops.run(context, loop, settled.state, known)
    outcome: Outcome = yield Branches(context, evaluate, onward=False).clauses(signature, lasts)
    if outcome is None:
        title = f"`{definition.name}` never ends: every branch calls it again"
        raise context.error("H403", title, definition.span, hint="add a base case")
    return outcome[1]


def _iteration(
    context: Context, signature: Signature, at: Span, evaluate: Evaluate, state: State, _: Node
) -> Steps[Iteration]:
    own = replace(signature, sizes=dict(signature.sizes))
    inline = partial(call, context, evaluate=evaluate)
    branches = Branches(context, evaluate, onward=True, signature=own, inline=inline)
    goes_on, following = yield branches.clauses(own, state)
    name = signature.definition.name
    sides = f"the first call of `{name}`", "its call of itself"
    if (fitting := records.fitted(context, state, following, sides, at)) is None:
        title = f"`{name}` is called with {nesting(state)}"
        raise context.error("H304", f"{title}, but calls itself with {nesting(following)}", at)
    return Iteration(goes_on, cast(State, fitting), branches.decided, branches.matched)
