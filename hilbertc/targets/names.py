"""Python identifiers."""

import builtins
import itertools
import keyword
import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache

from hilbertc.ir.names import origin_of, others_of

_TAKEN = frozenset(
    {*dir(builtins), *keyword.kwlist, "np", "math", "itertools", "sys", "uint", "l", "O", "I"}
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


@lru_cache(maxsize=4096)
def _tidied(text: str, keep_case: bool) -> str:
    stem = re.sub("__+", "_", identifier(text) if keep_case else snake_case(text)).strip("_")
    return stem if stem.isidentifier() else f"x{stem}"


def choices_for(hint: str, keep_case: bool = False, is_inner: bool = False) -> Iterator[str]:
    """Yield the names that a value could have, the best first. The last resort is a number.

    It `is_inner` if a namesake belongs to a block around its own.
    """
    stem, texts = _tidied(str(hint), keep_case), [hint, *others_of(hint)]
    origin = origin_of(hint)
    if origin and origin.definition and _tidied(origin.definition, keep_case) != stem:
        texts.append(f"{stem}_in_{origin.definition}")
    for text in [*texts, f"inner_{stem}"] if is_inner else texts:
        name = _tidied(str(text), keep_case)
        yield f"{name}_" if name in _TAKEN else name
    for number in itertools.count(2):
        yield f"{stem}{'_' * stem[-1].isdigit()}{number}"


class Namer:
    """Hands out names that differ from one another, and from those that are reserved."""

    def __init__(self, reserved: Iterable[str] = ()) -> None:
        self.taken = set(reserved)

    def copy(self) -> "Namer":
        return Namer(self.taken)

    def fresh(self, hint: str, keep_case: bool = False) -> str:
        name = next(each for each in choices_for(hint, keep_case) if each not in self.taken)
        self.taken.add(name)
        return name
