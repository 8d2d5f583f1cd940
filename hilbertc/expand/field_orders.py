"""Finding where it matters that a record parameter's fields were only inferred.

Such a record has the fields that the program reads, in the order of their first use. A caller
who flattens it means all of its own fields, in their own order. So a call must give just those
fields, and in that order too, unless the vector is only reduced or put back with `reshaped`.
"""

from collections.abc import Sequence

from hilbertc import nesting
from hilbertc.check.forms import OpenRecord, Path
from hilbertc.expand.context import Context
from hilbertc.expand.values import Value
from hilbertc.ir import walk
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.nodes import Node
from hilbertc.ir.operations import Op


def note_fields(context: Context, notes: dict[Node, list[Path]], vector: Node, nest: Value) -> None:
    """Note the inferred records whose entries a vector holds. The prelude needs no order."""
    paths = [each.path for each in nesting.records(nest) if isinstance(each, OpenRecord)]
    if paths and context.is_in_users_code:
        notes.setdefault(vector, []).extend(paths)


def flattened_records(context: Context, results: Sequence[Node]) -> dict[Path, bool]:
    """Return each inferred record that is taken whole, with whether its order matters."""
    flat, laid_out = context.flattened_fields, context.reshaped_fields
    if not flat and not laid_out:
        return {}
    alike: set[Node] = set()  # the vectors whose entries would all move with a field
    is_ordered = False
    for node in walk.ordered([*context.effects, *results]):
        tensors = [each for each in node.args if each.rank]
        are_alike = bool(tensors) and alike.issuperset(tensors)
        if node in flat or (are_alike and node.op in ENTRYWISE):
            alike.add(node)
        elif not alike.isdisjoint(tensors):
            is_total = are_alike and not node.rank and node.op in (Op.EINSUM, Op.MOST, Op.LEAST)
            is_ordered |= not is_total and not (node.op == Op.GATHER and node.args[0] in laid_out)
    is_ordered |= not alike.isdisjoint(results) or not alike.issuperset(laid_out)
    return {path: is_ordered for notes in (flat, laid_out) for x in notes.values() for path in x}


def names_within(records: dict[Path, bool], at: int, name: str) -> tuple[tuple[str, bool], ...]:
    """Return those of the records that are in one parameter, by names such as `p.layers[0]`."""
    return tuple(
        (name + "".join(f".{x}" if isinstance(x, str) else f"[{x[0]}]" for x in steps), is_ordered)
        for (owner, *steps), is_ordered in records.items()
        if owner == at
    )
