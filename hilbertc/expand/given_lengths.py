"""Recognising lengths, as NumPy takes them, where a builtin takes a tensor to imitate."""

import re

from hilbertc.check.program import Builtin
from hilbertc.expand.use import Use
from hilbertc.expand.values import Tensor, Value
from hilbertc.ir.nodes import Kind, Node
from hilbertc.ir.operations import Op
from hilbertc.syntax import tree

# Such as n, nStates, num_arms, size and batchSize.
_NAMES_OF_COUNTS = re.compile(
    r"[nNSTK]|(n|num)[A-Z_]\w*|(\w+_)?(size|count|length|len)|\w+(Size|Count|Length)|steps|dim"
)


def lengths_given(
    use: Use, position: int, takes_scalars: bool = False
) -> tuple[tree.Expression, ...]:
    """Return the lengths that an argument lists, or nothing if it is meant as a tensor.

    Where a builtin `takes_scalars` to good purpose, annotating one does not make it a length.
    """
    if not isinstance(use.syntax, tree.Call) or position >= len(use.syntax.arguments):
        return ()
    argument, value = use.syntax.arguments[position], use.values[position]
    if isinstance(argument, tree.Literal) and isinstance(value, Tensor):
        entries = value.node.args[1:] if value.rank == 1 else ()
        return argument.items if entries and all(map(_may_be_a_length, entries)) else ()
    if isinstance(argument, tree.Tuple) and isinstance(value, tuple):
        pairs = zip(argument.items, value, strict=True)
        return argument.items if all(_is_a_length(use, *pair, False) for pair in pairs) else ()
    return (argument,) if _is_a_length(use, argument, value, not takes_scalars) else ()


def _may_be_a_length(number: Node) -> bool:
    """`zeros([0, 0, 0])` and `ones([0.5, 0.5])` are meant as written. NumPy works out a −1."""
    if number.op != Op.CONST:
        return True
    return number.kind is Kind.INTEGER and (number.low > 0 or number.low == -1)


def _is_a_length(use: Use, argument: tree.Expression, value: Value, is_suspect: bool) -> bool:
    if not isinstance(value, Tensor) or value.rank or not _may_be_a_length(number := value.node):
        return False
    site = use.context.program.binders.get(argument) if isinstance(argument, tree.Name) else None
    if isinstance(site, tree.Parameter):
        return (is_suspect and site.type is not None) or is_a_count(use, site)
    is_fixed = number.kind is Kind.INTEGER and not number.loops and not number.indices
    return is_fixed and not _may_have_axes(use, argument)


def _may_have_axes(use: Use, argument: tree.Expression) -> bool:
    """Return whether another call, or a later iteration, might give a tensor for this number."""
    program, values = use.context.program, use.context.stack[-1].definition.values
    work, seen = [argument], set()
    while work:
        if (each := work.pop()) in seen:
            continue
        seen.add(each)
        if isinstance(each, tree.Call):
            target = program.targets.get(each.callee)
            if isinstance(target, Builtin) and target.name == "rows":
                continue
        site = program.binders.get(each) if isinstance(each, tree.Name) else None
        if isinstance(site, tree.Parameter) and not isinstance(site.type, tree.TensorType):
            return True
        if isinstance(site, tree.Name):
            if len(values.get(site, ())) != 1:  # a function's parameter, or a carried value
                return True
            work += values[site]
        elif not isinstance(each, tree.Name | tree.Number | tree.Operation | tree.Call):
            return True
        work += tree.children(each)
    return False


def is_a_count(use: Use, parameter: tree.Parameter) -> bool:
    """Return whether a parameter is named as a count, or the definition in hand uses it as one.

    Such uses are `for i < n`, `range(n)` and `ones(n) / n`.
    """
    counts: list[tree.Expression] = []
    for clause in use.context.stack[-1].definition.clauses:
        for each in tree.descendants(clause.body):
            if isinstance(each, tree.Call) and each.callee.name == "range":
                counts += each.arguments
            if isinstance(each, tree.Operation) and each.operator == "div":
                counts += each.operands[1:] if each.operands[0] is use.syntax else ()
            counts += (x.source for x in tree.ranges_of(each) if not x.over_rows)
    binders = use.context.program.binders
    is_used = any(isinstance(x, tree.Name) and binders.get(x) is parameter for x in counts)
    return is_used or bool(_NAMES_OF_COUNTS.fullmatch(parameter.name))
