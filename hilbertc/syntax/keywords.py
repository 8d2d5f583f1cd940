"""The words that are keywords only where no name could stand, so that none is reserved."""

from collections import deque
from collections.abc import Iterator
from itertools import islice

from hilbertc.syntax.layout import VALUE_ENDS
from hilbertc.syntax.tokens import Token

OPEN_A_LOOP = ("loop", "scan")
FOLLOW_A_VALUE = ("for", "while", "do")


def with_keywords(tokens: Iterator[Token]) -> Iterator[Token]:
    """Mark `loop` and `scan` before `name ≔`, and `for`, `while` and `do` after a value."""
    ahead: deque[Token] = deque()

    def kind_ahead(distance: int) -> str:
        ahead.extend(islice(tokens, max(distance + 1 - len(ahead), 0)))
        return ahead[distance].type if distance < len(ahead) else ""

    last = ""
    while (token := ahead.popleft() if ahead else next(tokens, None)) is not None:
        opens = token in OPEN_A_LOOP and kind_ahead(0) == "NAME" and kind_ahead(1) == "_BIND"
        if opens or (token in FOLLOW_A_VALUE and last in VALUE_ENDS):
            token = token.update(type=token.upper())
        yield token
        last = token.type
