"""Rebuilding a doorway so that stamps flow beside its values, through its loops and to its checks.

The values stay as they are. A loop carries the stamps of each variable that may be spoilt.
"""

from collections.abc import Sequence
from dataclasses import replace

from hilbertc.expand.checked_reads import is_nan_site
from hilbertc.expand.nans import guards, lasting, rules, times
from hilbertc.expand.nans.rules import all_over, earliest, is_spoilt, joined, where
from hilbertc.ir import build, walk
from hilbertc.ir.build import FALSE, ONE, TRUE, ZERO, apply, const
from hilbertc.ir.nodes import EXACT, Kind, Loop, Message, Node
from hilbertc.ir.operations import EFFECTS, Op

# A probe's last parameter: the stamp to stop at, or 0 in the first run.
SOUGHT = apply(Op.PARAM, attr=("stamp of sought nan", Kind.REAL))
_STAMPED = Message(("stamp ", ""), after_instance="")
# A spoilt test that keeps a loop with no count going this late is taken to do so for ever.
_ENDLESS = const(4096)
# A loop within another may run often, so only a long run of it looks through a table's stamps.
_LONG_RUN = const(1024)
_LOGIC = (Op.AND, Op.OR, Op.NOT)


def followed(effects: Sequence[Node], results: Sequence[Node]) -> tuple[dict[Node, Node], Node]:
    """Map each node to itself as rebuilt, and return the check that no result is spoilt."""
    flow = _Flow(effects, results)
    stamp = joined(flow.kept(each) for each in results)
    return flow.changed, _refusal(TRUE, stamp)


class _Flow:
    def __init__(self, effects: Sequence[Node], results: Sequence[Node]) -> None:
        self._times = times.stamps_of_sites(effects)
        self._depths = {
            path[-1].attr.id: sum(x.op == Op.LOOP for x in path)
            for path in times.listed(effects)
            if path[-1].op == Op.LOOP
        }
        nodes = walk.ordered([*effects, *results])
        self._loops = {x.attr.id: Loop.of(x) for x in nodes if x.op == Op.LOOP}
        self._spoilable = _reached_from(list(self._times), nodes)
        nodes = [x for x in nodes if x in self._spoilable]
        self._guarded = guards.guarded_values(nodes, results)
        self._doom = lasting.doomed(nodes, results)
        self.changed: dict[Node, Node] = {}
        self._stamps: dict[Node, Node] = {}
        self._own: dict[Node, Node] = {}  # the stamps that each site hands out
        for node in walk.ordered([self._doom.proviso, *effects, *results], self._inputs):
            self.changed[node] = self._rebuilt(node)
            if node in self._spoilable:
                self._stamps[node] = self._stamps_of(node)

    def kept(self, value: Node) -> Node:
        """Return the earliest stamp of a value's entries and of its lengths."""
        stamp = self._of(value)
        stamp = stamp if stamp is ZERO else build.broadcast(stamp, self.changed[value].shape)
        return joined([earliest(stamp), *map(self._of, value.shape)])

    def _inputs(self, node: Node) -> Sequence[Node]:
        return (*node.args, self._times[node]) if node in self._times else node.args

    def _of(self, node: Node) -> Node:
        return self._stamps.get(node, ZERO)

    def _stamps_of(self, node: Node) -> Node:
        new, given = self.changed[node], [*map(self._of, node.args)]
        if node.op == Op.CARRIED:
            return self._stamps_variable(node)
        own = ZERO
        if node in self._times:
            own = self._own[node] = rules.handed_out(new, self.changed[self._times[node]])
        if node.op == Op.RESULT:
            return rules.or_else(self._last_stamps(node), own)
        stamp = rules.passed_on(new, given, own)
        for value in self._guarded.get(node, ()):
            stamp = where(rules.is_nan(self.changed[value]), ZERO, stamp)
        if node.op == Op.EINSUM or node.op in rules.OVER_LAST_AXIS:  # which may have no terms
            stamp = joined([stamp, *(self._of(size) for x in node.args for size in x.shape)])
        return stamp

    def _rebuilt(self, node: Node) -> Node:
        args = [self.changed[each] for each in node.args]
        if node.op == Op.LOOP:
            return build.loop(self._loop(Loop.of(node), Loop.unpack(tuple(args), node.attr)))
        if node.op == Op.ACTIVE and self._lingers(loop := self._loops[node.attr]):
            return apply(Op.AND, node, apply(Op.NOT, _has_ended(loop)))
        if node.op == Op.MARK:
            args[0] = node.args[0]
        elif node.op == Op.TRACE:  # the doorway prints it, unless a second run stops that
            args[0] = apply(Op.AND, args[0], is_spoilt(SOUGHT))
        elif is_nan_site(node):
            live = apply(Op.AND, args[0], is_spoilt(SOUGHT))
            own = self._own.get(node.args[-1])
            holds = apply(Op.NE, own, SOUGHT) if own else TRUE
            return apply(Op.CHECK, live, holds, *args[2:-1], attr=node.attr.message)
        elif node.op == Op.CHECK:
            return apply(Op.CHECK, *args[:2], self._blamed(node), attr=_STAMPED)
        return build.rebuilt(node, args)

    def _blamed(self, check: Node) -> Node:
        """Return the stamps of what made a check fail. Here no comparison drops a NaN."""
        found: dict[Node, Node] = {}
        for node in walk.ordered(check.args[1:2], lambda x: x.args if x.op in _LOGIC else ()):
            found[node] = self._of(node)
            if node in self._guarded or (node.op in _LOGIC and node in self._spoilable):
                given = [found.get(x) or self._of(x) for x in node.args]
                found[node] = rules.passed_on(self.changed[node], given)
        return joined([found[check.args[1]], self._of(check.args[0])])

    def _stamps_variable(self, variable: Node) -> Node:
        loop = self._loops[variable.attr.loop]
        slot = _free_slot(loop) + 2 + variable.attr.slot
        return build.carried(loop.id, slot, Kind.REAL, self.changed[variable].shape)

    def _last_stamps(self, result: Node) -> Node:
        """How long a loop runs decides all its results."""
        loop, new = Loop.of(result.args[0]), self.changed[result.args[0]]
        variable, own, length = loop.variables[loop.position(result.attr)], ZERO, ZERO
        if variable in self._spoilable:
            own = apply(Op.RESULT, new, attr=self._of(variable).attr.slot)
        if self._lingers(loop):
            length = apply(Op.RESULT, new, attr=_decided(loop).attr.slot)
        return all_over(own, joined([length, self._of(loop.count)]))

    def _lingers(self, loop: Loop) -> bool:
        """A `fixedPoint` need not, as it fails anyway if a NaN ends it."""
        return loop.go in self._spoilable and not loop.is_fixed_point

    def _loop(self, old: Loop, new: Loop) -> Loop:
        state = [*zip(new.variables, new.firsts, new.nexts, strict=True)]
        for each in zip(old.variables, old.firsts, old.nexts, strict=True):
            if each[0] in self._spoilable:
                variable, *values = map(self._of, each)
                first, following = (build.broadcast(x, variable.shape) for x in values)
                state.append((variable, first, following))
        effects = [*self._early_stops(old), *new.effects] if old.id in self._depths else []
        go = new.go
        if self._lingers(old):
            # A loop gives nothing of its last test. So if that is spoilt, it makes one more
            # iteration, which only notes the stamp.
            stamp, decided, has_ended = self._of(old.go), _decided(old), _has_ended(old)
            state = [
                (x, first, apply(Op.SELECT, go, following, x)) for x, first, following in state
            ]
            state += [(decided, ZERO, joined([decided, stamp])), (has_ended, FALSE, _not(go))]
            effects = [_provided(go, each) for each in effects]
            go = apply(Op.AND, _not(has_ended), apply(Op.OR, go, is_spoilt(stamp)))
        variables, firsts, nexts = (tuple(each[at] for each in state) for at in range(3))
        return replace(
            new,
            go=go,
            variables=variables,
            firsts=firsts,
            nexts=nexts,
            early_effects=walk.effective(new.early_effects),
            effects=walk.effective(effects),
        )

    def _early_stops(self, loop: Loop) -> list[Node]:
        """Return the checks that end a loop whose NaN is sure to be kept, or that would not end."""
        active, counter = apply(Op.ACTIVE, attr=loop.id), self.changed[loop.counter]
        is_sure, checks = apply(Op.AND, active, self.changed[self._doom.proviso]), []
        # Tables are looked at only in iterations whose number is a power of two.
        is_due = apply(Op.EQ, apply(Op.MOD, const(EXACT // 2), apply(Op.ADD, counter, ONE)), ZERO)
        if self._depths[loop.id] > 1:
            is_due = apply(Op.AND, apply(Op.LT, _LONG_RUN, counter), is_due)
        for variable in filter(self._doom.variables.__contains__, loop.variables):
            live = apply(Op.AND, is_sure, is_due) if variable.rank else is_sure
            checks.append(_refusal(live, earliest(self._of(variable))))
        if loop.id in self._doom.loops:
            checks.append(_refusal(is_sure, self._of(loop.go)))
        elif not loop.is_counted:
            is_late = apply(Op.AND, active, apply(Op.LE, _ENDLESS, counter))
            checks.append(_refusal(is_late, self._of(loop.go)))
        return checks


def _refusal(live: Node, stamp: Node) -> Node:
    return apply(Op.CHECK, live, apply(Op.LE, stamp, ZERO), stamp, attr=_STAMPED)


def _not(mask: Node) -> Node:
    return apply(Op.NOT, mask)


def _provided(condition: Node, effect: Node) -> Node:
    """A loop or an `every` in the body of another loop already runs only if that one goes on."""
    if effect.op != Op.CHECK:
        return effect
    return build.rebuilt(effect, [build.both([effect.args[0], condition]), *effect.args[1:]])


def _free_slot(loop: Loop) -> int:
    return 1 + max((int(each.attr.slot) for each in loop.variables), default=0)


def _decided(loop: Loop) -> Node:
    """Return the variable for the stamp of all a loop's tests so far."""
    return build.carried(loop.id, _free_slot(loop), Kind.REAL, ())


def _has_ended(loop: Loop) -> Node:
    return build.carried(loop.id, _free_slot(loop) + 1, Kind.MASK, ())


def _reached_from(sites: list[Node], nodes: Sequence[Node]) -> set[Node]:
    """Return the nodes that may be spoilt."""
    users: dict[Node, list[Node]] = {}
    for node in nodes:
        edges = (
            [] if node.op in EFFECTS or node.op == Op.COUNTER else [(x, node) for x in node.args]
        )
        if node.op == Op.LOOP:
            loop = Loop.of(node)
            edges = [*zip(loop.firsts + loop.nexts, loop.variables * 2, strict=True)]
        elif node.op == Op.RESULT:
            loop = Loop.of(node.args[0])
            variable = loop.variables[loop.position(node.attr)]
            edges = [(x, node) for x in (variable, loop.go, loop.count)]
        for source, user in edges:
            users.setdefault(source, []).append(user)
    return set(walk.ordered(sites, lambda x: users.get(x, ())))
