"""The scalar lowering's statements for one tensor operation: loops over buffers."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from hilbertc.emit.code import Lines, tight
from hilbertc.emit.naming import Namer
from hilbertc.emit.scalar_terms import Counter, ScalarTerms, product_layout
from hilbertc.ir import build, walk
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.nodes import Kind, Node
from hilbertc.ir.primitives import letter_sizes, picked_shape, widest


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

    @contextmanager
    def when(self, conditions: Sequence[str]) -> Iterator[None]:
        with ExitStack() as guard:
            if conditions := [each for each in conditions if each != "True"]:
                joined = " and ".join(tight(each, 2 * (len(conditions) > 1)) for each in conditions)
                guard.enter_context(self._lines.under(f"if {joined}"))
            yield

    def copy(self, target: str, node: Node, shape: Sequence[Node], kind: Kind) -> None:
        """Fill a target from a value that is stored, or can be spelt entry by entry."""
        terms = self._terms
        if terms.names.get(node) == target:
            return
        # One loop over all the entries is vectorised where a short inner one would not be.
        terms.flat = len(shape) > 1 and self._is_flat(node, tuple(shape))
        sizes: Sequence[Node | str] = [self._volume(shape)] if terms.flat else shape
        with self.over(sizes) as at:
            self._lines.add(f"{terms.cell(target, at)} = {terms.entry(node, at, kind)}")
        terms.flat = False

    def compute(self, target: str, node: Node) -> None:
        match node.op:
            case "scatter":
                self._scatter(target, node)
            case "einsum":
                self._einsum(target, node)
            case "most" | "least" | "argmax" | "count" | "cumulate":
                self._along_rows(target, node)
            case "search":
                self._search(target, node)
            case "stack":
                for position, item in enumerate(node.args[1:]):
                    with self.over(item.shape) as at:
                        cell = self._terms.cell(target, [str(position), *at])
                        self._lines.add(f"{cell} = {self._terms.real(item, at)}")
            case _:
                self.copy(target, node, node.shape, node.kind)

    def _volume(self, sizes: Sequence[Node]) -> str:
        return " * ".join(tight(self._terms.entry(size), 7) for size in sizes) or "1"

    def _is_flat(self, node: Node, shape: tuple[Node, ...]) -> bool:
        def inputs(each: Node) -> Sequence[Node]:
            return each.args if each.op in ENTRYWISE and each not in self._terms.names else ()

        return all(
            each.op == "const"
            or inputs(each)
            or (each in self._terms.names and each.shape in ((), shape))
            for each in walk.ordered([node], inputs)
        )

    def _scatter(self, target: str, node: Node) -> None:
        terms, (axes, adds) = self._terms, node.attr
        table, ok, value, *indices = node.args
        self.copy(target, table, node.shape, Kind.REAL)
        shape, depth = picked_shape(table, axes, tuple(indices)), len(widest(tuple(indices)))
        with (
            self.over(shape[:depth]) as outer,
            self.when([terms.entry(ok, outer)]),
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
        terms, lines, (inputs, output) = self._terms, self._lines, node.attr
        sizes = letter_sizes(node.args, inputs)
        summed = [letter for letter in sizes if letter not in output]
        total = self._namer.fresh("total") if output or node.kind is Kind.MASK else target
        with self.over(node.shape) as outer:
            lines.add(f"{total} = 0.0")
            with self.over([sizes[letter] for letter in summed]) as inner:
                at = dict(zip([*output, *summed], outer + inner, strict=True))
                masks, factors = [], []
                for x, letters in zip(node.args, inputs, strict=True):
                    own = [at[letter] for letter in letters]
                    if x.kind is Kind.MASK:
                        masks.append(terms.entry(x, own))
                    else:
                        factors.append(tight(terms.real(x, own), 8))
                with self.when(masks):
                    lines.add(f"{total} += {' * '.join(factors) or '1.0'}")
            if total != target:
                lines.add(
                    f"{terms.cell(target, outer)} = {total}{' != 0' * (node.kind is Kind.MASK)}"
                )

    def _along_rows(self, target: str, node: Node) -> None:
        terms, lines, (x,) = self._terms, self._lines, node.args
        kept = self._namer.fresh("found") if node.rank else target
        with self.over(x.shape[:-1]) as outer:
            if node.op in ("most", "least", "argmax"):
                self._extreme(kept, node, outer)
            else:
                lines.add(f"{kept} = {'0' if node.op == 'count' else '0.0'}")
                with self.over(x.shape[-1:]) as inner:
                    kind = None if node.op == "count" else Kind.REAL
                    lines.add(f"{kept} += {terms.entry(x, outer + inner, kind)}")
                    if node.op == "cumulate":
                        lines.add(f"{terms.cell(target, outer + inner)} = {kept}")
            if node.op != "cumulate" and node.rank:
                lines.add(f"{terms.cell(target, outer)} = {kept}")

    def _extreme(self, target: str, node: Node, outer: list[str]) -> None:
        """The first NaN ends the loop, which leaves a plain comparison for the other entries."""
        lines, (x,), entry = self._lines, node.args, self._namer.fresh("entry")
        best = self._namer.fresh("best") if node.op == "argmax" else target
        lines.assign(
            list({target: "0", best: "np.inf" if node.op == "least" else "-np.inf"}.items())
        )
        with self.over(x.shape[-1:]) as inner:
            lines.add(f"{entry} = {self._terms.real(x, outer + inner)}")
            found = {target: inner[0], best: entry}
            with lines.under(f"if {entry} != {entry}"):
                lines.add(f"{target} = {found[target]}", "break")
            with lines.under(f"if {entry} {'<' if node.op == 'least' else '>'} {best}"):
                lines.assign(list(found.items()))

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
        if node.op == "select":
            return node.args[1:]
        if node.op in ("gather", "broadcast", "sampler"):
            return node.args[:1]
        return node.args if node.op in ("add", "mul", "min", "max") else ()

    return all(
        inputs(x)
        or x.op in ("abs", "exp", "sqrt")
        or (x.constant or x.low) >= 0
        and (x.op == "const" or x.kind is Kind.WHOLE)
        for x in walk.ordered([weights], inputs)
    )
