"""From text to a tree, with Lark."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from lark import Lark, Token, Transformer_NonRecursive, v_args
from lark.exceptions import UnexpectedCharacters, UnexpectedToken, VisitError

from hilbertc.diagnostics import Source, Span, error
from hilbertc.syntax import mistakes, tree
from hilbertc.syntax.layout import laid_out, span_of
from hilbertc.syntax.tree import Expression

GRAMMAR = Path(__file__).with_name("grammar.lark")
_OPERATOR_NAMES = {text: name for name, texts in tree.OPERATORS.items() for text in texts}


@cache
def _lark() -> Lark:
    # The post-lexer reads comments, which no rule mentions, so Lark must be told to keep them.
    grammar = GRAMMAR.read_text(encoding="utf-8") + "\n%extend _declaration: COMMENT\n"
    return Lark(grammar, parser="lalr", lexer="basic", maybe_placeholders=True)


def parse(source: Source) -> tree.File:
    """Parse one file."""
    parser: Any = _lark().parse_interactive(source.text)
    last: Token | None = None
    try:
        for token in laid_out(source, parser.lexer_thread.lex(parser.parser_state)):
            if token.type == "NAME" and token in mistakes.RESERVED:
                token = token.update(type="RESERVED")
            before = parser.parser_state.state_stack[:]
            parser.feed_token(token)
            last = token
        parsed = parser.feed_eof(last)
    except UnexpectedCharacters as failure:
        raise mistakes.bad_character(source, failure.pos_in_stream or 0) from None
    except UnexpectedToken as failure:
        raise mistakes.bad_token(source, failure.token, last, _accepted(parser, before)) from None
    try:
        return _Builder(source).transform(parsed)
    except VisitError as failure:
        raise failure.orig_exc from None


def _accepted(parser: Any, stack: list[int]) -> set[str]:
    """Return the kinds of token that could have come next, from the automaton alone."""
    states = parser.parser_state.parse_conf.states
    accepted = set()
    for kind in filter(str.isupper, states[stack[-1]]):
        trial = stack[:]
        while kind in states[trial[-1]]:
            _, rule = states[trial[-1]][kind]
            if isinstance(rule, int):
                accepted.add(kind)
                break
            del trial[len(trial) - len(rule.expansion) :]
            trial.append(states[trial[-1]][rule.origin.name][1])
    return accepted


@v_args(inline=True)
class _Builder(Transformer_NonRecursive[Token, tree.File]):
    """One method for each rule of the grammar."""

    def __init__(self, source: Source) -> None:
        super().__init__()
        self._source = source

    def _span(self, first: Any, last: Any = None) -> Span:
        start, end = (
            span_of(self._source, part) if isinstance(part, Token) else part.span
            for part in (first, last or first)
        )
        return start.through(end)

    def start(self, *declarations: tree.Open | tree.Clause) -> tree.File:
        return tree.File(
            tuple(each for each in declarations if isinstance(each, tree.Open)),
            tuple(each for each in declarations if isinstance(each, tree.Clause)),
        )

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

    def parameters(self, *parts: Any) -> tuple[Any, ...]:
        return parts[1:-1]

    def parameter(self, name: Token, type_: tree.Type | None) -> tree.Parameter:
        return tree.Parameter(self._span(name), str(name), type_)

    def pattern(self, minus: Token | None, digits: Token) -> tree.Number:
        value = self.number(digits).value
        return tree.Number(self._span(minus or digits, digits), -value if minus else value)

    def type(self, name: Token, sizes: tuple[Any, ...] | None) -> tree.TensorType:
        span = self._span(name, sizes[-1] if sizes else None)
        hint = "the types are Scalar, Tensor[…], Index, Index[…], Mask and Mask[…]"
        if name not in ("Scalar", "Tensor", "Index", "Mask"):
            raise error("H107", f"unknown type `{name}`", span, hint=hint)
        if (name == "Tensor" and not sizes) or (name == "Scalar" and sizes):
            takes = "no sizes" if sizes else "its sizes, as in `Tensor[S, A]`"
            raise error("H107", f"`{name}` takes {takes}", span, hint=hint)
        return tree.TensorType(span, str(name), sizes[1:-1] if sizes else ())

    def tuple_type(self, *parts: Any) -> tree.TupleType:
        return tree.TupleType(self._span(parts[0], parts[-1]), parts[1:-1])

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

    def conditional(self, keyword: Token, *parts: Expression) -> tree.If:
        return tree.If(self._span(keyword, parts[-1]), *parts)

    def binder(self, name: Token) -> tree.Binder:
        return self.name(name)

    def tuple_binder(self, *parts: Any) -> tree.Binder:
        return parts[1:-1]

    def binary(self, left: Expression, operator: Token, right: Expression) -> tree.Operation:
        return tree.Operation(self._span(left, right), _OPERATOR_NAMES[operator], (left, right))

    def unary(self, operator: Token, operand: Expression) -> tree.Operation:
        name = "neg" if operator.type == "MINUS" else "not"
        return tree.Operation(self._span(operator, operand), name, (operand,))

    def superscript(self, base: Expression, mark: Token) -> tree.Operation:
        exponent = tree.Number(self._span(mark), 2.0 if mark == "²" else 3.0)
        return tree.Operation(self._span(base, mark), "pow", (base, exponent))

    def index(self, table: Expression, *parts: Any) -> tree.Index:
        return tree.Index(self._span(table, parts[-1]), table, parts[1:-1])

    def number(self, digits: Token) -> tree.Number:
        return tree.Number(self._span(digits), float(digits.replace("−", "-")))

    def text(self, quoted: Token) -> tree.Text:
        return tree.Text(self._span(quoted), quoted[1:-1])

    def name(self, name: Token) -> tree.Name:
        return tree.Name(self._span(name), str(name))

    def call(self, name: Token, *parts: Any) -> tree.Call:
        return tree.Call(self._span(name, parts[-1]), self.name(name), parts[1:-1])

    def group(self, *parts: Any) -> Expression:
        span = self._span(parts[0], parts[-1])
        if len(parts) > 3:
            return tree.Tuple(span, parts[1:-1])
        inner: Expression = parts[1]
        return inner if isinstance(inner, tree.Name) else replace(inner, span=span)

    def literal(self, *parts: Any) -> tree.Literal:
        return tree.Literal(self._span(parts[0], parts[-1]), parts[1:-1])


def _comment_above(span: Span) -> str:
    """Return the unbroken run of comment lines just above a declaration."""
    text, end = span.source.text, span.start - span.column
    lines: list[str] = []
    while end > 0:
        start = text.rfind("\n", 0, end) + 1
        line = text[start:end].strip()
        if not line.startswith("--"):
            break
        lines.append(line[2:].strip())
        end = start - 1
    return "\n".join(reversed(lines)).strip()
