"""Proving inequalities between integer values, so that bounds checks can go."""

from collections.abc import Iterator

from hilbertc.ir import build
from hilbertc.ir.build import Linear
from hilbertc.ir.draws import drawn_below
from hilbertc.ir.nodes import LARGEST_COUNT, Kind, Node
from hilbertc.ir.operations import Op

_DEPTH = 6


def at_most(a: Node, b: Node, slack: int = 0, positive: Node | None = None) -> bool:
    """Return whether a + slack ≤ b in every entry, given that size `positive` is at least 1."""
    if a.kind is not Kind.INTEGER or b.kind is not Kind.INTEGER:
        return False
    terms, constant = build.combined(build.linear(b), build.linear(a), -1)
    return _not_negative((terms, constant - slack), positive, _DEPTH)


def _not_negative(form: Linear, positive: Node | None, depth: int) -> bool:
    terms, constant = form
    floors = _floors(positive)
    least = sum(
        times * (max(atom.low, floors.get(atom, atom.low)) if times > 0 else atom.high)
        for atom, times in terms.items()
    )
    if constant + least >= 0:
        return True
    # An inner index goes first, as its count may cancel the outer ones that it reads.
    for atom in sorted(terms, key=lambda x: -len(x.indices) - len(x.loops)) if depth else ():
        times = terms[atom]
        rest = build.combined(form, ({atom: 1}, 0), -times)
        choices = list(_limits(atom, times < 0, positive))
        for limits in choices:
            forms = (build.combined(rest, limit, times) for limit in limits)
            if all(_not_negative(each, positive, depth - 1) for each in forms):
                return True
        if choices and times < 0:
            break
    return False


def _floors(positive: Node | None) -> dict[Node, int]:
    terms, constant = build.linear(positive) if positive else ({}, 0)
    return dict.fromkeys(terms, 1 - constant) if list(terms.values()) == [1] else {}


def _limits(atom: Node, upper: bool, positive: Node | None) -> Iterator[list[Linear]]:
    """Yield lists of values such that, in each list, one at least bounds the atom."""
    args, linear = atom.args, build.linear

    def last_of(size: Node) -> list[Linear]:
        return [build.combined(linear(size), ({}, 1), -1)]

    def below(count: Node) -> Iterator[list[Linear]]:
        """A count that something lies below is not 0, so it was not rounded up to 0."""
        yield last_of(count)
        is_clamped = count.op == Op.MAX and count.args[1] is build.ZERO
        if (is_clamped or count.op == Op.NATURAL) and count.args[0].kind is Kind.INTEGER:
            yield last_of(count.args[0])

    match atom.op:
        case Op.MIN | Op.MAX if upper == (atom.op == Op.MIN):
            yield from ([linear(arg)] for arg in args)
        case Op.MIN | Op.MAX:
            yield [linear(arg) for arg in args]
        case Op.NATURAL if args[0].kind is Kind.INTEGER and args[0].high <= LARGEST_COUNT:
            yield [linear(args[0])] + [({}, 0)] * upper
        case Op.SELECT:
            yield [linear(arg) for arg in args[1:]]
        case Op.ADD | Op.SUB:
            yield [build.combined(linear(args[0]), linear(args[1]), 1 if atom.op == Op.ADD else -1)]
        case Op.MUL:
            for factor, x in (args, args[::-1]):
                if factor.op == Op.CONST:
                    yield [build.combined(({}, 0), linear(x), factor.low)]
        case Op.QUOTIENT if upper and args[0].low >= 0:
            yield [linear(args[0])]
        case Op.TRUNC if upper and (n := drawn_below(args[0])):
            yield last_of(n) + ([] if n is positive or n.low > 0 else [({}, 0)])
        case Op.BROADCAST | Op.GATHER:
            # These move entries about, so only a scalar limit of the source still applies.
            for limits in _limits(args[0], upper, positive):
                if not any(each.rank for terms, _ in limits for each in terms):
                    yield limits + [({}, 0)] * (atom.op == Op.GATHER)
        case Op.COUNTER if upper and args[0].kind is Kind.INTEGER and not args[0].varies:
            # Where the count varies, an instance may sit out the iterations of a longer one.
            yield from below(args[0])
        case Op.IOTA | Op.INDEX if upper:
            yield from below(args[0])
        case Op.MOD if upper:
            yield last_of(args[1])
        case Op.NONZERO if upper:
            yield last_of(args[0].shape[0])
        case Op.ARGMAX if upper:
            size = args[0].shape[-1]
            yield last_of(size) + ([] if size is positive else [({}, 0)])
        case Op.ARGSORT if upper:
            yield last_of(atom.shape[-1])
        case Op.REDUCE if upper:  # only an argmax is integer
            size = args[0].args[0]
            yield last_of(size) + ([] if size is positive else [({}, 0)])
        case Op.COUNT | Op.SEARCH if upper:
            yield [linear(args[0].shape[-1])]
