"""`zeros` and `ones`, which take a tensor to imitate where NumPy's take a shape."""

from collections.abc import Callable, Sequence

from hilbertc.check.arguments import filled_instead
from hilbertc.diagnostics import Diagnostic, slip
from hilbertc.expand.context import Context
from hilbertc.expand.given_lengths import guesses_given, lengths_given, scalars_given
from hilbertc.expand.records import fieldwise
from hilbertc.expand.use import Use
from hilbertc.expand.values import Tensor, Value, tensors
from hilbertc.ir import build, walk
from hilbertc.ir.nodes import Node
from hilbertc.syntax import tree


def filled(value: float) -> Callable[[Use], Value]:
    def like(use: Use, tensor: Value) -> Tensor:
        shape = use.context.node(tensor, use.spans[0]).shape
        return Tensor(build.broadcast(build.const(value), shape))

    def expand(use: Use) -> Value:
        given, context = use.values[0], use.context
        for parameter, is_count in guesses_given(use).items():
            context.imitated[parameter] = is_count or context.imitated.get(parameter, False)
        if lengths := lengths_given(use, 0):
            context.program.slips[_lengths_slip(use, lengths)] = None
        elif lengths := scalars_given(use):
            scalars = tuple(each.node for each in tensors(given))
            context.given_scalars.setdefault(scalars, _lengths_slip(use, lengths))
        return fieldwise(use.context, [given], use.span, lambda x: like(use, x[0]))

    return expand


def taken_for_lengths(context: Context, results: Sequence[Node]) -> set[Node]:
    """Return the parameters of guessed rank for which a number would surely be meant as a length.

    `zeros` or `ones` is given them, and they are counts or have no other use.
    """
    read = set(walk.ordered([*context.effects, *results]) if context.imitated else ())
    return {each for each, is_count in context.imitated.items() if is_count or each not in read}


def _lengths_slip(use: Use, lengths: Sequence[tree.Expression]) -> Diagnostic:
    given, name = use.values[0], use.builtin.name
    result = f"a vector of {len(lengths)}" if tensors(given)[0].rank else "one number"
    result = "as long as that" if tensors(given)[0].node in use.context.guessed else result
    result = f"a tuple of {len(lengths)} numbers" if isinstance(given, tuple) else result
    title = f"`{name}` copies the shape of its argument, so this would be {result}"
    labels = use.context.place(use.span).labels()
    return slip("H704", title, *labels, hint=filled_instead(name, lengths))
