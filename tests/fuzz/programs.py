"""Random doorways."""

import re
from dataclasses import dataclass

from fuzz.expressions import SIZES
from fuzz.long import Long
from fuzz.terms import Term, tupled, variable


@dataclass(frozen=True)
class Program:
    """The doorway `name`. `seed` decides the arguments that it is tried on."""

    name: str
    text: str
    parameters: tuple[Term, ...]
    body: Term
    seed: int
    parts: tuple[str, ...]  # the text of each expression, by its number
    is_smooth: bool  # whether it takes derivatives

    def __repr__(self):
        return f"\n{self.text}"


class _Pruning(Long):
    """Numbers the expressions, so that a program can be made again without some of them."""

    def __init__(self, random, doorway, notation, pruned):
        super().__init__(random, doorway, notation)
        self.parts, self.stand_ins, self._pruned = [], [], pruned

    def value(self, *wanted):
        return self._numbered(super().value, *wanted)

    def mask(self, *wanted):
        return self._numbered(super().mask, *wanted)

    def whole(self, *wanted):
        return self._numbered(super().whole, *wanted, role="index")

    def _numbered(self, make, shape, depth, role="value"):
        number = len(self.parts)
        self.parts.append("")
        term = make(shape, depth)
        if term.text.isalnum() or not set(term.shape) <= set(SIZES):
            return term
        if number not in self._pruned:
            self.parts[number] = term.text
            return term
        role = "mask" if term.is_mask else role
        self.stand_ins.append(variable(f"z{number}", term.shape, term.is_mask, role))
        self.captured.insert(0, f"z{number}")
        return self.stand_ins[-1]


def generate(
    random,
    name="f",
    with_loop=False,
    notation=True,
    is_smooth=False,
    is_long=False,
    has_tables=False,
    pruned=(),
):
    """Return a well-shaped program, taking every choice from `random.randrange`.

    Without `notation`, it has no `for`, update or function as a value. A smooth one takes
    derivatives, and a long one is heavy in updates and branches. One that `has_tables` reads in one
    `for` what another has made. The expressions whose numbers are in `pruned` give way to
    parameters, and all else stays as it would be.
    """
    builder = _Pruning(random, name, notation, pruned)
    depth = builder.pick([1, 2, 2, 3])

    def results():
        wanted = builder.scope[::-1][: builder.pick([1, 2, 3])]
        extra = [builder.value(builder.shape(), depth)] if not wanted or builder.chance(40) else []
        return tupled(wanted + extra)

    def rest():
        return builder.block(builder.pick([0, 1, 2, 3]), depth, results)

    def looped():
        return builder.loop(
            min(depth, 2), lambda: builder.block(builder.pick([0, 0, 1]), 1, results)
        )

    if is_long:
        body = builder.long()
    elif has_tables:
        body = builder.reading_tables()
    elif is_smooth:
        builder.be_smooth()
        body = builder.differentiated(min(depth, 2), with_loop)
    else:
        body = builder.block(builder.pick([0, 0, 1]), 1, looped) if with_loop else rest()
    stand_ins = [x for x in builder.stand_ins if re.search(rf"\b{x.text}\b", body.text)]
    seed, parameters = random.randrange(2**16), (*builder.parameters, *stand_ins)
    head = ", ".join(map(builder.declared, parameters))
    text = "\n".join([*builder.definitions, f"fn {name}({head}) ↦\n  {body.text}\n"])
    return Program(name, text, parameters, body, seed, tuple(builder.parts), is_smooth)
