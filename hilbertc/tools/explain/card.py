"""On the cuda target: what runs on the card and what on the host, and each copy between them."""

from collections.abc import Iterator, Mapping

from hilbertc.ir import walk as graph
from hilbertc.ir.nodes import Node
from hilbertc.ir.operations import EFFECTS, Op
from hilbertc.kernel import walk
from hilbertc.kernel.statements import Call, Code, For, Order, Routine, Store, Trace
from hilbertc.plan.steps import Branch
from hilbertc.plan.unroll import Unrolling
from hilbertc.targets.cuda.host import CardLowering
from hilbertc.targets.cuda.nests import is_shareable, nests_in
from hilbertc.targets.cuda.passes import for_the_card
from hilbertc.targets.cuda.terms import BY_CUPY, CardTerms
from hilbertc.targets.names import Namer
from hilbertc.targets.variables import Variables
from hilbertc.tools.explain.layout import Layout
from hilbertc.tools.explain.parallel import Launch
from hilbertc.tools.explain.wording import Wording, listed


def placed(layout: Layout, words: Wording, launches: list[Launch]) -> Iterator[str]:
    for launch in launches:
        yield f"{launch.title(words)}: on the card; {_threads(launch, words)}"
    for each in layout.placed:
        if each.is_in_kernel or each.node.op == Op.SAMPLER:
            continue
        if each.node.op in BY_CUPY:
            yield f"{words.value(each.node)}: by CuPy if its operand is on the card, else by NumPy"
        elif isinstance(each.step, Branch):
            yield "the choice between kernels: on the host"
        elif each.node.op == Op.TRACE:
            yield "printing: on the host"
        elif each.is_made:
            yield f"{words.value(each.node)}: on the host"
    yield "the checks of arguments, and arithmetic on sizes: on the host"


def _threads(launch: Launch, words: Wording) -> str:
    code = for_the_card(launch.region)[1]
    one = "a thread for each instance" if launch.is_batched else "one thread"
    if walk.has(Trace, code):
        return f"{one}, to print in order"
    counts = ([x for loop in nest.loops for x in loop.counts] for nest in nests_in(code, ()))
    if not (shared := [words.product(each) for each in counts if each]):
        return one
    text = f"{one}, or a team that shares the loops over {listed(shared)} if they are long"
    serial = list(_serial_work(code, words))
    return f"{text}; one thread of the team does {listed(serial)}" if serial else text


def _serial_work(code: Code, words: Wording) -> Iterator[str]:
    for each in code:
        if isinstance(each, For) and is_shareable(each):
            continue
        if isinstance(each, Call):
            yield "the last merges of a sort" if each.routine is Routine.ARGSORT else "the pivoting"
        elif isinstance(each, For) and each.order is Order.SERIAL and each.counts:
            if walk.has(Store, each.body):
                yield f"{words.product(each.counts)} updates or running sums in order"
        else:
            yield from (x for block in walk.blocks_of(each) for x in _serial_work(block, words))


def copied(
    layout: Layout, words: Wording, plans: Mapping[int, Unrolling], is_block: bool
) -> Iterator[str]:
    """Write the doorway's host code, and report what it asks for from the other side."""
    function = layout.function
    lowering = CardLowering(function, dict(plans), Variables([]), "call", Namer([]))
    terms = lowering.terms
    assert isinstance(terms, CardTerms)
    given = (x for x in graph.ordered(function.roots) if x.op in (Op.PARAM, Op.SIZE))
    terms.names.update(dict.fromkeys(given, "given"))
    lowering.write()

    def title(node: Node) -> str:
        if node.op == Op.PARAM:
            return f"`{node.attr[0]}`"
        sources = [f"`{name}`" for name in sorted(node.varies)]
        text = words.value(node)
        return f"{text} from {listed(sources)}" if sources and "`" not in text else text

    made = {x: None for stage in layout.stages for x in stage.results}
    for node in dict.fromkeys(x for stage in layout.stages for x in stage.reads):
        node = node.args[0] if node.op == Op.SAMPLER else node
        is_one_number = not node.rank and terms.is_uniform(node)
        if node in made or node.op in EFFECTS | {Op.SIZE} or is_one_number:
            continue
        when = "if it is on the host" if node.rank else "if it is a batch on the host"
        yield f"to the card: {title(node)}, {when}"
    for node in terms.fetched:
        yield f"to the host: {title(node)}, if it is on the card, for Python to read"
    if any(not node.rank for node in made):
        yield "to the host: each single number that a kernel gives"
    if function.results:
        unless = "" if is_block else ", unless an argument was on the card"
        yield f"to the host: the results{unless}"
