"""Calls that torch records or transforms: `jit.trace`, `compile`, `export`, `torch.func` and such.

These see torch's operations alone. A detour through NumPy would put its result in the graph as a
constant, so each function either keeps to torch (`_graph_stacks`), or runs as one step that the
graph repeats (`_graph_step`). Those two modules import torch, so they are loaded only when needed.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")

Results = tuple[Any, ...]


def is_recording() -> bool:
    """Return whether torch is recording or transforming the caller."""
    torch = sys.modules.get("torch")
    return torch is not None and bool(
        torch.compiler.is_compiling()
        or torch.jit.is_tracing()
        or torch._C._are_functorch_transforms_active()
        or torch._C._len_torch_dispatch_stack()
    )


def uncompiled(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """Make `torch.compile` call a function as it is. It would translate the NumPy in it.

    Asking whether it is compiling would not do: it can run one frame plainly, yet compile the next.
    """
    disabled: Callable[_Parameters, _Result] | None = None

    @functools.wraps(function)
    def call(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Result:
        nonlocal disabled
        if disabled is None and "torch._dynamo" in sys.modules:
            disabled = sys.modules["torch"].compiler.disable(function)
        return (disabled or function)(*args, **kwargs)

    return call


def as_one_step(name: str, search: Callable[..., Results], *arguments: Any) -> Results:
    """Return the arrays that `search` finds. They are tensors if they must follow its arguments.

    `name` is the public function, for messages.
    """
    if is_recording() and any(isinstance(each, sys.modules["torch"].Tensor) for each in arguments):
        from hilbertc.replay._graph_step import recorded

        return recorded(name, search, arguments)
    return search(*arguments)
