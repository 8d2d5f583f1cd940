"""What the array lowering knows as it writes: names, batch shapes, and who owns which storage."""

from abc import ABC, abstractmethod
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from hilbertc.ir import build
from hilbertc.ir.hints import hint_for
from hilbertc.ir.names import Origin, derived, origin_of
from hilbertc.ir.nodes import Function, Loop, Node
from hilbertc.plan.steps import Block, Repeat, Step, defined
from hilbertc.targets.code import Lines, call
from hilbertc.targets.headings import Headings
from hilbertc.targets.numpy.array_terms import ALWAYS, ArrayTerms
from hilbertc.targets.numpy.memo import Memo
from hilbertc.targets.variables import Variables


@dataclass(frozen=True)
class Frame:
    """The batch axes that a value may have: those of a chunk, or else of some parameters."""

    parameters: frozenset[str] = frozenset()
    chunk: str = ""


@dataclass(frozen=True)
class Storage:
    """An array that may be changed in place, and so has all the axes of its frame.

    Only the instances for which all the `masks` hold may change it.
    """

    frame: Frame
    masks: tuple[str, ...] = ()


@dataclass(frozen=True)
class Preamble:
    """The values that exist before an open loop, and a flag for each mask that is tested there."""

    values: Container[Node]
    flags: dict[Node, str] = field(default_factory=dict)


class Writer(ABC):
    """`call` names the doorway's `_Call`."""

    Terms = ArrayTerms

    def __init__(self, function: Function, variables: Variables, call: str) -> None:
        self.function, self.variables, self.call = function, variables, call
        self.terms, self.lines = self.Terms(function, call), Lines()
        self.headings = Headings(self.lines, function.name)
        self.storage: dict[str, Storage] = {}  # by the name of its variable
        self.batched = function.batched
        self.memos: Sequence[Memo] = ()  # of the open loops in which chunks stay the same
        self.guards: Sequence[Node] = ()  # the masks outside which no value is wanted here
        self._frames: list[Frame] = []  # of the loops and chunks that are open
        self._preambles: list[Preamble] = []  # of the loops that are open
        self.made_outside = 0  # how many variables were made before the outermost of those
        self.definitions: list[str] | None = None  # the local functions of an unrolled loop

    @abstractmethod
    def block(self, block: Block) -> None:
        """Write some steps."""

    def fresh_name(self, node: Node, form: str = "{}") -> str:
        return self.variables.new(derived(form, hint_for(self.function, node)))

    def store(self, node: Node, code: str) -> str:
        """Assign a node's variable."""
        name = self.terms.names[node] = self.fresh_name(node)
        self.lines.assign([(name, code)])
        return name

    def stored(self, node: Node) -> str:
        """Return the name of a value that is to be read several times."""
        if node not in self.terms.names:
            self.store(node, self.terms.fresh(node))
        return self.terms.term(node)

    def conditions(self, live: Node) -> list[str]:
        masks = map(self.terms.term, build.conjuncts(live))
        return [mask for mask in masks if mask != ALWAYS]

    @contextmanager
    def scope(self, frame: Frame | None = None) -> Iterator[None]:
        """Forget afterwards the names that are given meanwhile. A loop or a chunk has a frame."""
        outer = self.terms.names, self._frames
        self.terms.names = self.terms.names.new_child()
        if frame and not self._frames:
            self.made_outside = len(self.variables)
        self._frames = [*self._frames, frame] if frame else self._frames
        yield
        self.terms.names, self._frames = outer

    @contextmanager
    def after(self, preamble: Preamble) -> Iterator[None]:
        self._preambles.append(preamble)
        yield
        self._preambles.pop()

    def flag_for(self, mask: Node) -> str | None:
        """Name whether a mask holds everywhere, if that can be found before an open loop."""
        for preamble in self._preambles:
            if mask in preamble.values:
                if mask not in preamble.flags:
                    preamble.flags[mask] = self.fresh_name(mask, "all_{}")
                return preamble.flags[mask]
        return None

    def origin(self, step: Step) -> Origin | None:
        """Return the definition that a step was inlined from, if that is known."""
        nodes = Loop.of(step.node).variables if isinstance(step, Repeat) else defined(step)
        return next(filter(None, (origin_of(hint_for(self.function, x)) for x in nodes)), None)

    @contextmanager
    def remembering(self, *memos: Memo) -> Iterator[None]:
        outer, self.memos = self.memos, memos
        yield
        self.memos = outer

    @contextmanager
    def guarded(self, *masks: Node) -> Iterator[None]:
        outer, self.guards = self.guards, masks
        yield
        self.guards = outer

    def frame_of(self, *nodes: Node) -> Frame:
        if all(map(self.terms.is_uniform, nodes)):
            return Frame()
        if self._frames:
            return self._frames[-1]
        return Frame(self.batched & {name for node in nodes for name in node.varies})

    def shape_of(self, frame: Frame) -> str:
        if frame.chunk:
            return f"{frame.chunk}.shape"
        if frame.parameters == self.batched:
            return self.whole_batch()
        names = [repr(x.name) for x in self.function.parameters if x.name in frame.parameters]
        return call(f"{self.call}.batch_of", *names) if names else "()"

    def batch(self, node: Node) -> str:
        """Print the batch shape that a value can have."""
        return self.shape_of(self.frame_of(node))

    def whole_batch(self) -> str:
        return f"{self.call}.batch"

    def may_overwrite(self, node: Node, frame: Frame) -> bool:
        """Return whether a donor's storage has just the axes of a frame."""
        storage = self.storage.get(self.terms.names.get(node, ""))
        return storage is not None and storage.frame == frame

    def own(self, node: Node, source: Node, frame: Frame, is_donated: bool) -> str:
        """Give a node storage that holds `source`, and is its to change."""
        if is_donated and self.may_overwrite(source, frame):
            self.terms.names[node] = self.terms.term(source)
            self.terms.owned.add(node)
            return self.terms.names[node]
        return self.store_owned(node, self.terms.term(source), frame)

    def store_owned(self, node: Node, code: str, frame: Frame) -> str:
        name = self.store(node, self.copy(code, node.rank, frame))
        self.storage[name] = Storage(frame)
        self.terms.owned.add(node)
        return name

    def copy(self, code: str, rank: int, frame: Frame) -> str:
        return call("_own", code, self.shape_of(frame), str(rank))

    @contextmanager
    def masked(self, names: list[str], mask: str) -> Iterator[None]:
        """Let some storage be changed meanwhile only where a mask holds."""
        outer = {name: self.storage[name] for name in names}
        self.storage |= {name: replace(x, masks=(*x.masks, mask)) for name, x in outer.items()}
        yield
        self.storage |= outer

    @contextmanager
    def sparing(self, nodes: Sequence[Node]) -> Iterator[None]:
        """Let nothing overwrite some values meanwhile, though the schedule would allow it."""
        names = {self.terms.names.get(node, "") for node in nodes}
        spared = {name: self.storage.pop(name) for name in names & self.storage.keys()}
        yield
        self.storage |= spared
