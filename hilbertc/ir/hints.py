"""What to call a value in generated code.

A value has its name in the source if it has one there. Otherwise it is called by what it is made
from, as `sin_angle` is, or failing that by the named value that it goes into, as `reward_part` is.
"""

import itertools
import math
import re
from collections.abc import Iterator, Sequence

from hilbertc.ir import build, walk
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.names import Name, derived, origin_of
from hilbertc.ir.nodes import Function, Kind, Loop, Node
from hilbertc.ir.operations import EFFECTS, Op, Reduction
from hilbertc.memoising import kept_on_its_argument

_LONGEST_NAME = 26
_DEEPEST_NAME = 2
_FARTHEST_SUBJECT = 40  # nodes
_NEXT = "next_{}"
_FILLS = {0.0: "zeros", 1.0: "ones", -1.0: "minus_ones"}
# What each operand is to the named value that it goes straight into.
_ROLES = {Op.ADD: ("term", "term"), Op.MUL: ("factor", "factor"), Op.DIV: ("numerator", "divisor")}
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
    Op.AND: "{}_and_{}",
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
    Op.OVERALL: "batch_work",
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


class _Checked(Name):
    """Stands for a name where a value goes only into checks. It says what they are about."""


def hint_for(function: Function, node: Node) -> str:
    """Return what to call a node's variable. The name knows its origin, if any is known."""
    known = _hints(function)
    if node not in known:
        known[node] = _hint(function, node)
    return known[node]


def name_of_test(op: Op, a: str, b: str) -> str:
    """Return what to call a comparison of two values that have such names."""
    forms = _WITH_ITSELF if a == b else _AFTER_A_CONSTANT if a in _NUMBERS.values() else {}
    return forms.get(op, _OF_BOTH[op]).format(a, b)


@kept_on_its_argument
def _hints(function: Function) -> dict[Node, str]:
    return {}


@kept_on_its_argument
def _names(function: Function) -> dict[Node, str]:
    """Return the source's names. A value that is named after a definition drops its `Of`."""

    def shortened(name: str) -> str:
        return Name(name[:-2], origin_of(name)) if name[1:].endswith("Of") else name

    return {node: shortened(name) for node, name in function.names.items()}


def _hint(function: Function, node: Node) -> str:
    if node.op == Op.CHECK:
        return _names(function).get(node) or f"check_{_subject(function, node.args[1:2])}"
    whole, form = _wholes(function).get(node, ("", ""))
    own, made = _own_name(function, node), _made_from(function, node, _DEEPEST_NAME)
    origin, noun = origin_of(own or whole), _noun(function, node)
    if origin and not origin.definition and not own:
        origin = None  # the operands of what the compiler adds are the program's
    if not (own or made or whole) and node.op == Op.NOT:
        return derived("not_{}", hint_for(function, node.args[0]))
    if text := own or made or _TELLING.get(node.op):
        kind = {Op.BUILD: "table", Op.GATHER: "row" if node.rank else "entry"}.get(node.op)
        others = [f"{text}_{kind}"] if kind and not text.endswith(kind) else []
        owner = origin.definition if origin else ""
        others += [f"{text}_in_{owner}"] if owner and owner != text else []
        others += [f"{text}_for_{whole}"] if whole and whole != text else []
        return Name(text, origin, [*others, made] if made else others)
    source = _subject(function, node.args)
    if not whole:
        return Name(noun, None, [f"{noun}_from_{source}"])
    others = [f"{source}_test"] if node.kind is Kind.MASK else [f"{whole}_{noun}"]
    return Name(form.format(whole), origin, [*others, f"{form.format(whole)}_from_{source}"])


def _own_name(function: Function, node: Node) -> str | None:
    """Return the name that a value has in the source, unless that would mislead."""
    name, readers = _names(function).get(node), _readers(function).get(node, ())
    if node.op == Op.BROADCAST and node.args[0].constant in _FILLS and (readers[1:] or not name):
        return _FILLS[node.args[0].constant]  # equal tables are one node, whoever named it
    if name is None:
        return None
    if node in _namesakes_of_variables(function):
        return derived(_NEXT, name)
    entries = (x for x in readers if x.op == Op.GATHER and x.args[0] is node)
    is_made = node.op not in (Op.PARAM, Op.CARRIED, Op.RESULT)
    if is_made and any(_names(function).get(each) == name for each in entries):
        return derived("{}_table", name)
    return name


@kept_on_its_argument
def _readers(function: Function) -> dict[Node, list[Node]]:
    return walk.users(function.roots)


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
    if node in _names(function):
        return _names(function)[node]
    return _TELLING[node.op] if node.op == Op.OVERALL else _made_from(function, node, depth)


def _made_from(function: Function, node: Node, depth: int) -> str | None:
    """Return a short name that says what a value is made from, if there is one."""
    if node.op == Op.PARAM:
        return str(node.attr[0])
    if node.op == Op.RESULT:
        loop = Loop.of(node.args[0])
        return _names(function).get(loop.variables[loop.position(node.attr)])
    form, operands = _form(node) if depth else ("", ())
    is_free = form == "{}" and operands[0].op != node.op
    words = [_word(function, each, depth - (not is_free)) for each in operands]
    if not form or not all(words) or all(each.op == Op.CONST for each in operands):
        return None
    name = re.sub("^not_(.*?_|)is(?:_|(?=[A-Z]))(?!not_)", r"\1is_not_", form.format(*words))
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
        if _names(function).get(following) == _names(function).get(variable)
    }


@kept_on_its_argument
def _wholes(function: Function) -> dict[Node, tuple[str, str]]:
    """Return the nearest name that each value goes into, and a pattern for its part in that."""
    found: dict[Node, tuple[str, str]] = {}
    for node in reversed(walk.ordered(function.roots)):
        for part, whole, form in _parts(function, node, found.get(node, ("", ""))[0]):
            is_next = part in found and found[part][1] == _NEXT
            if whole and not is_next and not (isinstance(whole, _Checked) and part in found):
                found[part] = whole, form
    return found


def _parts(function: Function, node: Node, whole: str) -> Iterator[tuple[Node, str, str]]:
    if node.op == Op.LOOP:
        loop = Loop.of(node)
        for variable, first, following in zip(loop.variables, loop.firsts, loop.nexts, strict=True):
            yield first, _names(function).get(variable, ""), "first_{}"
            if loop.id in following.loops:
                yield following, _names(function).get(variable, ""), _NEXT
    elif node.op == Op.CHECK:
        check = _Checked(_subject(function, node.args[1:2]))
        yield from ((each, check, "{}_is_checked") for each in build.conjuncts(node.args[0]))
        yield node.args[1], check, "{}_is_valid"
    elif node.op not in EFFECTS:
        is_named = node in _names(function)
        for at, part in enumerate(node.args):
            role = _role(node, at) if is_named else None
            if part.op == Op.BUILD or (node.op == Op.GATHER and not at):
                role = role or "table"
            role = role or ("test" if part.kind is Kind.MASK else "part")
            yield part, _names(function).get(node, whole), "{}_" + role


def _role(node: Node, at: int) -> str | None:
    if node.op in _ROLES:
        return _ROLES[node.op][at] if node.args[at].kind is not Kind.MASK else None
    return {Op.BUILD: "entry", Op.REDUCE: "term"}.get(node.op)


def _subject(function: Function, values: Sequence[Node]) -> str:
    """Return the nearest name among some values and what they are made from."""
    nearest = list(values)
    for node in itertools.islice(nearest, _FARTHEST_SUBJECT):
        if node.op == Op.PARAM or (
            node in _names(function) and node.op not in (Op.CONST, Op.INDEX)
        ):
            return str(_names(function).get(node) or node.attr[0])
        nearest += node.args
    return "input"
