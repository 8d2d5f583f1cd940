"""The array lowering's expressions.

A value has its own axes last and any batch axes before them, so one text serves single and
batched calls. A scalar may be an array, a NumPy scalar or a Python number.
"""

from collections import ChainMap
from collections.abc import Sequence

from hilbertc.ir import build, walk
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.nodes import Batching, Function, Kind, Loop, Node
from hilbertc.ir.operations import Op
from hilbertc.ir.primitives import widest
from hilbertc.targets.code import Code, literal, operation, tight, tuple_of
from hilbertc.targets.numpy.windows import window_of

_CALLS = {
    Op.MOST: "_most({})",
    Op.LEAST: "_least({})",
    Op.ARGMAX: "_argmax({})",
    Op.CUMULATE: "_cumulate({})",
}


def overwritten_chain(loop: Loop, variable: Node) -> list[Node]:
    """Return the scatters and inner loops that lead from a carried tensor to its next value.

    If there are any, the loop owns the tensor and changes it in place.
    """
    chain, node = [], loop.nexts[loop.variables.index(variable)]
    while node is not variable:
        if node.op == Op.SCATTER:
            chain.append(node)
            node = node.args[0]
        elif node.op == Op.RESULT and is_owned_result(node):
            chain.append(node.args[0])
            inner = Loop.of(node.args[0])
            node = inner.firsts[inner.position(node.attr)]
        else:
            return []
    # An instance that stops must leave the tensor as it was.
    tested = walk.ordered([*loop.early_effects, loop.go])
    return chain if set(chain).isdisjoint(tested) else []


def is_owned_result(node: Node) -> bool:
    loop = Loop.of(node.args[0])
    return bool(overwritten_chain(loop, loop.variables[loop.position(node.attr)]))


class ArrayTerms:
    """Spells nodes, reading those that are stored by their `names`."""

    def __init__(self, function: Function) -> None:
        self.names: ChainMap[Node, str] = ChainMap()
        self.owned: set[Node] = set()  # what may later be changed in place
        self.unconverted: set[Node] = set()  # parameters left in the caller's dtype
        self._batched = {x.name for x in function.parameters if x.batching is Batching.FREE}
        self._unbatched = {x.name for x in function.parameters} - self._batched

    def is_uniform(self, node: Node) -> bool:
        """Return whether a value can have no batch axes."""
        return node.varies <= self._unbatched

    def term(self, node: Node) -> str:
        return self.names[node] if node in self.names else self.fresh(node)

    def of_kind(self, node: Node, kind: Kind) -> str:
        """Spell a number as a real if `kind` asks for one."""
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
        """Spell a value that is to be kept, and so must not change with its storage."""
        return self._copied(self.of_kind(node, kind), node)

    def shape(self, sizes: Sequence[Node]) -> str:
        return tuple_of(map(self.term, sizes))

    def lifted(self, node: Node, rank: int, code: str | None = None) -> str:
        """Spell a value so that it lines up with one that has more axes of its own."""
        return self._laid(node, code or self.term(node), range(rank - node.rank, rank), rank)

    def index(self, table: Node, axes: tuple[int, ...], indices: Sequence[Node]) -> list[str]:
        depth = len(widest(tuple(indices)))
        given = {axis: self.lifted(x, depth) for axis, x in zip(axes, indices, strict=True)}
        return [given.get(axis, "_ALL") for axis in range(table.rank)]

    def is_plain_index(self, indices: Sequence[Node]) -> bool:
        return all(not index.rank and self.is_uniform(index) for index in indices)

    def subscript(self, table: str, index: list[str]) -> str:
        return f"{tight(table)}[..., {', '.join(':' if x == '_ALL' else x for x in index)}]"

    def options(self, guards: Sequence[str], depth: int) -> str:
        """Spell the keywords of `_pick` and `_update`."""
        where = " & ".join(tight(each, 5 * (len(guards) > 1)) for each in guards)
        return f", where={where}" * bool(guards) + f", depth={depth}" * bool(depth)

    def guards(self, ok: Node, depth: int) -> list[str]:
        return [] if ok is build.TRUE else [self.lifted(ok, depth)]

    def fresh(self, node: Node) -> str:
        """Spell a node from its arguments."""
        args = node.args
        if node.op in ENTRYWISE:
            return self._entrywise(node)
        if node.op in _CALLS:
            return _CALLS[node.op].format(self.real(args[0]))
        match node.op:
            case Op.CONST:
                return literal(node)
            case Op.IOTA:
                return f"np.arange({self.term(args[0])})"
            case Op.LONGEST:
                return f"_longest({', '.join(map(self.term, args))})"
            case Op.COUNT:
                return f"_ones_in({self.term(args[0])})"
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
            case Op.SEARCH if args[0].op == Op.SAMPLER:
                operands = ", ".join([self.real(args[2]), *map(self.term, args[3:])])
                options = self.options(self.guards(args[1], 0), 0)
                return f"{self.term(args[0])}.search({operands}{options})"
        assert node.op == Op.SEARCH, node
        return f"_search({self.real(args[0])}, {self.real(args[2])})"

    def _copied(self, code: str, source: Node) -> str:
        return f"{tight(code)}.copy()" if source in self.owned else code

    def _laid(self, node: Node, code: str, places: Sequence[int], rank: int) -> str:
        """Put a value's axes at `places` among `rank`, with length 1 at the rest."""
        if list(places) != sorted(places):
            order = sorted(range(node.rank), key=places.__getitem__)
            code = f"_permuted({code}, {tuple(order)})"
        index = [":" if axis in places else "None" for axis in range(rank)]
        while self.is_uniform(node) and index and index[0] == "None":
            del index[0]
        if "None" not in index:
            return code
        if not node.rank:
            return f"_lift({code}, {rank})"
        return f"{tight(code)}[..., {', '.join(index[index.index('None') :])}]"

    def _spread(self, node: Node, source: str) -> str:
        laid = self._laid(node.args[0], source, node.attr, node.rank)
        return f"_spread({laid}, {self.shape(node.shape)})"

    def _entrywise(self, node: Node) -> str:
        args, op = node.args, node.op
        # NumPy does the spreading itself, so long as some operand has each axis in full.
        loose = [x.op == Op.BROADCAST and x not in self.names for x in args]
        sources = [x.args[0] if unspread else x for x, unspread in zip(args, loose, strict=True)]
        places = [
            [node.rank - x.rank + axis for axis in (x.attr if unspread else range(x.rank))]
            for x, unspread in zip(args, loose, strict=True)
        ]
        full = {
            place
            for x, own in zip(sources, places, strict=True)
            for size, place in zip(x.shape, own, strict=True)
            if size is node.shape[place]
        }
        # Integers are made real before arithmetic that could overflow, but NumPy mixes the two.
        mixes = op != Op.SELECT and any(x.kind is Kind.REAL for x in args)
        operands = []
        for x, own in zip(sources, places, strict=True):
            as_real = (
                node.kind is Kind.REAL and x.kind is Kind.WHOLE and (x.op == Op.CONST or not mixes)
            )
            operands.append(
                self._laid(x, self.real(x) if as_real else self.term(x), own, node.rank)
            )
            mixes |= as_real and op != Op.SELECT
        template, binding = ENTRYWISE[op].array, ENTRYWISE[op].binding
        if op == Op.DIV and not node.rank and not args[1].constant:
            template, binding = "np.divide({}, {})", 9  # Python's own numbers would raise at 0
        elif op == Op.MIN and node.kind is Kind.WHOLE and not node.rank:
            template = "_smaller({}, {})"
        elif op == Op.SELECT and node.rank:
            template = "np.where({}, {}, {})"
        code = operation(node, template, binding, operands)
        return (
            code if len(full) == node.rank else Code(f"_spread({code}, {self.shape(node.shape)})")
        )

    def _einsum(self, node: Node) -> str:
        inputs, output = node.attr
        operands = [self.term(x) if x.kind is Kind.MASK else self.real(x) for x in node.args]
        code = f'_einsum("{",".join(inputs)}->{output}", {", ".join(operands)})'
        return Code(f"{code} != 0", 3) if node.kind is Kind.MASK else code

    def _gather(self, node: Node) -> str:
        table, ok, *indices = node.args
        if window := window_of(node):
            operands = ", ".join(map(self.term, window))
            code = self._copied(f"_window({operands}, {table.rank})", table)
        elif ok is build.TRUE and self.is_plain_index(indices):
            index = self.index(table, node.attr, indices)
            code = self._copied(self.subscript(self.term(table), index), table)
        else:
            index, depth = self.index(table, node.attr, indices), len(widest(tuple(indices)))
            options = self.options(self.guards(ok, depth), depth)
            code = f"_pick({self.term(table)}, {tuple_of(index)}{options})"
        if table in self.unconverted:
            return f"np.asarray({code}, {'np.bool_' if node.kind is Kind.MASK else 'np.float64'})"
        return code
