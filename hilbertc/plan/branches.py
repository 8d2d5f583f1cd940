"""Finding what only one arm of an `if` needs, so that it runs only when that arm is taken."""

from collections.abc import Callable, Sequence

from hilbertc.ir import build, walk
from hilbertc.ir.indexed import Binder
from hilbertc.ir.nodes import Kind, Node
from hilbertc.ir.operations import EFFECTS, Op
from hilbertc.optimise.work import work_of
from hilbertc.plan.checked_rows import reductions_under

Inputs = Callable[[Node], Sequence[Node]]
# The checks and loops that a select's two arms run, before they give their values.
ArmEffects = dict[Node, tuple[list[Node], list[Node]]]
_VALUE_BINDERS = (Op.BUILD, Op.REDUCE)
_POSITIONS = (Op.INDEX, Op.ADD, Op.SUB, Op.MUL)
_REDUCTIONS = (Op.REDUCE, Op.MOST, Op.LEAST, Op.ARGMAX)


def move_effects(roots: Sequence[Node], inputs: Inputs) -> tuple[list[Node], ArmEffects]:
    """Move each run of effects that one condition guards into a select on that condition.

    The select takes the run's place among the roots. Nothing up to there may need it, nor may it
    need a later loop, so effects keep their order. Other selects may read the same loops, as when
    the arms give tuples. They follow it with no effects of their own, so that all share one
    branch.
    """
    selects = [
        node
        for node in walk.ordered(roots, inputs)
        if node.op == Op.SELECT and not node.args[0].rank and inputs(node)
    ]
    pending, kept = list(roots), []
    moved: ArmEffects = {}
    seen: set[Node] = set()

    def reach(nodes: Sequence[Node]) -> list[Node]:
        return walk.ordered(nodes, lambda node: () if node in seen else inputs(node))

    def followers(select: Node, run: list[Node]) -> list[Node]:
        alike = [x for x in selects if x.args[0] is select.args[0] and x not in seen]
        earlier = set(reach([*run, select]))
        later = {*alike, *(each for each in pending if each.op in EFFECTS)}
        needs = {x: set(reach([x])) - {x} for x in alike if x not in earlier}
        return [x for x, own in needs.items() if own.isdisjoint(later) and own.intersection(run)]

    while pending:
        run, select = pending[:1], None
        guarded = [x for x in reversed(selects) if x not in seen and _arm(pending[0], x)]
        # The outermost `if` first: its arms are then divided in the same way.
        for each in sorted(guarded, key=lambda x: _nesting(pending[0], x)):
            ends = (at for at, effect in enumerate(pending) if not _arm(effect, each))
            whole = pending[: next(ends, len(pending))]
            later = {x for x in pending[len(whole) :] if x.op in EFFECTS}
            if each not in reach(whole) and later.isdisjoint(reach([each])):
                run, select = whole, each
                break
        if select:
            then, otherwise = ([x for x in run if _arm(x, select) == arm] for arm in (1, 2))
            moved[select] = then, otherwise
        del pending[: len(run)]
        family = [select, *followers(select, run)] if select else run
        moved |= {each: ([], []) for each in family[1:]}
        kept += family
        seen.update(reach([*run, *family]))
    return kept, moved


def _arm(effect: Node, select: Node) -> int:
    """Return which argument of a select an effect is run for, or 0 if neither."""
    if effect.op not in EFFECTS or effect.args[0].op in (Op.CONST, Op.ACTIVE):
        return 0
    live, condition = set(build.conjuncts(effect.args[0])), select.args[0]
    return (
        1 if live >= {*build.conjuncts(condition)} else 2 * (build.apply(Op.NOT, condition) in live)
    )


def _nesting(effect: Node, select: Node) -> int:
    own = {*build.conjuncts(select.args[0]), build.apply(Op.NOT, select.args[0])}
    return next(at for at, each in enumerate(build.conjuncts(effect.args[0])) if each in own)


def divide(
    roots: Sequence[Node],
    nodes: Sequence[Node],
    inputs: Inputs,
    is_branch: Callable[[Node], bool],
    moved: ArmEffects,
) -> tuple[list[Node], list[list[Node]]]:
    """Return the nodes needed whichever way branches go, and the selects of each branch.

    Selects share a branch only if as many branches lie above each, so none needs another. An
    effect lies above the one before it, as it must wait for that. Where two branches have one
    condition, the later is moved down to the earlier if that keeps some work inside their arms.
    """
    least: dict[Node, int] = {}
    here, groups = _divided(roots, nodes, inputs, is_branch, moved, least)
    for condition, height in sorted(groups, key=lambda key: key[1]):
        lower = [each for other, each in groups if other is condition and each > height]
        for floor in sorted(lower)[:1] if (condition, height) in groups else ():
            tried = least | dict.fromkeys(groups[condition, height], floor)
            fewer, joined = _divided(roots, nodes, inputs, is_branch, moved, tried)
            if len(fewer) < len(here):
                least, here, groups = tried, fewer, joined
    return here, list(groups.values())


def _divided(
    roots: Sequence[Node],
    nodes: Sequence[Node],
    inputs: Inputs,
    is_branch: Callable[[Node], bool],
    moved: ArmEffects,
    least: dict[Node, int],
) -> tuple[list[Node], dict[tuple[Node, int], list[Node]]]:
    """Do as `divide` does, with the `least` heights of some selects. Each branch has its own."""
    arm_of: dict[Node, object] = dict.fromkeys(roots)
    heights: dict[Node, int] = dict.fromkeys(roots, 0) | least
    groups: dict[tuple[Node, int], list[Node]] = {}
    families: dict[Node, list[Node]] = {}
    effects: list[Node] = []
    for each in dict.fromkeys(roots):
        if each in moved and not any(moved[each]):
            families[each] = families[effects[-1]]
            families[each].append(each)
        elif each.op in EFFECTS or each in moved:
            families[each] = [each]
            effects.append(each)
    before = dict(zip(effects[1:], effects, strict=False))
    for node in reversed(nodes):
        arm, height = arm_of[node], max(heights[x] for x in families.get(node, [node]))
        uses = [(each, arm) for each in inputs(node)]
        is_choice = arm is None and node.op == Op.SELECT and not node.args[0].rank
        if is_choice and (node in moved or is_branch(node)):
            key, height = (node.args[0], height), height + 1
            groups.setdefault(key, []).insert(0, node)
            uses = [(node.args[0], arm)]
            uses += [(each, (key, at)) for at in (1, 2) for each in arm_roots([node], at, moved)]
        elif arm is None and waits_for_its_condition(node):
            uses = [(each, arm) for each in build.conjuncts(node.args[0])]
            # Checks of one test, such as two reads with one excuse, each work it out if they must.
            uses += [(each, node.args[1]) for each in node.args[1:]]
        if node in before:
            uses.append((before[node], None))
        for each, own in uses:
            arm_of[each] = own if arm_of.get(each, own) == own else None
            heights[each] = max(heights.get(each, 0), height)
    return [node for node in nodes if arm_of[node] is None], groups


def waits_for_its_condition(node: Node) -> bool:
    """Return whether a node is a check that may be passed over, and has a reduction to spare."""
    if node.op != Op.CHECK or node.args[0].op in (Op.CONST, Op.ACTIVE):
        return False
    return bool(reductions_under(node.args[1:2]))


def riders(nodes: Sequence[Node], here: Sequence[Node], inputs: Inputs) -> list[Node]:
    """Return the binders that only an arm needs, but that cost little in a pass made anyway.

    Such is the `argmax` of terms whose `most` is always wanted. In the arm it would repeat them.
    """
    passes: dict[Node, list[Node]] = {}
    for node in (each for each in here if each.op in _VALUE_BINDERS):
        passes.setdefault(Binder.of(node).index, []).append(node)
    in_arms = set(nodes).difference(here)

    def rides(node: Node, other: Node) -> bool:
        own, theirs = (set(Binder.of(each).dependants()) for each in (node, other))
        # One more reduction of the same terms is no more expensive than a step.
        steps = [x for x in own - theirs if not (x.op in _REDUCTIONS and x.args[-1] in theirs)]
        # Two copies share little by finding their positions once.
        shared = [x for x in own & theirs if x.kind is not Kind.INTEGER or x.op not in _POSITIONS]
        is_cheap = work_of(steps) < len(shared)
        return is_cheap and other not in walk.ordered([node], inputs)

    return [
        node
        for node in nodes
        if node.op in _VALUE_BINDERS and node in in_arms and in_arms.isdisjoint(inputs(node))
        if any(rides(node, other) for other in passes.get(Binder.of(node).index, ()))
    ]


def arm_roots(selects: Sequence[Node], arm: int, moved: ArmEffects) -> list[Node]:
    """Return what an arm of some selects runs: their effects, then their values."""
    effects = [each for select in selects if select in moved for each in moved[select][arm - 1]]
    return effects + [select.args[arm] for select in selects]
