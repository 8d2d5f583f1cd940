"""Python identifiers, and the local variables of one function."""

import builtins
import keyword
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from hilbertc.ir.names import Origin, origin_of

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


def _tidied(stem: str) -> str:
    stem = re.sub("__+", "_", stem).strip("_")
    return stem if stem.isidentifier() else f"x{stem}"


@dataclass
class _Block:
    """A block's own names, those of the closed blocks inside it, and each stem's last number."""

    own: set[str] = field(default_factory=set)
    inner: set[str] = field(default_factory=set)
    numbers: dict[str, int] = field(default_factory=dict)


class Namer:
    """Hands out the local variables of one function.

    Two are the same only if they belong to blocks of which neither holds the other.
    """

    def __init__(self, reserved: Iterable[str] = ()) -> None:
        self._blocks = [_Block(set(reserved))]

    def copy(self) -> "Namer":
        """Return a namer for code that ends in `return`, whose names are free again after it."""
        return Namer(self._blocks[0].own)

    @contextmanager
    def block(self) -> Iterator[set[str]]:
        """Open a block whose variables end with it, and yield the set that will hold them."""
        self._blocks.append(block := _Block())
        yield block.own
        self._blocks.pop()
        self._blocks[-1].inner |= block.own | block.inner

    def fresh(self, hint: str, keep_case: bool = False) -> str:
        stem = identifier(hint) if keep_case else snake_case(hint)
        return self._new(stem, len(self._blocks) - 1, origin_of(hint))

    def lasting(self, hint: str) -> str:
        """Return a name that belongs to the whole function, whatever blocks are open."""
        return self._new(snake_case(hint), 0, origin_of(hint))

    def _new(self, stem: str, depth: int, origin: Origin | None) -> str:
        """Where a name is taken, add the definition that made its value, or else a number."""
        stem, home = _tidied(stem), self._blocks[depth]
        taken = [x.own for x in self._blocks] + [x.inner for x in self._blocks[depth:]]
        name = f"{stem}_" if stem in _TAKEN else stem
        if origin and any(name in each for each in taken):
            owner = _tidied(snake_case(origin.definition))
            longer = f"{stem}_in_{owner}"
            if owner != stem and not any(longer in each for each in taken):
                name = longer
        while any(name in each for each in taken):
            home.numbers[stem] = home.numbers.get(stem, 1) + 1
            name = f"{stem}{'_' if stem[-1].isdigit() else ''}{home.numbers[stem]}"
        home.own.add(name)
        return name
