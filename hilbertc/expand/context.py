"""The state of one doorway's expansion: where it is, and what it has gathered so far."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import combinations, takewhile

from hilbertc.check.program import Definition, Program, Recursion, Site
from hilbertc.check.rank_graph import MOST_AXES
from hilbertc.diagnostics import (
    CompileError,
    Diagnostic,
    Label,
    Span,
    counted,
    error,
    slip,
    warning,
)
from hilbertc.expand import whereabouts
from hilbertc.expand.axis_names import AxisNames, clash_slip
from hilbertc.expand.checked_reads import ReadMessage
from hilbertc.expand.origins import origin_within
from hilbertc.expand.values import Factors, Keyword, Tensor, Value, nesting, tensors
from hilbertc.ir import build, walk
from hilbertc.ir.names import Name, Origin, origin_of
from hilbertc.ir.nodes import Kind, Loop, Message, Node
from hilbertc.ir.operations import Op
from hilbertc.ir.primitives import widest
from hilbertc.nesting import Record
from hilbertc.syntax import tree
from hilbertc.syntax.oversize import MOST_STEPS, too_large

DEEPEST_LOOPS = 8
DEEPEST_REPETITIONS = 12  # loops and indices together; Python nests at most 20 blocks

# What was called, with what, and under which condition and indices, if those make a difference.
Call = tuple[Definition, tuple[Value, ...], tuple[Node, ...]]
_ENTRY_BY_ENTRY = "values that meet entry by entry"
_USERS_OWN = 10  # more than any weight of a name
_SHARED_BY_ALL = frozenset({Op.CONST, Op.PARAM, Op.SIZE, Op.INDEX})  # no definition's own


@dataclass(frozen=True)
class Place:
    """A span, and the user's own call that led to it if it lies in the prelude."""

    span: Span
    call: Span | None = None

    def labels(self, note: str = "") -> list[Label]:
        if self.call is None:
            return [Label(self.span, note)]
        return [Label(self.call, "in this call"), Label(self.span, note)]


@dataclass(frozen=True)
class Demand:
    """Two sizes must be equal or, if `may_be_one`, the first may be 1 instead."""

    a: Node
    b: Node
    may_be_one: bool
    about: str
    places: tuple[Place, Place]


@dataclass(frozen=True)
class Frame:
    """A call under way: of `definition`, or of a function that stands in it if `is_local`."""

    definition: Definition
    called_at: Span
    parameters: Sequence[str]
    arguments: tuple[Value, ...]
    depth: int  # how many repetitions were open at the call
    is_local: bool = False
    axes: AxisNames = field(default_factory=AxisNames)


@dataclass(frozen=True)
class Repetition:
    """A loop or a `for` under way: its counter or index, and how a message says where it is."""

    position: Node
    name: str
    phrase: str
    start: Node = build.ZERO  # the lower bound, which a message adds to the position
    is_written: bool = False  # by the user, as a loop or a `for`


@dataclass(frozen=True)
class SliceLength:
    """Where a slice has a length that is not a fixed size, and the axes that it is cut from."""

    place: Place
    limits: tuple[Node, ...]


def is_ragged(size: Node) -> bool:
    """Return whether a length changes within a call, as only that of a slice may."""
    return bool(size.loops or size.indices)


class _Texts(tuple[str, ...]):
    """Texts that equal no others, so that two traces which print the same are still two nodes."""

    __eq__ = object.__eq__
    __hash__ = object.__hash__


@dataclass
class Context:
    """`live` is the condition on which the expression in hand is evaluated at all."""

    program: Program
    doorway: Definition
    checked: bool
    bindings: list[tuple[Site, Value]] | None = None  # kept for an editor, which shows shapes
    refuses_nans: bool = False
    live: Node = build.TRUE
    effects: list[Node] = field(default_factory=list)
    demands: list[Demand] = field(default_factory=list)
    stack: list[Frame] = field(default_factory=list)
    calls: dict[Call, Value] = field(default_factory=dict)
    live_reads: int = 0  # how often something has been made that holds only where `live` does
    names: dict[Node, tuple[int, str]] = field(default_factory=dict)
    origins: dict[Node, Origin | None] = field(default_factory=dict)  # of the results of calls
    size_names: list[tuple[Node, str, int]] = field(default_factory=list)
    ranked_at: dict[Node, Label] = field(default_factory=dict)
    measured: set[Node] = field(default_factory=set)  # whose `positions` have been taken
    last_result: tuple[Value, Span] | None = None  # of a user's function, and where it is made
    dropped: list[Node] = field(default_factory=list)  # values that a condition may leave unread
    masked: list[Node] = field(default_factory=list)  # values that meet a mask
    products: dict[tuple[tree.Expression, Node], Factors] = field(default_factory=dict)
    meetings: dict[Node, Place] = field(default_factory=dict)  # of a table and a lower rank
    indexed_sizes: dict[Node, Node] = field(default_factory=dict)  # by the parameter as index
    # By vector, the nest with inferred fields that it is made from, or that is made from it.
    flattened_nests: dict[Node, tuple[Value, ...]] = field(default_factory=dict)
    reshaped_nests: dict[Node, tuple[Value, ...]] = field(default_factory=dict)
    read_by_position: set[Node] = field(default_factory=set)  # the tensors that are indexed
    past_the_end: dict[Node, Diagnostic] = field(default_factory=dict)  # by read or update
    derivatives: dict[Node, tuple[Label, ...]] = field(default_factory=dict)
    slices: dict[Node, SliceLength] = field(default_factory=dict)  # by length
    repeated_draws: list[Diagnostic] = field(default_factory=list)
    loop_spans: dict[int, Span] = field(default_factory=dict)
    written_loops: set[int] = field(default_factory=set)  # those in the user's code
    changing_slots: dict[tuple[Span, ...], set[int]] = field(default_factory=dict)  # by call path
    repetitions: list[Repetition] = field(default_factory=list)
    traces: int = 0
    marks: int = 0  # how many tensors have been bound to a name that a derivative is taken by
    surrogates: int = 0  # how many `slopedAs` has expanded
    restarted: dict[int, Node] = field(default_factory=dict)  # whether each fixed point's loop has
    is_repeating_reads: bool = False
    steps: int = 0
    field_path: str = ""  # of the field in hand, such as `.net.w`, where records go field by field
    fields: dict[str, Value] = field(default_factory=dict)  # of the model in hand, if any
    model_sizes: dict[str, tuple[Node, Span]] = field(default_factory=dict)
    keywords: list[Keyword] = field(default_factory=list)  # of the calls under way
    given_scalars: dict[tuple[Node, ...], Diagnostic] = field(default_factory=dict)  # to `zeros`
    # By each comparison such as `s = s + t`: its s, and the slip that it is as s's next value.
    seeming_updates: dict[Node, tuple[Node, Diagnostic]] = field(default_factory=dict)
    guessed: list[Node] = field(default_factory=list)  # the parameters that may be given fewer axes
    # Those of them that `zeros` or `ones` is given, and whether as a count.
    imitated: dict[Node, bool] = field(default_factory=dict)
    table_meetings: dict[Node, Place] = field(default_factory=dict)  # of two of equal rank
    exact_signatures: list[AxisNames] = field(default_factory=list)  # as `Tensor[S, A, S]` is
    model_axes: AxisNames = field(default_factory=AxisNames)

    @property
    def indices(self) -> list[Repetition]:
        """The open indices, by level."""
        return [each for each in self.repetitions if each.position.op == Op.INDEX]

    @property
    def is_in_users_code(self) -> bool:
        return not self.stack[-1].definition.module.is_prelude

    @property
    def prelude_frames(self) -> list[Frame]:
        """The prelude's calls since the user's code last ran, from the innermost out."""
        return [*takewhile(lambda frame: frame.definition.module.is_prelude, reversed(self.stack))]

    def enter(self, repetition: Repetition, span: Span) -> None:
        self.repetitions.append(repetition)
        if len(self.repetitions) - len(self.indices) > DEEPEST_LOOPS:
            title = f"loops are nested more than {DEEPEST_LOOPS} deep"
            raise self.error("H501", title, span, hint="merge two of them into one count")
        if len(self.repetitions) > DEEPEST_REPETITIONS:
            title = f"loops and indices are nested more than {DEEPEST_REPETITIONS} deep"
            hint = "merge two of them into one count, or name an inner part with `let` outside"
            raise self.error("H501", title, span, hint=hint)

    def leave(self) -> None:
        self.repetitions.pop()

    def mark(self) -> tuple[int, ...]:
        return (
            len(self.demands),
            len(self.calls),
            len(self.bindings or ()),
            len(self.repeated_draws),
        )

    def forget_since(self, mark: tuple[int, ...]) -> None:
        """Drop what was learnt from a trial expansion."""
        demands, calls, bindings, draws = mark
        del self.repeated_draws[draws:]
        del self.demands[demands:]
        while len(self.calls) > calls:
            self.calls.popitem()
        if self.bindings:
            del self.bindings[bindings:]

    def step(self, steps: int = 1) -> None:
        self.steps += steps
        if self.steps > MOST_STEPS:
            raise too_large(self.doorway.name, self.doorway.span)

    def place(self, span: Span) -> Place:
        frames = self.prelude_frames
        call = frames[-1].called_at if frames else None
        return Place(span, call if call and call.source is not span.source else None)

    def line(self, span: Span) -> str:
        """Return `File.hb:3` for a message. It names no folder, so modules are reproducible."""
        place = self.place(span).call or span
        file = place.source.path.replace("\\", "/").rpartition("/")[2].replace("{", "")
        return f"{file}:{place.line}"

    def warn(self, code: str, title: str, span: Span, *more: Label, hint: str = "") -> None:
        labels = (*self.place(span).labels(), *more)
        self.program.warnings[warning(code, title, *labels, hint=hint)] = None

    def slip(self, code: str, title: str, span: Span, *more: Label, hint: str) -> None:
        """Refuse a program that has a meaning, but go on to find what else is wrong."""
        labels = (*self.place(span).labels(), *more)
        self.program.slips[slip(code, title, *labels, hint=hint)] = None

    def error(
        self, code: str, title: str, span: Span, *more: Label, hint: str = ""
    ) -> CompileError:
        return error(code, title, *self.place(span).labels(), *more, hint=hint)

    def name(self, value: Value, name: str, weight: int, by: Definition | None = None) -> None:
        """Offer a name for a value's variable. The weightiest offer wins, then the last.

        Any offer by the user's own code, which is by default that in hand, beats the prelude's.
        """
        by = by or (self.stack[-1].definition if self.stack else self.doorway)
        if isinstance(value, Tensor):
            self.offer(value.node, weight if by.module.is_prelude else weight + _USERS_OWN, name)
        elif isinstance(value, Record):  # a name that its tensor has already is likely better
            for key, part in value.items():
                self.name(part, f"{name}.{key}", weight - 1, by)

    def offer(self, node: Node, weight: int, name: str) -> None:
        best, earlier = self.names.get(node, (0, ""))
        if weight < best:
            return
        origin = origin_of(earlier) or self.origins.get(node) or self._origin()
        self.names[node] = (weight, Name(name, None if node.op in _SHARED_BY_ALL else origin))
        if node.op == Op.RESULT:  # one variable holds a carried value and what it ends as
            loop = Loop.of(node.args[0])
            variable = loop.variables[loop.position(node.attr)]
            if weight > self.names.get(variable, (0, ""))[0]:
                self.offer(variable, weight, name)

    def end_call(self, result: Value) -> None:
        """Leave the innermost call, and credit it with what it has made of its result."""
        origin = self._origin()
        given = {each.node for each in tensors(self.stack.pop().arguments)}
        for each in tensors(result):
            if each.node not in given:
                self.origins.setdefault(each.node, origin)

    def _origin(self) -> Origin | None:
        return origin_within(self.program, (each.definition for each in reversed(self.stack)))

    def check(self, holds: Node, message: str | Message | ReadMessage, *values: Node) -> None:
        """Make the doorway raise where `holds` fails. A plain message has `{}` for each value."""
        if isinstance(message, str):
            message = Message(tuple(f"{self.doorway.name}: {message}".split("{}")))
        self.live_reads += 1
        check = build.apply(Op.CHECK, self.live, holds, *values, attr=message)
        self.effects += walk.effective([check])

    def expect(
        self,
        holds: Node,
        parts: Sequence[str],
        values: Sequence[Node],
        span: Span,
        read: Node | None = None,
        is_of_nan: bool = False,
    ) -> None:
        """Make a check whose message goes on to say where it failed.

        The check of a `read` is excused later, wherever what it gave is dropped. If the check
        `is_of_nan`, then `read` is the site that may make one.
        """
        where, shape = f" ({self.line(span)}", widest((holds, *values))
        if shape:
            where += f", at [{', '.join(['{}'] * len(shape))}]"
        found = [build.coordinates(shape, at) for at in range(len(shape))]
        phrases = whereabouts.positions(self.repetitions)
        if is_of_nan:
            phrases = whereabouts.positions_and_arguments(self.stack, self.repetitions)
        for phrase, numbers in phrases:
            where += f", {phrase}"
            found += numbers
        first, *rest = where.split("{}")
        message = Message((*parts[:-1], parts[-1] + first, *rest), after_instance=")")
        if read:
            # Such a loop follows only some branches at a time, and the read may serve the others.
            if any(self.program.recursion.get(x.definition) is Recursion.TAIL for x in self.stack):
                self.dropped.append(read)
            waiting = ReadMessage(message, len(self.loop_spans), is_of_nan)
            self.check(holds, waiting, *values, *found, read)
        else:
            self.check(holds, message, *values, *found)

    def trace(self, parts: Sequence[str], values: Sequence[Node]) -> None:
        """Make the doorway print values between texts."""
        self.live_reads += 1
        self.traces += 1
        # Neither it nor a loop around it may run just once for a whole `for`. So it reads each open
        # index, in a test that always holds and that no law sees through.
        roots = (build.apply(Op.SQRT, each.position) for each in self.indices)
        reads = (build.apply(Op.LE, build.ZERO, root) for root in roots)
        trace = build.apply(Op.TRACE, build.both([self.live, *reads]), *values, attr=_Texts(parts))
        self.effects += walk.effective([trace])

    def node(self, value: Value, span: Span) -> Node:
        """Return a value's node, or refuse a tuple, a record or a function."""
        if isinstance(value, Tensor):
            return value.node
        if isinstance(value, Record):
            hint = f"read a field, as in `r.{value.names[0]}`, or join them all with `flattened`"
            title = f"expected a tensor, found the record {nesting(value)}"
            raise self.error("H304", title, span, hint=hint)
        if not isinstance(value, tuple):
            hint = "call it, with its arguments in parentheses"
            raise self.error("H306", "expected a tensor, found a function", span, hint=hint)
        hint = "take it apart first, with `let (a, b) ≔ … in`"
        title = f"expected a tensor, found the tuple {nesting(value)}"
        raise self.error("H304", title, span, hint=hint)

    def ranked(self, value: Value, axes: int, what: str, span: Span, more: bool = False) -> Node:
        """Return the node of a value that has so many axes, or `more`."""
        node = self.node(value, span)
        if node.rank == axes or (more and node.rank > axes):
            return node
        wanted = "at least " * more + counted(axes, "axis", "axes") if axes else "no axes"
        why = [self.ranked_at[node]] if node in self.ranked_at else []
        raise self.error("H301", f"{what} needs {wanted}, but has {node.rank}", span, *why)

    def not_too_wide(self, node: Node, span: Span) -> Node:
        if node.rank > MOST_AXES:
            raise self.error("H501", f"a tensor may have {MOST_AXES} axes, not {node.rank}", span)
        return node

    def equate(self, a: Node, b: Node, about: str, first: Span, second: Span) -> None:
        if is_ragged(a) or is_ragged(b):
            self._check_length(b, a, False, about, second)
        elif a is not b:
            self._meet(a, b, second)
            self.demands.append(Demand(a, b, False, about, (self.place(first), self.place(second))))

    @contextmanager
    def repeating_reads(self) -> Iterator[None]:
        """Check no read, as the prelude has already made those that matter, with their checks."""
        outer, self.is_repeating_reads = self.is_repeating_reads, True
        try:
            yield
        finally:
            self.is_repeating_reads = outer

    @contextmanager
    def in_field(self, path: str) -> Iterator[None]:
        """Name a field in what is said of sizes that meet. A path through no record names none."""
        outer, self.field_path = self.field_path, path if "." in path else self.field_path
        try:
            yield
        finally:
            self.field_path = outer

    def common_shape(self, nodes: Sequence[Node], span: Span) -> tuple[Node, ...]:
        """Return the shape that nodes broadcast to."""
        shape, name = [], self.field_path.lstrip(".")
        about = f"the field `{name}`" if name else _ENTRY_BY_ENTRY
        for back in range(max(node.rank for node in nodes), 0, -1):
            sizes = dict.fromkeys(node.shape[-back] for node in nodes if node.rank >= back)
            if ragged := next(filter(is_ragged, sizes), None):
                shape.append(ragged)
                for size in sizes:
                    self._check_length(size, ragged, True, about, span)
                continue
            shape.append(build.longest(sizes))
            for a, b in combinations(sizes, 2):
                self._meet(a, b, span)
            for size in sizes:
                if size is not shape[-1] and size is not build.ONE:
                    place = self.place(span)
                    self.demands.append(Demand(size, shape[-1], True, about, (place, place)))
        return tuple(shape)

    def broadcast(self, node: Node, shape: Sequence[Node], about: str, *spans: Span) -> Node:
        """Broadcast a node to the last axes of a shape. There is a span for each of the two."""
        sizes, places = shape[len(shape) - node.rank :], (
            self.place(spans[0]),
            self.place(spans[1]),
        )
        for size, wanted in zip(node.shape[::-1], sizes[::-1], strict=True):
            if is_ragged(size) or is_ragged(wanted):
                self._check_length(size, wanted, True, about, spans[0])
                continue
            self._meet(wanted, size, spans[0])
            self.demands.append(Demand(size, wanted, True, about, places))
        return build.broadcast(node, sizes)

    def aligned(self, nodes: Sequence[Node], span: Span) -> list[Node]:
        """Broadcast nodes so that each one's shape ends their common shape."""
        shape = self.common_shape(nodes, span)
        return [build.broadcast(node, shape[len(shape) - node.rank :]) for node in nodes]

    def entrywise(self, op: Op, nodes: Sequence[Node], span: Span) -> Node:
        operands = self.aligned(nodes, span)
        result = build.apply(op, *operands)
        if any(0 < each.rank < result.rank for each in result.args) and result.op == op:
            self.meetings.setdefault(result, self.place(span))
        if op in (Op.SELECT, Op.AND, Op.OR):
            self.masked += operands
            self.dropped += operands if result.args != tuple(operands) else ()
        return result

    def einsum(self, operands: Sequence[tuple[Node, str]], output: str) -> Node:
        if any(node.kind is Kind.MASK for node, _ in operands):
            self.masked += (node for node, _ in operands)
        return build.einsum(operands, output)

    def _check_length(
        self, size: Node, wanted: Node, may_be_one: bool, about: str, span: Span
    ) -> None:
        """Compare lengths where they meet, since one is ragged. That one is never broadcast."""
        if size is wanted:
            return
        holds = build.apply(Op.EQ, size, wanted)
        if may_be_one and not is_ragged(size):
            holds = build.apply(Op.OR, holds, build.apply(Op.EQ, size, build.ONE))
        parts = (f"{self.doorway.name}: lengths ", " and ", f" disagree in {about}")
        self.expect(holds, parts, [wanted, size], span)

    def _meet(self, a: Node, b: Node, span: Span) -> None:
        """Note a slip if two lengths that must agree have different names in one signature."""
        if clash := next(filter(None, (each.clash(a, b) for each in self._signatures())), None):
            self.program.slips[clash_slip(clash, self.place(span).labels())] = None

    def are_named_alike(self, a: Node, b: Node) -> bool:
        return any(each.share_a_name(a, b) for each in self._signatures())

    def _signatures(self) -> Iterator[AxisNames]:
        """Yield the names that hold here. A local function has those of where it was written."""
        home = None
        for frame in reversed(self.stack[1:]):
            if home in (None, frame.definition):
                home = frame.definition if frame.is_local else None
                if not frame.definition.module.is_prelude:
                    yield frame.axes
        yield from (frame.axes for frame in self.stack[:1])
        yield self.model_axes
