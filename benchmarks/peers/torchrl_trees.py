"""TorchRL's prioritised sampler, whose C++ trees load only under the torch that built its wheel."""

from pathlib import Path
from typing import Any

import torchrl
from torch.utils import cpp_extension
from torchrl.data.replay_buffers.samplers import prioritized

TREES = ["SumSegmentTreeFp32", "MinSegmentTreeFp32", "SumSegmentTreeFp64", "MinSegmentTreeFp64"]


def sampler(size: int, alpha: float, beta: float, **options: Any) -> Any:
    """Return a `PrioritizedSampler`.

    If need be, the trees are compiled from the sources in the wheel. That takes a C++ compiler,
    ninja and a minute or two, once: torch keeps the result.
    """
    if prioritized.SumSegmentTreeFp32 is None:
        folder = Path(torchrl.__file__).parent / "csrc"
        sources = [str(folder / "pybind.cpp"), str(folder / "utils.cpp")]
        built = cpp_extension.load("_torchrl", sources, extra_cflags=["-O3", "-DNDEBUG"])
        for name in TREES:
            setattr(prioritized, name, getattr(built, name))
    return prioritized.PrioritizedSampler(size, alpha, beta, **options)
