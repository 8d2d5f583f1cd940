"""The table of builtins: each one's parameters, help, rank rule and expansion.

The checker is handed this table, and `hilbertc doc` and the editors read it, so a new builtin
needs a row here and nothing else in the front end.
"""

import math
from functools import partial

from hilbertc.check import rank_rules as ranks
from hilbertc.check.program import Builtin
from hilbertc.expand import (
    batches,
    derivatives,
    draws,
    fixed_points,
    messages,
    misreads,
    models,
    reductions,
    reshaping,
    systems,
    tensors,
)
from hilbertc.expand.best_indices import best_indices
from hilbertc.expand.filling import filled
from hilbertc.expand.packing import PACKING
from hilbertc.expand.reductions import over_index
from hilbertc.ir.operations import Op, Reduction


def _entrywise(name: str, about: str, parameters: tuple[str, ...] = ("x",)) -> Builtin:
    expand = tensors.entrywise(Op(name))
    return Builtin(name, parameters, about, ranks.entrywise, expand, is_entrywise=True)


_ARITHMETIC = [
    Builtin("π", (), "3.14159…", ranks.entrywise, tensors.constant(math.pi)),
    _entrywise("abs", "The magnitude of each entry."),
    _entrywise("sign", "−1, 0 or 1 for each entry, or NaN."),
    _entrywise("floor", "Each entry, rounded down."),
    _entrywise("ceil", "Each entry, rounded up."),
    _entrywise("round", "Each entry, rounded to the nearest whole number, and halves to even."),
    _entrywise("sqrt", "The square root of each entry."),
    _entrywise("exp", "The exponential of each entry."),
    _entrywise("expm1", "exp(x) − 1, accurate for small x."),
    _entrywise("ln", "The natural logarithm of each entry."),
    _entrywise("log1p", "ln(1 + x), accurate for small x."),
    _entrywise("sin", "The sine of each entry, in radians."),
    _entrywise("cos", "The cosine of each entry, in radians."),
    _entrywise("tan", "The tangent of each entry, in radians."),
    _entrywise("tanh", "The hyperbolic tangent of each entry."),
    _entrywise("atan2", "The angle of each point (x, y), from −π to π.", ("y", "x")),
    _entrywise("min", "The lesser of each pair, or NaN if either is.", ("a", "b")),
    _entrywise("max", "The greater of each pair, or NaN if either is.", ("a", "b")),
    _entrywise("mod", "The remainder, signed like b.", ("a", "b")),
]

_REDUCTIONS = [
    Builtin(
        "sum",
        ("x",),
        "The sum over the last axis, or over indices, as in sum(x[i] · y[i] for i < n).",
        ranks.without_last_axis,
        reductions.sum_,
        reduce=over_index(Reduction.SUM),
    ),
    Builtin(
        "product",
        ("x",),
        "The product over the last axis, or over indices, as in product(i + 1 for i < n).",
        ranks.without_last_axis,
        reductions.product,
        reduce=over_index(Reduction.PRODUCT),
    ),
    Builtin(
        "least",
        ("x",),
        "The least entry of the last axis, or over indices: NaN if any is, and inf if there is "
        "none.",
        ranks.without_last_axis,
        tensors.over_last_axis(Op.LEAST),
        reduce=over_index(Reduction.LEAST),
    ),
    Builtin(
        "most",
        ("x",),
        "The greatest entry of the last axis, or over indices: NaN if any is, and −inf if there is "
        "none.",
        ranks.without_last_axis,
        tensors.over_last_axis(Op.MOST),
        reduce=over_index(Reduction.MOST),
    ),
    Builtin(
        "argmax",
        ("x",),
        "Where the last axis first has a NaN, or else its greatest entry. Over indices, it "
        "gives their values there.",
        ranks.without_last_axis,
        reductions.argmax,
        reduce=best_indices("argmax"),
        gives_indices=True,
    ),
    Builtin(
        "argmin",
        ("x",),
        "Where the last axis first has a NaN, or else its least entry. Over indices, it "
        "gives their values there.",
        ranks.without_last_axis,
        reductions.argmax,
        reduce=best_indices("argmin"),
        gives_indices=True,
    ),
]

_TENSORS = [
    Builtin("rows", ("x",), "The length of the first axis.", ranks.rows, tensors.rows),
    Builtin(
        "positions",
        ("x",),
        "The vector 0, 1, … with rows(x) entries.",
        ranks.positions,
        tensors.positions,
    ),
    Builtin("range", ("n",), "The vector 0, 1, … with n entries.", ranks.range_, tensors.range_),
    Builtin(
        "ones", ("x",), "Ones in the shape of x, which may be a nest.", ranks.entrywise, filled(1)
    ),
    Builtin(
        "zeros", ("x",), "Zeros in the shape of x, which may be a nest.", ranks.entrywise, filled(0)
    ),
    Builtin(
        "marked",
        ("ids", "v"),
        "A mask with a row for each entry of v, set where it equals the entry of ids.",
        ranks.marked,
        tensors.marked,
    ),
    Builtin(
        "nonzero",
        ("mask",),
        "The positions at which a vector mask is set.",
        ranks.nonzero,
        tensors.nonzero,
    ),
    Builtin(
        "cumulate",
        ("x",),
        "Running sums over the last axis, added from the left.",
        ranks.cumulate,
        tensors.over_last_axis(Op.CUMULATE),
    ),
    Builtin(
        "sorted",
        ("x",),
        "The last axis in rising order, with NaN last.",
        ranks.along_last_axis,
        tensors.sorted_,
    ),
    Builtin(
        "argsort",
        ("x",),
        "The positions that put the last axis in rising order. Equals keep theirs; NaN is last.",
        ranks.along_last_axis,
        tensors.over_last_axis(Op.ARGSORT, "int64"),
    ),
    Builtin(
        "flattened",
        ("x",),
        "The vector of all the entries of x, row by row, or of a nest's tensors in order. A scalar "
        "gives a vector of one.",
        ranks.flattened,
        reshaping.flattened,
    ),
    Builtin(
        "reshaped",
        ("v", "like"),
        "The entries of the vector v, row by row, in the shape of `like`, which may be a nest.",
        ranks.reshaped,
        reshaping.reshaped,
    ),
    Builtin(
        "shaped",
        ("v", "n"),
        "The entries of the vector v, row by row, in a tensor with the lengths n, …",
        ranks.shaped,
        reshaping.shaped,
        variadic=True,
    ),
    Builtin(
        "einsum",
        ("subscripts", "operand"),
        'A sum of products, as in einsum("ij,j->i", a, b). The `->` is required, axes with one '
        "letter must be equally long, and terms that a mask leaves out are not formed.",
        ranks.einsum,
        tensors.einsum,
        variadic=True,
        text=0,
    ),
    Builtin(
        "batched",
        ("f", "x"),
        "f(x, …) for each instance of a batch. As at a doorway, the batch axes are those in front "
        "of the ones that f's annotations name; a parameter with none takes one number.",
        ranks.batched,
        batches.batched,
        variadic=True,
    ),
    Builtin(
        "solveLinear",
        ("a", "b"),
        "The x with a x = b, for a vector or matrix b. It is an error if a is singular, or so "
        "nearly that x may have fewer than three good digits.",
        ranks.solve,
        systems.solve,
    ),
    Builtin(
        "solveUnchecked",
        ("a", "b"),
        "As solveLinear, but only a zero pivot is an error. It is for methods that test the "
        "solution themselves, or need only its direction.",
        ranks.solve,
        systems.solve_unchecked,
    ),
]

_DRAWS = [
    Builtin(
        "subseed",
        ("seed",),
        "A random whole number below 2^53, to hand on as a seed. It depends only on the arguments, "
        "which are whole numbers from 0 to 2^53.",
        ranks.entrywise,
        draws.subseed,
        variadic=True,
        is_entrywise=True,
    ),
    Builtin(
        "uniform",
        ("seed",),
        "A random number in [0, 1), as in uniform(seed, t). It depends only on the arguments, "
        "which are whole numbers from 0 to 2^53.",
        ranks.entrywise,
        draws.uniform,
        variadic=True,
        is_entrywise=True,
    ),
]

_DERIVATIVES = [
    Builtin(
        "derivative",
        ("e", "x"),
        "∂ e / ∂ x, where x is the name of a parameter, a `let` or a carried value. It has e's "
        "axes, then x's.",
        ranks.derivative,
        derivatives.derivative,
        names_variable=True,
    ),
    Builtin("frozen", ("x",), "x, with derivative 0.", ranks.first, derivatives.frozen),
    Builtin(
        "slopedAs",
        ("x", "f"),
        "x, with the derivative of f(frozen(x)). f is run only for the sake of a derivative.",
        ranks.first,
        derivatives.sloped_as,
    ),
    Builtin(
        "_staysAtZero",
        ("x",),
        "Whether x is made in such a way that an entry which is 0 has derivatives of 0.",
        ranks.scalar,
        derivatives.stays_at_zero,
    ),
    Builtin(
        "_isLinear",
        ("x",),
        "Whether x is made from its variables by adding and picking alone.",
        ranks.scalar,
        derivatives.is_linear,
    ),
    Builtin(
        "_weighted",
        ("weight", "x"),
        "weight · x, where a weight of 0 wins over an x, or a derivative of x, that is not finite. "
        "Unlike a mask, the weight has a derivative.",
        ranks.entrywise,
        derivatives.weighted,
    ),
    Builtin(
        "_weightedSum",
        ("weights", "x"),
        "The sum of `_weighted`, as a product of matrices.",
        ranks.without_last_axis,
        partial(derivatives.weighted, sums=True),
    ),
    Builtin(
        "fixedPoint",
        ("f", "x", "tol"),
        "Applies f from x until every entry is within tol of its limit, judging by how its moves "
        "shrink. tol is 1e-8 unless given. Its derivative is that of the true fixed point. A NaN, "
        "or a million iterations, is an error.",
        ranks.fixed_point,
        fixed_points.fixed_point,
        defaults=(1e-8,),
    ),
]

_MESSAGES = [
    Builtin(
        "require",
        ("cond", "value", "message"),
        "The value, once cond holds everywhere. Otherwise it raises ValueError, filling each {} of "
        "the message from the first position that fails.",
        ranks.second,
        messages.require,
        variadic=True,
        text=2,
    ),
    Builtin(
        "expect",
        ("cond", "value", "message"),
        "The value. Under --checked it acts as `require`.",
        ranks.first,  # it is shown only its value
        messages.expect,
        variadic=True,
        text=2,
        only_checked=True,
    ),
    Builtin(
        "_repeated",
        ("f", "x"),
        "f of the other arguments, whose reads an earlier call has checked.",
        ranks.repeated,
        misreads.repeated,
        variadic=True,
    ),
    Builtin(
        "_withMisreads",
        ("f", "x"),
        "What `_repeated` gives, and for each of its tensors the mask of where an index failed.",
        ranks.with_misreads,
        misreads.with_misreads,
        variadic=True,
    ),
    Builtin(
        "trace",
        ("value", "message"),
        "The value. Each time that it is reached, it prints the message to standard error, with a "
        "whole tensor for each {}.",
        ranks.first,
        messages.trace,
        variadic=True,
        text=1,
    ),
]

BUILTINS = {
    builtin.name: builtin
    for family in (_ARITHMETIC, _REDUCTIONS, _TENSORS, _DRAWS, _DERIVATIVES, _MESSAGES, PACKING)
    for builtin in family
}
# Only a weight's first value sees this name, which resolves to a field of its model.
GAUSSIAN = Builtin(
    "gaussian",
    ("seed",),
    "Standard normal draws in a weight's shape. Only a weight's `from` may call it.",
    ranks.entrywise,
    models.gaussian,
)
