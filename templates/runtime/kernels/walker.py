"""Walking a kernel's Python, and writing LLVM for it.

The walker takes only what hilbertc prints, and what the helpers here use. A call to a
plain Python function is made at once, on emitted values. A name that is assigned once
stands for its value, and any other gets a slot of the widest type that it is given.
A kernel may use a name again for another variable: see `_told_apart`.
"""

import ast
import builtins
import contextlib
import dataclasses
import math
import operator
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from .memory import _Tensor
from .source import _assignments, _Source
from .values import (
    _INTEGER,
    _MASK,
    _POINTER,
    _REAL,
    _code,
    _Emitted,
    _number,
    _usually,
    _wider,
)
from .vectors import _vabs

_OPERATORS: dict[type, Any] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: lambda a, b: _number(a.constant**b.constant),
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.USub: operator.neg,
    ast.Not: lambda x: ~x.to(_MASK),
}

# What Python's own functions mean in a kernel.
_BUILTINS: dict[Any, Any] = {
    abs: _vabs,
    float: lambda x: x.to(_REAL),
    int: lambda x: x.to(_INTEGER),
    len: lambda x: x.shape[0],
    max: lambda a, b: (b > a).where(b, a),
    min: lambda a, b: (b < a).where(b, a),
    math.isnan: _Emitted.is_nan,
}


def _independent_range(*bounds: Any, **totals: Any) -> Any:
    """A `range` whose iterations a card's threads may share. It names what they add to."""


@dataclasses.dataclass(eq=False)
class _Variable:
    """A name that is assigned again. `like` has its type, or is the tensor that it names."""

    slot: Any
    like: Any


class _Statement:
    """A call that the walker leaves to `write`, with the statements that it governs."""

    def __init__(self, write: Callable[..., None]) -> None:
        self.write = write


class _Walker:
    """Writes some statements of a function, which start from the values in `scope`.

    `path` tells this walk from every other in the unit, in each attempt at writing it.
    """

    def __init__(
        self,
        source: _Source,
        statements: Sequence[ast.stmt],
        scope: dict[str, Any],
        path: tuple[Any, ...],
    ) -> None:
        self.source, self.path = source, path
        self.scope: dict[str, Any] = {}
        self._times = _assignments(statements) + Counter(scope.keys())
        self._variables: dict[str, _Variable] = {}
        self._loop_ends: list[str] = []
        self._end = ""
        for name, value in scope.items():
            self.assign(name, value)

    def is_defined(self, name: str) -> bool:
        return name in self.scope or name in self._variables

    def will_assign_again(self, name: str) -> None:
        self._times[name] += 2

    def read(self, name: str) -> Any:
        if name in self.scope:
            return self.scope[name]
        if variable := self._variables.get(name):
            like = variable.like
            if isinstance(like, _Tensor):
                return dataclasses.replace(like, address=variable.slot.load(_POINTER))
            return like.like(variable.slot.load(like.kind, like.width).text)
        names = self.source.function.__globals__
        return _number(names[name] if name in names else getattr(builtins, name))

    def assign(self, name: str, value: Any) -> None:
        variable = self._variables.get(name)
        if self._times[name] < 2:
            self.scope[name] = value
        elif isinstance(value, _Tensor):
            variable = variable or _Variable(_code().slot(_POINTER), value)
            self._variables[name] = variable
            variable.slot.store(value.address)
        else:
            unit, own = _code().unit, (value.kind, value.width, value.is_run)
            kind, width, is_run = old = unit.variable_types.get((self.path, name), own)
            kind, width = _wider(kind, value.kind), width or value.width
            is_run = is_run and value.is_run
            new = unit.variable_types[self.path, name] = kind, width, is_run
            if variable is None or new != old:
                unit.is_settled &= variable is None
                like = _Emitted(kind, "", width)
                like.is_run, slot = is_run, _code().slot(like.type)
                variable = self._variables[name] = _Variable(slot, like)
            variable.slot.store(value.to(kind).spread(width))

    def result(self, statements: Sequence[ast.stmt]) -> Any:
        """Write a function's body, and return what it returns."""
        *before, last = statements
        if isinstance(last, ast.Return) and self._times["return"] == 1:
            self.run(before)
            return self.value(last.value)
        self._end = _code().label()
        self.run(statements)
        _code().jump(self._end, then=self._end)
        return self.read("return") if self.is_defined("return") else None

    def block(self, statements: Sequence[ast.stmt], /, **bound: Any) -> None:
        """Write statements that may not run, so what they name is then forgotten."""
        with self.naming(**bound):
            self.run(statements)

    @contextlib.contextmanager
    def naming(self, /, **bound: Any) -> Iterator[None]:
        """Give some names values meanwhile, and then forget all that has been named."""
        known = len(self.scope)
        hidden = {x: self.scope[x] for x in bound if x in self.scope}
        self.scope |= bound
        yield
        while len(self.scope) > known:
            self.scope.popitem()
        self.scope |= hidden

    def run(self, statements: Sequence[ast.stmt]) -> None:
        for at, statement in enumerate(statements):
            if special := self._special(statement):
                # Such a call alone on its line governs the rest of the block.
                if isinstance(statement, ast.Expr):
                    return special.write(self, statements[at + 1 :])
                special.write(self, statement)
            else:
                self._statement(statement)

    def _special(self, statement: ast.stmt) -> _Statement | None:
        call = getattr(statement, "iter", None) or getattr(statement, "value", None)
        if isinstance(call, ast.Call) and isinstance(call.func, ast.Name):
            found = self.source.function.__globals__.get(call.func.id)
            return found if isinstance(found, _Statement) else None
        return None

    def _statement(self, statement: ast.stmt) -> None:
        code = _code()
        match statement:
            case ast.Assign([target], value):
                self._store(target, self.value(value))
            case ast.AugAssign(target, op, value):
                new = _OPERATORS[type(op)](self.value(target), self.value(value))
                self._store(target, new)
            case ast.If(test, [ast.Raise()] as then, []):
                is_sound = _usually(~self.value(test).to(_MASK))
                code.branch(~is_sound, lambda: self.block(then))
            case ast.If(test, then, otherwise):
                arms = [lambda x=x: self.block(x) for x in (then, otherwise) if x]
                code.branch(self.value(test), *arms)
            case ast.For(ast.Name(name), ast.Call(_, given), body):
                bounds = [*map(self.value, given)]
                start, stop = bounds[:2] if bounds[1:] else (0, bounds[0])
                step = bounds[2].constant if bounds[2:] else 1
                self._loop_ends.append(code.label())
                with code.loop(start, stop, step, self._loop_ends[-1]) as index:
                    self.block(body, **{name: index})
                self._loop_ends.pop()
            case ast.While(test, body):
                head, first, after = code.label(), code.label(), code.label()
                code.jump(head, then=head)
                code.fork(self.value(test), first, after, then=first)
                self._loop_ends.append(after)
                code.loops.append(math.inf)
                self.block(body)
                code.loops.pop()
                code.jump(head, then=self._loop_ends.pop())
            case ast.Break():
                code.jump(self._loop_ends[-1])
            case ast.Return(value):
                if value:
                    self.assign("return", self.value(value))
                code.jump(self._end)
            case ast.Expr(value) | ast.Raise(value):
                self.value(value)
            case ast.Pass():
                pass
            case _:
                raise SyntaxError(f"a kernel cannot hold `{ast.unparse(statement)}`")

    def _store(self, target: ast.expr, value: Any) -> None:
        match target:
            case ast.Name(name):
                self.assign(name, value)
            case ast.Subscript(table, at):
                self.value(table)[self.value(at)] = value
            case ast.Attribute(record, field):
                setattr(self.value(record), field, value)
            case ast.Tuple(targets):
                for each, part in zip(targets, value, strict=True):
                    self._store(each, part)

    def value(self, node: Any) -> Any:
        match node:
            case ast.Name(name):
                return self.read(name)
            case ast.Constant(value):
                return _number(value)
            case ast.BinOp(a, op, b) | ast.Compare(a, [op], [b]):
                return _OPERATORS[type(op)](self.value(a), self.value(b))
            case ast.Call(function, given, keywords):
                called = self.value(function)
                named = {x.arg: self.value(x.value) for x in keywords if x.arg}
                values = [*map(self.value, given)]
                if isinstance(called, _Inlined):
                    return called(*values, path=(self.path, id(node)))
                return _BUILTINS.get(called, called)(*values, **named)
            case ast.Subscript(table, at):
                whole, position = self.value(table), self.value(at)
                return whole[
                    position.constant if isinstance(whole, tuple) else position
                ]
            case ast.Tuple(parts):
                return tuple(map(self.value, parts))
            case ast.UnaryOp(op, a):
                return _OPERATORS[type(op)](self.value(a))
            case ast.IfExp(test, a, b):
                arms = lambda: self.value(a), lambda: self.value(b)
                return _code().choice(self.value(test), *arms)
            case ast.BoolOp(op, operands):
                return self._short_circuit(isinstance(op, ast.And), operands)
            case ast.Attribute(whole, name):
                return _number(getattr(self.value(whole), name))
        raise SyntaxError(f"a kernel cannot hold `{ast.unparse(node)}`")

    def _short_circuit(self, is_and: bool, operands: Sequence[ast.expr]) -> Any:
        first = self.value(operands[0]).to(_MASK)
        if not operands[1:]:
            return first
        arms = lambda: self._short_circuit(is_and, operands[1:]), lambda: not is_and
        return _code().choice(first, *(arms if is_and else arms[::-1]))


class _Inlined(_Source):
    """A function whose body is written wherever it is called."""

    def __call__(self, *values: Any, path: tuple[Any, ...] = ()) -> Any:
        names = (each.arg for each in self.tree.args.args)
        scope = dict(zip(names, map(_number, values), strict=True))
        kind = _code().walker or _Walker
        walker = kind(self, self.tree.body, scope, (path, id(self)))
        return walker.result(self.tree.body)


def _inlined(function: Callable[..., Any]) -> Any:
    return _Inlined(function)
