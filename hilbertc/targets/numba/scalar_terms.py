"""The scalar lowering's expressions: one entry of a value at a time.

A tensor that is not stored is never made. Its entries are worked out where they are read, which
fuses chains of operations into the loop that consumes them.
"""

from collections import ChainMap
from collections.abc import Callable, Sequence

from hilbertc.ir import build, walk
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.nodes import Function, Kind, Node
from hilbertc.ir.operations import Op
from hilbertc.ir.primitives import free_axes, letter_sizes, widest
from hilbertc.plan.inputs import live_inputs
from hilbertc.plan.steps import Policy
from hilbertc.targets.code import Code, literal, operation, tight
from hilbertc.targets.numba.streams import streamed

_FUSED = frozenset({*ENTRYWISE, Op.GATHER, Op.BROADCAST, Op.IOTA, Op.SAMPLER})
_COSTLY = frozenset({Op.DIV, Op.POW, Op.MOD, Op.SQRT, Op.EXP, Op.LN, Op.SIN, Op.COS, Op.TAN})
_DEEPEST_TERM = 6
_LOGIC = {Op.AND: ("{} and {}", 2), Op.OR: ("{} or {}", 1), Op.NOT: ("not {}", 2)}


class Counter(str):
    """The variable of a `for` over a size, which can index an array as it is."""


def is_matrix_product(node: Node) -> bool:
    return node.op == Op.EINSUM and product_layout(node) is not None


def product_layout(node: Node) -> tuple[int, str, str, str] | None:
    """Read an einsum as a product of matrices that need no rearranging, other than transposing.

    Returns which operand is on the left, and the letters of the rows, the sum and the columns.
    """
    inputs, output = node.attr
    if len(inputs) != 2 or any(x.kind is not Kind.REAL for x in node.args):
        return None
    if max(map(len, inputs)) < 2 or any(len(set(own)) < len(own) for own in inputs):
        return None
    for left in (0, 1):
        a, b = inputs[left], inputs[1 - left]
        inner = "".join(letter for letter in a if letter in b)
        rows, columns = a.replace(inner, ""), b.replace(inner, "")
        laid = a in (rows + inner, inner + rows) and b in (inner + columns, columns + inner)
        if inner and laid and output == rows + columns:
            return left, rows, inner, columns
    return None


def max_plus_operands(x: Node) -> tuple[Node, Node] | None:
    """Return v and m if x[j, i] is v[i] + m[i, j], so that `most(x)` is their max-plus product."""
    if x.op != Op.ADD or x.rank != 2:
        return None
    for v, m in (x.args, x.args[::-1]):
        is_transposed = m.op == Op.BROADCAST and m.attr == (1, 0) and not build.stretches(m)
        if is_transposed and v.rank == 1 and v.kind is m.kind is Kind.REAL:
            return v, m.args[0]
    return None


class ScalarPolicy:
    """Stores scalars that are shared, and tensors whose entries would cost more to redo."""

    def __init__(self, function: Function) -> None:
        self._names, self._streamed = function.names, streamed(function)

    def inputs(self, node: Node) -> list[Node]:
        return live_inputs(node)

    def is_free(self, node: Node) -> bool:
        if node.op in (Op.CONST, Op.IOTA, Op.BROADCAST) or node in self._streamed:
            return True
        if node.op == Op.SAMPLER:
            return bool(node.loops)
        is_simple = node.linear is not None or node.op == Op.LT
        return is_simple and all(x.op in (Op.CONST, Op.SIZE, Op.COUNTER) for x in node.args)

    def is_stored(self, node: Node, users: Sequence[Node], depth: int) -> bool:
        if node.op not in _FUSED or depth > _DEEPEST_TERM:
            return True
        if any(user.op == Op.LOOP for user in users):
            return True
        if not node.rank:
            repeated = len(users) > 1 or users[0].rank or users[0].op == Op.SEARCH
            return bool(repeated) or node.op == Op.GATHER or (node in self._names and depth > 1)
        if any(self._needs_whole(user, node) for user in users):
            return True
        if sorted(user.op for user in users) == [Op.ARGMAX, Op.MOST]:  # one pass finds both
            return False
        if node.op == Op.GATHER and not widest(node.args[2:]) and depth == 1:
            return False
        if (
            node.op in ENTRYWISE
            and depth <= 2
            and all(x.op == Op.IOTA or not x.rank for x in node.args)
        ):
            return node.op in _COSTLY
        return len(set(users)) > 1 or users.count(users[0]) > 1 or _reads_often(users[0], node)

    @staticmethod
    def _needs_whole(user: Node, node: Node) -> bool:
        if user is node or user.op == Op.SOLVE:
            return True
        if user.op == Op.SCATTER:  # what is written must not change while it is being written
            return node is not user.args[0] and bool(node.loops)
        # Copying a matrix to multiply it by a vector would cost as much as the product.
        return is_matrix_product(user) and node.rank <= min(each.rank for each in user.args)

    def is_branch(self, select: Node) -> bool:
        return True

    def donors(self, node: Node, is_inline: Callable[[Node], bool]) -> Sequence[Node]:
        def leaves(roots: Sequence[Node], through: Callable[[Node], bool]) -> list[Node]:
            reached = walk.ordered(roots, lambda each: each.args if through(each) else ())
            return [each for each in reached if not through(each)]

        def in_step(each: Node) -> bool:
            return each.op in ENTRYWISE and each.shape == node.shape and is_inline(each)

        if not node.rank or node.op not in (Op.SCATTER, *ENTRYWISE):
            return ()
        # An entry may be overwritten once read, if it is read only for that entry of the result.
        direct = leaves(node.args[:1] if node.op == Op.SCATTER else node.args, in_step)
        others = [x for x in direct if is_inline(x) and x.rank]
        others += [x for x in node.args[1:] if x.rank and node.op == Op.SCATTER]
        scattered = leaves(others, is_inline)
        return [
            each
            for each in direct
            if each.shape == node.shape and each.kind is node.kind and each not in scattered
        ]

    def owns(self, node: Node) -> bool:
        return bool(node.rank)

    def takes_one_arm(self) -> bool:
        return True

    def fuses_binders(self) -> bool:
        return False

    def turn_policy(self, loop: Node) -> Policy:
        return self


def _reads_often(user: Node, node: Node) -> bool:
    """Return whether a user reads each entry of a node more than once."""
    if user.op == Op.EINSUM:
        return len(letter_sizes(user.args, user.attr[0])) > node.rank
    if user.op == Op.GATHER and user.args[0] is node:
        return len(widest(user.args[2:])) > 1
    return user.op in (Op.GATHER, Op.BROADCAST, *ENTRYWISE) and user.rank > node.rank


class ScalarTerms:
    """Spells entries, reading stored scalars and buffers by their `names`."""

    def __init__(self) -> None:
        self.names: ChainMap[Node, str] = ChainMap()
        # Entries that take statements: each function writes them, and then spells the entry.
        self.pending: dict[Node, Callable[[Node, Sequence[str]], str]] = {}
        self.at_hand: dict[Node, str] = {}  # variables that hold the one entry being read
        self.flat = False  # whether a single position stands for all of a buffer's axes

    def entry(self, node: Node, at: Sequence[str] = (), kind: Kind | None = None) -> str:
        """Spell the entry of a node at the last positions of `at`, as a real if `kind` is."""
        if node.op == Op.CONST:
            return literal(node, kind if node.kind is Kind.WHOLE else None)
        if node.op == Op.BROADCAST and node.args[0].op == Op.CONST:
            return self.entry(node.args[0], (), kind)
        at = at if self.flat and node.rank else at[len(at) - node.rank :]
        if node in self.names:
            code = self.at_hand.get(node) or self.cell(self.names[node], at)
        else:
            code = self.fresh(node, at)
        if kind is not Kind.REAL or node.kind is Kind.REAL:
            return code
        return f"float(int({code}))" if node.kind is Kind.MASK else f"float({code})"

    def real(self, node: Node, at: Sequence[str] = ()) -> str:
        return self.entry(node, at, Kind.REAL)

    def cell(self, buffer: str, at: Sequence[str]) -> str:
        # An unsigned index spares Numba its test for negative ones.
        index = [x if isinstance(x, Counter) or x.isdigit() else f"_uint({x})" for x in at]
        return f"{buffer}{'.flat' * self.flat}[{', '.join(index)}]" if at else buffer

    def cell_of(
        self, table: Node, axes: tuple[int, ...], indices: Sequence[Node], at: Sequence[str]
    ) -> list[str]:
        """Return the table's positions for a position among what `indices` pick from it."""
        depth = len(widest(tuple(indices)))
        cell = {axis: self.entry(x, at[:depth]) for axis, x in zip(axes, indices, strict=True)}
        cell |= zip(free_axes(table, axes), at[depth:], strict=True)
        return [cell[axis] for axis in range(table.rank)]

    def fresh(self, node: Node, at: Sequence[str]) -> str:
        """Spell an entry of a node from its arguments."""
        args = node.args
        if node in self.pending:
            return self.pending.pop(node)(node, at)
        match node.op:
            case Op.IOTA:
                return at[0]
            case Op.SAMPLER:
                return self.real(args[0], at)
            case Op.BROADCAST:
                source = [
                    at[place] if size is node.shape[place] else self._clamped(at[place], size)
                    for size, place in zip(args[0].shape, node.attr, strict=True)
                ]
                return self.entry(args[0], source)
            case Op.GATHER:
                code = self.entry(args[0], self.cell_of(args[0], node.attr, args[2:], at))
                if args[1] is build.TRUE:
                    return code
                zero = literal(build.zero_of(node), node.kind)
                ok = self.entry(args[1], at[: len(widest(args[2:]))])
                return _choice(f"_usually({ok})", code, zero)
            case Op.NOT if args[0].op in (Op.EQ, Op.NE) and args[0] not in self.names:
                return self.fresh(
                    build.apply(Op.EQ if args[0].op == Op.NE else Op.NE, *args[0].args), at
                )
            case Op.SELECT:
                a, b = (self.entry(x, at, node.kind) for x in args[1:])
                return _choice(self.entry(args[0], at), a, b)
        record = ENTRYWISE[node.op]
        template, binding = _LOGIC.get(node.op, (record.scalar or record.array, record.binding))
        if node.op in (Op.MIN, Op.MAX) and node.kind is Kind.WHOLE:
            template = node.op + "({}, {})"
        elif node.op == Op.MOD and node.kind is Kind.WHOLE:
            template, binding = "{} % {}", 7
        kind = Kind.REAL if node.kind is Kind.REAL or node.op in (Op.NATURAL, Op.BELOW) else None
        return operation(node, template, binding, [self.entry(x, at, kind) for x in args])

    def _clamped(self, position: str, size: Node) -> str:
        return "0" if size is build.ONE else f"min({position}, {tight(self.entry(size), 6)} - 1)"


def _choice(condition: str, a: str, b: str) -> Code:
    return Code(f"{tight(a, 1)} if {tight(condition, 1)} else {b}", 0)
