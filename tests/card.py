"""A stand-in for CuPy and a card, on which the cuda target's own kernels and launcher run.

A kernel's LLVM, as it was optimised for the card, is built for the host. Each of its threads is a
coroutine, and they take turns in a shuffled order. Arrays refuse all that CuPy's do, so that a
missing copy fails here too. With HILBERT_TEST_CARD=1 the tests use the real CuPy instead.
"""

import base64
import ctypes
import os
import random
import re
import sys
import threading
import weakref
import zlib
from collections import deque
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType, SimpleNamespace
from unittest import mock

import llvmlite.binding as llvm
import numpy as np

IS_REAL = os.environ.get("HILBERT_TEST_CARD") == "1"

# What a test may change or read.
CARD = SimpleNamespace(
    processors=2,
    blocks_each=2,
    capacity=2**32,
    used=0,
    launches=[],
    copies=[],
    ptx=[],
    is_in_step=False,  # whether a kernel takes one turn for each time that Python looks at it
)
_MARK = "\n// for the host: "
_STACK_BYTES, _CONTEXT_BYTES, _NEAR_WORDS = 2**17, 2**13, 2**13
_ENDED, _AT_A_BARRIER, _WATCHING = range(3)
_C_FUNCTIONS = {"sin": 1, "cos": 1, "tan": 1, "atan2": 2, "pow": 2, "fmod": 2, "nextafter": 2}


# Arrays


class ndarray:  # noqa: N801
    def __init__(self, array, memory=None):
        if memory is None:
            if CARD.used + array.nbytes > CARD.capacity:
                raise MemoryError(f"Out of memory allocating {array.nbytes:,} bytes")
            memory = _Memory(array)
        self._array, self.data = array, SimpleNamespace(ptr=array.ctypes.data, mem=memory)
        self.flags = SimpleNamespace(c_contiguous=array.flags.c_contiguous)
        for name in ("shape", "strides", "dtype", "ndim", "size", "itemsize"):
            setattr(self, name, getattr(array, name))

    def _derived(self, array):
        return ndarray(array, self.data.mem if np.may_share_memory(array, self._array) else None)

    def __getitem__(self, at):
        at = at if isinstance(at, tuple) else (at,)
        return self._derived(self._array[at if ... in at else (*at, ...)])

    def __array__(self, *_, **__):
        raise TypeError("Implicit conversion to a NumPy array is not allowed")

    def __array_function__(self, function, _, given, named):
        if function.__name__ not in _DISPATCHED:
            return NotImplemented
        return _DISPATCHED[function.__name__](*given, **named)

    def __dlpack_device__(self):
        return 2, 0

    def __int__(self):
        return int(self.get())

    def __bool__(self):
        return bool(self.get())

    def __len__(self):
        return len(self._array)

    def get(self):
        CARD.copies.append(("to the host", self.shape))
        return self._array.copy()

    def astype(self, dtype, order="K", copy=True):
        return self._derived(self._array.astype(dtype, order, copy=copy))

    def any(self):
        return _lifted(np.any)(self)

    def min(self):
        return _lifted(np.min)(self)

    def max(self):
        return _lifted(np.max)(self)

    def reshape(self, *shape):
        return self._derived(self._array.reshape(*shape))

    def transpose(self, *order):
        return self._derived(self._array.transpose(*order))

    def squeeze(self, axis):
        return self._derived(self._array.squeeze(axis))


class _Memory:
    def __init__(self, array):
        self.ptr, self._array = array.ctypes.data, array
        CARD.used += array.nbytes
        weakref.finalize(self, _free, array.nbytes)


def _free(size):
    CARD.used -= size


def _own(x):
    if not isinstance(x, ndarray):
        raise TypeError(f"Unsupported type {type(x)}")
    return x._array


def _empty(shape, dtype):
    if np.prod(shape, dtype=float) * np.dtype(dtype).itemsize > CARD.capacity - CARD.used:
        raise MemoryError("Out of memory")
    array = np.empty(shape, dtype)
    array.reshape(-1).view(np.uint8)[: 2**20] = 0x77  # so that an unwritten entry is noticed
    return ndarray(array)


def _asarray(x):
    CARD.copies.append(("to the card", np.shape(x)))
    return ndarray(np.array(x))


def _lifted(function):
    return lambda *given, **named: ndarray(np.asarray(function(*map(_own, given), **named)))


_DISPATCHED = {
    "shape": lambda x: x.shape,
    "ndim": lambda x: x.ndim,
    "broadcast_to": lambda x, shape: ndarray(np.broadcast_to(_own(x), shape), x.data.mem),
    "moveaxis": lambda x, *axes: x._derived(np.moveaxis(_own(x), *axes)),
    "concatenate": lambda x, axis: ndarray(np.concatenate([*map(_own, x)], axis)),
    "stack": lambda x: ndarray(np.stack([*map(_own, x)])),
    "argsort": _lifted(np.argsort),
    "flatnonzero": _lifted(np.flatnonzero),
}


class Foreign:
    """Another library's array on the card, which only DLPack reaches."""

    def __init__(self, array, card=0):
        self.held, self._card = _asarray(array), card

    def __dlpack_device__(self):
        return 2, self._card


# Kernels


def _with_text_for_the_host(emit):
    def emit_assembly(machine, module):
        ptx = emit(machine, module)
        return ptx + _MARK + base64.b64encode(zlib.compress(str(module).encode(), 1)).decode()

    return emit_assembly


@cache
def _libdevice(folder):
    """Write a library with libdevice's names, whose functions are C's."""
    lines = []
    for name, count in _C_FUNCTIONS.items():
        given = ", ".join(f"double %x{at}" for at in range(count))
        lines.append(f"declare double @host.{name}({given}) memory(none)")
        lines.append(f"define double @__nv_{name}({given}) {{")
        lines += [f"%y = call double @host.{name}({given})", "ret double %y", "}"]
    path = Path(folder, "libdevice.bc")
    path.write_bytes(llvm.parse_assembly("\n".join(lines).replace("host.", "c_")).as_bitcode())
    return str(path)


_HOST = """
@state = global [8 x i64] zeroinitializer ; tid, ctaid, nctaid, why, context, scheduler, arguments
declare i32 @swapcontext(ptr, ptr)
define i32 @host.register(i64 %at) {
  %place = getelementptr i64, ptr @state, i64 %at
  %value = load volatile i32, ptr %place
  ret i32 %value
}
define void @host.pause(i64 %why) {
  store volatile i64 %why, ptr getelementptr (i64, ptr @state, i64 3)
  %own = load volatile ptr, ptr getelementptr (i64, ptr @state, i64 4)
  %scheduler = load volatile ptr, ptr getelementptr (i64, ptr @state, i64 5)
  call i32 @swapcontext(ptr %own, ptr %scheduler)
  ret void
}
"""


def _for_the_host(text):
    """Return a kernel's LLVM with the card's own operations replaced, and its parameters."""
    text = re.sub(r"^(target |declare .*@llvm\.nvvm\.).*$", "", text, flags=re.M)
    text = re.sub(
        r"^@near = .*$",
        f"@near = addrspace(3) global [{_NEAR_WORDS} x i64] undef",
        text,
        flags=re.M,
    )
    for at, name in enumerate(["tid", "ctaid", "nctaid"]):
        text = text.replace(f"@llvm.nvvm.read.ptx.sreg.{name}.x()", f"@host.register(i64 {at})")
    text = re.sub(r"@llvm\.nvvm\.barrier[\w.]*\(i32 0\)", f"@host.pause(i64 {_AT_A_BARRIER})", text)
    text = re.sub(r".*@llvm\.nvvm\.membar.*", "", text)
    watching = f"call void @host.pause(i64 {_WATCHING})\n\\g<0>"
    text = re.sub(r".* = load volatile i64, ptr (?!addrspace\(3\)|addrspacecast).*", watching, text)
    text = re.sub(r"@c_(\w+)\(", r"@\1(", text).replace("ptx_kernel ", "")
    head = re.search(r"^define .*@entry\((.*)\).*\{$", text, re.M)[1]
    kinds = re.findall(r"(?:^|, )(i64|double|ptr)\b", re.sub(r"\([^()]*\)", "", head))
    start = [
        "define void @start() {",
        "%all = load ptr, ptr getelementptr (i64, ptr @state, i64 6)",
    ]
    for at, kind in enumerate(kinds):
        start.append(f"%at{at} = getelementptr i64, ptr %all, i64 {at}")
        start.append(f"%x{at} = load {kind}, ptr %at{at}")
    listed = ", ".join(f"{kind} %x{at}" for at, kind in enumerate(kinds))
    start += [
        f"call void @entry({listed})",
        f"call void @host.pause(i64 {_ENDED})",
        "ret void",
        "}",
    ]
    return text + _HOST + "\n".join(start), kinds


class RawModule:
    def __init__(self, *, path, enable_cooperative_groups=False):
        ptx, _, packed = Path(path).read_text().partition(_MARK)
        CARD.ptx.append(ptx)
        self._text = zlib.decompress(base64.b64decode(packed)).decode()
        self._is_cooperative = enable_cooperative_groups

    def get_function(self, name):
        assert name == "entry"
        return _RawKernel(self._text, self._is_cooperative)


class _RawKernel:
    max_dynamic_shared_size_bytes = 48 * 1024
    kernel = SimpleNamespace(ptr=0)

    def __init__(self, text, is_cooperative):
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        text, self._kinds = _for_the_host(text)
        features = llvm.get_host_cpu_features().flatten()
        target = llvm.Target.from_triple(llvm.get_process_triple())
        machine = target.create_target_machine(features=features, opt=0, jit=True)
        self._engine = engine = llvm.create_mcjit_compiler(llvm.parse_assembly(text), machine)
        engine.finalize_object()
        self._start = ctypes.c_void_p(engine.get_function_address("start"))
        self._state = (ctypes.c_int64 * 8).from_address(engine.get_global_value_address("state"))
        self._near, self._is_cooperative = engine.get_global_value_address("near"), is_cooperative

    def __call__(self, grid, block, arguments, *, shared_mem=0):
        (blocks,), (threads,) = grid, block
        assert blocks > 0 and 0 < threads <= 1024 and len(arguments) <= 512
        assert shared_mem <= self.max_dynamic_shared_size_bytes <= 8 * _NEAR_WORDS
        assert not self._is_cooperative or blocks <= CARD.processors * CARD.blocks_each
        words = []
        for x, kind in zip(arguments, self._kinds, strict=True):
            word = np.int64(x.data.ptr) if isinstance(x, ndarray) else x
            assert type(word) is (np.float64 if kind == "double" else np.int64)
            words.append(word.view(np.int64))
        CARD.launches.append((blocks, threads))
        _STREAM.begin(self._run(blocks, threads, np.array(words), shared_mem))

    def _run(self, blocks, threads, words, shared):
        """Run the blocks in a shuffled order, as many at once as fit, and yield after each turn."""
        scheduler, choices = ctypes.create_string_buffer(_CONTEXT_BYTES), random.Random(blocks)
        self._state[2], self._state[5] = blocks, ctypes.addressof(scheduler)
        self._state[6], waiting = words.ctypes.data, choices.sample(range(blocks), blocks)
        running = []
        while waiting or running:
            while waiting and len(running) < CARD.processors * CARD.blocks_each:
                running.append(self._block(waiting.pop(), threads, shared, choices, scheduler))
            block = choices.choice(running)
            if next(block, "ended") == "ended":
                running.remove(block)
            yield

    def _block(self, number, threads, shared, choices, scheduler):
        """Run a block's threads, and yield now and then to the other blocks."""
        state, near = self._state, b"\x77" * shared
        memory = [_SPARE.pop() if _SPARE else _new_context() for _ in range(threads)]
        for context in memory:
            stack = ctypes.addressof(context) + _CONTEXT_BYTES
            (ctypes.c_int64 * 5).from_buffer(context)[1:] = 0, stack, 0, _STACK_BYTES
            _C.makecontext(context, self._start, 0)
        ready, held = [*range(threads)], []
        while ready:
            choices.shuffle(ready)
            ctypes.memmove(self._near, near, shared * bool(self._near))
            state[1], turn, ready = number, ready, []
            for seat in turn:
                state[0], state[4] = seat, ctypes.addressof(memory[seat])
                _C.swapcontext(scheduler, memory[seat])
                {_AT_A_BARRIER: held, _WATCHING: ready, _ENDED: []}[state[3]].append(seat)
            near = ctypes.string_at(self._near, shared * bool(self._near))
            if not ready:
                assert len(held) in (0, threads), "some threads have ended, and others wait"
                ready, held = held, []
            yield
        _SPARE.extend(memory)


_C = ctypes.CDLL(None)
_SPARE = []


def _new_context():
    context = (ctypes.c_char * (_CONTEXT_BYTES + _STACK_BYTES)).from_buffer(
        np.empty(_CONTEXT_BYTES + _STACK_BYTES, np.uint8)
    )
    _C.getcontext(context)
    return context


class _Stream:
    """Runs one kernel at a time, while Python goes on."""

    ptr = 0

    def __init__(self):
        self._lock, self._failures = threading.Lock(), []
        self._turns = iter(())  # those of a kernel that is in step

    def begin(self, turns):
        if CARD.is_in_step:
            self._turns = turns
            return

        def run():
            try:
                deque(turns, 0)
            except Exception as failure:
                self._failures.append(failure)
            finally:
                self._lock.release()

        self._lock.acquire()
        threading.Thread(target=run, daemon=True).start()

    def _has_ended(self, patience):
        if has_ended := self._lock.acquire(timeout=patience):
            self._lock.release()
        return has_ended

    def query(self, _):
        if next(self._turns, "ended") != "ended":
            return 600
        return (700 if self._failures else 0) if self._has_ended(0.05) else 600

    def synchronize(self):
        deque(self._turns, 0)
        self._has_ended(-1)
        if self._failures:
            raise self._failures.pop()


_STREAM = _Stream()


class _Device:
    id, compute_capability = 0, "75"

    def __init__(self, number=0):
        self.attributes = {"MultiProcessorCount": CARD.processors}
        self.mem_info = CARD.capacity - CARD.used, CARD.capacity


class _Pinned:
    def __init__(self, size):
        self._memory = np.full(size, 0x77, np.uint8)
        self.ptr = self._memory.ctypes.data


class CUDARuntimeError(RuntimeError):
    def __init__(self, status):
        super().__init__(f"status {status}")
        self.status = status


def _stand_in():
    cupy = ModuleType("cupy")
    vars(cupy).update(
        ndarray=ndarray,
        RawModule=RawModule,
        empty=_empty,
        zeros=lambda shape, dtype: ndarray(np.zeros(shape, dtype)),
        asarray=_asarray,
        from_dlpack=lambda x: getattr(x, "held", x)[...],
        where=_lifted(np.where),
        isnan=_lifted(np.isnan),
        broadcast_to=_DISPATCHED["broadcast_to"],
        cuda=SimpleNamespace(
            Device=_Device,
            alloc_pinned_memory=_Pinned,
            get_current_stream=lambda: _STREAM,
            runtime=SimpleNamespace(
                getDeviceCount=lambda: 1,
                streamQuery=_STREAM.query,
                CUDARuntimeError=CUDARuntimeError,
            ),
            driver=SimpleNamespace(
                occupancyMaxActiveBlocksPerMultiprocessor=lambda *_: CARD.blocks_each
            ),
        ),
    )
    return cupy


cupy = __import__("cupy") if IS_REAL else _stand_in()


@contextmanager
def plugged_in(folder):
    """Let modules find this CuPy meanwhile. `folder` is for a file that lasts as long."""
    if IS_REAL:
        yield
        return
    pathfinder = SimpleNamespace(find_bitcode_lib=lambda _: _libdevice(folder))
    emit = _with_text_for_the_host(llvm.TargetMachine.emit_assembly)
    sys.modules.update({"cupy": cupy, "cuda.pathfinder": pathfinder})
    try:
        with mock.patch.object(llvm.TargetMachine, "emit_assembly", emit):
            yield
    finally:
        del sys.modules["cupy"], sys.modules["cuda.pathfinder"]


def changed(**settings):
    """Make the stand-in another card meanwhile."""
    return mock.patch.multiple(CARD, **settings)
