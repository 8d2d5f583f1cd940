"""What to call a value in generated code.

A value has its name in the source if it has one there. Otherwise it is called by what it is made
from, as `sin_angle` is, or failing that by the named value that it goes into, as `reward_part` is.
"""

import math
import re
from collections.abc import Iterator

from hilbertc.ir import build, walk
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.names import Name, origin_of
from hilbertc.ir.nodes import Function, Kind, Loop, Node
from hilbertc.ir.operations import EFFECTS, Op, Reduction
from hilbertc.memoising import kept_on_its_argument

_LONGEST_NAME = 26
_DEEPEST_NAME = 2
_CHECK = Name("check")  # stands for a name where a value goes only into checks
_NUMBERS = {0.0: "zero", 1.0: "one", 2.0: "two", math.inf: "inf", -math.inf: "minus_inf"}

# These are called after their first operand.
_OF_THE_FIRST = {op: "{}_" + op for op in (Op.ARGMAX, Op.MOST, Op.LEAST, Op.COUNT)} | {
    Op.TRUNC: "{}_at",
    Op.SAMPLER: "{}_sampler",
    Op.SCATTER: "{}",
    Op.GATHER: "{}_entry",
    Op.CUMULATE: "{}_sums",
    Op.NATURAL: "{}_count",
    Op.INSIDE: "{}_ok",
    Op.NEG: "minus_{}",
    Op.POW: "{}_power",
    Op.NUMBER: "{}",
    Op.BROADCAST: "{}",
}
# These are called after their last two operands.
_OF_BOTH = {
    Op.ADD: "{}_plus_{}",
    Op.SUB: "{}_less_{}",
    Op.MUL: "{}_times_{}",
    Op.DIV: "{}_over_{}",
    Op.QUOTIENT: "{}_over_{}",
    Op.MOD: "{}_mod_{}",
    Op.MIN: "min_{}_{}",
    Op.MAX: "max_{}_{}",
    Op.EQ: "{}_is_{}",
    Op.NE: "{}_is_not_{}",
    Op.LT: "{}_below_{}",
    Op.LE: "{}_up_to_{}",
    Op.OR: "{}_or_{}",
    Op.SELECT: "{}_or_{}",
}
_AFTER_A_CONSTANT = {
    Op.LT: "{1}_above_{0}",
    Op.LE: "{1}_from_{0}",
    Op.EQ: "{1}_is_{0}",
    Op.ADD: "{1}_plus_{0}",
    Op.SUB: "{1}_short_of_{0}",
    Op.SELECT: "{1}_or_{0}",
}
_WITH_ZERO = {Op.MAX: "positive_{}", Op.MIN: "negative_{}", Op.NE: "{}"}
_WITH_ITSELF = {Op.MUL: "{}_squared", Op.NE: "{}_is_nan", Op.EQ: "{}_is_number"}
# These nouns say more than the name of what the value goes into would.
_TELLING = {
    Op.TRUNC: "position",
    Op.NATURAL: "count",
    Op.INSIDE: "ok",
    Op.INDEX: "i",
    Op.MIX: "bits",
    Op.TOP: "draw",
    Op.IOTA: "ids",
    Op.SEARCH: "passed",
    Op.SAMPLER: "sampler",
    Op.LONGEST: "size",
    Op.OVERALL: "batch_total",
}
_NOUNS = {
    Op.ADD: "total",
    Op.SUB: "difference",
    Op.MUL: "product",
    Op.DIV: "ratio",
    Op.EINSUM: "product",
    Op.SELECT: "choice",
    Op.GATHER: "entry",
    Op.BUILD: "table",
    Op.SCATTER: "table",
    Op.STACK: "items",
    Op.BROADCAST: "filled",
    Op.CARRIED: "state",
    Op.RESULT: "state",
    Op.MIN: "lesser",
    Op.MAX: "greater",
}


def hint_for(function: Function, node: Node) -> str:
    """Return what to call a node's variable. The name knows its origin, if any is known."""
    if node in function.names:
        name = function.names[node]
        is_next = node in _namesakes_of_variables(function)
        return Name(f"next_{name}", origin_of(name)) if is_next else name
    whole, form = _wholes(function).get(node, ("", ""))
    text = _made_from(function, node, _DEEPEST_NAME) or _TELLING.get(node.op)
    return Name(text or (form.format(whole) if whole else _noun(function, node)), origin_of(whole))


def _noun(function: Function, node: Node) -> str:
    if node.kind is Kind.MASK:
        return "ok" if node.op == Op.AND else "holds"
    if node.op == Op.REDUCE:
        return "total" if node.attr is Reduction.SUM else str(node.attr)
    if node.op != Op.BUILD and node in function.results:
        return "result"
    return _NOUNS.get(node.op, str(node.op))


def _word(function: Function, node: Node, depth: int) -> str | None:
    """Return what stands for an operand in the name of its reader."""
    if node.constant is not None:
        return _NUMBERS.get(node.constant)
    if node.op == Op.SIZE:
        return str(node.attr)
    if node in function.names:
        return function.names[node]
    return _TELLING[node.op] if node.op == Op.OVERALL else _made_from(function, node, depth)


def _made_from(function: Function, node: Node, depth: int) -> str | None:
    """Return a short name that says what a value is made from, if there is one."""
    if node.op == Op.PARAM:
        return str(node.attr[0])
    if node.op == Op.RESULT:
        loop = Loop.of(node.args[0])
        return function.names.get(loop.variables[loop.position(node.attr)])
    form, operands = _form(node) if depth else ("", ())
    is_free = form == "{}" and operands[0].op != node.op
    words = [_word(function, each, depth - (not is_free)) for each in operands]
    if not form or not all(words) or all(each.op == Op.CONST for each in operands):
        return None
    name = re.sub("^not_(.*?)_is_(?!not_)", r"\1_is_not_", form.format(*words))
    return name if len(name) <= _LONGEST_NAME else None


def _form(node: Node) -> tuple[str, tuple[Node, ...]]:
    """Return a pattern for a node's name, which may be empty, and the operands that fill it."""
    op, args = node.op, node.args
    if op == Op.GATHER and node.rank:
        return "{}_row", args[:1]
    if op == Op.SELECT and args[2].op == Op.BROADCAST and args[2].args[0] is build.ZERO:
        return "{}", args[1:2]
    if op == Op.AND and (test := next((x for x in args if x.op == Op.INSIDE), None)):
        return _form(test)
    if op in _OF_THE_FIRST:
        operand = args[0].args[0] if op == Op.INSIDE and args[0].op == Op.TRUNC else args[0]
        return _OF_THE_FIRST[op], (operand,)
    if op not in _OF_BOTH:
        is_function = op in ENTRYWISE and len(args) == 1 and op not in _TELLING
        return (op + "_{}", args) if is_function else ("", ())
    a, b = args[-2:]
    if a is b and op in _WITH_ITSELF:
        return _WITH_ITSELF[op], (a,)
    if op == Op.EQ and a.op in (Op.TRUNC, Op.NATURAL) and a.args[0] is b:
        return "{}_is_whole", (b,)
    if op == Op.LT and a is build.ZERO:
        return "has_{}" if b.op == Op.SIZE else "{}_is_positive", (b,)
    if op in _WITH_ZERO and build.ZERO in (a, b):
        return _WITH_ZERO[op], (b if a is build.ZERO else a,)
    if op in (Op.MUL, Op.DIV) and b.op == Op.CONST:
        return "scaled_{}", (a,)
    if op == Op.MUL and a.op == Op.CONST:
        return "scaled_{}", (b,)
    if op == Op.DIV and a.op == Op.CONST:
        return "per_{}", (b,)
    return (_AFTER_A_CONSTANT if a.op == Op.CONST else {}).get(op, _OF_BOTH[op]), (a, b)


@kept_on_its_argument
def _namesakes_of_variables(function: Function) -> set[Node]:
    """Return the next values that have the names of their variables, and are not made in place."""
    loops = [Loop.of(x) for x in walk.ordered(function.roots) if x.op == Op.LOOP]
    return {
        following
        for loop in loops
        for variable, following in zip(loop.variables, loop.nexts, strict=True)
        if loop.id in following.loops and following.op not in (Op.SCATTER, Op.CARRIED, Op.RESULT)
        if function.names.get(following) == function.names.get(variable)
    }


@kept_on_its_argument
def _wholes(function: Function) -> dict[Node, tuple[str, str]]:
    """Return the nearest name that each value goes into, and a pattern for its part in that."""
    found: dict[Node, tuple[str, str]] = {}
    for node in reversed(walk.ordered(function.roots)):
        for part, whole, form in _parts(function, node, found.get(node, ("", ""))[0]):
            if whole and not (whole is _CHECK and part in found):
                found[part] = whole, form
    return found


def _parts(function: Function, node: Node, whole: str) -> Iterator[tuple[Node, str, str]]:
    if node.op == Op.LOOP:
        loop = Loop.of(node)
        for variable, following in zip(loop.variables, loop.nexts, strict=True):
            yield following, function.names.get(variable, ""), "next_{}"
    elif node.op == Op.CHECK:
        yield from ((each, _CHECK, "needs_{}") for each in build.conjuncts(node.args[0]))
        yield node.args[1], _CHECK, "passes_{}"
    elif node.op not in EFFECTS:
        is_named = node in function.names
        form = {Op.BUILD: "{}_entry", Op.REDUCE: "{}_term"}.get(node.op) if is_named else None
        for part in node.args:
            role = "table" if part.op == Op.BUILD else "test" if part.kind is Kind.MASK else "part"
            own = form or "{}_" + role
            yield part, function.names.get(node, whole), own
