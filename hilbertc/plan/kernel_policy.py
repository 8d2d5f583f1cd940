"""What a kernel stores, and what it works out afresh where it is read."""

from collections import Counter
from collections.abc import Callable, Sequence

from hilbertc.ir import walk
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.indexed import Binder
from hilbertc.ir.nodes import Function, Kind, Node
from hilbertc.ir.operands import Gather, Scatter
from hilbertc.ir.operations import BINDERS, Op
from hilbertc.ir.primitives import letter_sizes
from hilbertc.ir.scopes import is_bound_in
from hilbertc.plan.host import is_outermost, read_by_the_host, sizes_and_counts
from hilbertc.plan.inputs import live_inputs
from hilbertc.plan.products import product_of
from hilbertc.plan.streams import streamed
from hilbertc.target import Target

# An entry of one of these is an expression.
_EXPRESSIONS = frozenset({*ENTRYWISE, Op.GATHER, Op.BROADCAST, Op.IOTA, Op.SAMPLER})
# An entry of one of these takes a loop.
_LOOPS = frozenset({Op.BUILD, Op.EINSUM, Op.MOST, Op.LEAST, Op.ARGMAX, Op.COUNT})
_STEPPING = frozenset({Op.ADD, Op.SUB, Op.MUL, Op.BROADCAST})
_DEEPEST_TERM = 6
_EXPENSIVE = 8  # the cost from which an operation is not worth doing twice


class KernelPolicy:
    """Stores scalars that are shared, and tensors whose entries would cost more to recompute."""

    def __init__(self, function: Function, target: Target) -> None:
        self.target = target
        self._names, self._streamed = function.names, streamed(function)
        nodes = walk.ordered(function.roots)
        self.sizes = sizes_and_counts(nodes)
        self._one_pass = _sharing_a_pass(nodes)
        self._for_the_host = read_by_the_host(function, nodes, target)

    def inputs(self, node: Node) -> list[Node]:
        return live_inputs(node)

    def is_free(self, node: Node) -> bool:
        if node.op in (Op.CONST, Op.IOTA, Op.BROADCAST) or node in self._streamed:
            return True
        if _lists_positions(node):
            return node not in self._for_the_host
        if node.op == Op.SAMPLER:
            return not is_outermost(node)
        is_simple = node.linear is not None or node.op == Op.LT
        return is_simple and all(x.op in (Op.CONST, Op.SIZE, Op.COUNTER) for x in node.args)

    def is_stored(self, node: Node, users: Sequence[Node], depth: int) -> bool:
        if depth > _DEEPEST_TERM or any(_is_hoisted_from(user, node) for user in users):
            return True
        if node in self._for_the_host:
            return True
        if node.op in _LOOPS:
            # A batch may share it, and yet not its reader.
            is_shared = is_outermost(node) and node.varies != users[0].varies
            return is_shared or node in self._one_pass or not _is_read_in_passing(node, users)
        if node.op not in _EXPRESSIONS:
            return True
        if not node.rank:
            is_repeated = len(users) > 1 or (users[0].rank and users[0].op != Op.BUILD)
            is_named = node in self._names and depth > 1
            is_slow = node.op == Op.GATHER or _is_expensive(node)
            return bool(is_repeated) or users[0].op == Op.SEARCH or is_named or is_slow
        if any(_needs_whole(user, node) for user in users):
            return True
        if depth == 1 and _tests_a_value(node):
            return False
        if sorted(user.op for user in users) == [Op.ARGMAX, Op.MOST]:  # one pass finds both
            return False
        if node.op == Op.GATHER and not Gather.of(node).depth and depth == 1:
            return False
        if _is_list_of_rows(node) and not any(_reads_often(user, node) for user in users):
            return False
        is_of_positions = all(x.op == Op.IOTA or not x.rank for x in node.args)
        if node.op in ENTRYWISE and depth <= 2 and is_of_positions:
            return _is_expensive(node)
        return len(users) > 1 or _reads_often(users[0], node)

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


def _sharing_a_pass(nodes: Sequence[Node]) -> set[Node]:
    """Return the binders that share work with another, and each `most` that has an `argmax`."""
    work = {
        node: [x for x in Binder.of(node).dependants() if x.op not in (Op.INDEX, Op.GATHER)]
        for node in nodes
        if node.op in BINDERS
    }
    times = Counter((Binder.of(node).index, x) for node, own in work.items() for x in own)
    found = {
        node for node, own in work.items() if any(times[Binder.of(node).index, x] > 1 for x in own)
    }
    extremes = [node for node in nodes if node.op in (Op.MOST, Op.ARGMAX)]
    operands = Counter(node.args[0] for node in extremes)
    return found | {node for node in extremes if operands[node.args[0]] > 1}


def _lists_positions(node: Node) -> bool:
    """Return whether a node counts in even steps along each axis, as the indices of a slice do."""
    if not node.rank or node.op not in _STEPPING or node.kind is not Kind.INTEGER:
        return False
    parts = walk.ordered([node], lambda x: x.args if x.rank and x.op in _STEPPING else ())
    is_even = all(x.op in (Op.IOTA, *_STEPPING) for x in parts if x.rank)
    return is_even and sum(x.rank > 0 and x.op in ENTRYWISE for x in parts) <= _DEEPEST_TERM


def _tests_a_value(node: Node) -> bool:
    """Return whether a node compares a constant with a tensor that nothing will update."""
    if node.op not in (Op.EQ, Op.NE) or not any(x.op == Op.CONST for x in node.args):
        return False
    return all(x.op in (Op.CONST, Op.EINSUM, Op.ADD, Op.SUB, Op.MUL) for x in node.args)


def _is_expensive(node: Node) -> bool:
    return node.op in ENTRYWISE and ENTRYWISE[node.op].cost.additions >= _EXPENSIVE


def _is_hoisted_from(user: Node, node: Node) -> bool:
    return user.op == Op.LOOP or (user.op in BINDERS and not is_bound_in(node, user))


def _is_read_in_passing(node: Node, users: Sequence[Node]) -> bool:
    """Return whether one user reads each entry of a tensor once, so that it need not be stored."""
    user = users[0]
    if len(users) > 1 or not node.rank or product_of(node) or _needs_whole(user, node):
        return False
    if user.op == Op.BUILD:
        return True
    # What a row of a `build` needs would be done again for each entry of the row.
    has_rows = node.op == Op.BUILD and node.rank > 1
    return not (has_rows or user.op in (Op.BROADCAST, Op.GATHER) or _reads_often(user, node))


def _is_list_of_rows(node: Node) -> bool:
    """Return whether a node picks whole rows of a table, which can be read where they lie."""
    if node.op != Op.GATHER or node.args[0].op in _EXPRESSIONS:
        return False
    read = Gather.of(node)
    return read.depth > 0 and max(read.indices) < read.table.rank - 1


def _updates_a_new_table(node: Node) -> bool:
    while node.op == Op.SCATTER:
        node = Scatter.of(node).table
    return node.op in _EXPRESSIONS and node.op != Op.SELECT


def _needs_whole(user: Node, node: Node) -> bool:
    if user is node or user.op in (Op.SOLVE, Op.ARGSORT):
        return True
    if user.op == Op.SCATTER:  # what is written must not change while it is being written
        is_apart = node.rank > Scatter.of(user).depth > 0 and _updates_a_new_table(user)
        return node is not user.args[0] and not is_outermost(node) and not is_apart
    # Copying a matrix to multiply it by a vector would cost as much as the product.
    return bool(product_of(user)) and node.rank <= min(each.rank for each in user.args)


def _reads_often(user: Node, node: Node) -> bool:
    """Return whether a user reads each entry of a node more than once."""
    if user.op == Op.EINSUM:
        return len(letter_sizes(user.args, user.attr[0])) > node.rank
    if user.op == Op.GATHER and user.args[0] is node:
        return Gather.of(user).depth > 1
    return user.op in (Op.GATHER, Op.BROADCAST, *ENTRYWISE) and user.rank > node.rank
