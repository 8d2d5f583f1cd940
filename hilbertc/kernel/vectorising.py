"""Running independent work in lanes: one lane of a vector register for each entry or instance.

A compiler cannot vectorise a running maximum or a dependent step by itself, but it need not. The
entries of a comprehension and the instances of a batch are independent, so several can take the
same steps together. Each keeps its own order of operations, and so its bits.

A variable that can differ between lanes gets lanes. A branch on such a variable becomes a mask,
under which both arms run, and a loop goes on while any lane does. Three rules keep this right:

- an assignment under a narrower mask than the variable began with keeps the other lanes' values;
- loads and stores that differ between lanes are masked;
- code that loads or loops runs only if its mask has a lane, so a load that is the same in every
  lane is one that some lane would have made.

Scratch gets one more axis, the last, so that the lanes of an entry lie side by side.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace

from hilbertc.ir import build
from hilbertc.ir.hints import name_of_test
from hilbertc.ir.names import Name, derived
from hilbertc.ir.nodes import EXACT, Kind
from hilbertc.ir.operations import Op, Reduction
from hilbertc.kernel import expressions as ex
from hilbertc.kernel import totals, walk
from hilbertc.kernel.costs import typical_cost
from hilbertc.kernel.expressions import (
    Across,
    Buffer,
    Constant,
    Draw,
    Expression,
    Guarded,
    Lanes,
    Load,
    Variable,
    has_lanes,
)
from hilbertc.kernel.merging import merged
from hilbertc.kernel.statements import (
    BreakIf,
    Call,
    Code,
    Declare,
    Fail,
    Fill,
    For,
    If,
    Kernel,
    Let,
    Order,
    Statement,
    Store,
    Swap,
    Total,
    Trace,
)

WIDEST = 16
_CHEAP_ARM = 4  # cycles, below which an arm is not worth skipping
_MOST_ROUNDS = 6
_LONGEST_NAME = 30


@dataclass(frozen=True)
class Axis:
    """How many iterations of a loop run at once, and the `step` that this is likeliest to be."""

    width: Expression
    step: int
    full_blocks: bool = False


def can_vectorise(code: Code) -> bool:
    return not walk.has(Trace, code) and all(each.otherwise for each in walk.all_of(Call, code))


def instances(kernel: Kernel) -> Kernel:
    """Return a kernel that runs several instances in lanes.

    Any input may have lanes. Where one has none in some call, the walker's types drop them again.
    Spare lanes repeat the last instance, and write what it writes, so they need no mask.
    """
    given = [*kernel.inputs.values(), *(row for _, row in kernel.samplers.values())]
    owned = [*given, *(each.buffer for each in kernel.outputs)]
    varying = (x for x in given if isinstance(x, Variable))
    lanes = _Lanes(Constant(WIDEST, Kind.INTEGER), varying, owned, {})
    body = lanes.run(kernel.body)
    return replace(
        kernel,
        inputs={x: lanes.twins.get(y, y) for x, y in kernel.inputs.items()},  # type: ignore[arg-type]
        samplers={x: (table, lanes.twins[row]) for x, (table, row) in kernel.samplers.items()},
        body=body,
        width=WIDEST,
    )


def iterations(loop: For, width: int, full_blocks: bool = False) -> Code:
    """Return code that runs `width` iterations of an independent loop at a time.

    With `full_blocks`, it leaves out the last few if they would not fill the lanes.
    """
    axis = Axis(Constant(width, Kind.INTEGER), width, full_blocks)
    return nest(loop, {loop.variable: axis})


def nest(loop: For, axes: Mapping[Variable, Axis]) -> Code:
    """Return code in which any one of some axes, a loop's own among them, may have the lanes.

    It is written as if all had. The walker's types drop the lanes of those whose width is 1.
    """
    lanes = _Lanes(ex.ONE, (), (), axes)
    if len(axes) > 1:
        (usual,) = (x for x, axis in axes.items() if axis.step > 1)
        lanes.seldom = walk.writes((loop,)) - walk.moved_by(usual, loop.body)
    return lanes.run((loop,))


def _in_every_lane(start: Statement, width: Expression) -> Let:
    """Start a total in all its lanes. Its terms may have none, and yet must count in each."""
    assert isinstance(start, Let)
    everywhere = ex.test(Op.LE, ex.ZERO, Lanes(ex.ZERO, width))
    value = ex.Apply(Op.SELECT, (everywhere, start.value, start.value), start.value.kind)
    return Let(start.variable, value)


def _repeats_the_last(loop: For) -> bool:
    """Return whether spare lanes should repeat the last iteration, rather than be masked.

    That spares the inner loops a mask, but the lanes' own entries are no longer read in one piece.
    """
    inner = walk.all_of(For, loop.body)
    last_positions = (each.at[-1] for each in walk.accesses(inner) if each.at)
    reads_runs = any(loop.variable in ex.parts_of(each) for each in last_positions)
    return bool(inner) and not loop.totals and not reads_runs


def _gathered(total: Total, own: Total) -> Code:
    """Join the lanes of a total into the scalar one."""
    if not (total.place and own.place):
        across = Across(total.how, own.variable, own.variable.kind)
        return (Let(total.variable, totals.joined(total.how, total.variable, across)),)
    is_best = ex.test(Op.EQ, own.variable, total.variable)
    wins = ex.test(Op.OR, is_best, ex.test(Op.NE, own.variable, own.variable))
    places = ex.choice(wins, own.place, Constant(EXACT, Kind.INTEGER))
    return (
        Let(total.variable, Across(Reduction.MOST, own.variable, Kind.REAL)),
        Let(total.place, Across(Reduction.LEAST, places, Kind.INTEGER)),
    )


def _lane_by_lane(total: Total, own: Total) -> Code:
    """Join each lane of a total into the same lane of one that an outer loop may share."""
    if total.place and own.place:
        return Let(total.variable, own.variable), Let(total.place, own.place)
    return (Let(total.variable, totals.joined(total.how, total.variable, own.variable)),)


def _any(mask: Expression) -> Expression:
    return Across(Reduction.MOST, mask, Kind.MASK)


@dataclass(frozen=True)
class _Mask:
    """The lanes that run some code: `all` of them, which is those around it that pass `own`."""

    own: Expression
    all: Expression


class _Lanes:
    """Rewrites code for `width` lanes, or for those of its loops over some `axes`.

    `twins` maps each variable that needs lanes to one with.
    """

    def __init__(
        self,
        width: Expression,
        varying: Iterable[Variable],
        owned: Iterable[Variable | Buffer],
        axes: Mapping[Variable, Axis],
    ) -> None:
        self.twins: dict[Variable, Variable] = {}
        self.seldom: set[Variable | Buffer] = set()  # what has no lanes if the best axis has
        for variable in varying:
            self._give_lanes(variable)
        self._axes, self._owned = axes, set(owned)  # what each instance has its own of
        self._width, self._lane = width, Variable("lane", Kind.INTEGER, has_lanes=True)
        self._scratch: dict[Buffer, tuple[Buffer, Variable]] = {}  # each with its lane's number
        self._merges: dict[If, Code] = {}
        self._own_totals: dict[Total, Total] = {}
        self._masks = [_Mask(ex.TRUE, ex.TRUE)]
        self._began: dict[Variable | Buffer, int] = {}  # under how many masks
        # The counters of loops that lanes leave one by one, and positions that move with them.
        self._ahead: set[Expression] = set()

    def run(self, code: Code) -> Code:
        for rounds in range(_MOST_ROUNDS + 1):
            if rounds == _MOST_ROUNDS:  # lanes spread slowly here, so give them to everything
                for variable in walk.assigned(code):
                    self._give_lanes(variable)
            known, self._began = len(self.twins), {}
            result = self._numbered(code)
            if len(self.twins) == known:
                break
        return result

    def _numbered(self, code: Code) -> Code:
        """Rewrite a block, and number the present lanes if its scratch needs that."""
        result = self._block(code)
        is_needed = any(lane is self._lane for _, lane in self._scratch.values())
        return (Let(self._lane, Lanes(ex.ZERO, self._width)), *result) if is_needed else result

    def _give_lanes(self, variable: Variable) -> Variable:
        if variable not in self.twins:
            seldom = variable in self.seldom
            self.twins[variable] = replace(variable, has_lanes=True, seldom_has_lanes=seldom)
        return self.twins[variable]

    @contextmanager
    def _under(self, mask: _Mask) -> Iterator[None]:
        self._masks.append(mask)
        yield
        self._masks.pop()

    def _block(self, code: Code) -> Code:
        return tuple(new for statement in code for new in self._statement(statement))

    def _scoped(self, code: Code) -> Code:
        """Rewrite a block whose own variables end with it. Another may use them afresh."""
        known = len(self._began)
        result = self._block(code)
        while len(self._began) > known:
            self._began.popitem()
        return result

    def _statement(self, statement: Statement) -> Code:
        here = self._masks[-1].all
        match statement:
            case Let():
                return (self._let(statement.variable, self._value(statement.value)),)
            case Store():
                return (self._store(statement),)
            case Declare(buffer):
                width = self._width.value if isinstance(self._width, Constant) else WIDEST
                sizes, shape = (*buffer.sizes, build.const(width)), (*buffer.shape, self._width)
                self._scratch[buffer] = replace(buffer, sizes=sizes, shape=shape), self._lane
                self._began[buffer] = len(self._masks)
                return (Declare(self._scratch[buffer][0]),)
            case Fill(buffer, source) if buffer in self._owned and source not in self._scratch:
                return (Fill(buffer, source, here),)
            case Fill() | Swap():
                return self._block(_entry_by_entry(statement))
            case If():
                return self._if(statement)
            case For(variable) if variable in self._axes:
                return self._axis(statement, self._axes[variable])
            case For():
                return self._for(statement)
            case BreakIf():
                return self._break(self._value(statement.condition))
            case Fail():
                return (Fail(statement.check, tuple(map(self._value, statement.values)), here),)
            case Call():
                return self._block(statement.otherwise)
        raise AssertionError(f"{statement} cannot run in lanes")

    def _let(self, variable: Variable, value: Expression) -> Let:
        narrower = self._masks[self._began.setdefault(variable, len(self._masks)) :]
        if not (narrower or has_lanes(value) or variable in self.twins):
            return Let(variable, value)
        twin = self._give_lanes(variable)
        is_shift = isinstance(value, ex.Apply) and value.op in (Op.ADD, Op.SUB)
        if is_shift and not narrower and not self._ahead.isdisjoint(ex.operands_of(value)):
            self._ahead.add(twin)
        changed = ex.conjunction(*(mask.own for mask in narrower))
        return Let(twin, value if changed == ex.TRUE else ex.choice(changed, value, twin))

    def _value(self, value: Expression, guard: Expression = ex.TRUE) -> Expression:
        """Rewrite an expression whose loads are made only in the lanes of a further `guard`."""
        if isinstance(value, Variable):
            return self.twins.get(value, value)
        if isinstance(value, Guarded) and has_lanes(ok := self._value(value.ok, guard)):
            inner = self._value(value.value, ex.conjunction(guard, ok))
            return ex.choice(ok, inner, self._value(value.otherwise, guard))
        value = ex.with_operands(value, lambda each: self._value(each, guard))
        where = ex.conjunction(self._masks[-1].all, guard)
        differs = guard != ex.TRUE or has_lanes(value)
        match value:
            case Load(buffer, at) if buffer in self._scratch:
                wide, lane = self._scratch[buffer]
                return Load(wide, (*at, lane), where if differs else ex.TRUE)
            case Load(buffer, at) if differs and self._is_ahead(value):
                inside = (ex.test(Op.INSIDE, *x) for x in zip(at, buffer.shape, strict=True))
                return replace(value, where=ex.conjunction(*inside))
            case Load() if differs or value.buffer in self._owned:
                return replace(value, where=where)
            case Draw() if differs:
                return replace(value, where=where)
        return value

    def _is_ahead(self, load: Load) -> bool:
        """Return whether lanes that have stopped may read too, so that no read waits to know."""
        is_plain = load.buffer not in self._owned and len(load.at) == len(load.buffer.shape)
        return is_plain and any(x in self._ahead and has_lanes(x) for x in load.at)

    def _store(self, store: Store) -> Store:
        value, where = self._value(store.value), self._masks[-1].all
        cell = self._value(Load(store.buffer, store.at))
        assert isinstance(cell, Load) and cell.where, "lanes would write one entry"
        if store.adds:
            value = ex.Apply(Op.ADD, (cell, value), value.kind)
        if self._began.get(store.buffer) == len(self._masks):
            where = cell.where  # no other lane has a value to keep
        return Store(cell.buffer, cell.at, value, where=where)

    def _if(self, branch: If) -> Code:
        condition = self._value(branch.condition)
        if has_lanes(condition) and branch.otherwise and (once := self._merged(branch)):
            return self._block(once)
        in_both = walk.assigned(branch.then) & walk.assigned(branch.otherwise)
        results = [each for each in in_both if each not in self._began]
        if has_lanes(condition) and (default := _default_arm(branch, results)):
            rest = (() if x is default else x for x in walk.blocks_of(branch))
            return (*self._block(default), *self._if(If(branch.condition, *rest)))
        code: list[Statement] = [self._let(x, Constant(0, x.kind)) for x in results]
        if not has_lanes(condition):
            return (*code, If(condition, *map(self._scoped, walk.blocks_of(branch))))
        hint, *hints = _names_of_masks(branch, condition)
        code.append(Let(taken := Variable(hint, Kind.MASK, has_lanes=True), condition))
        arms = zip((taken, ex.negation(taken)), walk.blocks_of(branch), hints, strict=True)
        for own, arm, hint in arms:
            if not arm:
                continue
            here = Variable(hint, Kind.MASK, has_lanes=True)
            narrowed = Let(here, ex.conjunction(self._masks[-1].all, own))
            with self._under(_Mask(own, here)):
                masked = self._scoped(arm)
            wanted = _any(own if _is_arithmetic(arm) else here)
            # A load with no lanes may name memory that is not there, and is then very slow.
            code += (narrowed, *masked) if _is_cheap(arm) else (narrowed, If(wanted, masked))
        return tuple(code)

    def _merged(self, branch: If) -> Code:
        """Merge a branch's arms just once, so that each round meets the same variables."""
        if branch not in self._merges:
            self._merges[branch] = merged(branch, self._began)
        return self._merges[branch]

    def _axis(self, loop: For, axis: Axis) -> Code:
        """Rewrite a loop whose own iterations take the lanes. Each lane has its own totals."""
        pairs = [(x, self._own(x)) for x in loop.totals if x not in self._own_totals.values()]
        names = {x.variable: own.variable for x, own in pairs}
        names |= {x.place: own.place for x, own in pairs if x.place and own.place}
        (renamed,) = walk.renamed((loop,), names) if names else (loop,)
        assert isinstance(renamed, For)
        starts = [
            _in_every_lane(start, self._width_of(own, renamed))
            for _, own in pairs
            for start in totals.begun(own)
        ]
        code = (*self._block(tuple(starts)), self._blocks(renamed, axis))
        ends = tuple(each for pair in pairs for each in _gathered(*pair))
        if self._width == ex.ONE or not pairs:
            return *code, *walk.renamed(ends, {x: self.twins[x] for x in names.values()})
        # If an outer axis has the lanes, they are its entries, and must stay apart.
        kept = tuple(each for pair in pairs for each in _lane_by_lane(*pair))
        has_one = ex.test(Op.EQ, self._width_of(pairs[0][1], renamed), ex.ONE)
        return *code, *self._if(If(has_one, kept, ends))

    def _own(self, total: Total) -> Total:
        if total not in self._own_totals:
            value, place = (
                x and replace(x, hint=derived("{}_lanes", x.hint))
                for x in (total.variable, total.place)
            )
            assert value
            self._own_totals[total] = Total(total.how, value, place)
        return self._own_totals[total]

    def _width_of(self, total: Total, loop: For) -> Expression:
        """Return how many lanes a total has from the loops that join terms straight into it."""
        loops = (x for x in walk.all_of(For, (loop,)) if total in x.totals)
        axes = (self._axes.get(each.variable) for each in loops)
        return ex.volume(tuple(each.width for each in axes if each))

    def _blocks(self, loop: For, axis: Axis) -> For:
        stop, around = loop.stop, (self._width, self._lane)
        assert stop
        first, position = Variable(f"first_{loop.variable.hint}", Kind.INTEGER), loop.variable
        position, run = self._give_lanes(position), Lanes(first, axis.width)
        head: Code = (Let(position, run),)
        masks = len(self._masks)
        if axis.full_blocks:
            stop = ex.integer(Op.SUB, stop, Constant(axis.step - 1, Kind.INTEGER))
        elif _repeats_the_last(loop):
            head = (Let(position, ex.integer(Op.MIN, run, ex.integer(Op.SUB, stop, ex.ONE))),)
        else:
            live, here = (Variable(x, Kind.MASK, has_lanes=True) for x in ("live", "here"))
            head += (Let(live, ex.test(Op.LT, position, stop)),)
            both = ex.conjunction(self._masks[-1].all, live)
            head += () if both is live else (Let(here, both),)
            self._masks.append(_Mask(live, live if both is live else here))
        self._width, self._lane = ex.integer(Op.MUL, self._width, axis.width), replace(self._lane)
        body = head + self._numbered(loop.body)
        self._width, self._lane = around
        del self._masks[masks:]
        width = axis.width if isinstance(axis.width, Variable) else None
        own = (
            Total(x.how, self.twins[x.variable], x.place and self.twins[x.place])
            for x in loop.totals
        )
        loop = replace(loop, variable=first, stop=stop, body=body, totals=tuple(own))
        return replace(loop, order=Order.VECTORISED, step=axis.step, width=width)

    def _for(self, loop: For) -> Code:
        stop = loop.stop and self._value(loop.stop)
        exits = [self._value(each.condition) for each in loop.body if isinstance(each, BreakIf)]
        is_ragged, may_part = bool(stop and has_lanes(stop)), any(map(has_lanes, exits))
        order = Order.SERIAL if loop.order is Order.INDEPENDENT else loop.order
        loop = replace(loop, stop=stop, order=order)
        if not (is_ragged or may_part):
            return (replace(loop, body=self._scoped(loop.body)),)
        around = self._masks[-1].all
        self._ahead.update([loop.variable] if may_part else ())
        hints = (Name(x, others=[f"{x}_in_{loop.variable.hint}"]) for x in ("running", "here"))
        running, here = (Variable(x, Kind.MASK, has_lanes=True) for x in hints)
        narrow = Let(here, ex.conjunction(around, running))
        before: Code = (Let(running, ex.TRUE), narrow) if may_part else ()
        head: Code = ()
        if stop and is_ragged:
            within = ex.test(Op.LT, loop.variable, stop)
            head = Let(running, ex.conjunction(running, within) if may_part else within), narrow
            head += (BreakIf(ex.negation(_any(here))),) if may_part else ()
            longest = Across(Reduction.MOST, stop, Kind.INTEGER, around)
            loop = replace(loop, stop=longest)
        with self._under(_Mask(running, here)):
            body = self._scoped(loop.body)
        return (*before, replace(loop, body=head + body))

    def _break(self, condition: Expression) -> Code:
        running, here = self._masks[-1].own, self._masks[-1].all
        is_own = isinstance(running, Variable) and running.hint == "running"
        if not (has_lanes(condition) and is_own):
            return (BreakIf(condition),)  # if it has lanes, the next round will know
        assert isinstance(running, Variable) and isinstance(here, Variable)
        return (
            Let(running, ex.conjunction(running, ex.negation(condition))),
            Let(here, ex.conjunction(here, running)),
            BreakIf(ex.negation(_any(here))),
        )


def _names_of_masks(branch: If, condition: Expression) -> tuple[str, str, str]:
    """Return what to call a branch's condition, and then the lanes that run each of its arms."""
    words = _described(condition)
    words = words if 0 < len(words) <= _LONGEST_NAME else "taken"
    then, otherwise = (Name("here", others=[x + words]) for x in ("where_", "where_not_"))
    if branch.then and isinstance(branch.then[0], Fail):
        then = Name("fails", others=[f"fails_as_{words}"])
        return then, then, otherwise
    return "taken" if isinstance(condition, Variable) else words, then, otherwise


def _described(value: Expression) -> str:
    """Return a name that says what a condition tests, if it is a simple one."""
    match value:
        case Variable(hint):
            return hint.removesuffix("_lanes")
        case Load(buffer):
            return buffer.hint
        case Constant(0):
            return "zero"
        case ex.Apply(Op.NOT, (test,)) if name := _described(test):
            is_beyond = "_up_to_" in name
            return name.replace("_up_to_", "_above_") if is_beyond else f"not_{name}"
        case ex.Apply(Op.LT | Op.LE | Op.EQ | Op.NE as op, (a, b)):
            words = _described(a), _described(b)
            return name_of_test(op, *words) if all(words) else ""
    return ""


def _is_arithmetic(arm: Code) -> bool:
    loads = any(isinstance(each, Load | Draw) for each in walk.parts_in(arm))
    return not loads and all(isinstance(each, Let | If) for each in walk.statements_in(arm))


def _is_cheap(arm: Code) -> bool:
    return _is_arithmetic(arm) and typical_cost(arm) < _CHEAP_ARM


def _default_arm(branch: If, results: list[Variable]) -> Code:
    """Return an arm that every lane may run first, as the other overwrites all that it assigns."""
    arms = (each for each in walk.blocks_of(branch) if each and _is_cheap(each))
    return next((each for each in arms if set(walk.assigned(each)) <= set(results)), ())


def _entry_by_entry(statement: Fill | Swap) -> Code:
    """Return loops that do what a statement does to whole buffers, and so can be masked."""
    buffer = statement.buffer
    at = ex.positions_in(buffer)
    source = statement.other if isinstance(statement, Swap) else statement.source
    code: Code = (Store(buffer, at, Load(source, at) if source else Constant(0, buffer.kind)),)
    if isinstance(statement, Swap) and statement.mutual:
        old = Variable("old", buffer.kind)
        code = (Let(old, Load(buffer, at)), *code, Store(statement.other, at, old))
    return walk.over_entries(buffer, at, code)
