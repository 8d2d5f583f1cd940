"""The rules that a well-formed kernel obeys. A breach is a fault in the compiler."""

from collections.abc import Iterator

from hilbertc.ir.nodes import Kind
from hilbertc.ir.validate import InvalidIRError
from hilbertc.kernel import walk
from hilbertc.kernel.expressions import Buffer, Load, Variable, has_lanes
from hilbertc.kernel.statements import (
    BreakIf,
    ChooseLanes,
    Code,
    Declare,
    For,
    If,
    Kernel,
    Let,
    Parts,
    Statement,
    Store,
)

_Names = set[Variable | Buffer]


def validate(kernel: Kernel) -> None:
    for holds, rule in _rules(kernel.body, set(kernel.parameters), in_loop=False):
        if not holds:
            raise InvalidIRError(f"the kernel for `{kernel.title}` breaks: {rule}")
    if walk.writes(kernel.body).intersection(kernel.inputs.values()):
        raise InvalidIRError(f"the kernel for `{kernel.title}` writes an input")


def _rules(code: Code, known: _Names, in_loop: bool) -> Iterator[tuple[bool, str]]:
    """Yield the rules for a block, and add what it defines to `known`."""
    for statement in code:
        alone = walk.with_blocks(statement, lambda _: ())
        yield walk.reads((alone,)) <= known, "a value is read only once it is defined"
        yield from _own_rules(statement, in_loop)
        if isinstance(statement, Let | Declare):
            known.add(statement.variable if isinstance(statement, Let) else statement.buffer)
        known.update(statement.widths if isinstance(statement, ChooseLanes) else ())
        own = {statement.variable} if isinstance(statement, For) else set()
        inside = [known | own for _ in walk.blocks_of(statement)]
        if isinstance(statement, Parts):  # its joins read what its body leaves
            inside = inside[:1] * 2
        for block, names in zip(walk.blocks_of(statement), inside, strict=True):
            yield from _rules(block, names, isinstance(statement, For))
        if isinstance(statement, If):
            known |= inside[0] & inside[1]


def _own_rules(statement: Statement, in_loop: bool) -> Iterator[tuple[bool, str]]:
    for access in (statement, *walk.own_parts(statement)):
        if isinstance(access, Load | Store):
            yield len(access.at) in (1, len(access.buffer.shape)), "an entry has a full position"
            yield all(each.kind is Kind.INTEGER for each in access.at), "positions are integers"
            yield bool(access.where) or not any(map(has_lanes, access.at)), "lanes have a mask"
    match statement:
        case Let(variable, value):
            yield variable.kind is value.kind, "a variable has one kind"
            fits = variable.has_lanes or not has_lanes(value)
            yield fits, "only a variable with lanes takes them"
        case Store():
            yield statement.buffer.kind is statement.value.kind, "a buffer has one kind"
        case If() | BreakIf() | For():
            values = walk.expressions_of(statement)
            yield not any(map(has_lanes, values)), "what steers the code is one scalar"
            yield in_loop or not isinstance(statement, BreakIf), "a break stands in a loop's body"
