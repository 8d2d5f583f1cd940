"""Finding the parameters that hold positions, which kernels can read as the integers they are."""

from hilbertc.ir import walk
from hilbertc.ir.nodes import Function, Kind, Node
from hilbertc.ir.operations import Op


def tables_of_positions(function: Function) -> set[str]:
    """Return the parameters that are only ever indexed, and give a kernel an index or a bound."""
    nodes = walk.ordered(function.roots)
    whole = set(function.results)
    for node in nodes:
        whole.update(node.args[1:] if node.op == Op.GATHER else node.args)
    indices = [x.args[0] for x in nodes if x.op == Op.INSIDE and x.args[0].op == Op.TRUNC]
    bounds = [x for x in nodes if x.op == Op.NATURAL]

    def terms(node: Node) -> tuple[Node, ...]:
        return node.args if node.op in (Op.ADD, Op.SUB) else ()

    reached = walk.ordered((each.args[0] for each in (*indices, *bounds)), terms)
    tables = {x.args[0] for x in reached if x.op == Op.GATHER and (x.loops or x.indices)} - whole
    return {x.name for x in function.parameters if x.node in tables and x.node.kind is Kind.REAL}
