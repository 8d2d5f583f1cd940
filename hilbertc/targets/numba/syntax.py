"""A kernel's expressions as Python."""

import math
import operator
from collections.abc import Callable
from typing import NamedTuple

from hilbertc.ir.nodes import Kind
from hilbertc.ir.operations import Op
from hilbertc.kernel.expressions import (
    TRUE,
    Across,
    Apply,
    AsReal,
    Buffer,
    Constant,
    Draw,
    Expression,
    Guarded,
    Lanes,
    Load,
    Variable,
    has_lanes,
    negation,
    operands_of,
)
from hilbertc.kernel.runs import names_a_run
from hilbertc.targets.code import Code, Precedence, call, filled, number, parenthesise, tuple_of


class _Syntax(NamedTuple):
    template: str
    binding: Precedence = Precedence.ATOM


def _function(name: str, operands: int = 1) -> _Syntax:
    return _Syntax(f"{name}({', '.join(['{}'] * operands)})")


def _operator(sign: str, binding: Precedence) -> _Syntax:
    return _Syntax(f"{{}} {sign} {{}}", binding)


# These serve one number and lanes alike.
_SYNTAX = {
    Op.ADD: _operator("+", Precedence.SUM),
    Op.SUB: _operator("-", Precedence.SUM),
    Op.MUL: _operator("*", Precedence.PRODUCT),
    Op.DIV: _operator("/", Precedence.PRODUCT),
    Op.NEG: _Syntax("-{}", Precedence.UNARY),
    Op.EQ: _operator("==", Precedence.COMPARISON),
    Op.NE: _operator("!=", Precedence.COMPARISON),
    Op.LT: _operator("<", Precedence.COMPARISON),
    Op.LE: _operator("<=", Precedence.COMPARISON),
    Op.AND: _operator("&", Precedence.BIT_AND),
    Op.OR: _operator("|", Precedence.BIT_OR),
    Op.NOT: _function("_vnot"),
    Op.SELECT: _function("_vwhere", 3),
    Op.POW: _function("_vpow", 2),
    Op.MOD: _function("_vmod", 2),
    Op.MIN: _function("_vmin", 2),
    Op.MAX: _function("_vmax", 2),
    Op.ABS: _function("_vabs"),
    Op.SIGN: _function("_vsign"),
    Op.FLOOR: _function("_vfloor"),
    Op.CEIL: _function("_vceil"),
    Op.ROUND: _function("_vrint"),
    Op.SQRT: _function("_vsqrt"),
    Op.EXP: _function("_vexp"),
    Op.EXPM1: _function("_vexpm1"),
    Op.LN: _function("_vlog"),
    Op.LOG1P: _function("_vlog1p"),
    Op.SIN: _function("_vsin"),
    Op.COS: _function("_vcos"),
    Op.TAN: _function("_vtan"),
    Op.ATAN2: _function("_vatan2", 2),
    Op.TANH: _function("_vtanh"),
    Op.QUOTIENT: _function("_vquotient", 2),
    Op.HALVED: _function("_vhalved", 2),
    Op.NUMBER: _function("_vint"),
    Op.TRUNC: _function("_vtrunc"),
    Op.NATURAL: _function("_vcount"),
    Op.INSIDE: _function("_vwithin", 2),
    Op.BELOW: _function("_vstep_down"),
    Op.MIX: _function("_vmix", 2),
    Op.TOP: _function("_vtop"),
}
# For one number these read better, or take a branch that the processor can predict.
_FOR_ONE_NUMBER = {
    Op.NOT: _Syntax("not {}", Precedence.AND),
    Op.ABS: _function("abs"),
    Op.NUMBER: _function("int"),
    Op.MIN: _function("_lesser", 2),
    Op.MAX: _function("_greater", 2),
    Op.TRUNC: _function("_trunc"),
}
_FOR_ONE_INTEGER = {Op.MIN: _function("min", 2), Op.MAX: _function("max", 2)}
_BY_A_CONSTANT = {
    Op.MOD: _operator("%", Precedence.PRODUCT),
    Op.QUOTIENT: _operator("//", Precedence.PRODUCT),
}
_ON_INTEGERS = {Op.ADD: operator.add, Op.SUB: operator.sub, Op.MUL: operator.mul}
_MIRRORED = {Op.LT: "{} > {}", Op.LE: "{} >= {}", Op.EQ: "{} == {}", Op.NE: "{} != {}"}


class ExpressionPrinter:
    """`name` gives each variable and buffer its name. The lanes of `runs` are often consecutive."""

    def __init__(self, name: Callable[[Variable | Buffer], str], runs: set[Variable]) -> None:
        self._name, self._runs = name, runs
        self.read: set[Variable] = set()  # the variables that have been printed

    def printed(self, value: Expression) -> str:
        match value := _folded(value):
            case Variable():
                self.read.add(value)
                return self._name(value)
            case Constant():
                return number(value.value, value.kind)
            case Apply(Op.SELECT, (Apply(_, (_, Lanes(_, width))), x, same)) if x is same:
                return call("_vrepeat", self.printed(x), self.printed(width))
            case Apply(Op.SELECT, (ok, Load() as load, Constant(0))) if _is_guard(ok, load):
                return self._picked(ok, load)
            case Apply():
                return self._applied(value)
            case AsReal(operand, is_small=True) if has_lanes(operand):
                return call("_vsmall_float", self.printed(operand))
            case AsReal(operand) if has_lanes(operand) or operand.kind is Kind.MASK:
                return call("_vfloat", self.printed(operand))
            case AsReal(operand):
                return call("float", self.printed(operand))
            case Guarded(ok, then, otherwise):
                return self._conditional(call("_usually", self.printed(ok)), then, otherwise)
            case Load(buffer, at, None):
                return self.cell(buffer, at)
            case Load(buffer, at, where):
                assert where
                function = "_vload_run" if names_a_run(at, self._runs) else "_vload"
                return call(function, *self.cells(buffer, at), *self.mask(where))
            case Draw(sampler, row, draw, where):
                operands = [row, draw, where] if where else [row, draw]
                function = "_vdraw" if where else "_draw"
                return call(function, self._name(sampler), *map(self.printed, operands))
            case Lanes(first, width):
                return call("_lanes", self.printed(first), self.printed(width))
            case Across(_, operand, _, where) if where:
                return call("_vlongest", self.printed(operand), self.printed(where))
            case Across(how, operand):
                return call(
                    "_vany" if value.kind is Kind.MASK else f"_v{how}", self.printed(operand)
                )
        raise AssertionError(value)

    def condition(self, value: Expression) -> str:
        """Print a test that steers the code, with `and` and `or`."""
        if not (isinstance(value, Apply) and value.op in (Op.AND, Op.OR)):
            return self.printed(value)
        binding = Precedence.AND if value.op == Op.AND else Precedence.OR
        a, b = (parenthesise(self.condition(each), binding) for each in value.operands)
        return Code(f"{a} {value.op} {b}", binding)

    def cell(self, buffer: Buffer, at: tuple[Expression, ...]) -> str:
        return f"{self._table(buffer, at)}[{', '.join(map(self.printed, at)) or '()'}]"

    def cells(self, buffer: Buffer, at: tuple[Expression, ...]) -> tuple[str, str]:
        """Print a buffer and the positions that lanes name in it."""
        return self._table(buffer, at), tuple_of(map(self.printed, at))

    def mask(self, where: Expression) -> list[str]:
        """Print the mask of a load or a store, unless that is made in every lane."""
        return [] if where == TRUE else [self.printed(where)]

    def _picked(self, ok: Expression, load: Load) -> str:
        """Print a guarded load, with its guard just once."""
        others = [] if load.where == ok else self.mask(operands_of(load.where or TRUE)[0])
        run = "True" if names_a_run(load.at, self._runs) else None
        cells = self.cells(load.buffer, load.at)
        return call("_vpick", *cells, self.printed(ok), *others, is_usually_run=run)

    def _table(self, buffer: Buffer, at: tuple[Expression, ...]) -> str:
        return self._name(buffer) + (".flat" if len(at) < len(buffer.shape) else "")

    def _applied(self, value: Apply) -> str:
        op, operands = value.op, value.operands
        template, binding = _SYNTAX[op]
        if op == Op.SELECT and not has_lanes(value):
            condition, then, otherwise = operands
            if _is_rare(condition):
                usually = call("_usually", self.printed(negation(condition)))
                return self._conditional(usually, otherwise, then)
            return self._conditional(self.condition(condition), then, otherwise)
        if not has_lanes(value):
            special = _FOR_ONE_INTEGER.get(op) if value.kind is Kind.INTEGER else None
            if value.kind is Kind.INTEGER and isinstance(operands[-1], Constant):
                special = _BY_A_CONSTANT.get(op, special)
            template, binding = special or _FOR_ONE_NUMBER.get(op) or _SYNTAX[op]
        texts = [self.printed(each) for each in operands]
        if op in (Op.EQ, Op.NE) and operands[0] == operands[1]:
            is_nan = call("_visnan", texts[0])
            return call("_vnot", is_nan) if op == Op.EQ else is_nan
        if op in _MIRRORED and isinstance(operands[0], Constant):
            template, texts = _MIRRORED[op], texts[::-1]
        if op == Op.NOT and not has_lanes(value):
            return Code(f"not {parenthesise(texts[0], Precedence.SUM)}", binding)
        return filled(template, binding, texts)

    def _conditional(self, test: str, then: Expression, otherwise: Expression) -> str:
        first, test = (parenthesise(x, Precedence.OR) for x in (self.printed(then), test))
        return Code(f"{first} if {test} else {self.printed(otherwise)}", Precedence.CONDITIONAL)


def _folded(value: Expression) -> Expression:
    """Work out what has become constant. The passes keep a product of sizes, to know it again."""
    match value:
        case Apply(Op.SELECT, (Constant(holds), then, otherwise)):
            return _folded(then if holds else otherwise)
        case Apply(Op.NUMBER, (Constant(holds),)):
            return Constant(holds, Kind.INTEGER)
        case Apply(Op.MUL, (Constant(1), size), Kind.REAL) if size.kind is Kind.INTEGER:
            return AsReal(size)
        case AsReal(operand) if isinstance(known := _folded(operand), Constant):
            return Constant(known.value, Kind.REAL)
        case Apply(op, (a, b), Kind.INTEGER) if op in _ON_INTEGERS:
            if isinstance(b := _folded(b), Constant) and isinstance(a := _folded(a), Constant):
                return Constant(_ON_INTEGERS[op](int(a.value), int(b.value)), Kind.INTEGER)
    return value


def _is_guard(ok: Expression, load: Load) -> bool:
    """Return whether a load is made only in lanes where a test holds."""
    match load.where:
        case Apply(Op.AND, (_, last)) if last == ok:
            return True
    return load.where == ok


def _is_rare(condition: Expression) -> bool:
    """Return whether a test is for an infinity, so that a branch on it will be predicted."""
    if not (isinstance(condition, Apply) and condition.op == Op.EQ):
        return False
    return any(isinstance(x, Constant) and math.isinf(x.value) for x in condition.operands)
