"""What to say when text does not parse."""

import re
import unicodedata
from collections.abc import Sequence

from hilbertc.diagnostics import CompileError, Source, Span, error
from hilbertc.syntax import habits, tree
from hilbertc.syntax.layout import CLOSERS, span_of
from hilbertc.syntax.lookalikes import DASHES, LONG_DASHES
from hilbertc.syntax.tokens import Token

RESERVED = frozenset(
    ["open", "def", "fn", "model", "weight", "from", "let", "in", "if", "then", "else"]
    + ["and", "or", "not"]
)
TYPES = ("Scalar", "Tensor", "Index", "Mask")
_UNSUPPORTED = {
    "law": 'laws are not supported; to check a condition, write `require(c, x, "message")`',
    "process": "write the steps as a `loop` or a `scan`",
    "match": "write `if … then … else …`, or a `def` with a clause for each number",
}
_EXPECTED = {
    "_BIND": "`≔` (or `:=`)",
    "_MAPS": "`↦` (or `=>`)",
    "IN": "`in`",
    "THEN": "`then`",
    "ELSE": "`else`",
    "COMMA": "`,`",
    "RPAR": "`)`",
    "RSQB": "`]`",
    "RRECORD": "`}`",
    "FOR": "`for`",
    "WHILE": "`while`",
    "DO": "`do`",
    "FROM": "`from` and the weight's first value",
    "LBRACE": "`{`",
    "_END": "the end of the declaration",
    "_NEXT": "the end of the line",
}
_BOUND_WORD = re.compile(r"\s*(\w+) *(?:≔|:=)")
_COMMENT = "a comment starts with `--`"
_NO_RETURN = "there is no `:` or `return`: write `def f(x) ≔ x`, or `fn f(x) ↦ x` to export it"
_MODEL = "a model begins as in `model Name(size) : Learner {`"
_INSTEAD_OF = {
    "#": _COMMENT,
    "'‘’`": 'text goes in double quotes, as in "ij,j->i"; a transpose is `einsum("ij->ji", x)`',
    "%": f"write `mod(a, b)`; {_COMMENT}",
    "&": "write `∧` (or `and`)",
    "|": "write `∨` (or `or`), or `abs(x)` for a magnitude",
    "!~": "write `¬` (or `not`)",
    ";": "a declaration ends with its line; name a step with `let x ≔ … in …`,\n"
    "update an entry with `let x[i] ≔ v in …`, and write a matrix as `[[1, 2], [3, 4]]`",
    "{}": "group with `( )`; a body is one expression, after `≔` or `↦`",
    "\\": "to continue a declaration, indent the next line further than its first",
    "?": "write `if c then a else b`",
    "→⇒⟶": "write `↦` (or `=>`) after the head of a `fn`, or a function's parameters",
    "∈": "write `for x in xs`, or `for i < n`",
    "←≝≡≜": "write `≔` (or `:=`)",
    "\x1b": "it starts a terminal's colour code: copy the text again without colours",
    "√": "write `sqrt(x)`",
    "∞": "write `inf`",
    "∑Σ": "write `sum(x)`, or `sum(e for i < n)`",
    "∏": "write `product(x)`, or `product(e for i < n)`",
    "⁰¹⁴⁵⁶⁷⁸⁹⁻": "only ² and ³ are powers; write others as `x^4`",
    "\xad\v\x85\u2028\u2029": "it is invisible in most editors: delete it, or retype the line",
}


def bad_character(source: Source, at: int) -> CompileError:
    """Describe a character that starts no token."""
    character, span = source.text[at], Span(source, at, at + 1)
    if character in '"“”„':
        return error("H102", "this text is never closed", span, hint='end it with `"` on its line')
    name = unicodedata.name(character, "a control character").lower()
    shown = f"`{character}` " * character.isprintable() + f"(U+{ord(character):04X}, {name})"
    if character in DASHES + LONG_DASHES:
        hint = "write `--` for a comment, or `-` to subtract"
        return error("H108", f"{shown} could be a comment or a minus sign", span, hint=hint)
    hint = next((hint for found, hint in _INSTEAD_OF.items() if character in found), "")
    return error("H102", f"unexpected character {shown}", span, hint=hint)


def bad_token(source: Source, tokens: Sequence[Token], accepts: set[str]) -> CompileError:
    """Describe the last of a declaration's tokens, which the grammar does not allow there."""
    token, in_model = tokens[-1], tokens[0].type == "MODEL"
    starts = [at + 1 for at, x in enumerate(tokens[:-1]) if x.type in ("_NEXT", "LBRACE")]
    tokens = tokens[starts[-1] :] if starts else tokens
    suspects = list(tokens[:-3:-1])
    if token in ("{", "with"):
        suspects += [each for each in tokens if each == "match"]
    for suspect in suspects:
        if suspect in _UNSUPPORTED:
            return _unsupported(span_of(source, suspect))
    if reserved := _reserved_word(source, tokens):
        return reserved
    span = span_of(source, token)
    if token.type in ("LBRACE", "RBRACE") and not in_model and "DO" not in accepts:
        return bad_character(source, span.start)
    dashes = [x for x in tokens[:-1] if span_of(source, x).text in tuple(DASHES)]
    if dashes and token.type == "NAME" and span_of(source, dashes[-1]).line == span.line:
        return bad_character(source, span_of(source, dashes[-1]).start)  # prose follows it
    is_head = in_model and not starts
    if is_head and token.type == "LBRACE" and (law := _first_law(source, span.end)):
        return _unsupported(law)
    if len(tokens) > 1 and not is_head and (mistake := _habit(source, tokens, accepts)):
        return mistake
    is_end = token.type in ("_END", "_NEXT")
    found = _EXPECTED[token.type] if is_end else f"`{token[:40]}`"
    hint = _MODEL * is_head
    if "WEIGHT" in accepts:
        expected = "`weight`, `def` or `}`"
        hint = "a model's methods are its `def`s" if token == "fn" else _at_margin(span)
    elif len(tokens) == 1 and in_model:
        expected, hint = "a weight to assign", "each line of a block is like `q ≔ q + 1`"
    elif len(tokens) == 1:
        expected, hint = "`open`, `def`, `fn` or `model`", _at_margin(span)
    elif "COLON" in accepts and "_BIND" not in accepts and (is_head or tokens[0] == "weight"):
        expected = "`:`"
        hint = hint or "a weight is declared as in `weight w : Tensor[n] from 0`"
    elif "STRING" in accepts:
        expected = "an expression"
        if token.type in ("LET", "IF", "LOOP", "SCAN"):
            hint = f"as an operand, `{token}` needs parentheses around it"
    elif "NAME" in accepts:
        expected = "a name"
    else:
        awaited = accepts - {"_MAPS"} if "TIMES" in accepts else accepts
        choices = [text for kind, text in _EXPECTED.items() if kind in awaited]
        expected = " or ".join(["an operator"] * ("TIMES" in accepts) + choices) or "a number"
    if token in RESERVED and "NAME" in accepts and not hint:
        hint = f"`{token}` is a reserved word"
    if is_end and not hint:
        hint = "a line that continues a declaration is indented further than its first"
    return error("H105", f"expected {expected}, found {found}", span, hint=hint)


def bad_range(sign: Span, binder: tree.Binder, bound: tree.Expression) -> CompileError:
    """Describe a `for` whose index is followed by a comparison other than `<`."""
    index, limit = tree.bound_names(binder)[0].name, bound.span.text
    hint = f"an index counts up, as in `for {index} < n` or `for a ≤ {index} < n`"
    if sign.text in tree.OPERATORS["le"]:
        hint = f"write `for {index} < {limit} + 1`"
    return error("H110", f"expected `<` or `in`, found `{sign.text}`", sign, hint=hint)


def bad_bounds(
    start: tree.Expression, first: Span, index: tree.Expression, second: Span, stop: tree.Expression
) -> CompileError:
    """Describe a `for` with two bounds, whose signs are not `≤` and then `<`."""
    rising = (*tree.OPERATORS["le"], "<")
    low, high = start.span.text + " + 1" * (first.text == "<"), stop.span.text
    hint = f"write `for {low} ≤ {index.span.text} < {high}{' + 1' * (second.text != '<')}`"
    if first.text not in rising or second.text not in rising:
        hint = "an index counts up, as in `for a ≤ i < n`; to count down, use `n − 1 − i`"
    place = second if first.text in tree.OPERATORS["le"] else first
    title = "a range includes its lower bound, and leaves out its upper one"
    return error("H110", title, place, hint=hint)


def check_kind(source: Source, tokens: Sequence[Token]) -> None:
    """Refuse a model that is no `Learner` as soon as its kind is read, whatever follows."""
    if len(tokens) < 4 or (tokens[0], tokens[-2], tokens[-1].type) != ("model", ":", "NAME"):
        return
    if (kind := tokens[-1]) == "Learner" or "{" in tokens or tokens.count("(") > tokens.count(")"):
        return
    span, hint = span_of(source, kind), "write `: Learner`, the one kind that it compiles"
    if kind == "Frame":
        raise error("H106", "hilbertc does not support `: Frame` models yet", span, hint=hint)
    raise error("H107", f"unknown kind of model `{kind}`", span, hint=hint)


def _reserved_word(source: Source, tokens: Sequence[Token]) -> CompileError | None:
    """Recognise a reserved word that `loop`, `scan` or `let` was to bind, just before."""
    for before in tokens[-2:-4:-1]:
        found = _BOUND_WORD.match(source.text, before.end_pos)
        if before in ("loop", "scan", "let", ",") and found and found[1] in (*RESERVED, "inf"):
            title = f"`{found[1]}` is a reserved word, so it cannot name a value"
            hint = f"choose another name, such as `{found[1]}'`"
            return error("H105", title, Span(source, *found.span(1)), hint=hint)
    return None


def _at_margin(span: Span) -> str:
    """Advise on a line that starts no declaration."""
    rest = span.source.text[span.start : span.start + 200]
    if span.text in ("import", "from"):
        return "nothing of Python's can be imported; `open Name` opens the Hilbert file Name.hb"
    if span.text == "function":
        return "write `def f(x) ≔ …`, or `fn f(x) ↦ …` to export it"
    if span.text == "weight":
        return "a `weight` belongs between the braces of a `model`"
    if span.text in ("for", "while"):
        return habits.LOOP
    if span.text.lower() in ("def", "fn", "open", "model"):
        return f"write `{span.text.lower()}` in lower case"
    if re.match(r'""|//|/\*', rest):
        return _COMMENT
    if head := re.match(r"(\w+(?:\([\w, ]*\))?) *(?:=(?!=)|≔|:=|↦)", rest):
        return f"a definition starts with `def` or `fn`, as in `def {head[1]} ≔ …`"
    return "to continue the declaration above, indent this line further than its first"


def _habit(source: Source, tokens: Sequence[Token], accepts: set[str]) -> CompileError | None:
    """Recognise the way that Python, or mathematics on paper, would have said it."""
    last, token = tokens[-2:]
    span, kinds = span_of(source, token), [each.type for each in tokens]
    both, touching = span_of(source, last).through(span), last.end_pos == token.start_pos
    rest = source.text[span.start : span.start + 200]

    def mistake(title: str, hint: str, at: Span = span) -> CompileError:
        return error("H109", title, at, hint=hint)

    if "_BIND" not in kinds[:-1] and "_MAPS" not in kinds[:-1]:
        for at in range(1, len(tokens) - 1):
            outside = tokens[at] == ":" and kinds[:at].count("LPAR") == kinds[:at].count("RPAR")
            if outside and tokens[at + 1] not in (*TYPES, "(", "{"):
                colon = span_of(source, tokens[at])
                return mistake("a body does not follow `:`", _NO_RETURN, colon)
            if outside or at > 200:
                break
    if last == "return":
        return mistake("Hilbert has no `return`", "a body is its own result: drop the word", both)
    if known := habits.recognised(source, tokens, accepts):
        return known
    for kind, whose in (("_BIND", "a `def` or a `let`"), ("_MAPS", "a `fn`")):
        if (
            kind in accepts
            and "TIMES" not in accepts
            and (token == "=" or kinds[-1] in ("_BIND", "_MAPS") or rest[:2] == "->")
        ):
            found = "->" if rest[:2] == "->" else token
            title = f"{whose} is bound with {_EXPECTED[kind]}, not `{found}`"
            return mistake(title, f"write {_EXPECTED[kind]}" + "; `=` compares" * (token == "="))
    if touching and last == token == "*":
        return mistake("`**` is not an operator", "write a power as `x^2` or `x²`", both)
    if touching and last == token == "/":
        return mistake("`//` is not an operator", f"write `floor(a / b)`; {_COMMENT}", both)
    if last == "," and kinds[-1] in CLOSERS:
        return mistake("nothing follows this comma", "remove it", span_of(source, last))
    if token == ":" and kinds.count("LSQB") > kinds.count("RSQB"):
        if last == ":" or re.search(r":[^][,]*$", " ".join(tokens[:-1])):
            hint = "write `x[a + step · range(n)]`, or `[x[N − 1 − i] for i < N]` to reverse"
            return mistake("a slice has no step", hint)
        hint = "write `x[a:b]`, or `[i for a ≤ i < b]` for the numbers themselves"
        return mistake("a slice stands only among indices", hint)
    if "TIMES" not in accepts or kinds[-2] == "STRING":
        return None
    if touching and kinds[-1] == "NUMBER" and token.startswith("."):
        return mistake("a tuple's parts have no numbers", "write `let (a, b) ≔ … in`")
    if kinds[-1] == "COMPARE":
        return mistake("comparisons are not chained", "write `a < b ∧ b < c` (or `and`)")
    if token in ("if", "elif") or (token == ":" and "THEN" in accepts):
        hint = "write `if c then a else b`, and `else if` for a further case"
        return mistake("this is Python's form of `if`", hint)
    if kinds[-2] == "NUMBER" and touching and re.fullmatch("(_[0-9]+)+", token):
        return mistake("a number has no `_`", f"write `{both.text.replace('_', '')}`", both)
    if kinds[-2] in ("NUMBER", "RPAR") and kinds[-1] in ("NAME", "LPAR") and touching:
        product = f"{last} · {token}" if kinds[-2:] == ["NUMBER", "NAME"] else "a · (b)"
        return mistake("a product needs its sign", f"write `{product}` (or `*`)", both)
    if kinds[-1] == "_BIND" or (kinds[-1] == "NAME" and re.match(r"\w+ *(=|≔|:=)", rest)):
        return mistake("a body is one expression", "name a step with `let x ≔ … in …`")
    return None


def _first_law(source: Source, start: int) -> Span | None:
    """Find a `law` in the model whose members begin at `start`."""
    members = re.split(r"\n(?=[ \t]*(?:model|fn|open)\b)", source.text[start:], maxsplit=1)[0]
    found = re.search(r"^[ \t]*(law)[ \t]+\w", members, re.MULTILINE)
    return Span(source, start + found.start(1), start + found.end(1)) if found else None


def _unsupported(span: Span) -> CompileError:
    title = f"hilbertc does not support `{span.text}` yet"
    return error("H106", title, span, hint=_UNSUPPORTED[span.text])
