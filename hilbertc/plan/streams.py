"""Finding the vectors that a kernel can work out entry by entry, as its iterations reach them."""

from hilbertc.ir import build, walk
from hilbertc.ir.nodes import Function, Kind, Loop, Node
from hilbertc.ir.operations import Op

_CHEAP = frozenset({Op.ADD, Op.SUB, Op.MUL, Op.NEG, Op.ABS, Op.MIN, Op.MAX, Op.SELECT})
_MOST_OPERATIONS = 8


def streamed(function: Function) -> set[Node]:
    """Return cheap arithmetic that only an outermost loop reads, at a new position each iteration.

    Making such a vector beforehand would take passes over memory, and on one thread.
    """
    users, found = walk.users(function.roots), set[Node]()
    outermost = {Loop.of(x).counter for x in users if x.op == Op.LOOP and not x.loops}
    for read in users:
        if read.op != Op.GATHER or read.rank or read.args[0].loops or read.args[0].rank != 1:
            continue
        index = read.args[2]
        moving = (
            [x for x in build.linear(index)[0] if x.loops] if index.kind is Kind.INTEGER else []
        )
        if len(moving) != 1 or moving[0] not in outermost or read.loops != moving[0].loops:
            continue
        own: list[Node] = []
        work = [read.args[0]]
        while work and len(own) < _MOST_OPERATIONS:
            x = work.pop(0)
            is_choice = x.op == Op.SELECT and not x.args[0].rank
            is_cheap = x.op in _CHEAP and x.kind is Kind.REAL and not is_choice
            if is_cheap and x.rank and len(users[x]) == 1:
                own.append(x)
                work += x.args
        found.update(own)
    return found
