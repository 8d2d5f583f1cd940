"""A piece of a generated program: its text, and how to evaluate it directly."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fuzz import reference

_TIMES = "({} · {})"


@dataclass(frozen=True)
class Term:
    """`run` takes the value of each variable and size by name. A size is a name or a number."""

    text: str
    run: Callable
    shape: tuple = ()
    is_mask: bool = False
    role: str = "value"  # what a variable is best used as
    factors: Callable | None = (
        None  # of a product: its value, where its masks hold, if it has a `·`
    )


def variable(name, shape, is_mask=False, role="value"):
    return Term(name, lambda env: env[name], shape, is_mask, role)


def constant(value):
    text = "(0 / 0)" if value != value else repr(value)
    return Term(f"({text})" if text[0] == "-" else text, lambda _: np.float64(value))


def _factors(term, env):
    if term.factors and not term.is_mask:
        return term.factors(env)
    value = term.run(env)
    return value, value if reference.is_mask(value) else True, False


def _product(form, meaning, operands, shape, is_mask):
    """A mask removes the whole product that it stands in, unless it stands in a divisor."""

    def factors(env):
        values, kept, is_product = zip(*(_factors(each, env) for each in operands), strict=True)
        value = np.asarray(meaning(*values))
        kept, is_product = (kept[0] & kept[1], True) if form == _TIMES else (kept[0], is_product[0])
        return np.where(kept, value, value.dtype.type(0)) if is_product else value, kept, is_product

    text = form.format(*(each.text for each in operands))
    return Term(text, lambda env: factors(env)[0], shape, is_mask, factors=factors)


def applied(form, meaning, operands, shape=(), is_mask=False):
    if form in (_TIMES, "(−{})", "{}") or form.startswith("({} / "):
        return _product(form, meaning, operands, shape, is_mask)

    def run(env):
        return np.asarray(meaning(*(each.run(env) for each in operands)))

    return Term(form.format(*(each.text for each in operands)), run, shape, is_mask)


def binary(form, a, b, shape=()):
    is_mask = form == _TIMES and a.is_mask and b.is_mask
    return applied(form, reference.BINARY[form], [a, b], shape, is_mask)


def compared(sign, a, b, shape=()):
    return applied(f"({{}} {sign} {{}})", reference.COMPARISONS[sign], [a, b], shape, True)


def contracted(operands, inputs, output, shape):
    is_mask = all(x.is_mask for x in operands) and set("".join(inputs)) == set(output)
    form = f'einsum("{",".join(inputs)}->{output}"{", {}" * len(operands)})'
    return applied(form, lambda *x: reference.einsum(inputs, output, *x), operands, shape, is_mask)


def indexed(table, indices, shape):
    def run(env):
        return reference.index(env["misses"], *(x.run(env) for x in (table, *indices)))

    return Term(f"{table.text}[{', '.join(x.text for x in indices)}]", run, shape, table.is_mask)


def lengths(shape, env):
    return tuple(env.get(size, size) for size in shape)


def stacked(rows, like, env):
    """Return a tensor with these rows, each fitted to a term."""
    rows = np.array([fitted(row, like, env) for row in rows], bool if like.is_mask else float)
    return rows.reshape(len(rows), *lengths(like.shape, env))


def fitted(value, like, env):
    """Give a value the shape and kind of a term."""
    if np.shape(value) != (shape := lengths(like.shape, env)):
        value = np.broadcast_to(value, shape)
    return value if like.is_mask else reference.number(value)


def chosen(condition, a, b, shape):
    def run(env):
        holds = reference.mask(condition.run(env))
        if condition.shape:
            return fitted(np.where(holds, a.run(env), b.run(env)), term, env)
        return fitted((a if holds else b).run(env), term, env)

    text = f"(if {condition.text} then {a.text} else {b.text})"
    term = Term(text, run, shape, a.is_mask and b.is_mask)
    return term


def tupled(items):
    if len(items) == 1:
        return items[0]
    text = f"({', '.join(each.text for each in items)})"
    return Term(text, lambda env: tuple(each.run(env) for each in items))


def unpacked(variables, value):
    """Return what a pattern of variables binds."""
    names = [each.text for each in variables]
    return dict(zip(names, value if names[1:] else [value], strict=True))


def bound(variables, value, body):
    """Return `let variables ≔ value in body`, without parentheses."""

    def run(env):
        return body.run(env | unpacked(variables, value.run(env)))

    text = f"let {tupled(variables).text} ≔ {value.text} in\n  {body.text}"
    return Term(text, run, body.shape, body.is_mask)


def enclosed(term):
    return Term(f"({term.text})", term.run, term.shape, term.is_mask, factors=term.factors)


def apart(term):
    """Return a term that is no part of any product around it."""
    return Term(f"(let z ≔ {term.text} in z)", term.run, term.shape, term.is_mask)
