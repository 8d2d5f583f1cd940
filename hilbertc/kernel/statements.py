"""A kernel's statements. They assume no particular processor."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto

from hilbertc.ir.nodes import Node
from hilbertc.ir.operations import Reduction
from hilbertc.kernel.expressions import ZERO, Buffer, Expression, Variable
from hilbertc.plan.unroll import Unrolling


@dataclass(frozen=True)
class Let:
    variable: Variable
    value: Expression


@dataclass(frozen=True)
class Store:
    """Write or add to an entry, which is named as for `Load`."""

    buffer: Buffer
    at: tuple[Expression, ...]
    value: Expression
    adds: bool = False
    where: Expression | None = None


@dataclass(frozen=True)
class Fill:
    """Make a whole buffer zeros, or a copy of another of its kind and shape."""

    buffer: Buffer
    source: Buffer | None
    where: Expression | None = None


@dataclass(frozen=True)
class Swap:
    """Give `buffer` the memory of `other`, and the reverse. Only if `mutual` is that read again."""

    buffer: Buffer
    other: Buffer
    mutual: bool


@dataclass(frozen=True)
class Declare:
    """From here to the end of its block a buffer is in use, and it begins with no values."""

    buffer: Buffer


@dataclass(frozen=True)
class If:
    condition: Expression
    then: Code
    otherwise: Code = ()


class Order(Enum):
    """What the iterations of a `For` have to do with one another."""

    ITERATIONS = auto()  # each needs the last, and they may be any number
    SERIAL = auto()  # each needs the last, and they are no more than a tensor's entries
    INDEPENDENT = auto()  # they write different entries, and share only the loop's `totals`
    VECTORISED = auto()  # each does `step` independent ones at once


@dataclass(frozen=True)
class Total:
    """A variable that a loop joins its terms into, from the neutral value.

    An argmax keeps the greatest term in `variable`, and its position in `place`.
    """

    how: Reduction
    variable: Variable
    place: Variable | None = None


@dataclass(frozen=True)
class For:
    """Run the body for `variable` from `start` up to `stop`, or for ever if there is none.

    The product of `counts` is the number of iterations. There are none if that is not known.
    `tensor_totals` are the buffers that it only joins terms into. One that `is_part` makes just the
    iterations that lie within the part of the `Parts` around it. One that `is_remainder` makes the
    few that a loop in lanes has left. With a `width` from `ChooseLanes`, it takes that many at
    once, and `step` is only the likeliest number.
    """

    variable: Variable
    stop: Expression | None
    body: Code
    order: Order
    counts: tuple[Node, ...]
    start: Expression = ZERO
    step: int = 1
    totals: tuple[Total, ...] = ()
    unrolling: Unrolling = field(default_factory=Unrolling)
    tensor_totals: tuple[tuple[Reduction, Buffer], ...] = ()
    is_part: bool = False
    is_remainder: bool = False
    width: Variable | None = None


@dataclass(frozen=True)
class ChooseLanes:
    """Give the lanes to one axis of a nest, or to none, once it is known which are short.

    That axis gets a width of `most` or less, and the others 1. Each has its size, and the factor by
    which lanes would speed it up if it were long. If the nest `has_sum`, the choice decides bits.
    No axis gets lanes unless all the sizes `if_short` are.
    """

    widths: tuple[Variable, ...]
    sizes: tuple[Expression, ...]
    gains: tuple[float, ...]
    most: int
    has_sum: bool
    if_short: tuple[Expression, ...] = ()


@dataclass(frozen=True)
class Parts:
    """Cut a nest of about so much `work` into parts, and run the body for each, on any thread.

    A part has a range of each of the `counts`. An axis is cut only if those before it are short.
    Then run `joins` for each part in order, with the values that its body has left.
    """

    counts: tuple[Expression, ...]
    work: Expression
    body: Code
    joins: Code


@dataclass(frozen=True)
class Deferred:
    """An arm of a branch, which need not be built until it is taken."""

    body: Code


@dataclass(frozen=True)
class BreakIf:
    """Leave the loop in whose body this stands directly."""

    condition: Expression


@dataclass(frozen=True)
class Fail:
    """End the kernel with the error of a `check` node.

    With a mask of lanes in `where`, the values are those of its first lane.
    """

    check: Node
    values: tuple[Expression, ...]
    where: Expression | None = None


@dataclass(frozen=True)
class Trace:
    """Print a `trace` node, whose values are in buffers."""

    trace: Node
    values: tuple[Buffer, ...]


@dataclass(frozen=True)
class Report:
    """How far a loop has got: its counter, its stop or 0, and any bound and limit for `form`.

    It is made in every iteration if the loop `is_nested`, as then an inner poll may be the one that
    is due. Otherwise it costs nothing until its own is.
    """

    values: tuple[Expression, ...]
    form: str
    is_nested: bool


@dataclass(frozen=True)
class Poll:
    """Count some operations as done. When enough are, look for an interruption."""

    cost: Expression
    report: Report | None = None


class Routine(Enum):
    """Work on whole buffers that a target supplies. Each writes its first few buffers."""

    MULTIPLY = auto()  # out, a, b; rows, inner, columns, then two strides of a, and two of b
    SOLVE = auto()  # b and a, transposed, and pivots; all are overwritten, b by the solution
    ARGSORT = auto()  # out, spare, x; the row, by its position on all axes but the last
    PREFETCH = auto()  # x; a row of it that will soon be read, or else any number

    @property
    def written(self) -> int:
        return {Routine.MULTIPLY: 1, Routine.SOLVE: 3, Routine.ARGSORT: 2}.get(self, 0)


@dataclass(frozen=True)
class Call:
    """Run a routine, whose cost is the product of `sizes`.

    Where the target has no quick way to do it for these scalars, `otherwise` does the same.
    """

    routine: Routine
    buffers: tuple[Buffer, ...]
    scalars: tuple[Expression, ...]
    sizes: tuple[tuple[Node, Expression], ...]
    otherwise: Code = ()


_Simple = Let | Store | Fill | Swap | Declare | BreakIf | Fail | Trace | Poll | ChooseLanes
Statement = _Simple | If | For | Parts | Deferred | Call
Code = tuple[Statement, ...]


@dataclass(frozen=True)
class Output:
    node: Node
    buffer: Buffer


@dataclass(frozen=True)
class Kernel:
    """What one instance of a stage does, or with a `width` several at once.

    `sizes` are the same for every instance. Then each instance has its `inputs`, the first of which
    are `counts` of loops, and the rows of its `samplers` begin at the variable that goes with each.
    Buffers that are neither inputs nor outputs are scratch.
    """

    title: str
    sizes: dict[Node, Variable]
    counts: tuple[Node, ...]
    inputs: dict[Node, Variable | Buffer]
    samplers: dict[Node, tuple[Buffer, Variable]]
    outputs: tuple[Output, ...]
    body: Code
    width: int = 1

    @property
    def parameters(self) -> list[Variable | Buffer]:
        """Return all that the kernel is given, in the order of its launcher."""
        tables, rows = ([each[at] for each in self.samplers.values()] for at in (0, 1))
        outputs = (each.buffer for each in self.outputs)
        return [*self.sizes.values(), *self.inputs.values(), *rows, *tables, *outputs]

    @property
    def lengths(self) -> list[Variable]:
        """Return the variables by which a launch can tell how long the loops are."""
        counts = (self.inputs[each] for each in self.counts)
        return [*self.sizes.values(), *(x for x in counts if isinstance(x, Variable))]
