"""The subscripts of an `einsum`."""

import re
from typing import cast

from hilbertc.diagnostics import counted, error
from hilbertc.syntax import tree


def subscripts_of(call: tree.Call) -> tuple[tuple[str, ...], str]:
    """Return each operand's letters and the result's, or refuse them."""
    text = cast(tree.Text, call.arguments[0])
    spec = text.value.replace(" ", "").replace("\t", "")
    if "->" not in spec:
        once = "".join(sorted(c for c in set(spec) if c.isalpha() and spec.count(c) == 1))
        hint = f'name the axes of the result, as in "{spec}->{once}"'
        raise error("H209", "`einsum` needs an explicit `->`", text.span, hint=hint)
    if not re.fullmatch("[A-Za-z,]*->[A-Za-z]*", spec):
        hint = "each axis is one letter, a to z or A to Z; batch axes are never written"
        raise error("H209", f'`einsum` cannot read "{text.value}"', text.span, hint=hint)
    left, output = spec.split("->")
    inputs = tuple(left.split(","))
    if len(inputs) != (given := len(call.arguments) - 1):
        title = f"the subscripts name {counted(len(inputs), 'operand')}, but `einsum` has {given}"
        raise error("H209", title, text.span, hint="give each operand its letters, between commas")
    for letter in output:
        if letter not in left:
            title = f"the result's axis `{letter}` is in no operand"
            raise error(
                "H209", title, text.span, hint=f"to repeat along it, add `ones(…)` as `{letter}`"
            )
        if output.count(letter) > 1:
            raise error("H209", f"the result names axis `{letter}` twice", text.span)
    return inputs, output
