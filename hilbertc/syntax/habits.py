"""Recognising how Python, Julia or MATLAB would have written a loop, an update or a function.

Each habit is a row. Its `before` is matched against the end of what was read, as `_outline` spells
that, and its `found` against the text from the token that the grammar refused.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from hilbertc.diagnostics import CompileError, Source, error
from hilbertc.syntax.layout import CLOSERS, OPENERS, span_of
from hilbertc.syntax.lookalikes import as_code
from hilbertc.syntax.tokens import Token

LOOP = (
    "a loop names what it carries, and its body gives the next value:\n"
    "`loop x ≔ 0 for t < n do x + t`, or `loop x ≔ 1 while x < 100 do 2 · x`"
)
_SEVERAL = "write `loop a ≔ 0, b ≔ 1 for t < n do (b, a + b)`"
_BOUNDS = "write `for a ≤ i < n`, which leaves out n, or `for i < n` to count from 0"
_FOR_EACH = "write `[e for i < n]` for a tensor, or `sum(e for i < n)`"
UPDATE = "write `let x[i] ≔ v in …`, or `let x[i] += v in …`; what follows `in` sees the new x"
_FUNCTION = "write `x ↦ e` (or `x => e`), or `(s, a) ↦ e`"
_SPELLINGS = {"_BIND": "≔", "_MAPS": "↦", "MINUS": "-", "TIMES": "*"}
_MOST_READ = 200


class _Habit(NamedTuple):
    before: str
    found: str
    title: str
    hint: str
    awaited: str = ""  # a kind of token that the grammar would have taken
    marked: str = ""  # an earlier token to mark in place of the refused one
    code: str = "H109"


_STARTS = r"(≔|↦|DO|in|then|else|\(|\[|,)"  # what an expression can follow
_BOUND = r"(:=|≔|=(?![=>]))"
_SAME_LEVEL = r"(\(\)|\[\]|(?!DO )[^(\[])*"  # anything that opens no bracket or body
_RANGE = r"FOR( \S+ (<|in) [^,]+ ,)*"  # a `for`, up to the start of its last range

# These come first, since what follows may be out of place for other reasons too.
_UNFINISHED = [
    _Habit(
        "",
        r"(?!\s*(--.*\n\s*)*else\b)[ \t]*(--|\n|$|[),\]}]|(in|let|for|while|do|then)\b)",
        "this `if` has no `else`",
        "an `if` gives a value either way: add `else 0`, or `else x` to leave x as it is",
        "ELSE",
        code="H105",
    ),
]

_LOOPS = [
    _Habit(
        rf"{_STARTS} (for|while)", r"[\w(]", "a loop begins with `loop`", LOOP, marked="for|while"
    ),
    _Habit(
        rf"{_STARTS} (for|while) \(\)", "", "a loop begins with `loop`", LOOP, marked="for|while"
    ),
    _Habit("(loop|scan)", r"(for|while)\b", "this loop carries nothing", LOOP),
    _Habit("(loop|scan)", r"\w+ *=(?![=>])", "a first value is bound with `≔`, not `=`", LOOP),
    _Habit(r"(loop|scan)( \(\))?", r"\w|≔|:=", "each carried name needs its first value", _SEVERAL),
    _Habit("", rf"\w+ *{_BOUND}", "a comma goes between carried names", _SEVERAL, "WHILE"),
    _Habit("", r"do\b", "a loop needs a `for` or a `while`", LOOP, "FOR", code="H110"),
    _Habit(
        "WHILE .*",
        r"for\b",
        "the `for` comes before the `while`",
        "write `loop x ≔ … for t < n while … do …`",
        "DO",
        code="H110",
    ),
    _Habit(
        "FOR .*",
        r"(,|for\b)",
        "a loop has one index",
        "put a second `loop` in its body, or count `k < n · m`",
        "DO",
        code="H110",
    ),
    _Habit(
        "DO .*",
        r"end(for|while)?\b",
        "a loop has no `end`",
        "its body takes all that follows; to end it sooner, put the whole loop in parentheses",
    ),
    _Habit(
        f"DO {_SAME_LEVEL}",
        ",",
        "several values need parentheses",
        "end the body with a tuple, as in `(b, a + b)`",
    ),
    _Habit(
        r"DO \w+",
        r"≔|:=|\+=",
        "a loop's body assigns nothing",
        "it is the next value, as in `loop x ≔ 0 for t < n do x + t`",
    ),
]

_RANGES = [
    _Habit(
        rf"{_RANGE} \w+ (in|=) [\d.]+",
        r"\.|: *[\w(]",
        "a range is written with `≤` and `<`",
        _BOUNDS,
    ),
    _Habit(rf"{_RANGE} \w+", r"from\b", "a range is written with `≤` and `<`", _BOUNDS),
    _Habit(r"FOR \( \w+", r"in\b", "a range has no parentheses", "write `for x in xs`"),
    _Habit(r"FOR \(\)", "", "a range has no parentheses", "write `for i < n`", "COMPARE"),
    _Habit(
        rf"{_RANGE} \w+",
        ",",
        "each index has a range of its own",
        "write `for i < n, j < m`, or `for (x, y) in (xs, ys)` to pair rows",
        code="H110",
    ),
    _Habit(rf"{_RANGE} \w+", "", "this index has no range", "add `< n` or `in xs`", code="H110"),
    _Habit(
        f"FOR {_SAME_LEVEL}",
        r"(while|and|where)\b|∧",
        "a filter begins with `if`",
        "write `sum(x[i] for i < n if x[i] > 0)`",
        "IF",
    ),
    _Habit(
        f"FOR {_SAME_LEVEL} if {_SAME_LEVEL}",
        r",|(for|if|then|else)\b",
        "a `for` has one filter, after its last range",
        "write `sum(e for i < n, j < m if c ∧ d)`, or `if c then a else b` before the `for`",
        "RPAR",
    ),
    _Habit(
        "FOR .*",
        r"if\b",
        "a loop has no filter",
        "give the carried values as they are, as in `do if c then f(x) else x`",
        "DO",
    ),
    _Habit(
        f"FOR {_SAME_LEVEL}",
        r"for\b",
        "one `for` serves every index",
        "write `for i < n, j < m`",
        "COMMA",
    ),
    _Habit(
        rf"\[ {_SAME_LEVEL}, {_SAME_LEVEL}",
        r"for\b",
        "several values need parentheses",
        "write `[(a, b) for i < n]`, which is a tuple of tensors",
    ),
    _Habit("", r"for\b", "this `for` stands in no brackets or reduction", _FOR_EACH),
]

_UPDATES = [
    _Habit(r"let \w+", r"[-+−*·/]=", "only an entry is updated in place", "write `let x ≔ x + 1`"),
    _Habit(
        r"let \w+ \[\]",
        r"[-−*·/]=",
        "an update is `≔` or `+=`",
        "write `let x[i] += −v`, or `let x[i] ≔ x[i] · v`",
    ),
    _Habit(r"let \w+ \[\]", r"\[", "an update takes its indices together", "write `let x[i, j] ≔`"),
    _Habit(r"let \w+", ",", "a pattern needs parentheses", "write `let (a, b) ≔ … in`"),
    _Habit(
        r"^\w+",
        r"\[|\+=",
        "a block assigns whole weights, with `≔`",
        "write `w ≔ let w[i] += v in w`, which costs only the entries that change",
        "_BIND",
    ),
    _Habit(rf"{_STARTS} \w+ \[\]", r"≔|:=|\+=", "an update begins with `let`", UPDATE),
    _Habit(rf"{_STARTS} \w+ \[\] [-*/]", "=", "an update begins with `let`", UPDATE),
    _Habit(
        r"(≔|↦|DO|in|then|else) \w+ \[\] = [^≔]*",
        r"\w|\(",
        "`x[i] = v` compares, and changes nothing",
        UPDATE,
        "TIMES",
        marked="=",
    ),
]

_FUNCTIONS = [
    _Habit(_STARTS, r"@ *\(", "a function is written with `↦`", _FUNCTION),
    _Habit("lambda", r"\w|:", "Hilbert has no `lambda`", _FUNCTION, marked="lambda"),
    _Habit(r"(\w+|\(\)) -", ">", "a function is written with `↦`", _FUNCTION, marked="[-−]"),
    _Habit(rf"(≔|↦) .*{_STARTS}", r"fn\b", "a function in an expression has no `fn`", _FUNCTION),
    _Habit("let", r"(def|fn)\b", "a local function has only `let`", "write `let f(x) ≔ e in …`"),
    _Habit(
        r"let \w+ \([^(]*",
        ":(?!=)",
        "a local function has no annotations",
        "remove them, or make it a `def`",
    ),
    _Habit(r"let \w+ \(", r"\)", "a function needs a parameter", "write `let name ≔ e in …`"),
]

_RECORD = "write `{x ≔ 1, y ≔ 2}`, or `{x, y}` for `{x ≔ x, y ≔ y}`"
_FIELD = r"\{( [^{(\[]* ,| .*(\(\)|\[\]|\{\}) ,)?"  # a record, up to the start of a field

_RECORDS = [
    _Habit(rf"{_FIELD} \w+", "[:=]", "a field is bound with `≔` (or `:=`)", _RECORD, "_BIND"),
    _Habit(_FIELD, '"', "a field's name has no quotes", _RECORD, "NAME"),
    _Habit(r"\{", "}", "a record needs a field", _RECORD),
    _Habit(_FIELD, r"\*\*|\.\.", "a record lists all its fields", "update one: `let r.x ≔ e in`"),
    _Habit(
        rf"let {_FIELD} \w+",
        "≔|:",
        "a pattern gives each field its own name",
        "for another name, write `let a ≔ r.x in`",
        "RRECORD",
    ),
    _Habit(
        r"let \w+( \. \w+)* \[\]",
        r"\.",
        "an update names the field before the indices",
        "write `let r.x[i] ≔ v in`",
    ),
    _Habit(
        rf"{_STARTS} \w+( \. \w+)+( \[\])?",
        r"≔|:=|\+=",
        "an update begins with `let`",
        "write `let r.x ≔ v in …`; what follows `in` sees the new r",
    ),
    _Habit(
        r"^\w+",
        r"\.",
        "a block assigns whole weights, with `≔`",
        "write `w ≔ let w.x ≔ v in w`, which costs only the field that changes",
        "_BIND",
    ),
    _Habit(
        r"\{( \w+)?", r"[^\w\s,}]|\d", "braces make a record", f"group with `( )`, or {_RECORD}"
    ),
    _Habit(r"\{", r"(let|if|loop|scan)\b", "braces make a record", "group with `( )`"),
]

_DERIVATIVES = [
    _Habit(
        "∂",
        r"[²³^]",
        "`∂` has no powers",
        "nest it, as in `∂ (∂ e / ∂ x) / ∂ x`",
    ),
    _Habit(
        r"/ ∂ \w+( \. \w+)*",
        r"\[",
        "a derivative is taken by a whole name",
        "index the result, as in `(∂ e / ∂ x)[i]`",
        code="H213",
    ),
    _Habit(
        r"/ ∂ \w+",
        r"[²³^(]",
        "a derivative is taken by a name",
        "bind one with `let`, or put the derivative in parentheses: `(∂ e / ∂ x)²`",
        code="H213",
    ),
    _Habit(
        "/ ∂",
        r"[(\[\d]",
        "a derivative is taken by a name",
        "bind one first, as in `let p ≔ (x, y) in …`, and compute e from that name",
        code="H213",
    ),
    _Habit(
        r"(?<!/ )∂ [^∂]+",
        r"[-−+·*]",
        "`∂` takes one factor",
        "use parentheses, as in `∂ (a · x + b) / ∂ x`",
        "SLASH",
    ),
    _Habit(
        r"(?<!/ )∂ [^∂]+",
        r" *([\w),\]}\n]|$)",
        "`∂` does not say what to differentiate by",
        "write `∂ e / ∂ x`",
        "SLASH",
    ),
]

_OTHERS = [
    _Habit("", r"(elseif|elsif)\b", "a further case takes two words", "write `else if`"),
    _Habit(r"\.", "[*/^]", "every operator works entry by entry", "drop the `.`", marked=r"\."),
    _Habit(r"\[ [\d.]+", r"[\d.]", "a comma goes between entries", "write `[1, 2, 3]`"),
    _Habit("f", '"', "Hilbert has no f-strings", 'write `trace(x, "x is {}", x)`', marked="f"),
]

# These come last, since many of the habits above also lack a `do` or an `in`.
_MISSING = [
    _Habit(
        "",
        "",
        "expected `do` before the loop's body",
        "write `loop x ≔ … for t < n do …`, with no `:` or braces",
        "DO",
        code="H105",
    ),
    _Habit(
        "let .*≔ .*",
        r"\w|\n|$",
        "expected `in` after the value of a `let`",
        "write `let x ≔ … in …`; a new line does not end a `let`",
        "IN",
        code="H105",
    ),
]


def recognised(source: Source, tokens: Sequence[Token], accepts: set[str]) -> CompileError | None:
    """Explain the last of some tokens, which the grammar refused, if a known habit put it there."""
    start = tokens[-1].start_pos
    before, rest = _outline(tokens[-_MOST_READ:-1]), source.text[start : start + _MOST_READ]
    habits = (*_UNFINISHED, *_LOOPS, *_RANGES, *_UPDATES, *_RECORDS, *_FUNCTIONS, *_DERIVATIVES)
    for habit in (*habits, *_OTHERS, *_MISSING):
        if (
            (not habit.awaited or habit.awaited in accepts)
            and re.match(habit.found, as_code(rest))
            and re.search(f"(?:^| ){habit.before}$" if habit.before else "", before)
        ):
            earlier = (x for x in tokens[-2::-1] if habit.marked and re.fullmatch(habit.marked, x))
            place = span_of(source, next(earlier, tokens[-1]))
            return error(habit.code, habit.title, place, hint=habit.hint)
    return None


def _outline(tokens: Sequence[Token]) -> str:
    """Spell tokens with spaces between, loops' keywords in capitals, and closed brackets empty."""
    words: list[str] = []
    opened: list[int] = []
    for token in tokens:
        if token.type in CLOSERS and opened:
            start = opened.pop()
            words[start:] = [words[start] + token]
            continue
        if token.type in OPENERS:
            opened.append(len(words))
        is_keyword = token.type in ("LOOP", "SCAN", "FOR", "WHILE", "DO")
        word = token.type if is_keyword else _SPELLINGS.get(token.type, str(token))
        words.append(word.replace("'", "_"))
    return " ".join(words)
