"""The node type, and the forms that are built from nodes.

Nodes are pure, total and interned: equal nodes are one object, any node may be computed early or
needlessly, and none raises. What can fail is a `check`, which runs only where it is listed as an
effect, of the function, of a loop or of an `every`.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum
from itertools import pairwise
from typing import Any

from hilbertc.diagnostics import Label, Span
from hilbertc.ir.operations import Op
from hilbertc.memoising import cached_property
from hilbertc.nesting import Record, leaves

# Integer values are held as int64 only while float64 would hold them exactly too.
EXACT = 2**53
LARGEST_SIZE = 2**48
LARGEST_COUNT = 2**50
MOST_FIXED_POINT_ITERATIONS = 1_000_000
IN_LOOP = "*"
IN_INDEX = "#"


class Kind(Enum):
    """How a value is held. Every value means a float64; the kind records what is proved of it."""

    REAL = "real"
    INTEGER = "integer"
    MASK = "mask"


@dataclass(slots=True)
class Type:
    """A kind and a shape, whose sizes are integer scalar nodes. `low … high` bounds integers."""

    kind: Kind
    shape: tuple[Node, ...] = ()
    low: int = 0
    high: int = 0


@dataclass(eq=False, repr=False, slots=True, weakref_slot=True)
class Node:
    """One operation. Make nodes with `build`, never directly, and never change one.

    It is not frozen only because that would make it five times as slow to create.
    """

    op: Op
    args: tuple[Node, ...]
    attr: Any
    kind: Kind
    shape: tuple[Node, ...]
    low: int
    high: int
    loops: frozenset[int]  # the loops whose variables it reads
    indices: frozenset[int]  # the levels of the indices that it reads and does not bind
    # The parameters it reads, with IN_LOOP if it reads a loop's state and IN_INDEX if an index.
    varies: frozenset[str]
    key: int  # orders nodes the same way in every run
    linear: tuple[dict[Node, int], int] | None  # an integer scalar as Σ factor · atom + constant
    rank: int
    constant: float | None

    def __repr__(self) -> str:
        return f"<{self.op} {self.attr if self.attr is not None else ''} rank {self.rank}>"


@dataclass(frozen=True)
class LoopLabel:
    """A loop's identity, and how its node's arguments are divided."""

    id: int
    name: str
    carried: int
    early_effects: int
    is_fixed_point: bool = field(default=False, repr=False)


@dataclass(frozen=True)
class Loop:
    """The parts of a `loop` node.

    Where `live` holds, for `counter` in 0 … `count` − 1: run `early_effects`, stop unless `go`,
    run `effects`, and give `variables` their `nexts`. A conditional loop's count is `inf`.
    If it `is_fixed_point`, its results are differentiated as solutions of `variables` = `nexts`.
    """

    id: int
    name: str
    live: Node
    count: Node
    counter: Node
    go: Node
    variables: tuple[Node, ...]
    firsts: tuple[Node, ...]
    nexts: tuple[Node, ...]
    early_effects: tuple[Node, ...]
    effects: tuple[Node, ...]
    is_fixed_point: bool = False

    @staticmethod
    def of(node: Node) -> Loop:
        return Loop.unpack(node.args, node.attr)

    @staticmethod
    def unpack(args: tuple[Node, ...], label: LoopLabel) -> Loop:
        live, count, counter, go, *rest = args
        n = label.carried
        cuts = [0, n, 2 * n, 3 * n, 3 * n + label.early_effects, len(rest)]
        variables, firsts, nexts, early, late = (tuple(rest[a:b]) for a, b in pairwise(cuts))
        head = (label.id, label.name, live, count, counter, go)
        return Loop(*head, variables, firsts, nexts, early, late, label.is_fixed_point)

    @property
    def is_counted(self) -> bool:
        return self.count.kind is Kind.INTEGER

    @property
    def is_idle(self) -> bool:
        """Whether it is known to make no iteration."""
        return self.live.constant == 0 or (self.is_counted and self.count.high <= 0)

    @property
    def iteration(self) -> tuple[Node, ...]:
        """All that one iteration computes, in order."""
        return (*self.early_effects, self.go, *self.effects, *self.nexts)

    def position(self, slot: int) -> int:
        return [variable.attr.slot for variable in self.variables].index(slot)


@dataclass(frozen=True)
class Carried:
    """Which value of which loop a `carried` node stands for. An integer lies within ±`limit`."""

    loop: int
    slot: int
    kind: Kind
    limit: int = 0


@dataclass(frozen=True)
class Message:
    """What a `check` says when it fails: its values, with one of the `parts` on either side.

    If there is text `after_instance`, the message goes on to name the instance of a batch.
    """

    parts: tuple[str, ...]
    after_instance: str | None = None


class Batching(Enum):
    """What a call may do with a parameter's leading axes."""

    FREE = "they are batch axes"
    LOOPED = "they are batch axes, but it decides a size, so instances run one by one"
    NONE = "it takes none, because it decides the shape of a result"
    AMBIGUOUS = "it takes none, because its rank is a guess"


@dataclass(frozen=True)
class Parameter:
    """A doorway's parameter. If it `broadcasts`, an argument may lack leading axes.

    If the program uses it as an index, `indexes` is the size of that axis, as in a signature.
    """

    name: str
    node: Node
    broadcasts: bool
    batching: Batching
    indexes: str = ""


# Tuples and records, with a text for each tensor.
Texts = str | Record | tuple["Texts", ...]


@dataclass(frozen=True)
class Argument:
    """What a caller gives for one of a doorway's own parameters, which may be a nest.

    `paths` names the `Parameter` for each tensor in it. If it `is_open`, a record may have other
    fields too, unless that is `flattened`: each of those comes with whether its order matters.
    The `default` is a function of the earlier arguments that it `reads`.
    """

    name: str
    paths: Texts
    is_open: bool = False
    default: Function | None = None
    reads: tuple[int, ...] = ()
    flattened: tuple[tuple[str, bool], ...] = ()


@dataclass(frozen=True)
class Watch:
    """What a progress bar shows of a solver: a variable of its loop, and what that must fall to.

    `form` has `{}` for each. Nothing else reads a variable that `is_extra`.
    """

    bound: Node
    limit: Node
    form: str
    is_extra: bool


class Roots(tuple[Node, ...]):
    """The roots of a function. Most passes start from all its nodes, so a walk leaves them here."""

    ordered: list[Node] | None = None


@dataclass(frozen=True)
class Function:
    """One doorway. `dtypes` nests as the result does, and `results` are its leaves."""

    name: str
    span: Span
    parameters: tuple[Parameter, ...]
    effects: tuple[Node, ...]
    results: tuple[Node, ...]
    dtypes: Texts
    names: dict[Node, str] = field(repr=False)
    loop_spans: dict[int, Span] = field(repr=False)
    # By position: how many axes a result keeps however short the arguments that broadcast are.
    least_ranks: dict[int, int] = field(default_factory=dict, repr=False)
    # The sizes of what derivatives are taken by, whose axes come last in their results.
    variable_sizes: frozenset[Node] = field(default=frozenset(), repr=False)
    arguments: tuple[Argument, ...] = field(default=(), repr=False)
    # Where each `derivative` node was asked for, as expansion left it.
    derivatives: dict[Node, tuple[Label, ...]] = field(default_factory=dict, repr=False)
    # By loop. These are found last, and no rewrite keeps them up to date.
    watches: dict[int, Watch] = field(default_factory=dict, repr=False)

    @property
    def batched(self) -> frozenset[str]:
        """Return the names of the parameters that may differ within a batch that runs at once."""
        return frozenset(x.name for x in self.parameters if x.batching is Batching.FREE)

    @cached_property
    def unbatched(self) -> frozenset[str]:
        return frozenset(x.name for x in self.parameters) - self.batched

    @cached_property
    def roots(self) -> tuple[Node, ...]:
        return Roots((*self.effects, *self.results))

    @property
    def is_constant(self) -> bool:
        """Whether it gives only numbers that are known, and checks nothing."""
        return not self.effects and all(each.op == Op.CONST for each in self.results)

    @property
    def own_parameters(self) -> list[Parameter]:
        """Those that a caller gives. Any others come first, and are a model's fields."""
        paths = set(leaves(tuple(each.paths for each in self.arguments)))
        return [each for each in self.parameters if each.name in paths]
