"""From LLVM's text to a kernel that is loaded on the card, by way of PTX."""

import functools
import importlib
import tempfile
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm

from ..kernels.machine import _object_code, _optimised
from .card import _OLDEST_CARD, _cupy

# Every card gets the same PTX, which its driver then compiles. So they all round alike.
_CARD = "nvptx64-nvidia-cuda", f"sm_{_OLDEST_CARD}", "+ptx64"


@functools.cache
def _libdevice() -> bytes:
    """Return NVIDIA's library of mathematics, which a card has in place of C's."""
    pathfinder = importlib.import_module("cuda.pathfinder")
    try:
        return Path(pathfinder.find_bitcode_lib("device")).read_bytes()
    except RuntimeError:
        raise RuntimeError(
            "this program needs NVIDIA's libdevice: install the CUDA Toolkit, or run"
            ' pip install ".[cuda]" in a clone of hilbertc'
        ) from None


def _link_libdevice(module: Any, context: Any) -> None:
    library = llvm.parse_bitcode(_libdevice(), context)
    library.triple, library.data_layout = module.triple, module.data_layout
    module.link_in(library)
    for function in module.functions:  # so that those which nothing calls are dropped
        if not function.is_declaration and function.name != "entry":
            function.linkage = "internal"


def _ptx_of(text: str) -> bytes:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    triple, name, features = _CARD
    machine = llvm.Target.from_triple(triple).create_target_machine(name, features, 2)
    link = _link_libdevice if "@__nv_" in text else None
    with machine, _optimised(text, machine, link) as module:
        return str(machine.emit_assembly(module)).encode()


def _loaded(text: str, is_grid: bool) -> Any:
    """Return CuPy's kernel. The blocks of one that `is_grid` may wait for one another."""
    ptx = _object_code(text, _CARD, _ptx_of)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "kernel.ptx")
        path.write_bytes(ptx)
        module = _cupy().RawModule(path=str(path), enable_cooperative_groups=is_grid)
        return module.get_function("entry")
