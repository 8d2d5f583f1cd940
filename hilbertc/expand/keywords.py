"""Following an argument `name = e`, which compares, to a parameter that it was meant to name.

`check/slips.py` finds those of a callee that is declared. Here the callee is a value, or it passes
the argument on, as `batched(f, w, rate = x)` does.
"""

from collections.abc import Sequence

from hilbertc.check import slips
from hilbertc.check.calls import parameter_names
from hilbertc.check.functions import Named
from hilbertc.check.program import Builtin, Definition
from hilbertc.expand.context import Context
from hilbertc.expand.values import Keyword, Value, functions, tensors
from hilbertc.ir.nodes import Node
from hilbertc.ir.operations import Op
from hilbertc.syntax import tree


def keywords_of(use: tree.Expression, values: Sequence[Value]) -> list[Keyword]:
    """Return the arguments of a call that Python would read as `name=value`."""
    if not isinstance(use, tree.Call | tree.Apply):
        return []
    unquoted = [each for each in use.arguments if not isinstance(each, tree.Text)]
    found = []
    for argument, value in zip(unquoted[: len(unquoted) - len(use.keys)], values, strict=False):
        if name := slips.as_keyword(argument):
            nodes = frozenset(_whole(each.node) for each in tensors(value))
            found.append(Keyword(name.name, argument, nodes, tuple(functions(tuple(values)))))
    return found


def review_call(
    context: Context,
    callee: Builtin | Definition | tree.Lambda,
    values: Sequence[Value],
    use: tree.Expression,
) -> None:
    """Report each `name = e` that is meant for a callee, in any call that is under way."""
    found = context.program.slips
    if isinstance(use, tree.Call | tree.Apply) and _knows_the_names(context, use):
        found.update(dict.fromkeys(slips.comparisons_as_arguments(use, callee)))
    if isinstance(callee, Builtin):
        return
    for keyword in context.keywords:
        if _is_meant_for(keyword, callee, values):
            called = "the function" if isinstance(callee, tree.Lambda) else f"`{callee.name}`"
            fix = f"leave out `{keyword.name} =`"
            found[slips.misread_keyword(keyword.argument, called, fix)] = None


def _knows_the_names(context: Context, call: tree.Call | tree.Apply) -> bool:
    """Return whether a call of a function value may be naming its parameters.

    A caller that was passed the function need not know them, so a lone `h(x = 0)` is as meant.
    """
    if isinstance(call, tree.Call) and isinstance(
        context.program.targets.get(call.callee), Builtin
    ):
        return False
    root = tree.whole_of(call.callee if isinstance(call, tree.Call) else call.function)
    site = context.program.binders.get(root) if isinstance(root, tree.Name) else None
    if site is None or site in context.stack[-1].definition.values or call.arguments[1:]:
        return True
    parts = (part for each in call.arguments for part in tree.descendants(each))
    names = [each.name for each in parts if isinstance(each, tree.Name)]
    return len(set(names)) < len(names)


def _is_meant_for(
    keyword: Keyword, callee: Definition | tree.Lambda, values: Sequence[Value]
) -> bool:
    """Return whether a comparison reaches a function that has a parameter of its name.

    That is enough if the same call names the function. A helper deeper down may share a name by
    chance, so there it must be one number, which goes to just that parameter, among others.
    """
    names = parameter_names(callee)
    if keyword.name not in names:
        return False
    reached = [
        name
        for name, value in zip(names, values, strict=True)
        if any(_whole(each.node) in keyword.nodes for each in tensors(value))
    ]
    if callee in (x.target if isinstance(x, Named) else x.syntax for x in keyword.functions):
        return bool(reached)
    if isinstance(callee, tree.Lambda) or callee.module.is_prelude or len(names) < 2:
        return False
    is_mask = getattr(callee.type_of(names.index(keyword.name)), "element", "") == "Mask"
    return keyword.name in reached and not is_mask and not any(x.rank for x in keyword.nodes)


def _whole(node: Node) -> Node:
    """Return the tensor that a value is an entry of, or is broadcast from."""
    while node.op in (Op.GATHER, Op.BROADCAST):
        node = node.args[0]
    return node
