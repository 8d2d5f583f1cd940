"""`zeros` and `ones`, which take a tensor to imitate where NumPy's take a shape."""

from collections.abc import Callable

from hilbertc.check.arguments import filled_instead
from hilbertc.expand.given_lengths import lengths_given
from hilbertc.expand.slips import report
from hilbertc.expand.use import Use
from hilbertc.expand.values import Tensor
from hilbertc.ir import build


def filled(value: float) -> Callable[[Use], Tensor]:
    def expand(use: Use) -> Tensor:
        like, name = use.node(0), use.builtin.name
        if lengths := lengths_given(use, 0):
            result = f"a vector of {len(lengths)}" if like.rank else "one number"
            title = f"`{name}` copies the shape of its argument, so this would be {result}"
            report(use.context, "H704", title, use.span, hint=filled_instead(name, lengths))
        return Tensor(build.broadcast(build.const(value), like.shape))

    return expand
