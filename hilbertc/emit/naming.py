"""Python names for Hilbert ones."""

import builtins
import keyword
import re
import unicodedata
from collections.abc import Iterable, Sequence

from hilbertc.check.program import Definition
from hilbertc.ir.nodes import Function, Kind, Node

_TAKEN = frozenset(
    {*dir(builtins), *keyword.kwlist, "np", "math", "itertools", "uint", "l", "O", "I"}
)

# What to call a value that the source leaves unnamed, after its first operand or else alone.
_DERIVED = {"trunc": "{}_at", "sampler": "{}_sampler", "scatter": "{}", "gather": "{}_entry"}
_DERIVED |= {op: "{}_" + op for op in ("argmax", "most", "least", "count")}
_GENERIC = {"trunc": "position", "natural": "count", "inside": "ok", "and": "ok", "gather": "entry"}
_GENERIC |= {"iota": "ids", "search": "passed", "sampler": "sampler", "longest": "size"}


def _identifier(text: str) -> str:
    """Make text an identifier, as Python will read it, with `_` for what cannot be in one."""
    text = "".join(c if f"_{c}".isidentifier() and c != "·" else "_" for c in text)
    text = unicodedata.normalize("NFKC", text)
    text = text if text.isidentifier() else f"_{text}"
    return f"{text}_" if keyword.iskeyword(text) or text == "__debug__" else text


def snake_case(name: str) -> str:
    """Return the name of a module, function or parameter: `qLearning` gives `q_learning`."""
    spaced = (
        f"_{c}" if c.isupper() and (before.islower() or before.isdigit()) else c
        for before, c in zip(f" {name}", name, strict=False)
    )
    return _identifier(unicodedata.normalize("NFKC", "".join(spaced)).lower())


def capitalised(name: str) -> str:
    """Return the name of a class or method: `my-model` gives `MyModel`."""
    parts = re.split(r"[\W_]", unicodedata.normalize("NFC", name))
    return _identifier("".join(part[:1].upper() + part[1:] for part in parts))


def method_name(member: Definition) -> str:
    """Return the name of a model's method. Those that start its weights are private."""
    if member.model and member.is_start:
        return _identifier(f"_start_{member.model.starts.index(member)}_{snake_case(member.name)}")
    return capitalised(member.name)


def hint_for(function: Function, node: Node) -> str:
    """Return what to call a node's variable: its name in the source, or one made from its part."""
    if node in function.names:
        return function.names[node]
    if node.op == "lt" and node.args[0].op == "const" and node.args[1].op == "size":
        return f"has_{node.args[1].attr}{node.args[0].low or ''}"
    source = node.args[0] if node.op in _DERIVED else node
    if source in function.names or source.op == "gather" != node.op:
        form = "{}_row" if node.op == "gather" and node.rank else _DERIVED[node.op]
        return form.format(hint_for(function, source))
    return _GENERIC.get(node.op, "mask" if node.kind is Kind.MASK else "value")


def parameter_locals(names: Sequence[str]) -> dict[str, str]:
    """Name each parameter's variable, which may be its own Python name but never another's."""
    namer, public, found = Namer(), set(map(snake_case, names)), {}
    for name in names:
        found[name] = namer.fresh(name)
        while found[name] in public and found[name] != snake_case(name):
            found[name] = namer.fresh(name)
    return found


class Namer:
    """Hands out the local variables of one function, each different from all the rest."""

    def __init__(self, reserved: Iterable[str] = ()) -> None:
        self._used = set(reserved)
        self._next: dict[str, int] = {}

    def fresh(self, hint: str, keep_case: bool = False) -> str:
        stem = (_identifier(hint) if keep_case else snake_case(hint)).strip("_")
        stem = stem if stem.isidentifier() else f"x{stem}"
        name = f"{stem}_" if stem in _TAKEN else stem
        while name in self._used:
            self._next[stem] = self._next.get(stem, 1) + 1
            name = f"{stem}{'_' * stem[-1].isdigit()}{self._next[stem]}"
        self._used.add(name)
        return name
