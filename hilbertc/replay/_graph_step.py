"""A search in NumPy as one step of torch's graph, which runs again whenever the graph does."""

import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch.fx.experimental.proxy_tensor import get_proxy_mode

from hilbertc.replay._recording import Results


def recorded(name: str, search: Callable[..., Results], arguments: tuple[Any, ...]) -> Results:
    """Return the results of `search` as CPU tensors, which have no derivative."""
    if torch.compiler.is_compiling() or get_proxy_mode() is not None:
        raise RuntimeError(
            f"`{name}` reads its tensors with NumPy, which an exported graph cannot do:"
            " call it outside the graph, and pass its result in"
        )
    results: Results = _Search.apply(name, search, *arguments)
    return results


class _Search(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(name: str, search: Callable[..., Results], *arguments: Any) -> Results:
        # The tracer would warn of constants, but it repeats this step as a whole.
        with warnings.catch_warnings(action="ignore", category=torch.jit.TracerWarning):
            return tuple(map(torch.from_numpy, search(*arguments)))

    @staticmethod
    def setup_context(context: Any, inputs: Any, output: Results) -> None:
        context.mark_non_differentiable(*output)
        context.result_count = len(output)

    @staticmethod
    def jvp(context: Any, *tangents: Any) -> Results:
        return tuple(None for _ in range(context.result_count))

    @staticmethod
    def vmap(info: Any, axes: tuple[Any, ...], name: str, *given: Any) -> tuple[Results, int]:
        """Search each instance alone."""

        def instance(at: int) -> list[Any]:
            pairs = zip(given, axes[1:], strict=True)
            return [x.select(axis, at) if isinstance(axis, int) else x for x, axis in pairs]

        found = [_Search.apply(name, *instance(at)) for at in range(info.batch_size)]
        if len({tuple(result.shape for result in results) for results in found}) != 1:
            raise ValueError(f"under `vmap`, the results of `{name}` must have one shape for all")
        return tuple(map(torch.stack, zip(*found, strict=True))), 0
