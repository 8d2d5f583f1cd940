"""Python names for what a module exports."""

import re
import unicodedata
from collections.abc import Sequence

from hilbertc.check.program import Definition
from hilbertc.targets.names import Namer as Namer
from hilbertc.targets.names import identifier, primes_in_words
from hilbertc.targets.names import snake_case as snake_case


def capitalised(name: str) -> str:
    """Return the name of a class or method: `my-model` gives `MyModel`."""
    parts = re.split(r"[\W_]", unicodedata.normalize("NFC", primes_in_words(name)))
    return identifier("".join(part[:1].upper() + part[1:] for part in parts))


def python_path(path: str) -> str:
    """Return the Python name of a tensor in a record: `p.stepSize` gives `p.step_size`."""
    return re.sub(r"(?<![^.])[^.[]+", lambda found: snake_case(found[0]), path)


def method_name(member: Definition) -> str:
    """Return the name of a model's method. Those that start its weights are private."""
    if member.model and member.is_start:
        return identifier(f"_start_{member.model.starts.index(member)}_{snake_case(member.name)}")
    return capitalised(member.name)


def parameter_locals(names: Sequence[str]) -> dict[str, str]:
    """Name each parameter's variable, which may be its own Python name but never another's."""
    namer, public, found = Namer(), set(map(snake_case, names)), {}
    for name in names:
        found[name] = namer.fresh(name)
        while found[name] in public and found[name] != snake_case(name):
            found[name] = namer.fresh(name)
    return found
