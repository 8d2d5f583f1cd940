"""What to call a value, in generated code and in explanations."""

from hilbertc.ir.nodes import Function, Kind, Node
from hilbertc.ir.operations import Op, Reduction

# What to call a value that the source leaves unnamed, after its first operand or else alone.
_DERIVED = {Op.TRUNC: "{}_at", Op.SAMPLER: "{}_sampler", Op.SCATTER: "{}", Op.GATHER: "{}_entry"}
_DERIVED |= {op: "{}_" + op for op in (Op.ARGMAX, Op.MOST, Op.LEAST, Op.COUNT)}
_DERIVED |= {Op.CUMULATE: "{}_sums", Op.NATURAL: "{}_count"}
_GENERIC = {
    Op.EINSUM: "product",
    Op.TRUNC: "position",
    Op.NATURAL: "count",
    Op.INSIDE: "ok",
    Op.AND: "ok",
    Op.GATHER: "entry",
    Op.INDEX: "i",
    Op.BUILD: "table",
    Op.MIX: "bits",
}
_GENERIC |= {Op.IOTA: "ids", Op.SEARCH: "passed", Op.SAMPLER: "sampler", Op.LONGEST: "size"}
_REDUCED = {how: str(how) for how in Reduction} | {Reduction.SUM: "total"}


def hint_for(function: Function, node: Node) -> str:
    """Return what to call a node's variable: its name in the source, or one made from its part."""
    if node in function.names:
        return function.names[node]
    if node.op == Op.LT and node.args[0].op == Op.CONST and node.args[1].op == Op.SIZE:
        return f"has_{node.args[1].attr}{node.args[0].low or ''}"
    if node.op == Op.REDUCE:
        return _REDUCED[node.attr]
    source = node.args[0] if node.op in _DERIVED else node
    if source in function.names or source.op == Op.GATHER != node.op:
        form = "{}_row" if node.op == Op.GATHER and node.rank else _DERIVED[node.op]
        return form.format(hint_for(function, source))
    return _GENERIC.get(node.op, "mask" if node.kind is Kind.MASK else "value")
