"""Rewrites that change just the entries named, rather than remake a whole tensor."""

from hilbertc.ir import build, walk
from hilbertc.ir.bounds import at_most
from hilbertc.ir.build import ONE, ZERO, apply
from hilbertc.ir.indexed import substituted_in_scope
from hilbertc.ir.nodes import Kind, Node
from hilbertc.ir.operations import Op
from hilbertc.ir.primitives import free_axes, widest
from hilbertc.optimise.onehots import Cell, cell_of
from hilbertc.optimise.rules import Family

RULES = Family()
_LONGEST_CHAIN = 32


def _on_and_off(x: Node) -> tuple[Node, Node, Node] | None:
    """Read x as a mask, its value where the mask holds, and the one scalar it is elsewhere."""
    if x.op == Op.NUMBER and x.rank:
        return x.args[0], ONE, ZERO
    if x.op == Op.SELECT and x.args[0].rank and not x.args[2].rank:
        return x.args[0], x.args[1], x.args[2]
    if x.op == Op.SCATTER and x.attr[0] and not widest(x.args[3:]):
        table, ok, value, *indices = x.args
        if table.op == Op.BROADCAST and table.args[0] is ZERO:
            hots = [
                build.broadcast(apply(Op.EQ, apply(Op.IOTA, x.shape[axis]), index), x.shape, [axis])
                for axis, index in zip(x.attr[0], indices, strict=True)
            ]
            places = free_axes(x, x.attr[0])[x.rank - len(indices) - value.rank :]
            spread = build.broadcast(value, x.shape, places) if value.rank else value
            return build.both([ok, *hots]), spread, ZERO
    return None


def _at(value: Node, cell: Cell, shape: tuple[Node, ...]) -> Node:
    return (
        build.gather(build.broadcast(value, shape), cell.ok, cell.indices) if value.rank else value
    )


def _is_table(x: Node, node: Node) -> bool:
    return x.shape == node.shape and x.kind is not Kind.MASK


def _additions(x: Node) -> list[tuple[Cell, Node]] | None:
    """Return x as values added to zeros, if adding them one by one gives the same sums."""
    found: list[tuple[Cell, Node]] = []
    while x.op == Op.SCATTER and x.attr[1] and len(found) < _LONGEST_CHAIN:
        found.append((Cell(x.args[1], dict(zip(x.attr[0], x.args[3:], strict=True))), x.args[2]))
        x = x.args[0]
    parts = _on_and_off(x)
    if parts and parts[2].constant == 0 and (cell := cell_of(parts[0], x.rank)):
        found.append((cell, _at(parts[1], cell, x.shape)))
    elif not (found and x.op == Op.BROADCAST and x.args[0] is ZERO):
        return None
    # x + 1 + 1 may not be x + 2, and counts of masks are promised to the last bit.
    if any(is_count(value) and widest(tuple(cell.indices.values())) for cell, value in found):
        return None
    cells = [cell for cell, _ in found]
    apart = all(_apart(a, b) for at, a in enumerate(cells) for b in cells[:at])
    return found[::-1] if apart else None


def is_count(x: Node) -> bool:
    source = x.args[0] if x.op == Op.BROADCAST else x
    return source is ONE or source.op in (Op.NUMBER, Op.COUNT)


def _apart(a: Cell, b: Cell) -> bool:
    pairs = [(a.indices[axis], b.indices[axis]) for axis in a.indices if axis in b.indices]
    return any(not widest((i, j)) and (at_most(i, j, 1) or at_most(j, i, 1)) for i, j in pairs)


@RULES.on(Op.ADD, Op.SUB, Op.MUL, Op.DIV, Op.NEG)
def arithmetic_on_one_hot(node: Node) -> Node | None:
    """f(if m then a else b) = if m then f(a) else f(b), where m is one-hot and the rest scalar."""
    parts = {x: _on_and_off(x) for x in node.args if x.rank}
    found = {x: part for x, part in parts.items() if part}
    masks = {mask for mask, _, _ in found.values()}
    if len(found) < len(parts) or len(masks) != 1 or not cell_of(mask := masks.pop(), node.rank):
        return None
    on, off = ([found[x][side] if x.rank else x for x in node.args] for side in (1, 2))
    return apply(Op.SELECT, mask, apply(node.op, *on), apply(node.op, *off))


@RULES.on(Op.ADD, Op.SUB)
def addition_to_scatter(node: Node) -> Node | None:
    """x + v · e(i) ⊗ e(j) adds v to x[i, j]."""
    for table, change in (node.args, node.args[::-1])[: 1 + (node.op == Op.ADD)]:
        if not _is_table(table, node):
            continue
        if additions := _additions(build.broadcast(change, node.shape)):
            for cell, value in additions:
                value = value if node.op == Op.ADD else apply(Op.NEG, value)
                table = build.scatter(table, cell.ok, value, cell.indices, adds=True)
            return table
    return None


@RULES.on(Op.ADD, Op.SUB, Op.MUL)
def scaled_update_to_scatter(node: Node) -> Node | None:
    """x · (1 − e(i)) changes only x[i]. So does x + a · (v · e(i)), unless a · 0 is NaN."""
    for table, change in (node.args, node.args[::-1])[: 1 + (node.op != Op.SUB)]:
        parts = _on_and_off(change)
        if not parts or not _is_table(table, node) or not (cell := cell_of(parts[0], node.rank)):
            continue
        _, on, off = parts
        new = apply(node.op, _at(table, cell, node.shape), _at(on, cell, node.shape))
        if node.op == Op.MUL and off is ONE:
            return build.scatter(table, cell.ok, new, cell.indices, adds=False)
        if node.op != Op.MUL and is_scaled_zero(off):
            rest = with_spill(table, node.op, off)
            return build.scatter(rest, cell.ok, new, cell.indices, adds=False)
    return None


def with_spill(table: Node, op: Op, zero: Node) -> Node:
    """Add or subtract a scaled zero, which takes work only in the rare case that it is NaN."""
    spilt = zero if op == Op.ADD else apply(Op.NEG, zero)
    return build.scatter(table, apply(Op.NE, zero, ZERO), spilt, {}, adds=True)


def is_scaled_zero(x: Node) -> bool:
    scalings = walk.ordered(
        [x], lambda each: each.args if each.op in (Op.MUL, Op.DIV, Op.NEG) else ()
    )
    return any(each.constant == 0 for each in scalings)


@RULES.on(Op.SELECT)
def choice_to_scatter(node: Node) -> Node | None:
    """if e(i) then v else x overwrites x[i]."""
    mask, value, table = node.args
    if not _is_table(table, node) or not (cell := cell_of(mask, node.rank)):
        return None
    return build.scatter(table, cell.ok, _at(value, cell, node.shape), cell.indices, adds=False)


@RULES.on(Op.SELECT)
def branch_to_guard(node: Node) -> Node | None:
    """if c then (x with a cell changed) else x changes that cell if c."""
    condition, a, b = node.args
    if condition.rank or Op.SCATTER not in (a.op, b.op):
        return None
    chains = [_chain(a), _chain(b)]
    table = next((each for each in chains[0] if each in chains[1]), None)
    if table is None:
        return None
    chains = [chain[: chain.index(table)][::-1] for chain in chains]
    for taken, chain in zip((condition, apply(Op.NOT, condition)), chains, strict=True):
        # Where the branch is taken, a guarded table equals the unguarded one, and can be read.
        guarded: dict[Node, Node] = {}
        for old in chain:
            # Work on a table must not come to be repeated for an index that only the guard reads.
            safe = {was: now for was, now in guarded.items() if now.indices <= was.indices}
            changed = substituted_in_scope(old.args[1:], safe, max(old.loops, default=None))
            ok, value, *indices = (changed[arg] for arg in old.args[1:])
            if value.args and not value.rank:
                value = apply(Op.SELECT, taken, value, ZERO)  # so that it is evaluated only then
            places = dict(zip(old.attr[0], indices, strict=True))
            table = build.scatter(table, build.both([taken, ok]), value, places, old.attr[1])
            guarded[old] = table
    return table


def _chain(x: Node) -> list[Node]:
    chain = [x]
    while chain[-1].op == Op.SCATTER and len(chain) < _LONGEST_CHAIN:
        chain.append(chain[-1].args[0])
    return chain


@RULES.on(Op.SCATTER)
def update_that_never_happens(node: Node) -> Node | None:
    """Nothing is written under a guard that never holds."""
    return node.args[0] if node.args[1] is build.FALSE else None


@RULES.on(Op.SCATTER)
def list_of_one_cell(node: Node) -> Node | None:
    """Indices that are lists of one entry are scalars."""
    table, ok, value, *indices = node.args
    if widest(tuple(indices)) != (ONE,):
        return None

    def only(x: Node, rank: int = 1) -> Node:
        return build.gather(x, build.TRUE, {0: ZERO}) if x.rank == rank else x

    places = dict(zip(node.attr[0], map(only, indices), strict=True))
    row = only(value, 1 + len(free_axes(table, node.attr[0])))
    return build.scatter(table, only(ok), row, places, node.attr[1])


@RULES.on(Op.SCATTER)
def row_of_cells(node: Node) -> Node | None:
    """Adding to x[i] a row that is 0 but for some cells adds to just those cells."""
    table, ok, row, *indices = node.args
    axes, adds = node.attr
    rest = free_axes(table, axes)
    if not row.rank or widest(tuple(indices)) or row.rank != len(rest):
        return None
    is_masked = row.op == Op.SELECT and row.args[2] is ZERO
    if is_masked and set(build.conjuncts(row.args[0])) <= set(build.conjuncts(ok)):
        return build.rebuilt(node, [table, ok, row.args[1], *indices])
    additions = _additions(row) if adds else None
    if not additions or any(widest(tuple(cell.indices.values())) for cell, _ in additions):
        return None
    for cell, value in additions:
        places = dict(zip(axes, indices, strict=True))
        places |= {rest[axis]: index for axis, index in cell.indices.items()}
        table = build.scatter(table, build.both([ok, cell.ok]), value, places, adds=True)
    return table
