"""From the parse of one declaration to its tree."""

from dataclasses import replace
from typing import Any

from hilbertc import nesting
from hilbertc.diagnostics import Label, Source, Span, error
from hilbertc.syntax import lookalikes, mistakes, tree
from hilbertc.syntax.automaton import Parsed
from hilbertc.syntax.tokens import Token
from hilbertc.syntax.tree import Expression

_OPERATOR_NAMES = {text: name for name, texts in tree.OPERATORS.items() for text in texts}
_MAY_BE_FUNCTIONS = (tree.Call, tree.Apply, tree.Lambda, tree.Let, tree.If, tree.Loop, tree.Access)
_NO_PARAMETER = "a function's parameters are names", "write `x ↦ e` or `(s, a) ↦ e`"
_NO_PATTERN = "a `for` binds names", "write `for x in xs` or `for (x, y) in (xs, ys)`"
Header = tuple[tree.Range | None, Expression | None]
Keyed = tuple[tree.Key, Any]


class Builder:
    """One method for each rule of the grammar."""

    def __init__(self, source: Source) -> None:
        self._source = source

    def _span(self, first: Any, last: Any = None) -> Span:
        last = last or first
        start = first.start_pos if isinstance(first, Token) else first.span.start
        end = last.end_pos if isinstance(last, Token) else last.span.end
        return Span(self._source, start, end)

    def built(self, parsed: Parsed) -> tuple[tree.Declaration, ...]:
        """Call each rule's method, from the leaves up."""
        rules, work = [], [parsed]
        while work:
            rules.append(rule := work.pop())
            work += (each for each in rule.children if isinstance(each, Parsed))
        made: dict[int, Any] = {}
        for rule in reversed(rules):
            parts = [made.get(id(each), each) for each in rule.children]
            made[id(rule)] = getattr(self, rule.rule)(*parts)
        declarations: tuple[tree.Declaration, ...] = made[id(parsed)]
        return declarations

    def _shallow(self, parts: tuple[Any, ...]) -> tuple[Any, ...]:
        """Return what stands between the brackets of a type or a pattern."""
        level = parts[1:-1]
        for _ in range(nesting.DEEPEST):
            inner = (getattr(each, "items", each) for each in level)
            if not (level := tuple(x for each in inner if isinstance(each, tuple) for x in each)):
                return parts[1:-1]
        title = f"tuples or records are nested more than {nesting.DEEPEST} deep"
        raise error("H501", title, self._span(parts[0], parts[-1]), hint="use one flat tuple")

    def start(self, *declarations: tree.Declaration) -> tuple[tree.Declaration, ...]:
        return declarations

    def opening(self, _: Token, *path: Token) -> tree.Open:
        return tree.Open(self._span(path[0], path[-1]), tuple(map(str, path)))

    def clause(
        self,
        keyword: Token,
        name: Token,
        parameters: tuple[tree.Parameter | tree.Number, ...] | None,
        result: tree.Type | None,
        body: Expression,
    ) -> tree.Clause:
        comment = _comment_above(self._span(keyword))
        return tree.Clause(
            self.name(name), keyword == "fn", parameters or (), result, body, comment
        )

    def model(self, keyword: Token, name: Token, given: Any, *parts: Any) -> tree.Model:
        for each in given or ():
            if isinstance(each, tree.Number):
                raise error("H105", "expected a name, found a number", each.span)
            if each.pattern:
                hint = "name the whole, and take it apart where it is used"
                raise error("H304", "a model's parameter cannot be a pattern", each.span, hint=hint)
        return tree.Model(
            self.name(name),
            given or (),
            tuple(each for each in parts if isinstance(each, tree.Weight)),
            tuple(each for each in parts if isinstance(each, tree.Clause)),
            _comment_above(self._span(keyword)),
        )

    def weight(
        self, keyword: Token, name: Token, type_: tree.Type, first: Expression
    ) -> tree.Weight:
        for each in nesting.leaves(tree.nest_of_type(type_)):
            if each.element not in ("Scalar", "Tensor"):
                hint = "weights hold float64 numbers, which may be used as indices or compared"
                raise error("H107", "a weight is a Scalar or a Tensor[…]", each.span, hint=hint)
        return tree.Weight(self.name(name), type_, first, _comment_above(self._span(keyword)))

    def block(self, keyword: Token, name: Token, given: Any, *parts: Any) -> tree.Clause:
        weights, values = zip(*parts[1:-1], strict=True)
        body = tree.Tuple(self._span(parts[0], parts[-1]), values)
        return replace(self.clause(keyword, name, given, None, body), assigns=weights)

    def assignment(self, name: Token, value: Expression) -> tuple[tree.Name, Expression]:
        return self.name(name), value

    def parameters(self, *parts: Any) -> tuple[Any, ...]:
        return parts[1:-1]

    def parameter(
        self, binder: tree.Binder, type_: tree.Type | None, default: Expression | None
    ) -> tree.Parameter:
        names = tree.bound_names(binder)
        span, name = self._span(names[0], names[-1]), "_".join(each.name for each in names)
        pattern = None if isinstance(binder, tree.Name) else binder
        return tree.Parameter(span, name, type_, default, pattern)

    def pattern(self, minus: Token | None, digits: Token) -> tree.Number:
        value = self.number(digits).value
        return tree.Number(self._span(minus or digits, digits), -value if minus else value)

    def type(self, name: Token, sizes: tuple[Any, ...] | None) -> tree.TensorType:
        span = self._span(name, sizes[-1] if sizes else None)
        hint = "the types are Scalar, Tensor[…], Index, Index[…], Mask and Mask[…]"
        if name not in mistakes.TYPES:
            raise error("H107", f"unknown type `{name}`", span, hint=hint)
        if (name == "Tensor" and not sizes) or (name == "Scalar" and sizes):
            takes = "no sizes" if sizes else "its sizes, as in `Tensor[S, A]`"
            raise error("H107", f"`{name}` takes {takes}", span, hint=hint)
        return tree.TensorType(span, str(name), sizes[1:-1] if sizes else ())

    def tuple_type(self, *parts: Any) -> tree.TupleType:
        return tree.TupleType(self._span(parts[0], parts[-1]), self._shallow(parts))

    def record_type(self, first: Token, *parts: Any) -> tree.RecordType:
        keys, items = _fields(parts[:-1])
        items = self._shallow((first, *items, parts[-1]))
        return tree.RecordType(self._span(first, parts[-1]), keys, items)

    def named(self, name: Token, value: Any) -> Keyed:
        return tree.Key(self._span(name), str(name)), value

    field_type = named

    def field(self, name: Token, value: Expression | None) -> Keyed:
        return tree.Key(self._span(name), str(name)), value or self.name(name)

    def record(self, first: Token, *parts: Any) -> tree.Record:
        return tree.Record(self._span(first, parts[-1]), *_fields(parts[:-1]))

    def access(self, record: Expression, name: Token) -> tree.Access:
        made = tree.Access(self._span(record, name), record, tree.Key(self._span(name), str(name)))
        if len(made.steps) > nesting.DEEPEST:
            title = f"records are nested more than {nesting.DEEPEST} deep"
            raise error("H501", title, made.key.span, hint="use one flat record")
        return made

    def sizes(self, *parts: Any) -> tuple[Any, ...]:
        return parts

    def size(self, name: Token, sign: Token | None, digits: Token | None) -> tree.Size:
        offset = self.fixed_size(digits).offset if digits else 0
        return tree.Size(self._span(name, digits), str(name), offset if sign == "+" else -offset)

    def fixed_size(self, digits: Token) -> tree.Size:
        if not digits.isdigit() or len(digits) > 12:
            title = f"a size is a whole number of up to 12 digits, not `{digits}`"
            raise error("H107", title, self._span(digits))
        return tree.Size(self._span(digits), None, int(digits))

    def let(self, let: Token, binder: tree.Binder, value: Expression, body: Expression) -> tree.Let:
        return tree.Let(self._span(let, body), binder, value, body)

    def local(self, let: Token, name: Token, *parts: Any) -> tree.Let:
        first, *listed, last, result, body = parts
        binders = self._shallow((first, *(binder for binder, _ in listed), last))
        defaults = (tree.Lambda(x.span, binders[:at], x) for at, (_, x) in enumerate(listed) if x)
        function = tree.Lambda(self._span(name, result), binders, result, tuple(defaults))
        return self.let(let, self.name(name), function, body)

    def given(self, binder: tree.Binder, default: Expression | None) -> tuple[Any, ...]:
        return binder, default

    def updating(self, let: Token, update: Expression, body: Expression) -> tree.Let:
        name = tree.children(update)[0]
        assert isinstance(name, tree.Name)
        return self.let(let, replace(name), update, body)

    def update(self, table: tree.Name | tree.Access, *parts: Any) -> Expression:
        *indices, value = (each for each in parts if not isinstance(each, Token))
        span, adds = self._span(table, value), parts[-2] == "+="
        update = tree.Update(span, table, tuple(indices), value, adds)
        return update if isinstance(table, tree.Name) else tree.Replacement(span, table, update)

    def replacement(self, record: Expression, name: Token, *parts: Any) -> tree.Replacement:
        place, value = self.access(record, name), parts[-1]
        span = self._span(record, value)
        if parts[0] == "+=":
            value = tree.Operation(span, "add", (place, value))
        return tree.Replacement(span, place, value)

    def loop(self, keyword: Token, *parts: Any) -> tree.Loop:
        *carried, (range_, condition), _, body = parts
        names, firsts = zip(*carried, strict=True)
        if keyword == "scan" and not range_:
            title = "`scan` needs a `for`, which gives its records their length"
            hint = "write `for t < limit while …`; rows after it stops are zeros"
            raise error("H110", title, self._span(keyword), hint=hint)
        span = self._span(keyword, body)
        return tree.Loop(span, keyword == "scan", names, firsts, range_, condition, body)

    def carried(self, name: Token, first: Expression) -> tuple[tree.Name, Expression]:
        return self.name(name), first

    def header(self, _: Token, range_: tree.Range, __: Token, test: Expression | None) -> Header:
        return range_, test

    def bare_header(self, _: Token, test: Expression) -> Header:
        return None, test

    def range(self, index: Expression, sign: Token, bound: Expression) -> tree.Range:
        if isinstance(index, tree.Tuple):
            hint = "write `for i < n, j < m`"
            raise error("H110", "each index has a bound of its own", index.items[0].span, hint=hint)
        if not isinstance(index, tree.Name):
            hint = "write `for i < n`, or `for a ≤ i < n` to start from a"
            raise error("H110", "an index is a name", index.span, hint=hint)
        if sign != "<":
            raise mistakes.bad_range(self._span(sign), index, bound)
        return tree.Range(self._span(index, bound), index, bound, False)

    def range_from(self, start: Expression, first: Token, *parts: Any) -> tree.Range:
        if first not in tree.OPERATORS["le"] or parts[1] != "<":
            raise mistakes.bad_bounds(
                start, self._span(first), parts[0], self._span(parts[1]), parts[2]
            )
        return replace(self.range(*parts), span=self._span(start, parts[-1]), start=start)

    def rows(self, pattern: Expression, table: Expression) -> tree.Range:
        binder = self._as_binder(pattern, _NO_PATTERN)
        return tree.Range(self._span(tree.bound_names(binder)[0], table), binder, table, True)

    def generator(self, body: Expression, _: Token, *parts: Any) -> tree.Comprehension:
        *ranges, _, condition = parts
        span = self._span(body, condition or ranges[-1])
        return tree.Comprehension(span, body, tuple(ranges), True, condition)

    def comprehension(self, first: Token, terms: tree.Comprehension, last: Token) -> Expression:
        return replace(terms, span=self._span(first, last), is_bare=False)

    def function(self, head: Expression, body: Expression) -> tree.Lambda:
        parameters = head.items if isinstance(head, tree.Tuple) else (head,)
        binders = tuple(self._as_binder(each, _NO_PARAMETER) for each in parameters)
        return tree.Lambda(self._span(head, body), binders, body)

    def _as_binder(
        self, parameter: Expression, fault: tuple[str, str], depth: int = 0
    ) -> tree.Binder:
        """Read again what stands before `↦` or `in`, which looks like an expression until then."""
        if isinstance(parameter, tree.Name):
            return parameter
        if isinstance(parameter, tree.Tuple) and depth < nesting.DEEPEST:
            return tuple(self._as_binder(item, fault, depth + 1) for item in parameter.items)
        if isinstance(parameter, tree.Record):
            names = tuple(each for each in parameter.items if isinstance(each, tree.Name))
            if [x.span for x in names] == [key.span for key in parameter.keys]:
                return tree.RecordPattern(parameter.span, names)
        raise error("H110", fault[0], parameter.span, hint=fault[1])

    def derivative(self, partial: Token, value: Expression, *parts: Any) -> tree.Call:
        arguments = (value, parts[-1])
        return tree.Call(self._span(partial, parts[-1]), self.name(partial), arguments)

    def conditional(self, keyword: Token, *parts: Expression) -> tree.If:
        return tree.If(self._span(keyword, parts[-1]), *parts)

    def binder(self, name: Token) -> tree.Binder:
        return self.name(name)

    def tuple_binder(self, *parts: Any) -> tree.Binder:
        return self._shallow(parts)

    def record_binder(self, *parts: Token) -> tree.Binder:
        names = tuple(self.name(each) for each in parts[1:-1])
        return tree.RecordPattern(self._span(parts[0], parts[-1]), names)

    def binary(self, left: Expression, operator: Token, right: Expression) -> tree.Operation:
        return tree.Operation(self._span(left, right), _OPERATOR_NAMES[operator], (left, right))

    def unary(self, operator: Token, operand: Expression) -> tree.Operation:
        name = "neg" if operator.type == "MINUS" else "not"
        return tree.Operation(self._span(operator, operand), name, (operand,))

    def superscript(self, base: Expression, mark: Token) -> tree.Operation:
        if base.span.text.endswith(("²", "³")) and base.span.end == mark.start_pos:
            title, hint = "only ² and ³ are powers", "write others as `x^23`"
            raise error("H102", title, self._span(base, mark), hint=hint)
        exponent = tree.Number(self._span(mark), 2.0 if mark == "²" else 3.0)
        return tree.Operation(self._span(base, mark), "pow", (base, exponent))

    def index(self, table: Expression, *parts: Any) -> tree.Index:
        return tree.Index(self._span(table, parts[-1]), table, parts[1:-1])

    def slice(self, start: Expression | None, colon: Token, stop: Expression | None) -> tree.Slice:
        return tree.Slice(self._span(start or colon, stop or colon), start, stop)

    def number(self, digits: Token) -> tree.Number:
        return tree.Number(self._span(digits), float(digits.replace("−", "-")))

    def text(self, quoted: Token) -> tree.Text:
        return tree.Text(self._span(quoted), quoted[1:-1])

    def name(self, name: Token) -> tree.Name:
        return tree.Name(self._span(name), str(name))

    def call(self, callee: Expression, *parts: Any) -> tree.Call | tree.Apply:
        span, (keys, arguments) = self._span(callee, parts[-1]), _arguments(parts[1:-1])
        if isinstance(callee, _MAY_BE_FUNCTIONS):
            return tree.Apply(span, callee, arguments, keys)
        if not isinstance(callee, tree.Name):
            both = Span(self._source, callee.span.end - 1, self._span(parts[0]).end)
            hint = "write `a · (b)` (or `*`)"
            if isinstance(callee, tree.Index):
                hint += "; an index cannot choose a function, so choose between results with `if`"
            raise error("H109", "a product needs its sign", both, hint=hint)
        if callee.name == "einsum" and arguments and isinstance(text := arguments[0], tree.Text):
            arguments = (replace(text, value=lookalikes.as_subscripts(text.value)), *arguments[1:])
        return tree.Call(span, callee, arguments, keys)

    def group(self, *parts: Any) -> Expression:
        span = self._span(parts[0], parts[-1])
        if len(parts) > 3:
            return tree.Tuple(span, parts[1:-1])
        inner: Expression = parts[1]
        return inner if isinstance(inner, tree.Name) else replace(inner, span=span)

    def literal(self, *parts: Any) -> tree.Literal:
        return tree.Literal(self._span(parts[0], parts[-1]), parts[1:-1])


def _fields(fields: tuple[Keyed, ...]) -> tuple[tuple[tree.Key, ...], tuple[Any, ...]]:
    """Return the names of a record's fields, and then what they hold."""
    seen: dict[str, tree.Key] = {}
    for key, _ in fields:
        if (first := seen.setdefault(key.name, key)) is not key:
            title, other = f"the field `{key.name}` is named twice", Label(first.span, "first here")
            raise error("H206", title, key.span, other, hint="keep one of them")
    return tuple(seen.values()), tuple(value for _, value in fields)


def _arguments(given: tuple[Any, ...]) -> tuple[tuple[tree.Key, ...], tuple[Expression, ...]]:
    """Return the names of a call's last arguments, and then every argument."""
    keys: list[tree.Key] = []
    for each in given:
        if isinstance(each, tuple):
            keys.append(each[0])
        elif keys:
            title = f"this argument has no name, but follows the named `{keys[-1].name}`"
            raise error("H201", title, each.span, hint="name it too, or put it first")
    return tuple(keys), tuple(each[1] if isinstance(each, tuple) else each for each in given)


def _comment_above(span: Span) -> str:
    """Return the unbroken run of comment lines just above a declaration."""
    text, end = span.source.text, span.start - span.column
    lines: list[str] = []
    if text[end + 1 : span.start].strip():  # it belongs to what begins the line
        return ""
    while end > 0:
        start = text.rfind("\n", 0, end) + 1
        line = text[start:end].strip()
        if not line.startswith("--"):
            break
        lines.append(lookalikes.as_prose(line[2:].strip()))
        end = start - 1
    return "\n".join(reversed(lines)).strip()
