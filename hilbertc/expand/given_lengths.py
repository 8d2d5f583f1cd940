"""Recognising lengths, as NumPy takes them, where a builtin takes a tensor to imitate."""

import re
from collections.abc import Iterable, Iterator, Sequence

from hilbertc.check.program import Builtin, Definition, Site
from hilbertc.expand.use import Use
from hilbertc.expand.values import Tensor, Value, tensors
from hilbertc.ir import walk
from hilbertc.ir.nodes import Kind, Node
from hilbertc.ir.operations import Op
from hilbertc.syntax import tree

Scalars = tuple[Node, ...]

# Such as n, nStates, num_arms, size and batchSize.
_NAMES_OF_COUNTS = re.compile(
    r"[nNSTK]|(n|num)[A-Z_]\w*|(\w+_)?(size|count|length|len)|\w+(Size|Count|Length)"
    r"|steps|dim|horizon|periods"
)
_NAMES_OF_SHAPES = re.compile(r"(\w+_)?shape|\w+Shape|dims|sizes?")
_ROUNDINGS = ("floor", "ceil", "round")
_KEEP_NUMBERS_WHOLE = (Op.ADD, Op.SUB, Op.MUL, Op.MIN, Op.MAX)


def lengths_given(
    use: Use, position: int, takes_scalars: bool = False
) -> tuple[tree.Expression, ...]:
    """Return the lengths that an argument lists, or nothing if it is meant as a tensor.

    Where a builtin `takes_scalars` to good purpose, annotating one does not make it a length.
    """
    if not isinstance(use.syntax, tree.Call) or position >= len(use.syntax.arguments):
        return ()
    argument, value = use.syntax.arguments[position], use.values[position]
    if isinstance(argument, tree.Name):
        argument = _named_shape(use, argument) or argument
    if isinstance(argument, tree.Literal) and isinstance(value, Tensor):
        entries = value.node.args[1:] if value.rank == 1 else ()
        return argument.items if entries and all(map(_may_be_a_length, entries)) else ()
    if isinstance(argument, tree.Tuple) and isinstance(value, tuple):
        pairs = list(zip(argument.items, value, strict=True))
        lengths = [_is_a_length(use, *pair, False) for pair in pairs]
        # In `(n, m)`, one count speaks for the other parameter too.
        fit = (x or _is_a_parameter(use, *pair) for x, pair in zip(lengths, pairs, strict=True))
        has_count = any(
            _is_made_of_counts(use, each) or (tree.literal_value(each) or 0) > 1
            for each in argument.items
        )
        return argument.items if all(fit if has_count else lengths) else ()
    return (argument,) if _is_a_length(use, argument, value, not takes_scalars) else ()


def _named_shape(use: Use, name: tree.Name) -> tree.Expression | None:
    """Return the list that a name stands for, if it is called a shape or lists only sizes."""
    listed, constant = _let_value(use, name), use.context.program.targets.get(name)
    if isinstance(constant, Definition) and not constant.parameters:
        listed = constant.clauses[0].body
    if not isinstance(listed, tree.Literal | tree.Tuple):
        return None
    sites = (
        use.context.program.binders.get(x) if isinstance(x, tree.Name) else x for x in listed.items
    )
    are_sizes = all(isinstance(each, tree.Size) for each in sites)
    return listed if are_sizes or _NAMES_OF_SHAPES.fullmatch(name.name) else None


def scalars_given(use: Use) -> tuple[tree.Expression, ...]:
    """Return the scalars that the user gives a builtin, which may yet turn out to be counts."""
    if not isinstance(use.syntax, tree.Call) or not use.context.is_in_users_code:
        return ()
    argument, value = use.syntax.arguments[0], use.values[0]
    if isinstance(argument, tree.Name) and _is_an_operand_of_a_helper(use, argument):
        return ()
    written = argument.items if isinstance(argument, tree.Tuple) else (argument,)
    values = value if isinstance(argument, tree.Tuple) and isinstance(value, tuple) else (value,)
    return written if all(isinstance(x, Tensor) and not x.rank for x in values) else ()


def guesses_given(use: Use) -> dict[Node, bool]:
    """Return the parameters of guessed rank in a builtin's argument, and whether it is a count."""
    if not isinstance(use.syntax, tree.Call) or not use.context.is_in_users_code:
        return {}
    terms = _terms([each.node for each in tensors(use.values[0])])
    guesses = terms.intersection(use.context.guessed)
    return dict.fromkeys(
        guesses, bool(guesses) and _is_made_of_counts(use, use.syntax.arguments[0])
    )


def _is_an_operand_of_a_helper(use: Use, name: tree.Name) -> bool:
    """`def relu(x) ≔ max(x, zeros(x))` suits any tensor, so it may be given a count too."""
    site, stack = use.context.program.binders.get(name), use.context.stack
    if len(stack) == 1 or site is None:
        return False
    return site not in stack[-1].definition.values and not _has_no_other_use(use, site)


def _has_no_other_use(use: Use, site: Site | None) -> bool:
    """Return whether the definition in hand gives a name to nothing but `zeros` and `ones`."""
    parts = [*use.context.stack[-1].definition.parts()]
    calls = (x for x in parts if isinstance(x, tree.Call) and x.callee.name in ("zeros", "ones"))
    imitated = {argument for call in calls for argument in call.arguments}
    names = (x for x in parts if isinstance(x, tree.Name) and x not in imitated)
    return not any(use.context.program.binders.get(x) is site for x in names)


def counted_by(reached: Iterable[Node], given: Iterable[Scalars]) -> list[Scalars]:
    """Return the lists of scalars in which one is worked out from what some nodes use as counts.

    Every count that is not known to be whole passes through `natural`, in whichever definition.
    """
    counts = _terms([each.args[0] for each in reached if each.op == Op.NATURAL])

    def is_length(scalar: Node) -> bool:
        terms = _terms([scalar])
        return bool(terms) and all(
            x.op == Op.SIZE or x.op == Op.PARAM and x in counts for x in terms
        )

    return [scalars for scalars in given if any(map(is_length, scalars))]


def _terms(scalars: Sequence[Node]) -> set[Node]:
    """Return what some scalars are worked out from, by arithmetic that keeps numbers whole."""
    parts = walk.ordered(scalars, lambda x: x.args if x.op in _KEEP_NUMBERS_WHOLE else ())
    return {x for x in parts if x.op not in (*_KEEP_NUMBERS_WHOLE, Op.CONST)}


def _may_be_a_length(number: Node) -> bool:
    """`zeros([0, 0, 0])` and `ones([0.5, 0.5])` are meant as written. NumPy works out a −1."""
    if number.op != Op.CONST:
        return True
    return number.kind is Kind.INTEGER and (number.low > 0 or number.low == -1)


def _is_a_length(use: Use, argument: tree.Expression, value: Value, is_suspect: bool) -> bool:
    if not isinstance(value, Tensor) or not _may_be_a_length(number := value.node):
        return False
    site = use.context.program.binders.get(argument) if isinstance(argument, tree.Name) else None
    if number.rank:  # which may be only a guess, as for the n of `sum(c · ones(n))`
        is_guess = is_suspect and number in use.context.guessed and isinstance(site, tree.Parameter)
        return is_guess and _has_no_other_use(use, site) and _is_made_of_counts(use, argument)
    if isinstance(site, tree.Parameter):
        default = tree.literal_value(site.default) if site.default else None
        is_preset = (
            (default or 0) > 1 and len(use.context.stack) == 1 and _has_no_other_use(use, site)
        )
        return (is_suspect and (site.type is not None or is_preset)) or is_a_count(use, site)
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

    Such uses are `for i < n + 1`, `range(n)`, `shaped(v, n, 2)`, `ones(n) / n`, and passing it to a
    definition that has one of these.
    """
    if _NAMES_OF_COUNTS.fullmatch(parameter.name):
        return True
    work = [(use.context.stack[-1].definition, parameter)]
    divisors = (x for each in work[0][0].parts() for x in _divisors(use, each))
    if any(
        isinstance(x, tree.Name) and use.context.program.binders.get(x) is parameter
        for x in divisors
    ):
        return True
    for home, own in work:
        for each in home.parts():
            if any(_is_worked_out_from(use, x, own) for x in _counts_in(each)):
                return True
            work += (x for x in _receivers(use, each, own) if x not in work)
    return False


def _divisors(use: Use, part: tree.Expression) -> Sequence[tree.Expression]:
    """Return the n of `ones(n) / n` or `1 / n · ones(n)`, for the call in hand."""
    if not isinstance(part, tree.Operation) or part.operator not in ("mul", "div"):
        return ()
    values = (_let_value(use, x) if isinstance(x, tree.Name) else x for x in part.operands)
    if use.syntax not in values:
        return ()
    ratios = part.operands if part.operator == "mul" else [part]
    return [x.operands[1] for x in ratios if isinstance(x, tree.Operation) and x.operator == "div"]


def _counts_in(part: tree.Expression) -> Sequence[tree.Expression]:
    """Return the operands of an expression that say how many."""
    if isinstance(part, tree.Call) and part.callee.name in ("range", "shaped"):
        return part.arguments[part.callee.name == "shaped" :]
    return [each.source for each in tree.ranges_of(part) if not each.over_rows]


def _is_worked_out_from(use: Use, count: tree.Expression, parameter: tree.Parameter) -> bool:
    parts = [count]
    for part in parts:
        if isinstance(part, tree.Operation) and part.operator in ("add", "sub", "mul"):
            parts += part.operands
    binders = use.context.program.binders
    return any(isinstance(x, tree.Name) and binders.get(x) is parameter for x in parts)


def _receivers(
    use: Use, call: tree.Expression, parameter: tree.Parameter
) -> Iterator[tuple[Definition, tree.Parameter]]:
    """Yield the parameters of a definition that a call gives another parameter to."""
    program = use.context.program
    callee = program.targets.get(call.callee) if isinstance(call, tree.Call) else None
    if not isinstance(callee, Definition) or not isinstance(call, tree.Call):
        return
    names = [
        *callee.parameters[: len(call.arguments) - len(call.keys)],
        *(x.name for x in call.keys),
    ]
    for name, argument in zip(names, call.arguments, strict=False):
        if _is_worked_out_from(use, argument, parameter):
            program.recursion_of(callee)  # which resolves its names
            given = (x for clause in callee.clauses for x in clause.parameters)
            yield from (
                (callee, x) for x in given if isinstance(x, tree.Parameter) and x.name == name
            )
