"""The state of one doorway's expansion: where it is, and what it has gathered so far."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from hilbertc.check.program import Definition, Program
from hilbertc.check.ranks import MOST_STEPS, too_large
from hilbertc.diagnostics import CompileError, Label, Span, counted, error
from hilbertc.expand.values import Tensor, Value, nesting
from hilbertc.ir import build, walk
from hilbertc.ir.nodes import Node
from hilbertc.ir.operations import Op
from hilbertc.ir.primitives import widest

# What was called, with what, and on which condition, or None if that makes no difference.
Call = tuple[Definition, tuple[Value, ...], Node | None]
KEEP_ONE_LENGTH = "keep one length and mask the entries, as in `(positions(x) < k) · x`"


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
    """Two sizes must be equal or, if `stretches`, the first may be 1 instead."""

    a: Node
    b: Node
    stretches: bool
    about: str
    places: tuple[Place, Place]


@dataclass
class Context:
    """`live` is the condition on which the expression in hand is evaluated at all."""

    program: Program
    doorway: Definition
    checked: bool
    live: Node = build.TRUE
    effects: list[Node] = field(default_factory=list)
    demands: list[Demand] = field(default_factory=list)
    stack: list[tuple[Definition, Span, tuple[Value, ...]]] = field(default_factory=list)
    calls: dict[Call, Value] = field(default_factory=dict)
    live_reads: int = 0  # how often something has been made that holds only where `live` does
    names: dict[Node, tuple[int, str]] = field(default_factory=dict)
    size_names: list[tuple[Node, str, int]] = field(default_factory=list)
    ranked_at: dict[Node, Label] = field(default_factory=dict)
    measured: set[Node] = field(default_factory=set)  # whose `positions` have been taken
    loop_spans: dict[int, Span] = field(default_factory=dict)
    open_loops: list[tuple[int, str]] = field(default_factory=list)
    steps: int = 0
    fields: dict[str, Value] = field(default_factory=dict)  # of the model in hand, if any
    model_sizes: dict[str, tuple[Node, Span]] = field(default_factory=dict)

    def step(self, steps: int = 1) -> None:
        self.steps += steps
        if self.steps > MOST_STEPS:
            raise too_large(self.doorway)

    def place(self, span: Span) -> Place:
        call = None
        for definition, called_at, _ in reversed(self.stack):
            if not definition.module.is_prelude:
                break
            call = called_at
        return Place(span, call if call and call.source is not span.source else None)

    def error(
        self, code: str, title: str, span: Span, *more: Label, hint: str = ""
    ) -> CompileError:
        return error(code, title, *self.place(span).labels(), *more, hint=hint)

    def name(self, value: Value, name: str, weight: int) -> None:
        """Offer a name for a value's variable. The weightiest offer wins, then the last."""
        if isinstance(value, Tensor) and weight >= self.names.get(value.node, (0, ""))[0]:
            self.names[value.node] = (weight, name)

    def check(self, holds: Node, message: str | tuple[str, ...], *values: Node) -> None:
        """Make the doorway raise where `holds` fails. A plain message has `{}` for each value."""
        if isinstance(message, str):
            message = tuple(f"{self.doorway.name}: {message}".split("{}"))
        self.live_reads += 1
        check = build.apply(Op.CHECK, self.live, holds, *values, attr=message)
        self.effects += walk.effective([check])

    def expect(self, holds: Node, parts: Sequence[str], values: Sequence[Node], span: Span) -> None:
        """Make a check of `--checked`, whose message goes on to say where it failed.

        The `{}` that is left at its end is filled at run time, with the instance of the batch.
        """
        place = self.place(span).call or span
        # No folder is named, so that modules are reproducible.
        file = place.source.path.replace("\\", "/").rpartition("/")[2].replace("{", "")
        where, shape = f" ({file}:{place.line}", widest((holds, *values))
        where += f", at [{', '.join(['{}'] * len(shape))}]" * bool(shape)
        found = [
            build.broadcast(build.apply(Op.IOTA, n), shape, [at]) for at, n in enumerate(shape)
        ]
        for loop, name in reversed(self.open_loops):
            where += f", in turn {{}} of `{name}`"
            found.append(build.apply(Op.COUNTER, build.FOREVER, attr=loop))
        first, *rest = where.split("{}")
        pieces = [*parts[:-1], parts[-1] + first, *rest]
        *message, last = pieces
        self.check(holds, (*message, last + "{})"), *values, *found)

    def node(self, value: Value, span: Span) -> Node:
        """Return a value's node, or refuse a tuple."""
        if isinstance(value, Tensor):
            return value.node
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

    def equate(self, a: Node, b: Node, about: str, first: Span, second: Span) -> None:
        if a is not b:
            self.demands.append(Demand(a, b, False, about, (self.place(first), self.place(second))))

    def common_shape(self, nodes: Sequence[Node], span: Span) -> tuple[Node, ...]:
        """Return the shape that nodes broadcast to."""
        shape = []
        for back in range(max(node.rank for node in nodes), 0, -1):
            sizes = dict.fromkeys(node.shape[-back] for node in nodes if node.rank >= back)
            shape.append(build.longest(sizes))
            for size in sizes:
                if size is not shape[-1] and size is not build.ONE:
                    place = self.place(span)
                    about = "values that meet entry by entry"
                    self.demands.append(Demand(size, shape[-1], True, about, (place, place)))
        return tuple(shape)

    def aligned(self, nodes: Sequence[Node], span: Span) -> list[Node]:
        """Stretch nodes so that each one's shape ends their common shape."""
        shape = self.common_shape(nodes, span)
        return [build.broadcast(node, shape[len(shape) - node.rank :]) for node in nodes]

    def entrywise(self, op: Op, nodes: Sequence[Node], span: Span) -> Node:
        return build.apply(op, *self.aligned(nodes, span))
