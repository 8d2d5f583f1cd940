"""A schedule's steps, and the policy by which a target shapes them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from hilbertc.ir.indexed import Binder
from hilbertc.ir.nodes import Node


@dataclass
class Compute:
    """Evaluate a node, into the storage of `donor` if it has one.

    A check's `operands` are the steps that only it needs. They run only where its condition holds.
    """

    node: Node
    donor: Node | None = None
    operands: "Block" = field(default_factory=list)


@dataclass
class Branch:
    """Evaluate selects with one scalar condition. Each arm runs only if it is taken."""

    selects: list[Node]
    arms: tuple["Block", "Block"]
    donors: dict[Node, Node] = field(default_factory=dict)


@dataclass
class Repeat:
    """Run a loop. `donors` are the first values that it may overwrite."""

    node: Node
    test: "Block"
    body: "Block"
    donors: set[Node] = field(default_factory=set)


@dataclass
class Each:
    """Run `body` for each value of an index, and so evaluate some binders that share it.

    At most one is an `every`. Its effects are steps of the body, and their own conditions include
    that of the `every`.
    """

    nodes: list[Node]
    body: "Block"

    @property
    def index(self) -> Node:
        return Binder.of(self.nodes[0]).index


@dataclass
class Stage:
    """Run some steps as one kernel, which `reads` stored values and gives its `results`.

    Those that are `returned` are read by nothing but the doorway's caller.
    """

    steps: "Block"
    reads: list[Node]
    results: list[Node]
    returned: frozenset[Node]


Step = Compute | Branch | Repeat | Each | Stage
Block = list[Step]


class Policy(Protocol):
    def inputs(self, node: Node) -> list[Node]:
        """What must be known to print a node: `live_inputs`, unless it has a short cut."""

    def is_free(self, node: Node) -> bool:
        """Whether a node is inlined wherever it is used, and never stored."""

    def is_stored(self, node: Node, users: Sequence[Node], depth: int) -> bool:
        """Whether a node needs a statement, given that its expression is `depth` deep."""

    def is_branch(self, select: Node) -> bool:
        """Whether a select with a scalar condition is worth an `if`."""

    def donors(self, node: Node, is_inline: Callable[[Node], bool]) -> Sequence[Node]:
        """The operands that a node could overwrite, were they owned and no longer needed."""

    def owns(self, node: Node) -> bool:
        """Whether the storage of a stored node, or of a carried one, is its alone."""


def defined(step: Step) -> list[Node]:
    """Return the nodes that a step evaluates."""
    if isinstance(step, Branch):
        return step.selects
    if isinstance(step, Stage):
        return [node for each in step.steps for node in defined(each)]
    return step.nodes if isinstance(step, Each) else [step.node]


def blocks_of(step: Step) -> tuple[Block, ...]:
    match step:
        case Branch():
            return step.arms
        case Repeat():
            return step.test, step.body
        case Each():
            return (step.body,)
        case Stage():
            return (step.steps,)
    return (step.operands,) if step.operands else ()


def nested(block: Block) -> list[Step]:
    """Return every step of a block, at any depth."""
    steps: list[Step] = []
    for step in block:
        steps += [step, *(each for inner in blocks_of(step) for each in nested(inner))]
    return steps
