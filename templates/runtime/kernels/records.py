"""Records of integers that machine code and Python both read, and calls by address."""

import ctypes
import sys
from collections.abc import Callable
from typing import Any

from .functions import _Function, _Unit
from .machine import _BUILDING, _Machine
from .values import _INTEGER, _MASK, _POINTER, _code, _emit, _Emitted, _number
from .walker import _Inlined


def _record(fields: str, is_shared: bool = False) -> Any:
    """Return a type of record. All access to one that threads share is atomic."""
    listed = [(name, ctypes.c_int64) for name in fields.split()]
    members = {"_fields_": listed, "is_shared": is_shared}
    return type("Record", (ctypes.Structure,), members)


class _View:
    """A record as machine code sees it. With no address it is new, and on the stack."""

    def __init__(self, layout: Any, address: Any = None) -> None:
        if address is None:
            pointer = _code().slot(_INTEGER, len(layout._fields_))
            address = pointer.as_integer()
            for at in range(len(layout._fields_)):
                pointer.at(_INTEGER, at).store(_number(0))
        else:
            pointer = address.as_pointer()
        vars(self).update(address=address, _layout=layout, _pointer=pointer)

    def _field(self, name: str) -> Any:
        return self._pointer.at("i8", getattr(self._layout, name).offset)

    def __getattr__(self, name: str) -> Any:
        if not self._layout.is_shared:
            return self._field(name).load(_INTEGER)
        return _emit(_INTEGER, f"load atomic i64, {self._field(name)} seq_cst, align 8")

    def __setattr__(self, name: str, value: Any) -> None:
        field, value = self._field(name), _number(value).to(_INTEGER)
        if not self._layout.is_shared:
            field.store(value)
        else:
            _code().add(f"store atomic {value}, {field} release, align 8")

    def change(self, name: str, how: str, value: Any) -> Any:
        """Apply "add", "min" or "xchg" to a field atomically, and return its old value."""
        return _emit(_INTEGER, f"atomicrmw {how} {self._field(name)}, {value} seq_cst")

    def replaces(self, name: str, old: Any, new: Any) -> Any:
        """Give a field a new value if it has an old one, and return whether it had."""
        instruction = f"cmpxchg {self._field(name)}, {old}, {new} seq_cst seq_cst"
        pair = _emit("{i64, i1}", instruction)
        return _emit(_MASK, f"extractvalue {pair}, 1")


def _linked(target: Any) -> Any:
    """Return an integer of this process, or an object's address, as machine code sees it."""
    return _code().unit.link(target).load(_INTEGER)


def _call_at(address: Any, *values: Any, result: str = _INTEGER) -> Any:
    """Call the function at an address. A pointer that it returns is to fresh memory."""
    listed = ", ".join(str(_number(each)) for each in values)
    returned = "noalias align 64 ptr" if result == _POINTER else result
    function = address.as_pointer().text
    return _emit(result, f"call {returned} {function}({listed})")


def _call_c(name: str, *values: Any) -> Any:
    """Call a function of Python's C interface or, on Linux, of the C library."""
    address = ctypes.cast(ctypes.pythonapi[name], ctypes.c_void_p).value
    return _call_at(_linked(address), *values)


class _Native(_Inlined):
    """A function of integers that has machine code of its own, built when first needed."""

    _machine: _Machine | None = None

    @property
    def address(self) -> int:
        with _BUILDING:
            if not self._machine:
                machine = _Machine(self._write)
                # Never unloaded: a helper may be running it when its module is reloaded.
                sys.__dict__.setdefault("_hilbert_native_code", []).append(machine)
                self._machine = machine
        return self._machine.address

    def _write(self, unit: _Unit) -> str:
        parameters = [_Emitted(_INTEGER, "")] * len(self.tree.args.args)
        with _Function(unit, parameters) as code:
            result = _Inlined.__call__(self, *code.parameters)
            code.result = code.result if result is None else result.to(_INTEGER)
        return code.name

    def __call__(self, *values: Any, path: tuple[Any, ...] = (), **how: str) -> Any:
        return _call_at(_linked(self.address), *values, **how)


def _native(function: Callable[..., Any]) -> Any:
    return _Native(function)
