"""The array lowering's comprehensions and reductions: a Python loop over chunks of an index.

See `templates/runtime/chunks.py` for how a chunk lies among the batch axes.
"""

import math
from collections import ChainMap, Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from enum import Enum, auto

from hilbertc.ir import build, walk
from hilbertc.ir.indexed import Binder, hides
from hilbertc.ir.nodes import Node
from hilbertc.ir.operands import Gather
from hilbertc.ir.operations import BINDERS, Op, Reduction
from hilbertc.plan.inputs import live_inputs
from hilbertc.plan.steps import Each
from hilbertc.plan.windows import window_of
from hilbertc.targets.code import DTYPES, Precedence, call, conjunction, joined, tuple_of
from hilbertc.targets.numpy.array_terms import ALWAYS
from hilbertc.targets.numpy.memo import Memo, longest_lived
from hilbertc.targets.numpy.writer import Frame, Writer

_JOINS = {
    Reduction.SUM: ("np.add", "0.0"),
    Reduction.PRODUCT: ("np.multiply", "1.0"),
    Reduction.MOST: ("np.maximum", "-np.inf"),
    Reduction.LEAST: ("np.minimum", "np.inf"),
}


class _Need(Enum):
    """What a value from outside is to a ragged body, which holds only some rows at a time."""

    INDEX = auto()
    SAMPLER = auto()
    TABLE = auto()  # only picked from, and so not copied
    VALUE = auto()


class BinderWriter:
    """Writes one step of binders that share an index."""

    def __init__(self, writer: Writer, step: Each) -> None:
        self._writer, self._step = writer, step
        self._terms, self._lines = writer.terms, writer.lines
        self._binder = Binder.of(step.nodes[0])
        self._values = [node for node in step.nodes if node.op != Op.EVERY]
        # A binder further out may have this level too, if a loop stands between the two.
        self._visible = {
            node: name
            for node, name in self._terms.names.items()
            if max(node.indices, default=-1) < self._binder.level
        }
        self._roots = [each for node in step.nodes for each in Binder.of(node).body]
        reached = walk.ordered(self._roots, lambda x: () if x in self._visible else live_inputs(x))
        self._outside = [x for x in reached if x in self._visible]
        self._inside = [x for x in reached if x not in self._visible]
        self._traces = any(x.op == Op.TRACE for x in self._inside)
        self._is_ragged = not self._terms.is_uniform(self._binder.count)
        self._guards = list(filter(self._can_spare, writer.guards)) if self._is_ragged else []
        self._memo = self._chosen_memo()
        self._frame = self._own_frame()
        if self._traces:  # every instance prints, even if all print the same
            self._frame = Frame(chunk=self._terms.chunk or "", parameters=writer.batched)

    def _own_frame(self) -> Frame:
        """A ragged count inside will meet the guards, so the index must lie left of their axes."""
        writer, counts = self._writer, (Binder.of(x).count for x in self._inside if x.op in BINDERS)
        guards = () if all(map(self._terms.is_uniform, counts)) else writer.guards
        frame = writer.frame_of(*self._step.nodes, *guards)
        if frame.chunk:
            return frame
        return Frame(frame.parameters.union(*(writer.batched & x.varies for x in guards)))

    def _can_spare(self, guard: Node) -> bool:
        """Return whether a mask might rule out rows whose counts are far too large to run."""
        if guard.op == Op.ACTIVE:  # a count that the loop leaves alone was run before it stopped
            return guard.attr in self._binder.count.loops
        test = guard.args[0] if guard not in self._visible and guard.op == Op.NOT else guard
        return test in self._visible and not self._terms.is_uniform(test)

    def _chosen_memo(self) -> Memo | None:
        """Return the memo that is to keep the chunks, if they are the same in each iteration."""
        deciding = [self._binder.index, *self._guards]
        memos = [memo for memo in self._writer.memos if all(map(memo.is_steady, deciding))]
        return longest_lived(memos, self._inside) if memos and not self._traces else None

    def write(self) -> None:
        writer, lines = self._writer, self._lines
        if not self._values and (live := writer.conditions(self._binder.live)):
            with lines.under(f"if _any({conjunction(live)})"):
                self._loop({})
            return
        joiners = {node: writer.fresh_name(node, _joiner_form(node)) for node in self._values}
        for node, name in joiners.items():
            lines.add(f"{name} = {self._joiner(node)}")
        self._loop(joiners)
        for node, name in joiners.items():
            result = f"{name}.result()"
            if writer.shape_of(self._frame) != writer.batch(node):
                result = call("_narrowed", result, writer.batch(node), str(node.rank))
            writer.store(node, result)

    def _joiner(self, node: Node) -> str:
        (body,) = Binder.of(node).body
        shape = self._terms.shape(body.shape)
        if node.op == Op.BUILD:
            return call("_Table", self._terms.term(self._binder.count), shape, DTYPES[node.kind])
        own = [shape] if body.rank else []
        if node.attr is Reduction.ARGMAX:
            return call("_Argmax", *own)
        return call("_Reduction", *_JOINS[node.attr], *own)

    def _loop(self, joiners: dict[Node, str]) -> None:
        chunk = self._writer.fresh_name(self._binder.index)
        writer, memo, chunks = self._writer, self._memo, self._chunks()
        within, uses = self._within(), memo.uses if memo else 0
        outer = () if self._is_ragged else writer.guards
        guards = [each for each in outer if not hides(self._step.nodes[0], [each])]
        with (
            self._lines.apart() as body,
            self._entered(chunk),
            writer.remembering(memo) if memo else writer.remembering(),
            writer.guarded(*guards),
        ):
            self._body(chunk, joiners)
        if memo and (self._is_ragged or memo.uses > uses):
            chunks = call(f"{self._use(memo)}.chunks", str(memo.uses), within, chunks)
        with self._lines.under(f"for {chunk} in {chunks}"):
            self._lines.add(*body)

    def _body(self, chunk: str, joiners: dict[Node, str]) -> None:
        writer, terms, lines, memo = self._writer, self._terms, self._lines, self._memo
        once, always = memo.divide(self._step.body) if memo else ([], self._step.body)
        rows = self._rows_needed() if self._is_ragged else {}
        steady = [x for x, how in rows.items() if once and self._can_keep_rows(x, how)]
        self._select_rows(chunk, {x: how for x, how in rows.items() if x not in steady})
        before = dict(terms.names)
        with lines.apart() as first, writer.remembering():
            self._select_rows(chunk, {x: rows[x] for x in steady})
            writer.block(once)
        made = [node for node, name in terms.names.items() if name != before.get(node)]
        with lines.apart() as rest, terms.noting_reads() as read:
            writer.block(always)
            for node, name in joiners.items():
                (body,) = Binder.of(node).body
                lines.add(call(f"{name}.add", chunk, terms.of_kind(body, node.kind)))
        if memo and (kept := [node for node in made if node in read]):
            self._keep(memo, chunk, first, kept)
        else:
            lines.add(*first)
        lines.add(*rest)

    def _keep(self, memo: Memo, chunk: str, first: list[str], kept: list[Node]) -> None:
        """Write the lines that only the first iteration runs, and recall their values."""
        scalars = [self._terms.term(x) for x in kept if not x.rank]
        tensors = [self._terms.term(x) for x in kept if x.rank]
        listed = tuple_of(tensors) if tensors else None
        with self._lines.under(f"if not {chunk}.kept"):
            self._lines.add(*first)
            self._lines.add(call(f"{self._use(memo)}.keep", chunk, *scalars, tensors=listed))
        self._lines.add(f"{tuple_of([*scalars, *tensors])} = {chunk}.kept")

    def _use(self, memo: Memo) -> str:
        memo.name = memo.name or self._writer.variables.new(memo.hint)
        memo.uses += 1
        return memo.name

    def _within(self) -> str:
        return self._frame.chunk or self._writer.shape_of(self._frame)

    def _chunks(self) -> str:
        within = self._within()
        function = "_ragged_chunks" if self._is_ragged else "_chunks"
        count = self._terms.term(self._binder.count)
        if self._guards:
            count = call("_wanted", count, conjunction([*map(self._terms.term, self._guards)]))
        if self._traces:
            return call(function, count, within, singly="True")
        made = [x.shape for x in self._inside if x.op != Op.BROADCAST or x in self._roots]
        counts = [x.args[0] for x in self._inner_indices()]
        return call(
            function,
            count,
            within,
            entries=self._largest(made),
            inner=self._largest([count] for count in counts),
            row=self._largest(self._rows()),
        )

    def _inner_indices(self) -> list[Node]:
        """Return the indices bound inside this one whose counts are known out here."""
        inner = [Binder.of(x).index for x in self._inside if x.op in BINDERS]
        return [x for x in inner if self._is_known(x.args[0])]

    def _is_known(self, count: Node) -> bool:
        return self._terms.is_uniform(count) and (count in self._visible or count.op == Op.CONST)

    def _rows(self) -> Iterator[list[Node]]:
        """Yield the counts of inner indices that run along a table's rows, where this picks one."""
        inner = self._inner_indices()
        for node in self._inside:
            if node.op == Op.GATHER:
                atoms = [
                    atom
                    for position in Gather.of(node).indices.values()
                    if not position.rank
                    for atom in build.linear(position)[0]
                ]
                if self._binder.index in atoms:
                    later = atoms[atoms.index(self._binder.index) + 1 :]
                    yield [atom.args[0] for atom in later if atom in inner]

    def _largest(self, shapes: Iterable[Iterable[Node]]) -> str | None:
        """Print how many entries the largest of some shapes has, or nothing if that is 1."""
        distinct = dict.fromkeys(tuple(x for x in shape if x is not build.ONE) for shape in shapes)
        kept: list[Counter[Node]] = []
        for sizes in map(Counter, sorted(distinct, key=len, reverse=True)):
            if sizes and not any(sizes <= other for other in kept):
                kept.append(sizes)
        fixed = [sizes for sizes in kept if all(x.op == Op.CONST for x in sizes)]
        products = [
            joined("*", Precedence.PRODUCT, [*map(self._terms.term, sizes.elements())], "1")
            for sizes in kept
            if sizes not in fixed
        ]
        if fixed:
            products.append(str(max(math.prod(x.low for x in each.elements()) for each in fixed)))
        return call("max", *products) if len(products) > 1 else next(iter(products), None)

    @contextmanager
    def _entered(self, chunk: str) -> Iterator[None]:
        terms, index = self._terms, self._binder.index
        outer = terms.chunk, terms.chunks, terms.shared, terms.owned
        with self._writer.scope(Frame(chunk=chunk)):
            terms.names = ChainMap(self._visible | {index: f"{chunk}.index"})
            around = {x: name for x, name in terms.chunks.items() if x in self._visible}
            terms.chunk, terms.chunks = chunk, around | {index: chunk}
            # Nothing from outside changes while the chunks run.
            terms.shared, terms.owned = set(terms.shared), set()
            yield
        terms.chunk, terms.chunks, terms.shared, terms.owned = outer

    def _rows_needed(self) -> dict[Node, _Need]:
        """Return what the body reads from outside that differs between the rows of a chunk."""
        whole = set(self._roots)
        for node in self._inside:
            is_picked = node.op == Op.GATHER and not window_of(node)
            whole.update(node.args[1:] if is_picked else live_inputs(node))

        def need(node: Node) -> _Need:
            if node in self._terms.chunks:
                return _Need.INDEX
            if node.op == Op.SAMPLER:
                return _Need.SAMPLER
            return _Need.VALUE if node in whole else _Need.TABLE

        varying = [x for x in self._outside if not self._terms.is_uniform(x)]
        return {x: need(x) for x in varying if x.op != Op.COUNTER and self._visible[x] != ALWAYS}

    def _can_keep_rows(self, node: Node, need: _Need) -> bool:
        return need is _Need.VALUE and self._memo is not None and self._memo.is_steady(node)

    def _select_rows(self, chunk: str, needs: dict[Node, _Need]) -> None:
        """Rebind values from outside, to just the rows that a chunk holds."""
        terms = self._terms
        for node, need in needs.items():
            if need is _Need.INDEX:
                terms.names[node] = f"{chunk}.indices[{terms.chunks[node]}]"
            elif need is _Need.SAMPLER:
                self._rebind(node, call(f"{terms.term(node)}.of", f"{chunk}.of"))
            elif need is _Need.TABLE:
                self._rebind(node, call(f"{chunk}.shared", terms.term(node), str(node.rank)))
                terms.shared.add(node)
            else:
                rank = [str(node.rank)] if node.rank else []
                self._rebind(node, call(f"{chunk}.of", terms.term(node), *rank))

    def _rebind(self, node: Node, code: str) -> None:
        name = self._terms.names[node] = self._writer.fresh_name(node, "{}_here")
        self._lines.add(f"{name} = {code}")


def _joiner_form(node: Node) -> str:
    """Return the pattern of the name for what gathers a binder's values."""
    if node.op == Op.BUILD:
        return "{}_rows" if node.rank > 1 else "{}_entries"
    return "{}_so_far"
