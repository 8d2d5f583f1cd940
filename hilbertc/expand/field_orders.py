"""Finding where it matters that a record parameter's fields were only inferred.

Such a record has the fields that the program reads, in the order of their first use. A caller
who flattens it means all of its own fields, in their own order. So a call must give just those
fields, and in that order too, unless the vector is only reduced or put back with `reshaped`.
"""

from collections.abc import Sequence

from hilbertc import nesting
from hilbertc.check.forms import Form, OpenRecord, Path, form_of
from hilbertc.expand.context import Context
from hilbertc.expand.values import Value, tensors
from hilbertc.ir import walk
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.nodes import Node
from hilbertc.ir.operations import Op


def note_fields(context: Context, notes: dict[Node, Value], vector: Node, nest: Value) -> None:
    """Note the nest whose entries a vector holds, if it is inferred. The prelude needs no order."""
    if _inferred_in(nest) and context.is_in_users_code:
        notes[vector] = nest


def flattened_records(context: Context, results: Sequence[Node]) -> dict[Path, bool]:
    """Return each inferred record that is taken whole, with whether its order matters."""
    nests = [*context.flattened_nests.values(), *context.reshaped_nests.values()]
    paths = [path for nest in nests for path in _inferred_in(nest)]
    return dict.fromkeys(paths, bool(paths) and _shows_an_order(context, results))


def _inferred_in(nest: Value) -> list[Path]:
    return [each.path for each in nesting.records(nest) if isinstance(each, OpenRecord)]


def _shows_an_order(context: Context, results: Sequence[Node]) -> bool:
    put_back = {x.node for nest in context.reshaped_nests.values() for x in tensors(nest)}
    forms: dict[Node, Form] = {}  # of the vectors whose entries would move with their fields
    for node in walk.ordered([*context.effects, *results]):
        operands = [forms.get(each) for each in node.args if each.rank]
        are_alike = bool(operands) and all(x and x == operands[0] for x in operands)
        is_total = not node.rank and node.op in (Op.EINSUM, Op.MOST, Op.LEAST)
        is_blind = node in put_back or node.op == Op.CHECK
        if node in context.flattened_nests:
            forms[node] = form_of(context.flattened_nests[node])
        elif are_alike and node.op in ENTRYWISE:
            forms[node] = operands[0]
        elif any(operands) and not (is_blind or (are_alike and is_total)):
            return True
    is_returned = any(each in forms for each in results)
    return is_returned or any(forms.get(v) != form_of(x) for v, x in context.reshaped_nests.items())


def names_within(records: dict[Path, bool], at: int, name: str) -> tuple[tuple[str, bool], ...]:
    """Return those of the records that are in one parameter, by names such as `p.layers[0]`."""
    return tuple(
        (name + "".join(f".{x}" if isinstance(x, str) else f"[{x[0]}]" for x in steps), is_ordered)
        for (owner, *steps), is_ordered in records.items()
        if owner == at
    )
