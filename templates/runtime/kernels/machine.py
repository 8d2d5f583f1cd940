"""From LLVM's text to machine code in this process, by way of a cache on disk.

A file of the cache is named by a digest of all that shapes its code, and begins with a
checksum of its name and contents. So one that is missing, cut short or damaged is built
again, and none can stand for another kernel.
"""

import contextlib
import ctypes
import functools
import hashlib
import os
import sys
import threading
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm

from .functions import _Unit

_MOST_CACHED_FILES = 4000


def _cache_folder() -> Path | None:
    """Return the folder that the module's loader names, or else one beside its file."""
    file = Path(globals().get("__file__") or "")
    beside = file.parent / "__pycache__" if file.is_file() else None
    folder = getattr(globals().get("__loader__"), "machine_code_folder", beside)
    return folder and folder.absolute()


_CACHE_FOLDER = _cache_folder()


def _build_lock() -> Any:
    """Return the process's one lock on building, whichever copy of this code made it.

    `fork` waits for it, as a child would otherwise inherit llvmlite's lock held.
    """
    made = threading.RLock()
    lock = sys.__dict__.setdefault("_hilbert_build_lock", made)
    if lock is made and sys.platform != "win32":
        release = made.release
        os.register_at_fork(
            before=made.acquire, after_in_parent=release, after_in_child=release
        )
    return lock


_BUILDING = _build_lock()


@functools.cache
def _processor() -> tuple[str, str, str]:
    """Return this machine's triple, and its processor's name and features."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    features = ""
    with contextlib.suppress(RuntimeError):  # LLVM cannot list every processor's
        features = llvm.get_host_cpu_features().flatten()
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), features


def _target_machine() -> Any:
    triple, name, features = _processor()
    target = llvm.Target.from_triple(triple)
    return target.create_target_machine(name, features, opt=2, jit=True)


@contextlib.contextmanager
def _optimised(text: str, machine: Any, link: Any = None) -> Iterator[Any]:
    """Yield LLVM's module for a unit's text. `link` adds a library to it first."""
    with contextlib.ExitStack() as stack:
        own = stack.enter_context
        context = own(llvm.create_context())
        module = own(llvm.parse_assembly(text, context))
        module.triple = machine.triple
        module.data_layout = str(own(machine.target_data))
        module.verify()
        if link:
            link(module, context)
        options = own(llvm.create_pipeline_tuning_options(2))
        options.loop_vectorization = True
        builder = own(llvm.create_pass_builder(machine, options))
        own(builder.getModulePassManager()).run(module, builder)
        yield module


def _compile(text: str) -> bytes:
    """Return the object code for a unit's text."""
    with _target_machine() as machine, _optimised(text, machine) as module:
        return bytes(machine.emit_object(module))


def _checksum(path: Path, data: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + data).digest()


def _fetched(path: Path) -> bytes | None:
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    with contextlib.suppress(OSError):
        os.utime(path)
    return stored[32:] if stored[:32] == _checksum(path, stored[32:]) else None


def _keep(path: Path, data: bytes) -> None:
    """Store object code if that can be done, and drop what has long gone unused."""
    temporary = path.with_name(f"{os.urandom(8).hex()}.kernel")
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            temporary.write_bytes(_checksum(path, data) + data)
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)
        # Listing the folder is slow, so only one write in sixteen does it.
        files = list(path.parent.glob("*.kernel")) if path.name[0] == "0" else []
        if len(files) > _MOST_CACHED_FILES:
            for each in sorted(files, key=os.path.getmtime)[: len(files) // 2]:
                each.unlink()


_OBJECT_CODE: dict[str, bytes] = {}


def _object_code(text: str, processor: Any, build: Callable[[str], bytes]) -> bytes:
    # The first number stands for the settings in `_optimised`.
    shaping = repr((1, llvmlite.__version__, llvm.llvm_version_info, processor))
    name = hashlib.sha256((shaping + text).encode()).hexdigest()
    if name not in _OBJECT_CODE:
        path = _CACHE_FOLDER and _CACHE_FOLDER / f"{name}.kernel"
        if not (data := path and _fetched(path)):
            data = build(text)
            if path:
                _keep(path, data)
        _OBJECT_CODE[name] = data
    return _OBJECT_CODE[name]


def _unload(engine: Any) -> None:
    with _BUILDING:
        engine.close()


@contextlib.contextmanager
def _hearing_ctrl_c() -> Iterator[None]:
    """Raise at the end any Ctrl-C that Python drops in one of llvmlite's `__del__`s."""
    hook, thread, dropped = sys.unraisablehook, threading.get_ident(), list[Any]()

    def note(event: Any) -> None:
        is_ours = (
            event.exc_type is KeyboardInterrupt and threading.get_ident() == thread
        )
        (dropped.append if is_ours else hook)(event)

    try:
        sys.unraisablehook = note
        yield
    finally:
        sys.unraisablehook = hook
    if dropped:
        raise KeyboardInterrupt


class _Machine:
    """Machine code that is loaded, and stays so as long as this object lives.

    `write` writes a unit's functions, and returns the name of the one at `address`.
    """

    def __init__(self, write: Callable[[_Unit], str]) -> None:
        with _BUILDING, _hearing_ctrl_c():
            self._load(write)

    def _load(self, write: Callable[[_Unit], str]) -> None:
        triple, _, features = _processor()
        unit = self.unit = _Unit(triple, features)
        data = _object_code(unit.written(write), _processor(), _compile)
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target_machine())
        # A daemon thread may still be running it as Python exits.
        weakref.finalize(self, _unload, engine).atexit = False
        with llvm.ObjectFileRef.from_data(data) as loaded:
            engine.add_object_file(loaded)
        engine.finalize_object()
        self.address: int = engine.get_function_address("entry")
        table = ctypes.c_int64 * len(unit.links)
        unit.table = table.from_address(engine.get_global_value_address("links"))
        unit.table[:] = [x if isinstance(x, int) else id(x) for x in unit.links]
