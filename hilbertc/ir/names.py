"""Names that know which definition made their value.

Every pass carries a function's names over to the nodes that it makes. So this is how generated
code can still say, after inlining and optimising, where each part of it comes from.
"""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Origin:
    """A definition. One of the prelude's has a `summary`, and the user's code calls it `through`
    another unless that is empty."""

    definition: str
    through: str = field(default="", compare=False)
    summary: str = field(default="", compare=False)


class Name(str):
    origin: Origin | None

    def __new__(cls, text: str, origin: Origin | None = None) -> "Name":
        name = super().__new__(cls, text)
        name.origin = origin
        return name


def origin_of(name: str) -> Origin | None:
    return name.origin if isinstance(name, Name) else None
