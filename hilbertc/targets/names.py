"""Python identifiers, and the local variables of one function."""

import builtins
import keyword
import re
import unicodedata
from collections.abc import Iterable

_TAKEN = frozenset(
    {*dir(builtins), *keyword.kwlist, "np", "math", "itertools", "uint", "l", "O", "I"}
)


def identifier(text: str) -> str:
    """Make text an identifier, as Python will read it, with `_` for what cannot be in one."""
    text = primes_in_words(text)
    text = "".join(c if f"_{c}".isidentifier() and c != "·" else "_" for c in text)
    text = unicodedata.normalize("NFKC", text)
    text = text if text.isidentifier() else f"_{text}"
    return f"{text}_" if keyword.iskeyword(text) or text == "__debug__" else text


def primes_in_words(name: str) -> str:
    """Return `a_prime` for `a'`."""
    return re.sub(r"'+(?=$|[^\w'])", lambda primes: "_prime" * len(primes[0]), name)


def snake_case(name: str) -> str:
    """Return the name of a module, function or parameter: `qLearning` gives `q_learning`."""
    spaced = (
        f"_{c}" if c.isupper() and (before.islower() or before.isdigit()) else c
        for before, c in zip(f" {name}", name, strict=False)
    )
    return identifier(unicodedata.normalize("NFKC", "".join(spaced)).lower())


class Namer:
    """Hands out the local variables of one function, each different from all the rest."""

    def __init__(self, reserved: Iterable[str] = ()) -> None:
        self._used = set(reserved)
        self._next: dict[str, int] = {}

    def copy(self) -> "Namer":
        """Return a namer for code that ends in `return`, whose names are free again after it."""
        return Namer(self._used)

    def fresh(self, hint: str, keep_case: bool = False) -> str:
        stem = (identifier(hint) if keep_case else snake_case(hint)).strip("_")
        stem = stem if stem.isidentifier() else f"x{stem}"
        name = f"{stem}_" if stem in _TAKEN else stem
        while name in self._used:
            self._next[stem] = self._next.get(stem, 1) + 1
            name = f"{stem}{'_' if stem[-1].isdigit() else ''}{self._next[stem]}"
        self._used.add(name)
        return name
