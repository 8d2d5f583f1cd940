"""The array lowering's expressions.

A value has its own axes last and any batch axes before them, so one text serves single and
batched calls. A scalar may be an array, a NumPy scalar or a Python number.
"""

from collections import ChainMap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from hilbertc.ir import build
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.nodes import Function, Kind, Node
from hilbertc.ir.operands import Gather, Search
from hilbertc.ir.operations import Op
from hilbertc.ir.primitives import widest
from hilbertc.plan.windows import window_of
from hilbertc.targets.code import (
    Code,
    Precedence,
    call,
    conjunction,
    filled,
    literal,
    operation,
    parenthesise,
    tuple_of,
)
from hilbertc.targets.numpy.syntax import syntax_of

ALWAYS = "True"  # the name of the mask of a loop that every instance runs to its end
_OF_REALS = {
    Op.MOST: "_most({})",
    Op.LEAST: "_least({})",
    Op.ARGMAX: "_argmax({})",
    Op.ARGSORT: 'np.argsort({}, kind="stable")',
    Op.CUMULATE: "_cumulate({})",
}
_OPPOSITES = {Op.EQ: Op.NE, Op.NE: Op.EQ}
_OF_MASKS = {
    Op.MOST: "_extreme_flag(np.logical_or, {}, -np.inf)",
    Op.LEAST: "_extreme_flag(np.logical_and, {}, np.inf)",
    Op.ARGMAX: "_argmax({})",
}


class ArrayTerms:
    """Prints nodes, reading those that are stored by their `names`."""

    def __init__(self, function: Function, call: str = "") -> None:
        self._call = call  # the name of the doorway's `_Call`
        self.names: ChainMap[Node, str] = ChainMap()
        self.read: set[Node] = set()  # whose names have been used
        self.owned: set[Node] = set()  # what may later be changed in place
        self.reread: set[Node] = set()  # the single entries that an iteration reads many times
        self.unconverted: set[Node] = set()  # parameters left in the caller's dtype
        self.chunk = ""  # the innermost one, inside a binder
        self.chunks: dict[Node, str] = {}  # by index
        self.shared: set[Node] = set()  # tables that only a chunk can read
        self._checks: dict[Node, list[Node]] = {}  # by each mask that they require
        self._unbatched = function.unbatched

    def is_uniform(self, node: Node) -> bool:
        """Return whether a value can have no batch axes."""
        return node.varies <= self._unbatched

    def note_passed(self, check: Node) -> None:
        """Note a check that every instance has passed. Its entry in `names` limits its scope."""
        self.names[check] = ""
        for mask in build.conjuncts(check.args[1]):
            self._checks.setdefault(mask, []).append(check)

    def has_passed(self, guard: Node) -> bool:
        """Return whether a guard is known to hold everywhere."""
        checks = (self._checks.get(mask, ()) for mask in build.conjuncts(guard))
        return all(any(x in self.names for x in each) for each in checks)

    def term(self, node: Node) -> str:
        if node not in self.names:
            return self.fresh(node)
        self.read.add(node)
        return self.names[node]

    def passed_on(self, node: Node) -> str:
        """Print a value that goes to a kernel or to the caller, and so may stay where it is."""
        return self.term(node)

    @contextmanager
    def noting_reads(self) -> Iterator[set[Node]]:
        """Collect the nodes whose names are used meanwhile."""
        outer, self.read = self.read, set()
        yield self.read
        outer |= self.read
        self.read = outer

    def of_kind(self, node: Node, kind: Kind) -> str:
        """Print a number as a real if `kind` asks for one."""
        if kind is not Kind.REAL or node.kind is Kind.REAL:
            return self.term(node)
        if node.op == Op.CONST:
            return literal(node, kind)
        if node.op == Op.BROADCAST and node not in self.names:
            return self._spread(node, self.of_kind(node.args[0], kind))
        is_mask = node.op == Op.NUMBER and node not in self.names
        return f"_cast({self.term(node.args[0] if is_mask else node)}, np.float64)"

    def real(self, node: Node) -> str:
        return self.of_kind(node, Kind.REAL)

    def detached(self, node: Node, kind: Kind) -> str:
        """Print a value that is to be kept, and so must not change with its storage."""
        return self._copied(self.of_kind(node, kind), node)

    def shape(self, sizes: Sequence[Node]) -> str:
        return tuple_of(map(self.term, sizes))

    def lifted(self, node: Node, rank: int) -> str:
        """Print a value so that it lines up with one that has more axes of its own."""
        return self._laid(node, self.term(node), range(rank - node.rank, rank), rank)

    def index(self, table: Node, indices: dict[int, Node], whole_axis: str = "_ALL") -> list[str]:
        """Print an item for each of a table's axes."""
        depth = len(widest(tuple(indices.values())))
        given = {axis: self.lifted(x, depth) for axis, x in indices.items()}
        return [given.get(axis, whole_axis) for axis in range(table.rank)]

    def is_plain_index(self, indices: dict[int, Node]) -> bool:
        return all(not index.rank and self.is_uniform(index) for index in indices.values())

    def subscript(self, name: str, table: Node, indices: dict[int, Node]) -> str:
        return f"{parenthesise(name)}[..., {', '.join(self.index(table, indices, ':'))}]"

    def options(self, ok: Node, depth: int, *masks: str) -> dict[str, str | int | None]:
        """Print the keywords of `_pick` and its like. Each of the `masks` is an instance's."""
        guards = [] if self.has_passed(ok) else [self.lifted(ok, depth)]
        guards += [f"_lift({mask}, {depth})" if depth else mask for mask in masks]
        return {"where": conjunction(guards) if guards else None, "depth": depth or None}

    def fresh(self, node: Node) -> str:
        """Print a node from its arguments."""
        args = node.args
        if node.op in ENTRYWISE:
            return self._entrywise(node)
        if node.op in _OF_MASKS and args[0].op == Op.NUMBER and args[0] not in self.names:
            return _OF_MASKS[node.op].format(self.term(args[0].args[0]))
        if node.op in _OF_REALS:
            return _OF_REALS[node.op].format(self.real(args[0]))
        match node.op:
            case Op.CONST:
                return literal(node)
            case Op.IOTA:
                return f"np.arange({self.term(args[0])})"
            case Op.LONGEST:
                return call("_longest", *map(self.term, args))
            case Op.COUNT:
                return f"_ones_in({self.term(args[0])})"
            case Op.OVERALL:
                return call(f"{self._call}.overall", self.term(args[0]))
            case Op.NONZERO:
                return f"_nonzero({self.term(args[0])})"
            case Op.BROADCAST:
                return self._spread(node, self.detached(args[0], node.kind))
            case Op.STACK:
                items = f"[{', '.join(map(self.real, args[1:]))}]"
                plain = all(map(self.is_uniform, args))
                return f"np.array({items})" if plain else f"_stack({items}, {node.rank - 1})"
            case Op.EINSUM:
                return self._einsum(node)
            case Op.SOLVE:
                return f"_solve({self.real(args[0])}, {self.real(args[1])}, {node.rank})"
            case Op.GAUSSIAN:
                return f"_gaussian({self.term(args[0])}, {node.attr}, {self.shape(node.shape)})"
            case Op.GATHER:
                return self._gather(node)
            case Op.SAMPLER:
                return f"_Sampler({self.detached(args[0], Kind.REAL)}, {node.rank})"
            case Op.SEARCH:
                return self._search(Search.of(node))
        raise AssertionError(f"{node!r} has no syntax, and was not stored")

    def _copied(self, code: str, source: Node) -> str:
        return f"{parenthesise(code)}.copy()" if source in self.owned else code

    def _laid(self, node: Node, code: str, places: Sequence[int], rank: int) -> str:
        """Put a value's axes at `places` among `rank`, with length 1 at the rest."""
        if list(places) != sorted(places):
            order = sorted(range(node.rank), key=places.__getitem__)
            code = f"_permuted({code}, {tuple(order)})"
        first = min(places, default=rank) if self.is_uniform(node) else 0
        added = [axis for axis in range(first, rank) if axis not in places]
        if not added:
            return code
        if not node.rank:
            return f"_lift({code}, {rank})"
        index = (":" if axis in places else "None" for axis in range(added[0], rank))
        return f"{parenthesise(code)}[..., {', '.join(index)}]"

    def _spread(self, node: Node, source: str) -> str:
        laid = self._laid(node.args[0], source, node.attr, node.rank)
        return f"_spread({laid}, {self.shape(node.shape)})"

    def _unspread(self, operand: Node, rank: int) -> tuple[Node, list[int]]:
        """Return what an operand spreads, if anything, and where its axes lie among `rank`."""
        skipped = rank - operand.rank
        if operand.op == Op.BROADCAST and operand not in self.names:
            return operand.args[0], [skipped + axis for axis in operand.attr]
        return operand, list(range(skipped, rank))

    def _entrywise(self, node: Node) -> str:
        if node.op == Op.SELECT and self.names.get(node.args[0]) == ALWAYS:
            return self.detached(build.broadcast(node.args[1], node.shape), node.kind)
        if node.op == Op.NOT and (test := node.args[0]).op in _OPPOSITES and test not in self.names:
            return self.fresh(build.apply(_OPPOSITES[test.op], *test.args))
        if node.op == Op.EQ and node.args[0] is node.args[1] and node.args[0] in self.unconverted:
            # `np.isnan` would first convert booleans or integers.
            return call("np.equal", *map(self.term, node.args))
        if node.op == Op.EQ and node.args[0] is node.args[1] and node.loops and not node.rank:
            return call("_not_nan", self.term(node.args[0]))
        sources = [self._unspread(arg, node.rank) for arg in node.args]
        # Integers are made real before arithmetic that could overflow, but NumPy mixes the two.
        mixes = node.op != Op.SELECT and any(x.kind is Kind.REAL for x in node.args)
        operands = []
        for x, places in sources:
            is_converted = node.kind is Kind.REAL and x.kind is Kind.INTEGER
            as_real = is_converted and (x.op == Op.CONST or not mixes)
            code = self.real(x) if as_real else self.term(x)
            operands.append(self._laid(x, code, places, node.rank))
            mixes |= as_real and node.op != Op.SELECT
        if node.op == Op.AND and not node.rank and ALWAYS in operands:
            return operands[operands[0] == ALWAYS]
        result = operation(node, *syntax_of(node), operands)
        # NumPy does the spreading itself, so long as some operand has each axis in full.
        full = {
            place
            for x, places in sources
            for size, place in zip(x.shape, places, strict=True)
            if size is node.shape[place]
        }
        return result if len(full) == node.rank else call("_spread", result, self.shape(node.shape))

    def _einsum(self, node: Node) -> str:
        inputs, output = node.attr
        operands = [self.term(x) if x.kind is Kind.MASK else self.real(x) for x in node.args]
        code = call("_einsum", f'"{",".join(inputs)}->{output}"', *operands)
        return Code(f"{code} != 0", Precedence.COMPARISON) if node.kind is Kind.MASK else code

    def _search(self, search: Search) -> str:
        draw, options = self.real(search.draw), self.options(search.ok, 0)
        if search.table.op == Op.SAMPLER:
            method = f"{self.term(search.table)}.search"
            return call(method, draw, *map(self.term, search.indices), **options)
        assert not search.indices, "only a sampler is searched by row"
        return call("_search", self.real(search.table), draw)

    def _gather(self, node: Node) -> str:
        table, ok, indices = gather = Gather.of(node)
        if window := window_of(node):
            code = self._copied(call("_window", *map(self.term, window), str(table.rank)), table)
        elif table in self.shared or any(map(self._is_sliced, indices.values())):
            code = self._copied(self._read(gather), table)
        elif ok is build.TRUE and self.is_plain_index(indices):
            code = self._copied(view := self.subscript(self.term(table), table, indices), table)
            if node in self.reread and code == view and not self.is_uniform(table):
                code = call("_side_by_side", view)
        else:
            index = tuple_of(self.index(table, indices))
            code = call("_pick", self.term(table), index, **self.options(ok, gather.depth))
        if table in self.unconverted:
            return f"np.asarray({code}, {'np.bool_' if node.kind is Kind.MASK else 'np.float64'})"
        return code

    def _read(self, gather: Gather) -> str:
        """Print a gather for the innermost chunk, which takes a slice where it can."""

        def item(index: Node | None) -> str:
            if index is None:
                return "_ALL"
            if gather.depth or not self._is_sliced(index):
                return self.lifted(index, gather.depth)
            chunk, offset = self._shift(index)
            return tuple_of([chunk, offset]) if offset else chunk

        items = [item(gather.indices.get(axis)) for axis in range(gather.table.rank)]
        options = self.options(gather.ok, gather.depth)
        return call(f"{self.chunk}.read", self.term(gather.table), *items, **options)

    def _is_sliced(self, position: Node) -> bool:
        """Return whether a position is an index, perhaps with something added."""
        if position in self.chunks:
            return True
        if position.rank or position in self.names or position.op not in (Op.ADD, Op.SUB):
            return False
        return any(map(self._is_sliced, position.args[: 2 if position.op == Op.ADD else 1]))

    def _shift(self, position: Node) -> tuple[str, str]:
        """Print such a position as a chunk and an offset, which may be empty."""
        if position in self.chunks:
            return self.chunks[position], ""
        base, step = position.args
        if not self._is_sliced(base):
            base, step = step, base
        chunk, offset = self._shift(base)
        if offset:
            return chunk, filled(*syntax_of(position), [offset, self.term(step)])
        if position.op == Op.SUB:
            return chunk, filled("-{}", Precedence.UNARY, [self.term(step)])
        return chunk, self.term(step)
