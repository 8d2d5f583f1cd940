"""The scalar lowering's statements for one tensor operation: loops over buffers."""

from collections import Counter as Tally
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from hilbertc.ir import build, walk
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.nodes import Kind, Node
from hilbertc.ir.operations import Op
from hilbertc.ir.primitives import letter_sizes, picked_shape, widest
from hilbertc.targets.code import Code, Lines, tight
from hilbertc.targets.names import Namer
from hilbertc.targets.numba.scalar_terms import Counter, ScalarTerms, product_layout


class TensorLoops:
    """Writes code that fills a `target`: a buffer for a tensor, a variable for a scalar."""

    def __init__(self, terms: ScalarTerms, lines: Lines, namer: Namer) -> None:
        self._terms, self._lines, self._namer = terms, lines, namer
        self._counters: list[Counter] = []
        self._depth = 0

    @contextmanager
    def over(self, sizes: Sequence[Node | str]) -> Iterator[list[str]]:
        """Write loops over some sizes, around what is written meanwhile."""
        outer, self._depth = self._depth, self._depth + len(sizes)
        while len(self._counters) < self._depth:
            self._counters.append(Counter(self._namer.fresh("ijk"[len(self._counters) % 3])))
        with ExitStack() as loops:
            for counter, size in zip(self._counters[outer:], sizes, strict=False):
                count = size if isinstance(size, str) else self._terms.entry(size)
                loops.enter_context(self._lines.under(f"for {counter} in range({count})"))
            yield list(self._counters[outer : self._depth])
        self._depth = outer

    def copy(self, target: str, node: Node, shape: Sequence[Node], kind: Kind) -> None:
        """Fill a target from a value that is stored, or can be spelt entry by entry."""
        terms = self._terms
        if terms.names.get(node) != target:
            with self._entries(shape, self.is_flat(node, tuple(shape))) as at:
                self._lines.add(f"{terms.cell(target, at)} = {terms.entry(node, at, kind)}")

    def together(self, targets: dict[Node, str]) -> None:
        """Compute nodes of one shape in one pass. Each `is_flat`, so reads only its own entry."""
        terms = self._terms

        def inputs(node: Node) -> Sequence[Node]:
            return node.args if node.op in ENTRYWISE and node not in terms.names else ()

        reads = Tally(x for node in targets for x in walk.ordered([node], inputs) if x.rank)
        shared = [x for x, times in reads.items() if times > 1 and x in terms.names]
        with self._entries(next(iter(targets)).shape, flat=True) as at:
            for x in shared:  # LLVM would read it again after each write, which might overlap it
                name = self._namer.fresh(f"{terms.names[x]}_entry")
                self._lines.add(f"{name} = {terms.entry(x, at)}")
                terms.at_hand[x] = name
            for node, target in targets.items():
                self._lines.add(f"{terms.cell(target, at)} = {terms.entry(node, at, node.kind)}")
                terms.names[node] = target
        terms.at_hand.clear()

    @contextmanager
    def _entries(self, shape: Sequence[Node], flat: bool) -> Iterator[list[str]]:
        # One loop over all the entries is vectorised where a short inner one would not be.
        self._terms.flat = flat and len(shape) > 1
        with self.over([self._volume(shape)] if self._terms.flat else shape) as at:
            yield at
        self._terms.flat = False

    def compute(self, target: str, node: Node) -> None:
        match node.op:
            case Op.SCATTER:
                self._scatter(target, node)
            case Op.EINSUM:
                self._einsum(target, node)
            case Op.COUNT | Op.CUMULATE:
                self._running_total(target, node)
            case Op.SEARCH:
                self._search(target, node)
            case Op.STACK:
                for position, item in enumerate(node.args[1:]):
                    with self.over(item.shape) as at:
                        cell = self._terms.cell(target, [str(position), *at])
                        self._lines.add(f"{cell} = {self._terms.real(item, at)}")
            case _:
                self.copy(target, node, node.shape, node.kind)

    def _volume(self, sizes: Sequence[Node]) -> str:
        return " * ".join(tight(self._terms.entry(size), 7) for size in sizes) or "1"

    def is_flat(self, node: Node, shape: tuple[Node, ...], stored: Collection[Node] = ()) -> bool:
        """Return whether a value is made entry by entry from scalars and buffers of one shape."""

        def is_stored(each: Node) -> bool:
            return each in self._terms.names or each in stored

        def inputs(each: Node) -> Sequence[Node]:
            if each.op == Op.BROADCAST and not is_stored(each) and each.args[0].op == Op.CONST:
                return each.args[:1]
            return each.args if each.op in ENTRYWISE and not is_stored(each) else ()

        return all(
            each.op == Op.CONST or inputs(each) or (is_stored(each) and each.shape in ((), shape))
            for each in walk.ordered([node], inputs)
        )

    def _scatter(self, target: str, node: Node) -> None:
        terms, (axes, adds) = self._terms, node.attr
        table, ok, value, *indices = node.args
        self.copy(target, table, node.shape, Kind.REAL)
        shape, depth = picked_shape(table, axes, tuple(indices)), len(widest(tuple(indices)))
        with (
            self.over(shape[:depth]) as outer,
            self._lines.provided([terms.entry(ok, outer)]),
            self.over(shape[depth:]) as inner,
        ):
            cell = terms.cell(target, terms.cell_of(table, axes, indices, outer + inner))
            self._lines.add(f"{cell} {'+=' if adds else '='} {terms.real(value, outer + inner)}")

    def _einsum(self, target: str, node: Node) -> None:
        terms, lines, (inputs, output) = self._terms, self._lines, node.attr
        sizes = letter_sizes(node.args, inputs)
        if (layout := product_layout(node)) and all(x in terms.names for x in node.args):
            left, rows, inner, columns = layout
            a, b = (terms.names[node.args[side]] for side in (left, 1 - left))
            counts = ", ".join(
                self._volume([sizes[c] for c in own]) for own in (rows, inner, columns)
            )
            flips = inputs[left] != rows + inner, inputs[1 - left] != inner + columns
            if output:
                with lines.under(f"if _is_large({counts})"):
                    lines.add(f"_multiply({a}, {b}, {target}, {counts}, {flips[0]}, {flips[1]})")
                with lines.under("else"):
                    self._contract(target, node)
                return
        self._contract(target, node)

    def _contract(self, target: str, node: Node) -> None:
        inputs, output = node.attr
        sizes, kept = letter_sizes(node.args, inputs), self._in_stored_order(node)
        with self.over([sizes[letter] for letter in kept]) as outer:
            at = [outer[kept.index(letter)] for letter in output]
            total = self.summed(node, at, "" if output or node.kind is Kind.MASK else target)
            self._lines.assign([(self._terms.cell(target, at), total)])

    def summed(self, node: Node, place: Sequence[str], total: str = "") -> str:
        """Write the loops that sum one entry of an einsum, and return its spelling."""
        terms, lines, (inputs, output) = self._terms, self._lines, node.attr
        sizes, total = letter_sizes(node.args, inputs), total or self._namer.fresh("total")
        summed = [letter for letter in sizes if letter not in output]
        lines.add(f"{total} = 0.0")
        with self.over([sizes[letter] for letter in summed]) as inner:
            at = dict(zip([*output, *summed], [*place, *inner], strict=True))
            masks, factors = [], []
            for x, letters in zip(node.args, inputs, strict=True):
                own = [at[letter] for letter in letters]
                if x.kind is Kind.MASK:
                    masks.append(terms.entry(x, own))
                else:
                    factors.append(tight(terms.real(x, own), 8))
            with lines.provided(masks):
                lines.add(f"{total} += {' * '.join(factors) or '1.0'}")
        return Code(f"{total} != 0", 3) if node.kind is Kind.MASK else total

    def _in_stored_order(self, node: Node) -> list[str]:
        """Order an einsum's output letters as its widest operand has them in memory."""
        inputs, output = node.attr
        x, letters = max(zip(node.args, inputs, strict=True), key=lambda pair: pair[0].rank)
        if x.op == Op.BROADCAST and x not in self._terms.names:
            letters = [letters[place] for place in x.attr]
        if not set(output) <= set(letters):
            return list(output)
        return sorted(output, key=letters.index)

    def _running_total(self, target: str, node: Node) -> None:
        terms, lines, (x,) = self._terms, self._lines, node.args
        counts = node.op == Op.COUNT
        total = self._namer.fresh("total") if node.rank else target
        with self.over(x.shape[:-1]) as outer:
            lines.add(f"{total} = {'0' if counts else '0.0'}")
            with self.over(x.shape[-1:]) as inner:
                lines.add(
                    f"{total} += {terms.entry(x, outer + inner, None if counts else Kind.REAL)}"
                )
                if not counts:
                    lines.add(f"{terms.cell(target, outer + inner)} = {total}")
            if counts and node.rank:
                lines.add(f"{terms.cell(target, outer)} = {total}")

    def extremes(self, x: Node, targets: dict[Op, str]) -> None:
        """Find `least` of x, or either or both of `most` and `argmax`, in one pass.

        The first NaN ends the pass, which leaves a plain comparison for the other entries. The
        `argmax` of a vector is usually an index that the turn waits for, so it keeps a branch,
        which lets the processor guess it.
        """
        terms, lines, fresh = self._terms, self._lines, self._namer.fresh
        extreme, sign, first = (Op.LEAST, "<", "") if Op.LEAST in targets else (Op.MOST, ">", "-")
        kept = {op: fresh(op) if x.rank > 1 else target for op, target in targets.items()}
        best, entry = kept.get(extreme) or fresh("best"), fresh("entry")
        place = [kept[Op.ARGMAX]] if Op.ARGMAX in kept else []
        with self.over(x.shape[:-1]) as outer:
            lines.assign([(best, f"{first}np.inf"), *((name, "0") for name in place)])
            with self.over(x.shape[-1:]) as inner:
                found = [(best, entry), *((name, inner[0]) for name in place)]
                lines.add(f"{entry} = {terms.real(x, outer + inner)}")
                if place and not outer:
                    with lines.under(f"if not {entry} <= {best}"):
                        lines.assign(found)
                        with lines.under(f"if np.isnan({entry})"):
                            lines.add("break")
                else:
                    with lines.under(f"if np.isnan({entry})"):
                        lines.assign(found[extreme not in kept :])
                        lines.add("break")
                    with lines.under(f"elif {entry} {sign} {best}"):
                        lines.assign(found)
            lines.assign([(terms.cell(targets[op], outer), name) for op, name in kept.items()])

    def _search(self, target: str, node: Node) -> None:
        """Stop at the first running sum above u, but recount if a later weight is negative."""
        terms, lines = self._terms, self._lines
        table, ok, u, *indices = node.args
        row = build.gather(table, ok, dict(enumerate(indices))) if indices else table
        size, below, draw = terms.entry(table.shape[-1]), self._namer.fresh("below"), terms.real(u)
        lines.add(f"{target}, {below} = 0, 0.0")
        with lines.under(f"while {target} < {size}"):
            lines.add(f"{below} += {terms.real(row, [target])}")
            with lines.under(f"if not {below} <= {tight(draw, 4)}"):
                lines.add("break")
            lines.add(f"{target} += 1")
        if _is_never_negative(row):
            return
        with (
            self.over([f"{target} + 1, {size}"]) as later,
            lines.under(f"if {tight(terms.real(row, [str(later[0])]), 4)} < 0"),
        ):
            lines.add(f"{target}, {below} = 0, 0.0")
            with self.over(row.shape) as at:
                lines.add(
                    f"{below} += {terms.real(row, at)}", f"{target} += {below} <= {tight(draw, 4)}"
                )
            lines.add("break")


def _is_never_negative(weights: Node) -> bool:
    def inputs(node: Node) -> Sequence[Node]:
        if node.op == Op.SELECT:
            return node.args[1:]
        if node.op in (Op.GATHER, Op.BROADCAST, Op.SAMPLER):
            return node.args[:1]
        return node.args if node.op in (Op.ADD, Op.MUL, Op.MIN, Op.MAX) else ()

    return all(
        inputs(x)
        or x.op in (Op.ABS, Op.EXP, Op.SQRT)
        or (x.constant or x.low) >= 0
        and (x.op == Op.CONST or x.kind is Kind.WHOLE)
        for x in walk.ordered([weights], inputs)
    )
