"""Proving inequalities between whole values, so that bounds checks can go."""

from collections.abc import Iterator

from hilbertc.ir import build
from hilbertc.ir.build import Linear
from hilbertc.ir.nodes import Kind, Node

_DEPTH = 6


def at_most(a: Node, b: Node, slack: int = 0, positive: Node | None = None) -> bool:
    """Return whether a + slack ≤ b in every entry, given that size `positive` is at least 1."""
    if a.kind is not Kind.WHOLE or b.kind is not Kind.WHOLE:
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
    for atom, times in terms.items() if depth else ():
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

    match atom.op:
        case "min" | "max" if upper == (atom.op == "min"):
            yield from ([linear(arg)] for arg in args)
        case "min" | "max":
            yield [linear(arg) for arg in args]
        case "select":
            yield [linear(arg) for arg in args[1:]]
        case "add" | "sub":
            yield [build.combined(linear(args[0]), linear(args[1]), 1 if atom.op == "add" else -1)]
        case "broadcast" | "gather":
            # These move entries about, so only a scalar limit of the source still applies.
            for limits in _limits(args[0], upper, positive):
                if not any(each.rank for terms, _ in limits for each in terms):
                    yield limits + [({}, 0)] * (atom.op == "gather")
        case "counter" if upper and args[0].kind is Kind.WHOLE and not args[0].varies:
            # Where the count varies, an instance may sit out the turns of a longer one.
            yield last_of(args[0])
        case "iota" | "mod" if upper:
            yield last_of(args[-1])
        case "nonzero" if upper:
            yield last_of(args[0].shape[0])
        case "argmax" if upper:
            size = args[0].shape[-1]
            yield last_of(size) + ([] if size is positive else [({}, 0)])
        case "count" | "search" if upper:
            yield [linear(args[0].shape[-1])]
