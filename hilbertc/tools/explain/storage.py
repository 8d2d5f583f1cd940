"""What a doorway holds in memory, and what it works out afresh instead."""

from collections.abc import Iterator

from hilbertc.ir import walk
from hilbertc.ir.costs import TRANSCENDENTAL
from hilbertc.ir.entrywise import ENTRYWISE
from hilbertc.ir.indexed import Binder
from hilbertc.ir.nests import Nest, changes_with
from hilbertc.ir.nodes import Function, Loop, Node
from hilbertc.ir.operands import Select
from hilbertc.ir.operations import EFFECTS, Op
from hilbertc.optimise.work import work_of
from hilbertc.plan.in_place import changed_in_place
from hilbertc.plan.inputs import LEAVES
from hilbertc.plan.steps import Repeat
from hilbertc.plan.tables import budget_test
from hilbertc.tools.explain.layout import Layout, Placed
from hilbertc.tools.explain.wording import Wording, listed

_PASSING = frozenset({*ENTRYWISE, Op.GATHER, Op.IOTA, Op.STACK})


def stored(layout: Layout, words: Wording) -> Iterator[str]:
    """Yield a line for each shape that is made in each place."""
    groups: dict[str, dict[Node, str | None]] = {}
    in_place = changed_in_place(layout.function.roots)

    def add(node: Node, nest: Nest, text: str | None) -> None:
        groups.setdefault(f"{words.shape(node.shape)} {words.place(nest)}", {})[node] = text

    for each in layout.placed:
        node = each.node
        if isinstance(each.step, Repeat):
            loop = Loop.of(node)
            for variable, first in zip(loop.variables, loop.firsts, strict=True):
                if variable.rank and not (each.nest and first in each.step.donors):
                    how = "changed in place" if variable in in_place else "replaced in each step"
                    add(variable, each.nest, f"{words.value(variable)} ({how})")
        elif node.op == Op.SAMPLER and not node.loops and not node.indices:
            add(node, (), f"{words.value(node.args[0])} (prepared for draws)")
        elif each.is_made and not each.donor and not _is_row(layout, each):
            is_passing = node.op in _PASSING and node not in layout.function.results
            text = words.name(node) if is_passing else words.value(node)
            if node.op == Op.BUILD and budget_test(node):
                text = f"{text} (if it fits the budget)"
            add(node, each.nest, text)
    for head, texts in groups.items():
        items = [text for text in texts.values() if text]
        if unnamed := len(texts) - len(items):
            items.append("1 temporary" if unnamed == 1 else f"{unnamed} temporaries")
        yield f"{head}: {'; '.join(dict.fromkeys(items))}"


def _is_row(layout: Layout, each: Placed) -> bool:
    """NumPy makes a chunk's rows of a table on the way to the table, which is what counts."""
    (user, *others), is_built = layout.users[each.node], each.node.op == Op.BUILD
    is_part = user.op == Op.BUILD and not others and bool(each.nest)
    return is_built and is_part and not each.is_in_kernel


def recomputed(layout: Layout, words: Wording, literal: Function) -> Iterator[str]:
    """`literal` is the function as it was written."""
    if gone := list(_never_made(layout, words, literal)):
        yield f"never made: {'; '.join(dict.fromkeys(gone))}"
    for each in (x for x in layout.placed if x.is_in_kernel and x.node.rank and not x.step):
        is_own = each.node in layout.function.names and each.node.op not in (Op.GATHER, Op.SAMPLER)
        if is_own and not any(x.op in (Op.BUILD, Op.LOOP) for x in layout.users[each.node]):
            tensor = words.tensor(each.node)
            yield f"{words.place(each.nest)}: {tensor} is worked out where it is read"
    yield from _terms(layout, words)
    yield from _repeated(layout, words)


def _never_made(layout: Layout, words: Wording, literal: Function) -> Iterator[str]:
    """Names may be lost in rewriting, so this holds only if nothing of that shape is left."""
    left = {frozenset(map(words.size, x.shape)) for x in layout.users if x.op not in LEAVES}
    known = {words.size(size) for node in layout.users for size in (node, *node.shape)}
    written, users = Wording(literal), walk.users(literal.roots)
    for node in walk.ordered(literal.roots):
        sizes = frozenset(map(written.size, node.shape))
        is_table = node.op == Op.BUILD and all(x.op != Op.BUILD for x in users[node])
        if node.op in LEAVES or not node.rank or not (is_table or node in literal.names):
            continue
        is_clear = all(x.isdigit() or (x in known and "?" not in x) for x in sizes)
        if is_clear and sizes not in left:
            yield written.tensor(node)


def _terms(layout: Layout, words: Wording) -> Iterator[str]:
    """Yield a line for each innermost reduction."""
    reductions = (x for x in layout.placed if x.node.op == Op.REDUCE)
    nests = dict.fromkeys((*x.nest, Binder.of(x.node).index) for x in reductions)
    tabled = {words.name(x) for x in layout.users if x.op == Op.BUILD}
    for nest in nests:
        inside = (x.node for x in layout.placed if x.nest == nest and not x.node.rank)
        names = [name for x in inside if x.op != Op.GATHER and (name := words.name(x))]
        names = [name for name in names if name not in tabled]
        if names or not any(other[:-1] == nest for other in nests):
            spared = f", with no table of {listed(names)}" if names else ""
            how = "as they are made" if layout.has_kernels else "a chunk at a time"
            yield f"{words.place(nest)}: terms are reduced {how}{spared}"


def _table_or_term(layout: Layout) -> set[Node]:
    """Return the selects that read a table if it fits the budget, and otherwise recompute."""
    tests = {budget_test(x) for x in layout.users if x.op == Op.BUILD}
    return {x for x in layout.users if x.op == Op.SELECT and Select.of(x).condition in tests}


def _repeated(layout: Layout, words: Wording) -> Iterator[str]:
    """Yield the named or expensive values inside a loop or an index that they ignore."""
    choices = _table_or_term(layout)
    fallbacks = {Select.of(x).otherwise for x in choices}
    spared = set(walk.ordered(fallbacks, lambda x: x.args if x.indices else ()))
    groups: dict[str, list[str]] = {}
    for each in layout.placed:
        node = each.node
        is_expensive = work_of([node]) >= TRANSCENDENTAL
        is_notable = node in layout.function.names and node.op != Op.GATHER
        is_wanted = node in fallbacks if node in spared else is_expensive or is_notable
        if not is_wanted or node.op in EFFECTS or not node.indices or node in choices:
            continue
        ignored = tuple(scope for scope in each.nest if not changes_with(node, scope))
        if indices := tuple(scope for scope in ignored if scope.op == Op.INDEX):
            text = f"again {words.place(indices)}"
        elif ignored:
            text = f"again {words.place(ignored)}"
            text += "" if each.is_in_kernel else ", unless there is room to keep it"
        else:
            continue
        text += ", if its table does not fit the budget" if node in fallbacks else ""
        groups.setdefault(text, []).append(words.value(node))
    yield from (f"{text}: {'; '.join(dict.fromkeys(names))}" for text, names in groups.items())
