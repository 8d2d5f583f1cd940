"""The stamp that each site gives to a NaN that it makes: a number that falls from 1 as time passes.

A doorway's range of stamps is shared equally among its sites, its loops and its `for`s, in order.
Each of those divides its share among its entries or iterations, and so on inwards. A loop's
iterations get ever smaller shares, since it may end long before its count.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from hilbertc.expand.checked_reads import is_nan_site
from hilbertc.expand.nans.sites import entries_made
from hilbertc.ir import build
from hilbertc.ir.build import ONE, apply, const
from hilbertc.ir.indexed import Binder
from hilbertc.ir.nodes import LARGEST_COUNT, Kind, Loop, Node
from hilbertc.ir.operations import Op

Path = tuple[Node, ...]  # the loops and `every`s around something, from the outermost, and then it


class _Range(NamedTuple):
    """The stamps from `top` down to just above `top` − `width`."""

    top: Node
    width: Node

    def share(self, position: Node, count: Node) -> "_Range":
        width = apply(Op.DIV, self.width, count)
        return _Range(apply(Op.SUB, self.top, apply(Op.MUL, width, position)), width)

    def in_iteration(self, loop: Loop) -> "_Range":
        """Iteration t begins ln(1 + t) of the way down, in units of ln(1 + count)."""
        count = apply(Op.MIN, loop.count, const(LARGEST_COUNT))
        whole, passed = (apply(Op.LN, apply(Op.ADD, x, ONE)) for x in (count, loop.counter))
        top, unit = self.share(passed, whole)
        return _Range(top, apply(Op.DIV, unit, apply(Op.ADD, loop.counter, const(2))))


def stamps_of_sites(effects: Sequence[Node]) -> dict[Node, Node]:
    """Return the stamp of each entry that each site makes."""
    paths: dict[Node, Path] = {}
    for *around, check in listed(effects):
        if is_nan_site(check) and (site := check.args[-1]) not in paths:
            paths[site] = (*_read_by(site, around), site)
    members: dict[Path, dict[Node, int]] = {}
    for path in paths.values():
        for depth, member in enumerate(path):
            known = members.setdefault(path[:depth], {})
            known.setdefault(member, len(known))

    @cache
    def range_of(path: Path) -> _Range:
        if not path:
            return _Range(ONE, const(0.75))
        member, known = path[-1], members[path[:-1]]
        own = range_of(path[:-1]).share(const(known[member]), const(len(known)))
        if member.op == Op.LOOP:
            return own.in_iteration(Loop.of(member))
        if member.op == Op.EVERY:
            return own.share(Binder.of(member).index, Binder.of(member).count)
        shape = entries_made(member).shape
        for axis, size in enumerate(shape):
            own = own.share(build.coordinates(shape, axis), size)
        return own

    return {site: range_of(path).top for site, path in paths.items() if site.kind is Kind.REAL}


def listed(effects: Sequence[Node], around: Path = ()) -> Iterator[Path]:
    """Yield the path of each effect, in the order of the source."""
    for effect in effects:
        yield (path := (*around, effect))
        if effect.op == Op.LOOP:
            loop = Loop.of(effect)
            yield from listed((*loop.early_effects, *loop.effects), path)
        elif effect.op == Op.EVERY:
            yield from listed(Binder.of(effect).body, path)


def _read_by(site: Node, around: Sequence[Node]) -> Iterator[Node]:
    """Yield what a site's value changes with. It may be used outside the rest, as may its stamp."""
    is_read = [
        x.attr.id in site.loops if x.op == Op.LOOP else Binder.of(x).level in site.indices
        for x in around
    ]
    loops = [at for at, x in enumerate(around) if x.op == Op.LOOP and is_read[at]]
    return (x for at, x in enumerate(around) if is_read[at] or at < max(loops, default=0))
