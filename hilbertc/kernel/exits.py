"""Leaving a loop where it sets the flag that ends it.

A search that stops early is often written with a flag, as in `if w > best then (c + 1, w, 1) else
(c, best, 0)`. As selects, the next position waits for the comparison. As a way out of the loop it
does not, so a processor that guesses the branch can begin the next iteration at once.
"""

from dataclasses import replace

from hilbertc.ir import build
from hilbertc.ir.nodes import Kind, Node
from hilbertc.ir.operations import Op
from hilbertc.kernel import expressions as ex
from hilbertc.kernel import walk
from hilbertc.kernel.expressions import Apply, Constant, Expression, Variable
from hilbertc.kernel.simplifying import simplified
from hilbertc.kernel.statements import BreakIf, Code, For, If, Let, Order, Statement

# The statements after the decision are written twice, once for each way.
_LONGEST_ENDING = 16


def with_early_exits(code: Code) -> Code:
    def changed(statement: Statement) -> Code:
        statement = walk.with_blocks(statement, with_early_exits)
        if not isinstance(statement, For) or statement.order is not Order.ITERATIONS:
            return (statement,)
        body = statement.body
        at = next((at for at, each in enumerate(body) if not isinstance(each, Let)), None)
        if at is None or not isinstance(body[at], BreakIf):
            return (statement,)
        test, rest = body[: at + 1], body[at + 1 :]
        has_flag = any(x.kind is not Kind.REAL for x in walk.reads(test) & walk.writes(rest))
        rest = _leaving(rest, test) if has_flag else rest
        return _by_its_counter(replace(statement, body=test + rest))

    return tuple(new for statement in code for new in changed(statement))


def _by_its_counter(loop: For) -> Code:
    """Work out from a loop's counter each position that moves by a fixed step.

    In lanes the position itself must wait to learn whether its lane has stopped.
    """
    times = walk.assigned(loop.body)
    once = {x.variable: x for x in loop.body if isinstance(x, Let) and times[x.variable] == 1}
    positions = {x for each in walk.accesses(loop.body) for x in each.at}
    before: Code = ()
    body = loop.body
    for x, last in once.items():
        step = once.get(last.value, last) if isinstance(last.value, Variable) else last
        ops = [op for op in (Op.ADD, Op.SUB) if step.value == Apply(op, (x, ex.ONE), Kind.INTEGER)]
        is_in_order = ops and loop.body.index(step) <= loop.body.index(last)
        if not is_in_order or positions.isdisjoint((x, step.variable)):
            continue
        first, now = Variable(f"first_{x.hint}", x.kind), Variable(x.hint, x.kind)
        at = next(at for at, each in enumerate(body) if x in walk.writes((each,)))
        *early, assigned = walk.renamed(body[: at + 1], {x: now})
        assert isinstance(assigned, Let)
        head = Let(now, Apply(ops[0], (first, loop.variable), x.kind))
        body = (head, *early, Let(x, assigned.value), *body[at + 1 :])
        before += (Let(first, x),)
    return (*before, replace(loop, body=body))


def _leaving(code: Code, test: Code) -> Code:
    """Return the rest of an iteration, with an exit wherever the next `test` is sure to break."""
    for at in range(max(len(code) - _LONGEST_ENDING, 0), len(code)):
        if not (fork := _forked(code[at:])):
            continue
        for condition, last, onward in (
            (fork.condition, fork.then, fork.otherwise),
            (ex.negation(fork.condition), fork.otherwise, fork.then),
        ):
            if _breaks(last + test):
                leaves = Variable("leaves", Kind.MASK)
                last = tuple(x for x in last if not (isinstance(x, Let) and x.value is x.variable))
                way_out = Let(leaves, condition), If(leaves, last), BreakIf(leaves)
                return (*code[:at], *way_out, *_leaving(onward, test))
    return code


def _forked(code: Code) -> If | None:
    """Return one branch that does all of some code, if that begins with a choice."""
    if not all(isinstance(each, Let) for each in code[1:]):
        return None
    match code[0]:
        case If(condition, then, otherwise):
            fork = If(condition, then + code[1:], otherwise + code[1:])
        case Let(_, Apply(Op.SELECT, (condition, _, _))):
            fork = If(condition, code, code)
        case _:
            return None
    found = simplified((fork,))
    return found[0] if len(found) == 1 and isinstance(found[0], If) else None


def _breaks(code: Code) -> bool:
    """Return whether the `BreakIf` that ends some code is sure to, from the constants assigned."""
    known: dict[Variable, Node | None] = {}

    def constant(value: Expression) -> Node | None:
        match value:
            case Constant(number, kind):
                return build.truth(number) if kind is Kind.MASK else build.const(number)
            case Variable():
                return known.get(value)
            case Apply(Op.AND | Op.OR | Op.NOT | Op.EQ | Op.NE | Op.NUMBER as op, operands):
                found = [each for each in map(constant, operands) if each]
                deciding = {Op.AND: build.FALSE, Op.OR: build.TRUE}.get(op)
                if deciding in found:
                    return deciding
                return build.apply(op, *found) if len(found) == len(operands) else None
        return None

    *before, last = code
    for each in before:
        if isinstance(each, Let):
            known[each.variable] = constant(each.value)
        else:
            known = {x: y for x, y in known.items() if x not in walk.writes((each,))}
    return isinstance(last, BreakIf) and constant(last.condition) is build.TRUE
