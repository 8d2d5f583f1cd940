"""Finding where it matters that a record parameter's fields were only inferred.

Such a record has the fields that the program reads, in the order of their first use. A caller
who flattens it means all of its own fields, in their own order. So a call must give just those
fields, and in that order too, unless the vector is only reduced or put back with `reshaped`.
"""

from collections.abc import Iterable, Sequence

from hilbertc import nesting
from hilbertc.check.forms import OpenRecord, Path
from hilbertc.check.program import Builtin, Definition, Model, Program
from hilbertc.expand.context import Context
from hilbertc.expand.values import Value, tensors
from hilbertc.ir import walk
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.nodes import Argument, Node
from hilbertc.ir.operations import Op

# Each inferred record that is taken whole, with whether its order matters.
Flattened = list[tuple[Path, bool]]


def note_flattened(context: Context, vector: Node, nest: Value) -> None:
    """Note the nest that a vector is made from, if it is inferred. The prelude needs no order."""
    if _inferred_in(nest) and context.is_in_users_code:
        context.flattened_nests[vector] = context.flattened_nests.get(vector, ()) + (nest,)


def note_reshaped(context: Context, vector: Node, nest: Value) -> None:
    """Note a nest that is made from a vector."""
    if _inferred_in(nest) and context.is_in_users_code:
        context.reshaped_nests[vector] = context.reshaped_nests.get(vector, ()) + (nest,)
    elif len(tensors(nest)) > 1:
        context.read_by_position.add(vector)


def flattened_records(context: Context, results: Sequence[Node]) -> Flattened:
    """Return those of the doorway in hand."""
    paths = _inferred_in((*context.flattened_nests.values(), *context.reshaped_nests.values()))
    is_ordered = bool(paths) and _shows_an_order(context, results)
    return [(path, is_ordered) for path in paths]


def may_flatten_arguments(program: Program, model: Model) -> bool:
    """Return whether a model's members might flatten a record that its constructor infers."""
    if not _inferred_in(tuple(map(program.reading, model.fields.values()))):
        return False
    builtins = (x.name for x in program.targets.values() if isinstance(x, Builtin))
    return not {"flattened", "reshaped"}.isdisjoint(builtins)


def names_within(
    doorway: Definition, records: Flattened, arguments: Sequence[Argument], name: str
) -> tuple[tuple[str, bool], ...]:
    """Return the records in one parameter, by names such as `p.layers[0]`.

    Those that a default flattens count too.
    """
    owner = doorway.default_of[0] if doorway.default_of else doorway
    found = [
        (name + "".join(f".{x}" if isinstance(x, str) else f"[{x[0]}]" for x in steps), is_ordered)
        for (root, *steps), is_ordered in records
        if name == (owner.parameters[root] if isinstance(root, int) else root.name)
        and (isinstance(root, int) or owner.constructs)
    ]
    read = (x for each in arguments if each.default for x in each.default.arguments)
    found += (pair for each in read if each.name == name for pair in each.flattened)
    return tuple({path: (path, True) in found for path, _ in found}.items())


def _inferred_in(nest: object) -> list[Path]:
    return [each.path for each in nesting.records(nest) if isinstance(each, OpenRecord)]


def _orders(nests: Iterable[Value]) -> set[tuple[str, ...]]:
    """Return the names of each nest's tensors, in order."""
    return {tuple(nesting.leaves(nesting.paths(each, ""))) for each in nests}


def _shows_an_order(context: Context, results: Sequence[Node]) -> bool:
    """`v[0]` is the same node as the first field of `reshaped(v, p)`, so reads are noted apart."""
    put_back = {x.node for nests in context.reshaped_nests.values() for x in tensors(nests)}
    orders: dict[Node, set[tuple[str, ...]]] = {}  # of the vectors whose entries would move
    for node in walk.ordered([*context.effects, *results]):
        operands = [orders.get(each) for each in node.args if each.rank]
        are_alike = bool(operands) and all(x and x == operands[0] for x in operands)
        is_total = not node.rank and node.op in (Op.EINSUM, Op.MOST, Op.LEAST)
        is_blind = node in put_back or node.op == Op.CHECK
        if node in context.flattened_nests:
            orders[node] = _orders(context.flattened_nests[node])
        elif are_alike and node.op in ENTRYWISE:
            orders[node] = operands[0] or set()
        elif any(operands) and not (is_blind or (are_alike and is_total)):
            return True
    if not orders.keys().isdisjoint((*results, *context.read_by_position)):
        return True
    return any(orders.get(v) != _orders(nests) for v, nests in context.reshaped_nests.items())
