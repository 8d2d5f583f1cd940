"""Following clauses, `let`s and `if`s to the expressions at their ends."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from hilbertc import trampoline
from hilbertc.diagnostics import Span
from hilbertc.expand import operators, records
from hilbertc.expand.annotations import Signature
from hilbertc.expand.arguments import Inline, completed
from hilbertc.expand.binding import bind, bound
from hilbertc.expand.context import Context
from hilbertc.expand.values import Evaluate, Names, Value, tensors
from hilbertc.ir import build
from hilbertc.ir.build import FALSE, TRUE
from hilbertc.ir.nodes import Kind, Node
from hilbertc.ir.operations import Op
from hilbertc.nesting import parts
from hilbertc.syntax import tree
from hilbertc.trampoline import Steps

Outcome = tuple[Node, Value] | None  # when the leaves in question are reached, and what they give


@dataclass
class Branches:
    """Follows a body to its leaves.

    For a loop, `onward` picks the leaves: the tail calls, which give their arguments as
    `signature` reads them, or the rest.
    """

    context: Context
    evaluate: Evaluate
    onward: bool | None = None
    signature: Signature | None = None
    inline: Inline | None = None  # expands the defaults that a tail call leaves out
    decided: int = 0  # how many effects had been met when the last exit was decided
    matched: set[Node] = field(default_factory=set)

    def clauses(
        self, signature: Signature, arguments: tuple[Value, ...], at: int = 0
    ) -> Steps[Outcome]:
        context, clauses, spans = self.context, signature.definition.clauses, signature.spans
        names, matches, given = signature.size_values(context), [], []
        for parameter, value, span in zip(clauses[at].parameters, arguments, spans, strict=True):
            if isinstance(parameter, tree.Parameter) and parameter.pattern:
                bind(context, parameter.pattern, value, names, span, 1)
            elif isinstance(parameter, tree.Parameter):
                names[parameter.name] = bound(context, parameter, value)
            else:
                given.append(context.ranked(value, 0, "what is matched against a number", span))
                matches.append(build.apply(Op.EQ, given[-1], build.const(parameter.value)))
        self.matched.update(given)
        if at == len(clauses) - 1:
            if matches:
                message = f"no clause of `{signature.definition.name}` matches "
                context.check(build.both(matches), message + ", ".join(["{}"] * len(given)), *given)
            outcome: Outcome = yield self.tail(clauses[at].body, names)
        else:
            outcome = yield self._branch(
                build.both(matches),
                (partial(self.tail, clauses[at].body, names), [clauses[at].body]),
                (
                    partial(self.clauses, signature, arguments, at + 1),
                    [c.body for c in clauses[at + 1 :]],
                ),
                clauses[at].body.span,
            )
        return outcome

    def _has_leaf(self, expression: tree.Expression) -> bool:
        recurs = self.context.program.reaches_self
        if self.onward is not False:
            return self.onward is None or expression in recurs
        work = [expression]
        while work:
            if (each := work.pop()) not in recurs:
                return True
            work += tree.children(each)[1:] if isinstance(each, tree.Let | tree.If) else ()
        return False

    def _branch(
        self,
        condition: Node,
        then: tuple[Callable[[], Steps[Outcome]], list[tree.Expression]],
        otherwise: tuple[Callable[[], Steps[Outcome]], list[tree.Expression]],
        span: Span,
    ) -> Steps[Outcome]:
        context, live, met = self.context, self.context.live, len(self.context.effects)
        recurs = context.program.reaches_self
        known: dict[Node, Outcome] = {}
        if condition.constant is not None and self.onward is None and _is_internal(context):
            known[TRUE] = yield (then if condition is TRUE else otherwise)[0]()
            if (only := known[TRUE]) and _stands_alone(only[1]):
                return only
        wanted = [any(map(self._has_leaf, bodies)) for _, bodies in (then, otherwise)]
        sides: list[tuple[Node, Value]] = []
        for taken, (side, bodies), has_leaf in zip(
            (condition, build.apply(Op.NOT, condition)), (then, otherwise), wanted, strict=True
        ):
            if self.onward is None and taken is FALSE and any(body in recurs for body in bodies):
                continue
            if not has_leaf:
                self.decided = max(self.decided, met)
                continue
            if not condition.rank and (all(wanted) or self.onward):
                context.live = build.apply(Op.AND, live, taken)
            if outcome := known[taken] if taken in known else (yield side()):
                sides.append((build.both([taken, outcome[0]]), outcome[1]))
            context.live = live
        if len(sides) < 2:
            return sides[0] if sides else None
        (a, first), (b, second) = sides
        always = a is build.both([condition]) and b is build.apply(Op.NOT, condition)
        reached = TRUE if always or not self.onward else build.apply(Op.OR, a, b)
        return reached, operators.choose(context, condition, first, second, span)

    def _by_fields(self, choice: tree.If, tested: Value, names: Names) -> Steps[Value]:
        """Pick entry by entry in each field, where the condition is a record or a tuple."""
        context, span = self.context, choice.span

        def pick(given: list[Value]) -> Value:
            condition = build.mask(context.node(given[0], choice.condition.span))
            return operators.choose(context, condition, given[1], given[2], span)

        sides = [self.evaluate(each, names) for each in (choice.then, choice.otherwise)]
        return records.fieldwise(context, [tested, *(yield trampoline.each(sides))], span, pick)

    def tail(self, expression: tree.Expression, names: Names) -> Steps[Outcome]:
        context = self.context
        recurs = expression in context.program.reaches_self
        if not self._has_leaf(expression):
            return None
        if isinstance(expression, tree.Let):
            names = dict(names)
        while isinstance(expression, tree.Let):
            value = yield self.evaluate(expression.value, names)
            bind(context, expression.binder, value, names, expression.value.span)
            expression = expression.body
        if isinstance(expression, tree.If):
            span = expression.condition.span
            tested = yield self.evaluate(expression.condition, names)
            if expression in context.program.reaches_self:
                context.ranked(tested, 0, "the condition of a recursive `if`", span)
            if parts(tested) is not None:
                return TRUE, (yield self._by_fields(expression, tested, names))
            outcome: Outcome = yield self._branch(
                build.mask(context.node(tested, span)),
                (partial(self.tail, expression.then, names), [expression.then]),
                (partial(self.tail, expression.otherwise, names), [expression.otherwise]),
                expression.span,
            )
            return outcome
        if self.signature and self.inline and recurs and isinstance(expression, tree.Call):
            given = expression.arguments
            arguments = yield trampoline.each([self.evaluate(each, names) for each in given])
            callee, spans = self.signature.definition, [each.span for each in given]
            arguments, spans = yield completed(
                context, self.inline, callee, arguments, spans, expression.keys, expression
            )
            return TRUE, self.signature.read(context, arguments, spans)
        return TRUE, (yield self.evaluate(expression, names))


def _is_internal(context: Context) -> bool:
    """Return whether the code in hand stands in one of the prelude's internal modules.

    A branch that is never taken may still hold a mistake, or give the result its shape, and so it
    is expanded. But these modules have whole solvers in such branches, which would take most of a
    compilation. They are tested, and their branches have equal shapes.
    """
    return context.stack[-1].definition.module.is_internal


def _stands_alone(value: Value) -> bool:
    """Return whether a branch takes no dtype from the other, and is no constant to be broadcast."""
    return all(
        each.dtype == "float64" and each.node.kind is not Kind.MASK and each.node.op != Op.CONST
        for each in tensors(value)
    )
