"""Walking and rebuilding graphs of nodes, without recursion."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from operator import attrgetter

from hilbertc.ir import build
from hilbertc.ir.nodes import Function, Loop, Node, Roots
from hilbertc.ir.operations import Op

_ARGS = attrgetter("args")


def ordered(roots: Iterable[Node], inputs: Callable[[Node], Sequence[Node]] = _ARGS) -> list[Node]:
    """Return every node in reach once, each after its inputs."""
    if isinstance(roots, Roots) and inputs is _ARGS:
        roots.ordered = roots.ordered or ordered(tuple(roots))
        return roots.ordered.copy()
    found: list[Node] = []
    seen: set[Node] = set()
    path: list[tuple[Node, Iterator[Node]]] = []  # each with what is left of its siblings
    pending = iter(roots)
    while True:
        for node in pending:
            if node not in seen:
                seen.add(node)
                if seen.issuperset(own := inputs(node)):
                    found.append(node)
                    continue
                path.append((node, pending))
                pending = iter(own)
                break
        else:
            if not path:
                return found
            node, pending = path.pop()
            found.append(node)


def users(roots: Sequence[Node]) -> dict[Node, list[Node]]:
    """Return what reads each node in reach, once for each reading. A root also reads itself."""
    found: dict[Node, list[Node]] = {root: [root] for root in roots}
    for node in ordered(roots):
        for arg in node.args:
            found.setdefault(arg, []).append(node)
    return found


def downstream(
    nodes: Iterable[Node], inputs: Callable[[Node], Sequence[Node]]
) -> Callable[[Iterable[Node]], list[Node]]:
    """Return a function that gives some sources, and those of the nodes that they lead to.

    The inputs may go round a loop.
    """
    readers: dict[Node, list[Node]] = {}
    for node in nodes:
        for each in inputs(node):
            readers.setdefault(each, []).append(node)
    return lambda sources: ordered(sources, lambda node: readers.get(node, ()))


def transformed(
    roots: Iterable[Node], change: Callable[[Node, list[Node]], Node]
) -> dict[Node, Node]:
    """Map each node to `change(node, its arguments as changed)`."""
    changed: dict[Node, Node] = {}
    for node in ordered(roots):
        changed[node] = change(node, [changed[arg] for arg in node.args])
    return changed


def substituted(
    roots: Iterable[Node],
    mapping: Mapping[Node, Node],
    within: int | None = None,
    is_kept: Callable[[Node], bool] = lambda _: False,
) -> dict[Node, Node]:
    """Map each node to itself with `mapping` applied, looking only `within` a loop if given.

    It looks inside every binder that it is not told to keep. So a mapping that holds for just one
    `for` needs `indexed.substituted_in_scope`.
    """

    def inputs(node: Node) -> Sequence[Node]:
        is_outside = within is not None and within not in node.loops
        return () if node in mapping or is_outside or is_kept(node) else node.args

    changed: dict[Node, Node] = {}
    for node in ordered(roots, inputs):
        args = [changed.get(arg, arg) for arg in node.args]
        changed[node] = mapping.get(node) or (build.rebuilt(node, args) if inputs(node) else node)
    return changed


def within_iteration(loop: Loop, mapping: Mapping[Node, Node]) -> tuple[Loop, dict[Node, Node]]:
    """Apply a mapping to all that a loop's iteration computes, and say what became of each node."""
    changed = substituted(loop.iteration, mapping, loop.id)
    new = replace(
        loop,
        go=changed[loop.go],
        nexts=tuple(changed[each] for each in loop.nexts),
        early_effects=effective(changed[each] for each in loop.early_effects),
        effects=effective(changed[each] for each in loop.effects),
    )
    return new, changed


def renamed(names: Mapping[Node, str], changed: Mapping[Node, Node]) -> dict[Node, str]:
    """Carry names over to the nodes that replace their owners."""
    result: dict[Node, str] = {}
    for old, name in names.items():
        if old in changed:
            result.setdefault(changed[old], name)
    return result


def updated(function: Function, changed: Mapping[Node, Node]) -> Function:
    """Return a function with its nodes replaced, and without the effects that cannot fail."""
    return replace(
        function,
        effects=effective(changed[effect] for effect in function.effects),
        results=tuple(changed[result] for result in function.results),
        names=renamed(function.names, changed),
    )


def if_changed(function: Function, change: Callable[[Node, list[Node]], Node]) -> Function | None:
    """Return a function whose nodes are `transformed`, or None if that changes nothing."""
    changed = transformed(function.roots, change)
    is_changed = any(changed[root] is not root for root in function.roots)
    return updated(function, changed) if is_changed else None


def effective(effects: Iterable[Node]) -> tuple[Node, ...]:
    """Return the effects that could fail or print, each one once."""

    def can_fail(effect: Node) -> bool:
        if effect.op == Op.LOOP:
            loop = Loop.of(effect)
            return bool(loop.early_effects or loop.effects) and not loop.is_idle
        if effect.op == Op.TRACE:
            return effect.args[0] is not build.FALSE
        if effect.op == Op.EVERY:
            return effect.args[0] is not build.FALSE and any(map(can_fail, effect.args[2:]))
        live, holds = effect.args[:2]
        holds = holds.args[0] if holds.op == Op.BROADCAST else holds
        return live is not build.FALSE and holds is not build.TRUE

    return tuple(filter(can_fail, dict.fromkeys(effects)))
