"""From text to a tree, with Lark."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from lark import Lark, Token, Transformer_NonRecursive, v_args
from lark.exceptions import UnexpectedCharacters, UnexpectedToken, VisitError

from hilbertc.diagnostics import MOST_ERRORS, CompileError, Source, Span, diagnostics_of, error
from hilbertc.syntax import lookalikes, mistakes, tree
from hilbertc.syntax.layout import STARTERS, laid_out, span_of
from hilbertc.syntax.tree import Expression

GRAMMAR = Path(__file__).with_name("grammar.lark")
_OPERATOR_NAMES = {text: name for name, texts in tree.OPERATORS.items() for text in texts}
_FIRST_WORD = re.compile(r"^[ \t]*(?:(?:def|fn|model)[ \t]+)?(\w+)", re.MULTILINE)
DEEPEST_PATTERN = 32


@cache
def _lark() -> Lark:
    # The post-lexer reads comments, which no rule mentions, so Lark must be told to keep them.
    grammar = GRAMMAR.read_text(encoding="utf-8") + "\n%extend _declaration: COMMENT\n"
    return Lark(grammar, parser="lalr", lexer="basic", maybe_placeholders=True)


def parse(source: Source) -> tree.File:
    """Parse one file."""
    file, errors = parse_leniently(source)
    if errors:
        raise CompileError(*diagnostics_of(*errors))
    return file


def parse_leniently(source: Source) -> tuple[tree.File, list[CompileError]]:
    """Return the declarations that parse, and an error for each that does not."""
    text, builder = lookalikes.as_code(source.text), _Builder(source)
    declarations: list[tree.Declaration] = []
    errors: list[CompileError] = []
    unread: set[str] = set()
    done = 0
    while done < len(text):
        tokens: list[Token] = []
        try:
            for token in _tokens(source, text, done):
                tokens.append(token)
                if len(tokens) == 1:
                    parser = _parser()
                _feed(source, parser, tokens)
                if token.type == "_END":
                    declarations += builder.built(parser.feed_eof(token))
                    done, tokens = token.end_pos or 0, []
            break
        except CompileError as failure:
            errors.append(failure)
            start = done
            done = len(text) if len(errors) >= MOST_ERRORS else _resumption(text, start, tokens)
            unread.update(_FIRST_WORD.findall(text[start:done]))
    opens = tuple(each for each in declarations if isinstance(each, tree.Open))
    clauses = tuple(each for each in declarations if isinstance(each, tree.Clause))
    models = tuple(each for each in declarations if isinstance(each, tree.Model))
    return tree.File(opens, clauses, frozenset(unread), models), errors


def _parser(text: str = "") -> Any:
    return _lark().parse_interactive(text)


def _tokens(source: Source, text: str, start: int) -> Iterator[Token]:
    """Yield the tokens from `start`, which begins a line, with their places in the whole text."""
    parser = _parser("\n".rjust(start) + text[start:] if start else text)
    try:
        yield from laid_out(source, parser.lexer_thread.lex(parser.parser_state))
    except UnexpectedCharacters as failure:
        raise mistakes.bad_character(source, failure.pos_in_stream or 0) from None


def _feed(source: Source, parser: Any, tokens: list[Token]) -> None:
    try:
        parser.feed_token(tokens[-1])
    except UnexpectedToken:
        raise mistakes.bad_token(source, tokens, _accepted(tokens[:-1])) from None
    mistakes.check_kind(source, tokens)


def _resumption(text: str, start: int, tokens: list[Token]) -> int:
    """Return where the next declaration's line begins, after one that failed at these tokens."""
    # What is indented under a model, or an unknown construct, belongs to it.
    is_known = not tokens or tokens[0].type in STARTERS
    margin = "*" if is_known else f"{{0,{(tokens[0].column or 1) - 1}}}"
    line = re.compile(rf"\n[ \t]{margin}(?:open|def|fn|model)\b")
    found = line.search(text, (tokens[-1].end_pos or 0) if tokens else start)
    return found.start() + 1 if found else len(text)


def _accepted(tokens: list[Token]) -> set[str]:
    """Return the kinds of token that could follow these, from the automaton alone."""
    parser = _parser()
    for token in tokens:
        parser.feed_token(token)
    states = parser.parser_state.parse_conf.states
    stack, accepted = parser.parser_state.state_stack, set()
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
class _Builder(Transformer_NonRecursive[Token, tuple[tree.Declaration, ...]]):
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

    def built(self, parsed: Any) -> tuple[tree.Declaration, ...]:
        try:
            return self.transform(parsed)
        except VisitError as failure:
            raise failure.orig_exc from None

    def _shallow(self, parts: tuple[Any, ...]) -> tuple[Any, ...]:
        """Return what stands between the brackets of a tuple type or pattern."""
        level = parts[1:-1]
        for _ in range(DEEPEST_PATTERN):
            inner = (each.items if isinstance(each, tree.TupleType) else each for each in level)
            if not (level := tuple(x for each in inner if isinstance(each, tuple) for x in each)):
                return parts[1:-1]
        title = f"tuples are nested more than {DEEPEST_PATTERN} deep"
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
            if isinstance(each.type, tree.TupleType):
                hint = "give each part a parameter of its own"
                raise error("H304", "a model's parameter cannot be a tuple", each.span, hint=hint)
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
        if isinstance(type_, tree.TupleType) or type_.element not in ("Scalar", "Tensor"):
            hint = "weights hold float64 numbers, which may be used as indices or compared"
            raise error("H107", "a weight is a Scalar or a Tensor[…]", type_.span, hint=hint)
        return tree.Weight(self.name(name), type_, first, _comment_above(self._span(keyword)))

    def block(self, keyword: Token, name: Token, given: Any, *parts: Any) -> tree.Clause:
        weights, values = zip(*parts[1:-1], strict=True)
        body = tree.Tuple(self._span(parts[0], parts[-1]), values)
        return replace(self.clause(keyword, name, given, None, body), assigns=weights)

    def assignment(self, name: Token, value: Expression) -> tuple[tree.Name, Expression]:
        return self.name(name), value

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
        if name not in mistakes.TYPES:
            raise error("H107", f"unknown type `{name}`", span, hint=hint)
        if (name == "Tensor" and not sizes) or (name == "Scalar" and sizes):
            takes = "no sizes" if sizes else "its sizes, as in `Tensor[S, A]`"
            raise error("H107", f"`{name}` takes {takes}", span, hint=hint)
        return tree.TensorType(span, str(name), sizes[1:-1] if sizes else ())

    def tuple_type(self, *parts: Any) -> tree.TupleType:
        return tree.TupleType(self._span(parts[0], parts[-1]), self._shallow(parts))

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
        return self._shallow(parts)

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
        arguments = parts[1:-1]
        if name == "einsum" and arguments and isinstance(text := arguments[0], tree.Text):
            arguments = (replace(text, value=lookalikes.as_subscripts(text.value)), *arguments[1:])
        return tree.Call(self._span(name, parts[-1]), self.name(name), arguments)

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
