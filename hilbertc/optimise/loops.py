"""Rewrites of what a loop carries."""

from dataclasses import replace

from hilbertc.ir import build, walk
from hilbertc.ir.build import apply
from hilbertc.ir.nodes import Function, Kind, Loop, Node
from hilbertc.optimise.narrowing import carry_positions, carry_whole_numbers
from hilbertc.optimise.onehots import hot_index
from hilbertc.optimise.rules import Family

RULES = Family()


@RULES.on("loop")
def check_that_cannot_fail(node: Node) -> Node | None:
    """A check that is proved to hold need not run."""
    loop = Loop.of(node)
    early, late = walk.effective(loop.early_effects), walk.effective(loop.effects)
    return build.loop(replace(loop, early_effects=early, effects=late))


@RULES.on("result")
def loop_of_no_turns(node: Node) -> Node | None:
    """A loop that makes no turn leaves its first values."""
    loop = Loop.of(node.args[0])
    return loop.firsts[loop.position(node.attr)] if loop.is_idle else None


def _carry_indices(function: Function) -> Function | None:
    """A loop that carries a one-hot can carry its index instead."""
    found = False

    def one_hot(size: Node, index: Node) -> Node:
        return apply("eq", apply("iota", size), index)

    def change(node: Node, args: list[Node]) -> Node:
        nonlocal found
        if node.op == "result":
            loop = Loop.of(args[0])
            if node.kind is not loop.variables[loop.position(node.attr)].kind:
                return one_hot(sizes[node.shape[0]], apply("result", args[0], attr=node.attr))
        sizes[node] = new = build.rebuilt(node, args)
        if node.op != "loop":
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
        return build.loop(walk.within_turn(loop, mapping)[0])

    sizes: dict[Node, Node] = {}
    changed = walk.transformed(function.roots, change)
    return walk.updated(function, changed) if found else None


def _drop_unused(function: Function) -> Function | None:
    """A loop need not carry a value that nothing reads."""
    needed: set[tuple[int, int]] = set()
    loops: dict[int, list[Loop]] = {}
    for node in walk.ordered(function.roots):
        if node.op == "loop":
            loops.setdefault(node.attr.id, []).append(Loop.of(node))

    def inputs(node: Node) -> list[Node]:
        if node.op == "loop":
            loop = Loop.of(node)
            return [loop.live, loop.count, loop.go, *loop.early_effects, *loop.effects]
        if node.op not in ("carried", "result"):
            return list(node.args)
        owner = node.args[0].attr.id if node.op == "result" else node.attr.loop
        slot = node.attr if node.op == "result" else node.attr.slot
        needed.add((owner, slot))
        states = ((x.firsts[x.position(slot)], x.nexts[x.position(slot)]) for x in loops[owner])
        return [*node.args, *(value for state in states for value in state)]

    reached = set(walk.ordered(function.roots, inputs))
    found = False

    def change(node: Node, args: list[Node]) -> Node:
        nonlocal found
        if node.op in ("loop", "result") and node not in reached:
            return node
        if node.op != "loop":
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
    "unused carried value": _drop_unused,
    "carried value kept whole": carry_whole_numbers,
    "index carried as an integer": carry_positions,
}
