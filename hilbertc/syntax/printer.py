"""From a tree back to text, in one spelling however the source was typed."""

from hilbertc import nesting, trampoline
from hilbertc.syntax import tree
from hilbertc.trampoline import Steps

_LOOSEST, _POSTFIX = 0, 9
_BINDING = {"or": 1, "and": 2, "not": 3, "add": 5, "sub": 5, "mul": 6, "div": 6, "neg": 7, "pow": 8}
_BINDING |= dict.fromkeys(tree.COMPARISONS, 4) | {"matmul": _BINDING["mul"]}


def show_clause(clause: tree.Clause) -> str:
    """Return a whole `def` or `fn` on one line, or a block with a line for each assignment."""
    if clause.assigns:
        pairs = zip(clause.assigns, tree.children(clause.body), strict=True)
        lines = [f"  {x.name} ≔ {trampoline.run(_show(value, _LOOSEST))}" for x, value in pairs]
        return "\n".join([f"{show_head(clause)} {{", *lines, "}"])
    body = trampoline.run(_show(clause.body, _LOOSEST))
    return f"{show_head(clause)} {'↦' if clause.is_doorway else '≔'} {body}"


def show_head(clause: tree.Clause) -> str:
    """Return the keyword, name, parameters and annotations of a clause."""
    parameters = ", ".join(map(show_parameter, clause.parameters))
    head = f"{'fn' if clause.is_doorway else 'def'} {clause.name.name}"
    return _typed(f"{head}({parameters})" if parameters else head, clause.result)


def show_parameter(parameter: tree.Parameter | tree.Number) -> str:
    if isinstance(parameter, tree.Number):
        return _number(parameter.value)
    name = show_binder(parameter.pattern) if parameter.pattern else parameter.name
    default = f" ≔ {show_expression(parameter.default)}" if parameter.default else ""
    return _typed(name, parameter.type) + default


def show_expression(expression: tree.Expression) -> str:
    return trampoline.run(_show(expression, _LOOSEST))


def show_model_head(model: tree.Model) -> str:
    parameters = ", ".join(map(show_parameter, model.parameters))
    return f"model {model.name.name}{f'({parameters})' * bool(parameters)} : Learner"


def show_weight(weight: tree.Weight) -> str:
    first = trampoline.run(_show(weight.first, _LOOSEST))
    return f"weight {weight.name.name} : {show_type(weight.type)} from {first}"


def show_type(type_: tree.Type) -> str:
    if not isinstance(type_, tree.TensorType):
        return nesting.shown(tree.nest_of_type(type_), show_type)
    return type_.element + (f"[{', '.join(map(_size, type_.sizes))}]" if type_.sizes else "")


def _typed(text: str, type_: tree.Type | None) -> str:
    return f"{text}: {show_type(type_)}" if type_ else text


def _size(size: tree.Size) -> str:
    if size.name is None or not size.offset:
        return size.name or str(size.offset)
    return f"{size.name} {'+' if size.offset > 0 else '−'} {abs(size.offset)}"


def _number(value: float) -> str:
    return repr(value).removesuffix(".0")


def show_binder(binder: tree.Binder) -> str:
    if isinstance(binder, tree.Name):
        return binder.name
    if isinstance(binder, tree.RecordPattern):
        return f"{{{', '.join(each.name for each in binder.names)}}}"
    return f"({', '.join(map(show_binder, binder))})"


def _listed(items: tuple[tree.Expression, ...], keys: tuple[tree.Key, ...] = ()) -> Steps[str]:
    """The keys name the last of the items."""
    texts = yield trampoline.each([_show(item, _LOOSEST) for item in items])
    heads = [""] * (len(items) - len(keys)) + [f"{key.name} ≔ " for key in keys]
    return ", ".join(head + text for head, text in zip(heads, texts, strict=True))


def _with_defaults(local: tree.Lambda) -> Steps[str]:
    texts = list(map(show_binder, local.parameters))
    for default in local.defaults:
        texts[len(default.parameters)] += f" ≔ {(yield _show(default.body, _LOOSEST))}"
    return ", ".join(texts)


def _record(record: tree.Record) -> Steps[str]:
    texts = yield trampoline.each([_show(item, _LOOSEST) for item in record.items])
    pairs = zip((key.name for key in record.keys), texts, strict=True)
    return f"{{{', '.join(x if x == text else f'{x} ≔ {text}' for x, text in pairs)}}}"


def _range(range_: tree.Range) -> Steps[str]:
    source = yield _show(range_.source, _BINDING["add"])
    start = f"{(yield _show(range_.start, _BINDING['add']))} ≤ " if range_.start else ""
    return f"{start}{show_binder(range_.binder)} {'in' if range_.over_rows else '<'} {source}"


def _loop(loop: tree.Loop) -> Steps[str]:
    firsts = yield trampoline.each([_show(each, _BINDING["or"]) for each in loop.firsts])
    carried = (f"{each.name} ≔ {first}" for each, first in zip(loop.carried, firsts, strict=True))
    text = f"{loop.keyword} {', '.join(carried)}"
    if loop.range:
        text += f" for {(yield _range(loop.range))}"
    if loop.condition:
        text += f" while {(yield _show(loop.condition, _BINDING['or']))}"
    return f"{text} do {(yield _show(loop.body, _LOOSEST))}"


def _show(expression: tree.Expression, context: int) -> Steps[str]:
    binding = _POSTFIX
    match expression:
        case tree.Number(value=value):
            text = _number(value)
        case tree.Text(value=words):
            text = f'"{words}"'
        case tree.Name(name=name):
            text = name
        case tree.Call(callee=tree.Name(name=tree.PARTIAL), arguments=(of, variable)):
            binding = _BINDING["mul"]
            text = f"∂ {(yield _show(of, _BINDING['pow']))} / ∂ {(yield _show(variable, _POSTFIX))}"
        case tree.Apply(function=function, arguments=arguments, keys=keys):
            text = f"{(yield _show(function, _POSTFIX))}({(yield _listed(arguments, keys))})"
        case tree.Call(callee=callee, arguments=arguments, keys=keys):
            text = f"{callee.name}({(yield _listed(arguments, keys))})"
        case tree.Record():
            text = yield _record(expression)
        case tree.Access(record=record, key=key):
            text = f"{(yield _show(record, _POSTFIX))}.{key.name}"
        case tree.Replacement(place=place, value=new):
            head = "" if isinstance(new, tree.Update) else f"{place.name} ≔ "
            text = head + (yield _show(new, _LOOSEST))
        case tree.Tuple(items=items):
            text = f"({(yield _listed(items))})"
        case tree.Literal(items=items):
            text = f"[{(yield _listed(items))}]"
        case tree.Index(table=table, indices=indices):
            text = f"{(yield _show(table, _POSTFIX))}[{(yield _listed(indices))}]"
        case tree.Slice(start=start, stop=stop):
            first = (yield _show(start, _BINDING["or"])) if start else ""
            last = (yield _show(stop, _BINDING["or"])) if stop else ""
            text = f"{first}:{last}" if " " not in first + last else f"{first} : {last}".strip()
        case tree.Update(table=table, indices=indices):
            sign = "+=" if expression.adds else "≔"
            text = f"{table.name}[{(yield _listed(indices))}] {sign} "
            text += yield _show(expression.value, _LOOSEST)
        case tree.Comprehension(body=body, ranges=ranges):
            listed = ", ".join((yield trampoline.each([_range(each) for each in ranges])))
            text = f"{(yield _show(body, _LOOSEST))} for {listed}"
            if expression.condition:
                text += f" if {(yield _show(expression.condition, _BINDING['or']))}"
            text = text if expression.is_bare else f"[{text}]"
        case tree.Let(binder=binder, value=tree.Lambda() as local) if local.defaults:
            head = f"let {show_binder(binder)}({(yield _with_defaults(local))})"
            texts = yield trampoline.each([_show(x.body, _LOOSEST) for x in (local, expression)])
            binding, text = _LOOSEST, "{} ≔ {} in {}".format(head, *texts)
        case tree.Let(binder=binder, value=bound, body=body):
            is_update = isinstance(bound, tree.Update | tree.Replacement)
            head = "let" if is_update else f"let {show_binder(binder)} ≔"
            binding = _LOOSEST
            text = f"{head} {(yield _show(bound, _LOOSEST))} in {(yield _show(body, _LOOSEST))}"
        case tree.If():
            parts = yield trampoline.each([_show(x, _LOOSEST) for x in tree.children(expression)])
            binding, text = _LOOSEST, "if {} then {} else {}".format(*parts)
        case tree.Loop():
            binding, text = _LOOSEST, (yield _loop(expression))
        case tree.Lambda(parameters=parameters, body=body):
            is_bare = len(parameters) == 1 and not isinstance(parameters[0], tuple)
            head = show_binder(parameters[0] if is_bare else parameters)
            binding, text = _LOOSEST, f"{head} ↦ {(yield _show(body, _LOOSEST))}"
        case tree.Operation(operator=operator, operands=operands):
            binding = _BINDING[operator]
            sign = tree.OPERATORS["sub" if operator == "neg" else operator][0]
            if len(operands) == 1:
                text = sign + (yield _show(operands[0], binding + 1))
            elif operator == "pow":
                base = yield _show(operands[0], _POSTFIX)
                text = f"{base}^{(yield _show(operands[1], _BINDING['neg']))}"
            else:
                left = yield _show(operands[0], binding + (operator in tree.COMPARISONS))
                text = f"{left} {sign} {(yield _show(operands[1], binding + 1))}"
    return f"({text})" if binding < context else text
