"""Writing LLVM functions as text: their blocks, and the unit that is compiled at once."""

import contextlib
import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

from .values import (
    _INTEGER,
    _MASK,
    _OPEN_FUNCTIONS,
    _POINTER,
    _emit,
    _Emitted,
    _number,
    _wider,
)

_FEW_ITERATIONS = 8

# LLVM would not unroll such a short loop if its few instructions are on wide vectors.
_SMALL_BODY = 60

# The hints for a loop, which `_Unit._text` defines.
_PLAIN_LOOP = "!2"

_UNROLLED_LOOP = "!3"

_OUTER_LOOP = "!4"


class _StartAgain(Exception):
    """Raised where a unit has learnt something that changes what is written already."""


class _Unit:
    """Functions that become one piece of machine code.

    Its text holds no address and no name of the user's, so equal kernels have equal
    texts. All that belongs to one process is read from a table of `links`.
    """

    is_card = False
    c_prefix = ""  # what stands before the name of a function of C's library

    def __init__(self, triple: str, features: str) -> None:
        self.is_x86 = triple.startswith("x86_64")
        # Before AVX-512, x86 converts between integers and reals one number at a time.
        self.lacks_conversions = self.is_x86 and "+avx512dq" not in features
        self.has_fma = not self.is_x86 or "+fma" in features.split(",")
        self.has_glibc = triple.endswith("linux-gnu")
        self.checks_bounds = os.environ.get("HILBERT_BOUNDSCHECK", "0") != "0"
        # What one attempt at writing it finds out, and the next must know from the start.
        self.variable_types: dict[Any, tuple[str, int, bool]] = {}
        self.has_large_loop = False
        self.table: Any = None  # the links, once the machine code is loaded
        self._begin()

    def _begin(self) -> None:
        self.is_settled, self.may_share, self.largest_unshared = True, False, 0.0
        self.declared: dict[str, str] = {}
        self.links: list[Any] = []
        self._functions: dict[str, str] = {}

    def written(self, write: Callable[["_Unit"], str]) -> str:
        """Return the text. `write` writes the functions, and names the one to call."""
        while True:
            self._begin()
            with contextlib.suppress(_StartAgain):
                entry = write(self)
                if self.is_settled:
                    return self._text(entry)

    def link(self, target: Any) -> Any:
        """Return where the table holds an integer, or else an object's address."""
        self.links.append(target)
        place = f"getelementptr (i64, ptr @links, i64 {len(self.links) - 1})"
        return _Emitted(_POINTER, place)

    def define(self, text: str) -> str:
        """Return the name of a function. Equal functions are one."""
        return self._functions.setdefault(text, f"@f{len(self._functions)}")

    def _globals(self) -> list[str]:
        links = f"@links = global [{len(self.links) + 1} x i64] zeroinitializer"
        return [links, "@zero = private constant i64 0"]

    def _head(self, name: str, is_entry: bool) -> str:
        return "i64 @entry" if is_entry else f"internal i64 {name}"

    def _text(self, entry: str) -> str:
        lines = [
            *self._globals(),
            '!0 = !{!"branch_weights", i32 2000, i32 1}',
            '!1 = !{!"branch_weights", i32 1, i32 2000}',
            # To unroll a loop of unknown length takes a third of a build, and gains little.
            '!5 = !{!"llvm.loop.unroll.runtime.disable"}',
            "!2 = distinct !{!2, !5}",
            '!3 = distinct !{!3, !{!"llvm.loop.unroll.full"}}',
            # Once an inner loop is unrolled, LLVM would gather and scatter across its rows.
            '!4 = distinct !{!4, !5, !{!"llvm.loop.isvectorized", i32 1}}',
            *self.declared.values(),
        ]
        for text, name in self._functions.items():
            lines.append(f"define {self._head(name, name == entry)}{text}")
        return "\n".join(lines)


class _Function:
    """One function. It returns an integer: a kernel's is 1 if it stopped, and else 0."""

    def __init__(self, unit: _Unit, parameters: Sequence[_Emitted]) -> None:
        self.unit, self.name = unit, ""
        self.parameters = [x.like(f"%p{at}") for at, x in enumerate(parameters)]
        self.result = _number(0)
        self.walker: Any = None  # what makes a helper's walker, if not `_Walker`
        self.branches = 0  # how many `if`s stand around the next instruction
        self.loops: list[float] = []  # a bound on the length of each loop around it
        self.own: dict[Any, Any] = {}  # what helpers set up once for the function
        self.endings: list[Callable[[], None]] = []  # each writes what a return must do
        self._numbers = itertools.count()
        self._slots: list[str] = []
        self._opening: list[str] = []
        self._lines, self._block = ["start:"], "start"

    def __enter__(self) -> Self:
        _OPEN_FUNCTIONS.append(self)
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            if not failure:
                self._finish()
        finally:
            _OPEN_FUNCTIONS.pop()

    def _finish(self) -> None:
        last = self._block
        self.jump("end", then="stop")
        self.jump("end", then="end")
        result = self.named(f"phi i64 [{self.result.text}, %{last}], [1, %stop]")
        for ending in self.endings:
            ending()
        self._define("noinline nounwind", f"ret i64 {result}")

    def _define(self, attributes: str, last: str) -> None:
        # No two pointers that a function is given name memory that it writes.
        listed = (
            f"ptr noalias {x.text}" if x.type == _POINTER else str(x)
            for x in self.parameters
        )
        head = f"({', '.join(listed)}) {attributes} {{"
        opening = *self._slots, *self._opening, "br label %start"
        lines = head, *opening, *self._lines, last, "}"
        self.name = self.unit.define("\n".join(lines))

    def add(self, instruction: str) -> None:
        self._lines.append(instruction)

    def named(self, instruction: str) -> str:
        name = f"%v{next(self._numbers)}"
        self._lines.append(f"{name} = {instruction}")
        return name

    def slot(self, kind: str, count: int = 1) -> Any:
        """Return the address of room on the stack."""
        name = f"%v{next(self._numbers)}"
        self._slots.append(f"{name} = alloca {kind}, i64 {count}")
        return _Emitted(_POINTER, name)

    @contextlib.contextmanager
    def at_the_start(self) -> Iterator[None]:
        """Put first what is written meanwhile, which may read only the parameters."""
        outer, self._lines = (self._lines, self._block), self._opening
        yield
        self._lines, self._block = outer

    def label(self) -> str:
        return f"b{next(self._numbers)}"

    def begin(self, label: str) -> None:
        self._lines.append(f"{label}:")
        self._block = label

    def jump(self, label: str, then: str = "") -> None:
        """End the block with a jump, and begin another."""
        self._lines.append(f"br label %{label}")
        self.begin(then or self.label())

    def fork(self, test: Any, yes: str, no: str, then: str) -> None:
        hint = {True: ", !prof !0", False: ", !prof !1", None: ""}[test.is_likely]
        self.add(f"br {test.to(_MASK)}, label %{yes}, label %{no}{hint}")
        self.begin(then)

    def stop_if(self, test: Any) -> None:
        """Return 1 if a test, which nearly never holds, does."""
        test, onward = test.to(_MASK), self.label()
        self.add(f"br {test}, label %stop, label %{onward}, !prof !1")
        self.begin(onward)

    def branch(self, test: Any, then: Callable[[], Any], otherwise: Any = None) -> None:
        """Write an `if`, whose arms are written by calling them."""
        if test.constant is not None:
            if arm := then if test.constant else otherwise:
                arm()
            return
        yes, no, after = self.label(), self.label(), self.label()
        self.fork(test, yes, no if otherwise else after, yes)
        self.branches += 1
        then()
        if otherwise:
            self.jump(after, then=no)
            otherwise()
        self.branches -= 1
        self.jump(after, then=after)

    def choice(self, test: Any, *makers: Callable[[], Any]) -> Any:
        """Return one of two values. Only the chosen one is worked out."""
        if test.constant is not None:
            return _number(makers[not test.constant]())
        outer, arms = (self._lines, self._block), []
        labels, after = (self.label(), self.label()), self.label()
        for label, make in zip(labels, makers, strict=True):
            self._lines, self._block = [], label
            arms.append((_number(make()), self._lines, self._block))
        self._lines, self._block = outer
        (a, first, _), (b, second, _) = arms
        if not (first or second) and test.is_likely is None:
            return test.to(_MASK).where(a, b)
        self.fork(test, *labels, then=labels[0])
        kind, width, incoming = _wider(a.kind, b.kind), a.width or b.width, []
        for (value, lines, block), following in zip(
            arms, (labels[1], after), strict=True
        ):
            self._lines += lines
            incoming.append(f"[{value.to(kind).spread(width).text}, %{block}]")
            self.jump(after, then=following)
        joined = _Emitted(kind, "", width).type
        return _emit(kind, f"phi {joined} {', '.join(incoming)}", width)

    @contextlib.contextmanager
    def loop(
        self, start: Any, stop: Any, step: int = 1, after: str = ""
    ) -> Iterator[Any]:
        """Repeat what is written meanwhile, as over `range`. A `break` jumps to `after`."""
        before, after = self._block, after or self.label()
        head, body, tail = self.label(), self.label(), self.label()
        self.jump(head, then=head)
        incoming = f"[{_number(start).text}, %{before}], [%{tail}.next, %{tail}]"
        index = _emit(_INTEGER, f"phi i64 {incoming}")
        self.fork(index < stop if step > 0 else index > stop, body, after, then=body)
        self.loops.append(_number(stop if step > 0 else start).bound)
        begun = len(self._lines)
        yield index
        self.loops.pop()
        # LLVM warns if it cannot unroll as asked, so ask only where it surely can.
        is_small = len(self._lines) - begun < _SMALL_BODY and self._block == body
        ends = _number(start).constant, _number(stop).constant
        is_short = all(x in range(_FEW_ITERATIONS + 1) for x in ends)
        is_outer = any("!llvm.loop" in line for line in self._lines[begun:])
        hints = _OUTER_LOOP if is_outer else _PLAIN_LOOP
        hints = _UNROLLED_LOOP if is_small and is_short else hints
        self.jump(tail, then=tail)
        self.add(f"%{tail}.next = add nsw {index}, {step}")
        self.add(f"br label %{head}, !llvm.loop {hints}")
        self.begin(after)
