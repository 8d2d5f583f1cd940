"""`zeros` and `ones`, which take a tensor to imitate where NumPy's take a shape."""

from collections.abc import Callable

from hilbertc.check.arguments import filled_instead
from hilbertc.expand.given_lengths import lengths_given
from hilbertc.expand.records import fieldwise
from hilbertc.expand.use import Use
from hilbertc.expand.values import Tensor, Value, tensors
from hilbertc.ir import build


def filled(value: float) -> Callable[[Use], Value]:
    def like(use: Use, tensor: Value) -> Tensor:
        shape = use.context.node(tensor, use.spans[0]).shape
        return Tensor(build.broadcast(build.const(value), shape))

    def expand(use: Use) -> Value:
        given, name = use.values[0], use.builtin.name
        if lengths := lengths_given(use, 0):
            result = f"a vector of {len(lengths)}" if tensors(given)[0].rank else "one number"
            result = f"a tuple of {len(lengths)} numbers" if isinstance(given, tuple) else result
            title = f"`{name}` copies the shape of its argument, so this would be {result}"
            use.context.slip("H704", title, use.span, hint=filled_instead(name, lengths))
        return fieldwise(use.context, [given], use.span, lambda x: like(use, x[0]))

    return expand
