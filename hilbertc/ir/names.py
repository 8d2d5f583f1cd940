"""Names that know which definition made their value.

Every pass carries a function's names over to the nodes that it makes. So this is how generated
code can still say, after inlining and optimising, where each part of it comes from.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Origin:
    """A definition. One of the prelude's has a `summary`, and the user's code calls it `through`
    another unless that is empty. Work that the compiler adds has only a summary."""

    definition: str
    through: str = field(default="", compare=False)
    summary: str = field(default="", compare=False)


class Name(str):
    """`others` are what else its value could be called, if the name is taken."""

    origin: Origin | None
    others: tuple[str, ...]

    def __new__(cls, text: str, origin: Origin | None = None, others: Iterable[str] = ()) -> "Name":
        name = super().__new__(cls, text)
        name.origin, name.others = origin, tuple(others)
        return name


def origin_of(name: str) -> Origin | None:
    return name.origin if isinstance(name, Name) else None


def others_of(name: str) -> tuple[str, ...]:
    return name.others if isinstance(name, Name) else ()


def derived(form: str, name: str) -> Name:
    """Return a name that is made from another, as `derived("next_{}", x)` is."""
    return Name(form.format(name), origin_of(name), map(form.format, others_of(name)))
