"""What rank inference is asked: the ranks of a doorway's parameters, and of what a loop carries.

Each answer is a nest, with a rank or a `Reading` in place of each tensor.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, TypeVar

from hilbertc import nesting, trampoline
from hilbertc.check.forms import Forms, OpenRecord
from hilbertc.check.functions import captured_by
from hilbertc.check.program import Definition, Field, Program
from hilbertc.check.rank_graph import Rank, Reading, Rule
from hilbertc.check.ranks import Ranks, SettledError, Walk
from hilbertc.syntax import tree

T = TypeVar("T")


def parameter_ranks(program: Program, doorway: Definition, pinned: dict[str, int]) -> list[Any]:
    """Return how each parameter of a doorway is read. A default's are read as its owner's are."""
    if doorway.default_of:
        owner, at = doorway.default_of
        reads = owner.defaults[at].reads
        readings = parameter_ranks(program, owner, pinned) if reads else []
        return [readings[each] for each in reads]
    if model := doorway.constructs:
        return [program.reading(model.fields[name]) for name in doorway.parameters]
    return _solved(program, doorway, pinned, is_model_open=False)[0]


def argument_ranks(program: Program, member: Definition) -> dict[Field, Any]:
    """Return how a model's member, taken alone, reads the constructor's unannotated parameters."""
    return _solved(program, member, {}, is_model_open=True)[1]


def _walked(program: Program, root: Definition, follow: Callable[[Walk], T]) -> tuple[Walk, T]:
    """Follow something until the form of every value in it is known."""
    forms = Forms()
    while True:
        walk = Walk(program, root, forms)
        found = follow(walk)
        walk.nests.trace_records()
        if not forms.advance():
            return walk, found


def _solved(
    program: Program, doorway: Definition, pinned: dict[str, int], is_model_open: bool
) -> tuple[list[Any], dict[Field, Any]]:
    given: list[int] = []  # the parameters whose ranks are their own, and not their defaults'

    def follow(walk: Walk) -> list[Ranks]:
        walk.open_arguments = {} if is_model_open else None
        walk.gathers_demands = True
        parameters: list[Ranks] = []
        given.clear()
        for at, name in enumerate(doorway.parameters):
            own = _stated(walk, pinned.get(name), doorway.type_of(at))
            if at in doorway.defaults:
                default = trampoline.run(walk.default(doorway.defaults[at], parameters))
            if own or at not in doorway.defaults:
                given.append(at)
            parameters.append((own or walk.nests.parameter(at)) if at in given else default)
            if at in given and not own:
                _pin_parts(parameters[-1], name, pinned)
        unknown = tuple(parameters[at] for at in given)
        may_gain_fields = any(isinstance(each, OpenRecord) for each in nesting.records(unknown))
        if not is_model_open and not may_gain_fields:
            walk.wanted = nesting.leaves(unknown)
        with suppress(SettledError):
            result = trampoline.run(walk.call(doorway, tuple(parameters)))
            for weight, value in zip(doorway.assigns, nesting.parts(result) or (), strict=False):
                walk.assign(weight, value)
        return parameters

    walk, parameters = _walked(program, doorway, follow)
    arguments = walk.open_arguments or {}
    unknown = (tuple(parameters[at] for at in given), tuple(arguments.values()))
    own, fields = nesting.nested_like(unknown, iter(walk.graph.solve(nesting.leaves(unknown))))
    readings, solved = list[Any](), dict(zip(given, own, strict=True))
    for at in range(len(parameters)):
        readings.append(
            solved[at] if at in solved else default_ranks(program, doorway, at, readings)
        )
    return readings, dict(zip(arguments, fields, strict=True))


def _stated(walk: Walk, pinned: int | None, type_: tree.Type | None) -> Any:
    """Return the ranks that `--shape` or an annotation gives a parameter, if either does."""

    def known(axes: int) -> Rank:
        rank = walk.graph.new(Rule.OPEN)
        rank.low = rank.high = axes
        return rank

    if pinned is not None:
        return known(pinned)
    return nesting.mapped(tree.nest_of_type(type_), tree.TensorType, lambda x: known(len(x.sizes)))


def _pin_parts(ranks: Ranks, name: str, pinned: dict[str, int]) -> None:
    """Fix the ranks that `--shape` gives to the parts of a parameter that has no annotation."""
    paths = nesting.leaves(nesting.paths(ranks, name))
    for path, rank in zip(paths, nesting.leaves(ranks), strict=True):
        if path in pinned:
            rank.low = rank.high = pinned[path]


def default_ranks(program: Program, doorway: Definition, at: int, earlier: list[Any]) -> Any:
    """Return the readings of a parameter that has the ranks of its default."""
    default = doorway.defaults[at]
    _, ranks = _walked(
        program,
        doorway,
        lambda walk: trampoline.run(walk.default(default, walk.known(tuple(earlier)))),
    )
    is_guess = any(x.broadcasts for each in default.reads for x in nesting.leaves(earlier[each]))

    def reading(rank: object) -> Reading:
        axes = rank.low if isinstance(rank, Rank) else 0  # the expander refuses a function
        return Reading(axes, broadcasts=is_guess and axes > 0)

    return nesting.mapped(ranks, object, reading)


def _lows(program: Program, home: Definition, follow: Callable[[Walk], Any]) -> Any:
    _, carried = _walked(program, home, lambda walk: trampoline.run(follow(walk)))
    return nesting.mapped(carried, Rank, lambda rank: rank.low)


def tail_call_ranks(program: Program, loop: Definition, arguments: tuple[Any, ...]) -> Any:
    """Return the form of what tail calls carry, with the largest rank that each tensor has.

    The arguments are the expander's values, whose tensors have a `rank`.
    """

    def follow(walk: Walk) -> trampoline.Steps[Ranks]:
        carried, _ = yield walk.recursion(loop, walk.known(arguments))
        return tuple(carried)

    return _lows(program, loop, follow)


def loop_ranks(
    program: Program, home: Definition, loop: tree.Loop, firsts: Any, names: Mapping[str, Any]
) -> Any:
    """Return the same for a `loop` or `scan`, given the values of the names that its body sees."""

    def follow(walk: Walk) -> trampoline.Steps[Ranks]:
        known = {name: walk.known(value) for name, value in captured_by(loop, names).items()}
        carried, _ = yield walk.iterations(loop, walk.known(firsts), known)
        return tuple(carried)

    return _lows(program, home, follow)


def fixed_point_ranks(
    program: Program, home: Definition, function: Any, first: Any, at: tree.Expression
) -> Any:
    """Return the same for a function that is applied again and again."""
    return _lows(program, home, lambda x: x.repeated(x.known(function), x.known(first), at))
