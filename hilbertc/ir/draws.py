"""Recognising a position that is drawn at random."""

from hilbertc.ir.nodes import EXACT, Kind, Node
from hilbertc.ir.operations import Op


def drawn_below(x: Node) -> Node | None:
    """Return n if x is floor(n · u), for a count n and a uniform draw u.

    That is a whole number below n, or 0 if n is. Even the greatest draw, 1 − 2⁻⁵³, leaves the
    product more than half a rounding step short of n.
    """
    if x.op != Op.FLOOR or x.args[0].op != Op.MUL:
        return None
    for n, u in (x.args[0].args, x.args[0].args[::-1]):
        is_count = n.kind is Kind.INTEGER and not n.rank and n.low >= 0 and n.high <= EXACT
        if is_count and u.op == Op.MUL and u.args[0].op == Op.TOP:
            return n if u.args[1].constant == 1 / EXACT else None
    return None
