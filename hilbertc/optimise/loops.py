"""Rewrites of what a loop carries."""

from dataclasses import replace

from hilbertc.ir import build, walk
from hilbertc.ir.build import apply
from hilbertc.ir.nodes import Function, Kind, Loop, Node
from hilbertc.ir.operands import Gather, Scatter
from hilbertc.ir.operations import Op
from hilbertc.optimise.gathers import read_of_write
from hilbertc.optimise.narrowing import carry_integers, carry_positions
from hilbertc.optimise.onehots import hot_index
from hilbertc.optimise.rules import Family
from hilbertc.optimise.sets import carry_sets

RULES = Family()


@RULES.on(Op.LOOP)
def check_that_cannot_fail(node: Node) -> Node | None:
    """A check that is proved to hold need not run."""
    loop = Loop.of(node)
    early, late = walk.effective(loop.early_effects), walk.effective(loop.effects)
    return build.loop(replace(loop, early_effects=early, effects=late))


@RULES.on(Op.LOOP)
def exit_before_update(node: Node) -> Node | None:
    """A test that reads a few entries of an updated tensor need not make the update."""
    loop = Loop.of(node)
    tests = [*loop.early_effects, loop.go]
    for read in walk.ordered(tests, lambda x: x.args if loop.id in x.loops else ()):
        is_fresh = read.op == Op.GATHER and max(Gather.of(read).table.loops, default=-1) == loop.id
        if is_fresh and (entries := read_of_write(read)):
            return build.loop(walk.within_iteration(loop, {read: entries})[0])
    return None


@RULES.on(Op.LOOP)
def first_value_left_real(node: Node) -> Node | None:
    """Integers written into a table of integers need no converting, if a loop makes them reals."""
    loop = Loop.of(node)
    pairs = zip(loop.variables, loop.firsts, strict=True)
    firsts = (_unconverted(x) if variable.kind is Kind.REAL else x for variable, x in pairs)
    return build.loop(replace(loop, firsts=tuple(firsts)))


def _unconverted(x: Node) -> Node:
    table = x.args[0] if x.op == Op.TRUNC else x
    while table.op == Op.SCATTER and not (write := Scatter.of(table)).adds:
        if write.value.kind is not Kind.INTEGER:
            return x
        table = write.table
    return x.args[0] if x.op == Op.TRUNC and table.kind is Kind.INTEGER else x


@RULES.on(Op.RESULT)
def loop_of_no_iterations(node: Node) -> Node | None:
    """A loop that makes no iteration leaves its first values."""
    loop = Loop.of(node.args[0])
    return loop.firsts[loop.position(node.attr)] if loop.is_idle else None


def _carry_indices(function: Function) -> Function | None:
    """A loop that carries a one-hot can carry its index instead."""
    found = False

    def one_hot(size: Node, index: Node) -> Node:
        return apply(Op.EQ, apply(Op.IOTA, size), index)

    def change(node: Node, args: list[Node]) -> Node:
        nonlocal found
        if node.op == Op.RESULT:
            loop = Loop.of(args[0])
            if node.kind is not loop.variables[loop.position(node.attr)].kind:
                return one_hot(sizes[node.shape[0]], apply(Op.RESULT, args[0], attr=node.attr))
        sizes[node] = new = build.rebuilt(node, args)
        if node.op != Op.LOOP:
            return new
        loop = Loop.of(new)
        variables, firsts, nexts = map(list, (loop.variables, loop.firsts, loop.nexts))
        mapping = {}
        for at, variable in enumerate(loop.variables):
            first, following = hot_index(firsts[at]), hot_index(nexts[at])
            if variable.rank == 1 and first and following:
                variables[at] = build.carried(loop.id, variable.attr.slot, Kind.REAL, ())
                firsts[at], nexts[at], found = first, following, True
                mapping[variable] = one_hot(variable.shape[0], variables[at])
        loop = replace(loop, variables=tuple(variables), firsts=tuple(firsts), nexts=tuple(nexts))
        return build.loop(walk.within_iteration(loop, mapping)[0])

    sizes: dict[Node, Node] = {}
    changed = walk.transformed(function.roots, change)
    return walk.updated(function, changed) if found else None


def _drop_unused(function: Function) -> Function | None:
    """A loop need not carry a value that nothing reads."""
    needed: set[tuple[int, int]] = set()
    loops: dict[int, list[Loop]] = {}
    for node in walk.ordered(function.roots):
        if node.op == Op.LOOP:
            loops.setdefault(node.attr.id, []).append(Loop.of(node))

    def inputs(node: Node) -> list[Node]:
        if node.op == Op.LOOP:
            loop = Loop.of(node)
            return [loop.live, loop.count, loop.go, *loop.early_effects, *loop.effects]
        if node.op not in (Op.CARRIED, Op.RESULT):
            return list(node.args)
        owner = node.args[0].attr.id if node.op == Op.RESULT else node.attr.loop
        slot = node.attr if node.op == Op.RESULT else node.attr.slot
        needed.add((owner, slot))
        states = ((x.firsts[x.position(slot)], x.nexts[x.position(slot)]) for x in loops[owner])
        return [*node.args, *(value for state in states for value in state)]

    reached = set(walk.ordered(function.roots, inputs))
    found = False

    def change(node: Node, args: list[Node]) -> Node:
        nonlocal found
        if node.op in (Op.LOOP, Op.RESULT) and node not in reached:
            return node
        if node.op != Op.LOOP:
            return build.rebuilt(node, args)
        loop = Loop.unpack(tuple(args), node.attr)
        kept = [at for at, x in enumerate(loop.variables) if (loop.id, x.attr.slot) in needed]
        found |= len(kept) < len(loop.variables)
        variables, firsts, nexts = (
            tuple(part[at] for at in kept) for part in (loop.variables, loop.firsts, loop.nexts)
        )
        return build.loop(replace(loop, variables=variables, firsts=firsts, nexts=nexts))

    changed = walk.transformed(function.roots, change)
    return walk.updated(function, changed) if found else None


PASSES = {
    "one hot carried as index": _carry_indices,
    "set carried as numbers": carry_sets,
    "unused carried value": _drop_unused,
    "value carried as an integer": carry_integers,
    "index carried as an integer": carry_positions,
}
