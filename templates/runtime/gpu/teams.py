"""Walking a kernel for a team of threads, which all follow its outer loops and branches.

Each thread works out the same scalars, so they agree on every branch.
They share out the iterations of an independent loop. Any other statements that write a
tensor, or that loop, are left to the team's first thread. A barrier ends each of these.
"""

import ast
import dataclasses
import functools
import math
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

from ..kernels.memory import _Tensor
from ..kernels.source import _assignments
from ..kernels.values import _INTEGER, _POINTER, _code, _emit, _number
from ..kernels.vectors import _vmax
from ..kernels.walker import _independent_range, _Inlined, _Walker
from .statements import _build_when_reached, _poll, _report, _scratch
from .totals import _share_among_team, _Totals

# A loop of so few plain iterations is not worth a barrier.
_FEW_FOR_A_TEAM = 4

# A barrier takes about as long as so many terms of a sum.
_TERMS_A_BARRIER = 128

# So many plain terms are cheaper for one thread to add than for a block to join.
_TERMS_A_THREAD = 2

# A loop that adds up tensors is shared if it is long, and they are small enough to copy.
_ITERATIONS_AN_ENTRY = 8

_MOST_COPIED_ENTRIES = 2**12

_LONGEST_GUESS = 2**20


@functools.cache
def _nodes_in(node: ast.AST) -> list[Any]:
    return [
        node,
        *(x for child in ast.iter_child_nodes(node) for x in _nodes_in(child)),
    ]


@functools.cache
def _mentions(node: ast.AST) -> Counter[str]:
    return Counter(x.id for x in _nodes_in(node) if isinstance(x, ast.Name))


def _has(kinds: Any, statements: Sequence[ast.AST]) -> bool:
    return any(isinstance(x, kinds) for each in statements for x in _nodes_in(each))


def _leaves_its_block(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.If):
        return any(map(_leaves_its_block, statement.body + statement.orelse))
    return isinstance(statement, ast.Break) or _has(ast.Return, [statement])


def _option(loop: Any, name: str, default: Any) -> Any:
    return next((x.value.value for x in loop.iter.keywords if x.arg == name), default)


def _nest_of(loop: Any) -> list[Any]:
    """Return a loop, and those that end its body, down to the `depth` that it gives."""
    nest = [loop]
    while len(nest) < _option(loop, "depth", 1):
        nest.append(nest[-1].body[-1])
    return nest


def _has_shared_loop(helper: Any) -> bool:
    if not isinstance(helper, _Inlined):
        return False
    named = map(helper.function.__globals__.get, _mentions(helper.tree))
    return any(x is _independent_range or _has_shared_loop(x) for x in named)


def _walker_of_helper(helper: _Inlined, *given: Any) -> _Walker:
    return (_TeamWalker if _has_shared_loop(helper) else _Walker)(helper, *given)


class _TeamWalker(_Walker):
    """`inputs` names the tensors that nothing writes."""

    inputs: Collection[str] = ()
    _steering: Collection[ast.expr] = ()

    def run(self, statements: Sequence[ast.stmt]) -> None:
        if not _code().is_together:
            return _Walker.run(self, statements)
        serial: list[ast.stmt] = []
        for at, statement in enumerate(statements):
            called = self._called_by(statement)
            if called is _scratch:
                _Walker.run(self, [statement])
            elif called is _build_when_reached:
                self._run_serial(serial)
                return _Walker.run(self, statements[at:])
            elif called in (_poll, _report) or self._is_for_all(statement):
                self._run_serial(serial)
                serial = []
                self._run_together(statement)
            else:
                serial.append(statement)
        self._run_serial(serial)

    def value(self, node: Any) -> Any:
        found = _Walker.value(self, node)
        if node in self._steering and self._reads_memory([node]):
            _code().meet()  # before the quickest thread goes on to overwrite it
        return found

    def _called_by(self, node: ast.AST) -> Any:
        """Return the helper that a call names, or the call that makes a statement."""
        call = getattr(node, "iter", None) or getattr(node, "value", None) or node
        if isinstance(call, ast.Call) and isinstance(call.func, ast.Name):
            return self.source.function.__globals__.get(call.func.id)
        return None

    def _is_independent(self, node: ast.AST) -> bool:
        return isinstance(node, ast.For) and self._called_by(node) is _independent_range

    def _is_for_all(self, statement: ast.stmt) -> bool:
        """Return whether every thread must run a statement itself."""
        match statement:
            case ast.Assign([ast.Tuple([ast.Name(), _])], ast.Tuple([ast.Name(x), _])):
                if isinstance(self.read(x), _Tensor):  # two change places
                    return True
        return _leaves_its_block(statement) or self._may_share(statement)

    def _may_share(self, statement: ast.AST) -> bool:
        """Return whether a statement, or a helper that it calls, has a loop to share."""
        for node in _nodes_in(statement):
            if self._is_independent(node):
                if not self._bound_on(node) <= _FEW_FOR_A_TEAM or _has(
                    ast.For, node.body
                ):
                    return True
            elif isinstance(node, ast.Call) and _has_shared_loop(self._called_by(node)):
                return True
        return False

    def _bound_on(self, loop: Any) -> float:
        """Return a bound on a loop's count, or NaN if that cannot be worked out yet."""
        stop = loop.iter.args[-1]
        if _has((ast.Subscript, ast.Call), [stop]):
            return math.nan
        if not all(name in self.scope for name in _mentions(stop)):
            return math.nan
        return float(min(_Walker.value(self, stop).bound, _LONGEST_GUESS))

    def _reads_memory(self, nodes: Sequence[ast.AST]) -> bool:
        names = (x for each in nodes for x in _mentions(each) if x not in self.inputs)
        return any(
            self.is_defined(x) and isinstance(self.read(x), _Tensor) for x in names
        )

    def _writes_memory(self, statements: Sequence[ast.stmt]) -> bool:
        nodes = (x for each in statements for x in _nodes_in(each))
        stores = (x for x in nodes if isinstance(getattr(x, "ctx", None), ast.Store))
        return _has(ast.Expr, statements) or any(
            isinstance(x, ast.Subscript) for x in stores
        )

    def _run_serial(self, statements: Sequence[ast.stmt]) -> None:
        """Write statements that have no loop to share."""
        if _has((ast.For, ast.While), statements) or self._writes_memory(statements):
            return self._run_alone(statements)
        _Walker.run(self, statements)
        if self._reads_memory(statements):
            _code().meet()

    def _run_alone(self, statements: Sequence[ast.stmt]) -> None:
        """Have the first thread run statements, and tell the rest what it has assigned."""
        thread, everywhere = _code(), _mentions(self.source.tree)
        here = sum(map(_mentions, statements), Counter[str]())
        names = [x for x in _assignments(statements) if everywhere[x] > here[x]]
        board, told = thread.board(len(names)), dict[str, Any]()
        for name in names:
            self.will_assign_again(name)

        def write() -> None:
            self.block(statements)
            told.update({x: self.read(x) for x in names if self.is_defined(x)})
            for at, value in enumerate(told.values()):
                board(at).store(value.address if isinstance(value, _Tensor) else value)

        with thread.apart():
            thread.is_alone = True
            thread.among(thread.rank == 0, write)
            thread.is_alone = False
        thread.meet()
        for at, (name, like) in enumerate(told.items()):
            if isinstance(like, _Tensor):
                address = board(at).load(_POINTER)
                self.assign(name, dataclasses.replace(like, address=address))
            else:
                self.assign(name, board(at).load(like.kind))

    def _run_together(self, statement: Any) -> None:
        if self._is_independent(statement):
            nest, totals = _nest_of(statement), _Totals(self, statement.iter.keywords)
            if self._is_worth_sharing(nest, totals):
                return self._run_shared(nest, totals)
        outer = self._steering
        match statement:
            case ast.If(test) | ast.While(test):
                self._steering = [test]
            case ast.For(_, ast.Call(_, bounds)):
                self._steering = bounds
            case ast.Return(value) if value:
                self._steering = [value]
        _Walker.run(self, [statement])
        self._steering = outer

    def _before_inner(self, loop: Any) -> list[ast.stmt]:
        return [
            each
            for each in loop.body[:-1]
            if self._called_by(each) not in (_poll, _report)
        ]

    def _is_worth_sharing(self, nest: list[Any], totals: _Totals) -> bool:
        """A short loop may be better run in turn, with each far longer one inside it shared."""
        count = math.prod(map(self._bound_on, nest))
        entries = sum(self.read(name).size.bound for _, name in totals.tensors)
        if totals.tensors and not (
            count > _ITERATIONS_AN_ENTRY * entries and entries <= _MOST_COPIED_ENTRIES
        ):
            return False
        inner = (x for each in nest[-1].body for x in _nodes_in(each))
        bounds = map(self._bound_on, filter(self._is_independent, inner))
        return not any(each >= _TERMS_A_BARRIER * count for each in bounds)

    def _run_shared(self, nest: list[Any], totals: _Totals) -> None:
        ranges = [[_number(0), *map(self.value, x.iter.args)][-2:] for x in nest]
        if self._reads_memory([x for loop in nest for x in loop.iter.args]):
            _code().meet()
        # An empty inner loop counts as one iteration, since the checks before it still run.
        counts = [stop - start for start, stop in ranges]
        spans = counts[:1] + [_vmax(each, _number(1)) for each in counts[1:]]
        for span, count in zip(spans, counts, strict=True):
            span.bound = max(count.bound, 1)

        # Neighbouring threads differ in the index that the nest is dealt out `across`.
        last = _option(nest[0], "across", nest[-1].target.id)
        order = sorted(range(len(nest)), key=lambda at: nest[at].target.id == last)

        def iterate(index: Any, begin: Any) -> None:
            places = {}
            for at in order[:0:-1]:
                index, places[at] = _divided(index, spans[at])
            places[order[0]], number = index, _number(0)
            for at, span in enumerate(spans):
                number = number * span + places[at]
            begin(number, lambda: enter(0, places))

        def enter(depth: int, places: dict[int, Any]) -> None:
            loop, start = nest[depth], ranges[depth][0]
            with self.naming(**{loop.target.id: start + places[depth]}):
                if loop is nest[-1]:
                    return self.run(loop.body)
                self.run(self._before_inner(loop))
                _code().among(counts[depth + 1] > 0, lambda: enter(depth + 1, places))

        each = 1 if _has((ast.For, ast.While), nest[-1].body) else _TERMS_A_THREAD
        _share_among_team(self, totals, _number(math.prod(spans)), each, iterate)


def _divided(index: Any, span: Any) -> tuple[Any, Any]:
    """Return a quotient and a remainder of numbers that are not negative."""
    quotient = _emit(_INTEGER, f"udiv {index}, {span.text}")
    return quotient, index - quotient * span
