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
    r"[nNSTK]|(n|num)[A-Z_]\w*|(\w+_)?(size|count|length|len)|\w+(Size|Count|Length)"
    r"|steps|dim|horizon|periods"
)
_NAMES_OF_SHAPES = re.compile(r"(\w+_)?shape|\w+Shape|dims|sizes?")
_ROUNDINGS = ("floor", "ceil", "round")


def lengths_given(
    use: Use, position: int, takes_scalars: bool = False
) -> tuple[tree.Expression, ...]:
    """Return the lengths that an argument lists, or nothing if it is meant as a tensor.

    Where a builtin `takes_scalars` to good purpose, annotating one does not make it a length.
    """
    if not isinstance(use.syntax, tree.Call) or position >= len(use.syntax.arguments):
        return ()
    argument, value = use.syntax.arguments[position], use.values[position]
    if isinstance(argument, tree.Name) and _NAMES_OF_SHAPES.fullmatch(argument.name):
        listed = _let_value(use, argument)
        argument = listed if isinstance(listed, tree.Literal | tree.Tuple) else argument
    if isinstance(argument, tree.Literal) and isinstance(value, Tensor):
        entries = value.node.args[1:] if value.rank == 1 else ()
        return argument.items if entries and all(map(_may_be_a_length, entries)) else ()
    if isinstance(argument, tree.Tuple) and isinstance(value, tuple):
        pairs = list(zip(argument.items, value, strict=True))
        lengths = [_is_a_length(use, *pair, False) for pair in pairs]
        # In `(n, m)`, one count speaks for the other parameter too.
        fit = (x or _is_a_parameter(use, *pair) for x, pair in zip(lengths, pairs, strict=True))
        has_count = any(_is_made_of_counts(use, each) for each in argument.items)
        return argument.items if all(fit if has_count else lengths) else ()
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
    return (is_fixed and not _may_have_axes(use, argument)) or _is_made_of_counts(use, argument)


def _is_a_parameter(use: Use, argument: tree.Expression, value: Value) -> bool:
    site = use.context.program.binders.get(argument) if isinstance(argument, tree.Name) else None
    return isinstance(site, tree.Parameter) and isinstance(value, Tensor) and not value.rank


def _let_value(use: Use, name: tree.Name) -> tree.Expression | None:
    """Return the expression that a plain `let` gives a name."""
    site, home = use.context.program.binders.get(name), use.context.stack[-1].definition
    lets = (x for x in home.parts() if isinstance(x, tree.Let))
    return next((x.value for x in lets if x.binder is site), None)


def _is_made_of_counts(use: Use, argument: tree.Expression) -> bool:
    """Return whether a scalar is worked out from counts, as `n + 1` and `floor(p.size / 2)` are."""
    binders = use.context.program.binders
    work, seen, has_count = [argument], set(), False
    while work:
        if (each := work.pop()) in seen or isinstance(each, tree.Number):
            continue
        seen.add(each)
        site = binders.get(each) if isinstance(each, tree.Name) else None
        if isinstance(site, tree.Size) or (
            isinstance(site, tree.Parameter) and is_a_count(use, site)
        ):
            has_count = True
        elif isinstance(each, tree.Access) and _NAMES_OF_COUNTS.fullmatch(each.key.name):
            root = tree.root_of(each)
            if not isinstance(root, tree.Name) or not isinstance(binders.get(root), tree.Parameter):
                return False
            has_count = True
        elif isinstance(each, tree.Name) and (value := _let_value(use, each)):
            work.append(value)
        elif isinstance(each, tree.Call) and each.callee.name in _ROUNDINGS:
            for rounded in each.arguments:
                is_ratio = isinstance(rounded, tree.Operation) and rounded.operator == "div"
                work += tree.children(rounded) if is_ratio else [rounded]
        elif isinstance(each, tree.Operation) and each.operator in ("add", "sub", "mul"):
            work += each.operands
        else:
            return False
    return has_count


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
    for each in use.context.stack[-1].definition.parts():
        if isinstance(each, tree.Call) and each.callee.name == "range":
            counts += each.arguments
        if isinstance(each, tree.Operation) and each.operator == "div":
            counts += each.operands[1:] if each.operands[0] is use.syntax else ()
        counts += (x.source for x in tree.ranges_of(each) if not x.over_rows)
    binders = use.context.program.binders
    is_used = any(isinstance(x, tree.Name) and binders.get(x) is parameter for x in counts)
    return is_used or bool(_NAMES_OF_COUNTS.fullmatch(parameter.name))
