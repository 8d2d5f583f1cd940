"""A mask that is used as an index, as in `x[x > 0]`, where NumPy would select the entries.

Here it reads positions 0 and 1, which is sound for a table of two, as in `[loss, win][u < p]`.
"""

import re
from collections.abc import Mapping, Sequence

from hilbertc.diagnostics import Span
from hilbertc.expand.context import Context, is_ragged
from hilbertc.expand.sizes import Sizes
from hilbertc.ir import build, walk
from hilbertc.ir.build import apply
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.nodes import Kind, Node
from hilbertc.ir.operations import Op
from hilbertc.ir.signature import size_text

_TITLE = "a mask as an index reads positions 0 and 1, and selects nothing"
_ONE_SIZE = r"[^ ]+( [+-] \d+)?"
_HINT = "to select, write `x[nonzero(m)]`; to change those entries, write `if m then … else x`"


def refuse_selecting(
    context: Context, table: Node, indices: Mapping[int, Node], span: Span
) -> None:
    """Refuse a mask of the table itself, and any other that is as long as the axis.

    With 2 entries that may be chance, unless the signature gives both lengths one name.
    """
    if not context.is_in_users_code:
        return
    _note_parameter(context, table, indices)
    tensors = [(axis, index) for axis, index in indices.items() if index.rank]
    if len(tensors) != 1:
        return
    axis, mask = tensors[0]
    if mask.kind is not Kind.MASK or axis + mask.rank > table.rank:
        return
    length, size = mask.shape[0], table.shape[axis]
    if context.are_named_alike(length, size) or table in walk.ordered([mask], _entrywise_operands):
        context.slip("H717", _TITLE, span, hint=_HINT)
    elif not is_ragged(length) and not is_ragged(size):
        holds = apply(Op.OR, apply(Op.LE, size, build.const(2)), apply(Op.NE, length, size))
        context.expect(holds, [f"{_TITLE}; {_HINT}"], [], span)


def _note_parameter(context: Context, table: Node, indices: Mapping[int, Node]) -> None:
    """Note a parameter that is the only index to vary, since a call may pass flags for it."""
    moving = [(table.shape[axis], x) for axis, x in indices.items() if x.op != Op.CONST]
    if len(moving) != 1:
        return
    size, index = moving[0]
    if index.op == Op.PARAM and index.kind is not Kind.MASK and size.high > 2:
        context.indexed_sizes.setdefault(index, size)


def indexed_size(context: Context, sizes: Sizes, parameter: Node) -> str:
    """Return the size of the axis that a parameter indexes, if a mask could be meant for it.

    It is `?` unless the shape of one argument gives it.
    """
    if (size := context.indexed_sizes.get(parameter)) is None:
        return ""
    size = sizes.size(size)
    text = size_text(size.args[0] if size.op in (Op.LONGEST, Op.NATURAL) else size)
    return text if re.fullmatch(_ONE_SIZE, text) else "?"


def _entrywise_operands(node: Node) -> Sequence[Node]:
    return node.args if node.rank and (node.op in ENTRYWISE or node.op == Op.BROADCAST) else ()
