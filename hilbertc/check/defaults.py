"""A parameter's default, as a definition of the earlier parameters that it reads.

So a call inlines a default as it would any helper, and a doorway's is compiled as any doorway is.
"""

from dataclasses import replace

from hilbertc.check.program import Default, Definition
from hilbertc.syntax import tree


def add_defaults(owner: Definition) -> None:
    """Fill in the `defaults` of a new definition."""
    for clause in owner.clauses:
        for at, parameter in enumerate(clause.parameters):
            if isinstance(parameter, tree.Parameter) and parameter.default:
                reads = _read_by(parameter.default, clause.parameters[:at])
                given = tuple(replace(each, default=None) for each in reads.values())
                name = tree.Name(parameter.span, owner.name)
                own = tree.Clause(name, False, given, parameter.type, parameter.default, "")
                definition = Definition(owner.name, (own,), owner.module, owner.model, (owner, at))
                owner.defaults[at] = Default(definition, tuple(reads))


def _read_by(
    default: tree.Expression, earlier: tuple[tree.Parameter | tree.Number, ...]
) -> dict[int, tree.Parameter]:
    """Return the parameters that a default names, and for each size the first that has it."""
    used, found = set(tree.names_used(default)), {}
    for at, each in enumerate(earlier):
        if isinstance(each, tree.Parameter):
            sizes = {size.name for size in tree.named_sizes(each.type)}
            if not used.isdisjoint(sizes | {site.name for site in tree.sites_of(each)}):
                found[at] = each
                used -= sizes - {x.name for x in earlier if isinstance(x, tree.Parameter)}
    return found
