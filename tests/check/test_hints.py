"""An unknown name is answered by its meaning before its spelling, and the advice is sound."""

import re
import tomllib

import numpy as np
import pytest
from harness import doorway
from scipy import linalg, special

import hilbertc
from hilbertc.check import hints
from hilbertc.check.modules import load_modules
from hilbertc.check.names import resolve
from hilbertc.check.prelude import prelude_names, read_prelude
from hilbertc.diagnostics import Source
from hilbertc.expand.builtins import BUILTINS
from hilbertc.syntax.parser import parse

TABLE = tomllib.loads(hints.TABLE.read_text(encoding="utf-8"))
# All that the table's code may leave for the reader to supply.
FREE = [*"abcfgijkmnpqtxy", "xs", "ys", "low", "high", "tol", "rate", "seed"]


def help_for(text):
    with pytest.raises(hilbertc.CompileError) as caught:
        hilbertc.loads(text)
    return " ".join(str(caught.value).partition("= help: ")[2].split())


def advised(name):
    """Return the `open` lines and the expressions that are suggested for a name."""
    quoted = re.findall(r"`([^`]*)`", hints.suggestion(name, BUILTINS))
    opens = [each for each in quoted if each.startswith("open ")]
    return "".join(f"{each}\n" for each in opens), [x for x in quoted if x not in opens]


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("fn f(x) ↦ sort(x)", "write `sorted(x)`"),
        ("fn f(x) ↦ softmax(x)", "add `open Prelude.Tensors`"),
        ("fn f(x) ↦ clip(x)", "write `clipped(x, low, high)` that needs `open Prelude.Tensors`"),
        ("fn f(x) ↦ sinh(x)", "write `(expm1(x) − expm1(−x)) / 2`"),
        ("fn f(x) ↦ where(x, 1, 2)", "write `if c then a else b`"),
        ("fn f(x) ↦ zeros_like(x)", "write `zeros(x)`"),
        ("fn f(x) ↦ True", "write `1`"),
        ("fn f(x) ↦ mean(x)", "add `open Prelude.Statistics`"),
        ("fn f(x) ↦ avg(x)", "write `mean(x)` that needs `open Prelude.Statistics`"),
        ("open Prelude.Statistics\nfn f(x) ↦ avg(x)", "write `mean(x)`"),
        ("fn f(x) ↦ solve_linear(x, x)", "did you mean `solveLinear`?"),
        ("fn f(x) ↦ varience(x)", "did you mean `variance`? that needs `open Prelude.Statistics`"),
        ("fn f(γ) ↦ gamma", "did you mean `γ`?"),
        ("fn f ↦ pi", "did you mean `π`?"),
        ("fn f(fullSize) ↦ full_size", "did you mean `fullSize`?"),
        ("fn f(Size) ↦ size", "did you mean `Size`?"),
        ("fn f(rewards) ↦ reward", "did you mean `rewards`?"),
        ("fn f(xs) ↦ x", "did you mean `xs`?"),
        ("fn f ↦ n", "make it a parameter, or define it with `def`"),
        ("fn f(s) ↦ S", "make it a parameter, or define it with `def`"),
    ],
)
def test_the_advice(text, advice):
    assert help_for(text) == advice


@pytest.mark.parametrize("names", TABLE)
def test_every_name_that_is_recommended_exists(names):
    opens, expressions = advised(names.split()[0])
    for each in expressions:
        errors = []
        source = Source("Advice.hb", f"{opens}def advice({', '.join(FREE)}) ≔ {each}")
        main = load_modules(source, "Advice", [], errors, parse=parsed_once)
        resolve(main, BUILTINS, errors)
        assert not errors, str(errors[0])


def parsed_once(source, done={}):  # noqa: B006
    if source.text not in done:
        done[source.text] = parse(source)
    return done[source.text], []


def test_no_entry_is_hidden():
    listed = [name for names in TABLE for name in names.split()]
    assert len(listed) == len(set(listed))
    hidden = [x for x in listed if hints.suggestion(x, BUILTINS).startswith(("add", "did you"))]
    assert hidden == []


def test_the_quick_list_of_the_prelude_is_whole():
    files = [parsed_once(read_prelude(name))[0] for name in prelude_names()]
    names = {clause.name.name for file in files for clause in file.clauses}
    assert set(hints.prelude_homes()) == {name for name in names if name[0] != "_"}


PEERS = {
    **{name: getattr(np, name) for name in ["log2", "log10", "exp2", "cbrt", "trunc", "isfinite"]},
    **{name: getattr(np, name) for name in ["sinh", "cosh", "arctanh", "arcsinh", "arccosh"]},
    **{name: getattr(np, name) for name in ["arcsin", "arccos", "arctan"]},
    **{name: getattr(np, name) for name in ["any", "all", "count_nonzero", "diff", "prod"]},
    **{name: getattr(special, name) for name in ["expit", "logit"]},
    **{name: getattr(np, name) for name in ["ptp", "median", "unique", "flip", "nanmean"]},
    **{name: getattr(special, name) for name in ["erf", "ndtr"]},
    "norm": np.linalg.norm,
}


@pytest.mark.parametrize("name", PEERS)
def test_a_formula_gives_what_the_name_does(name):
    opens, (formula,) = advised(name)
    ours = doorway(f"{opens}fn f(x: Tensor[N]) ↦ {formula}", "f", "interpreter")
    x = np.array([0.9, -2.5, 0, -0.3, 0.4, 3, 0.9, 0.1])
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(ours(x), PEERS[name](x), rtol=1e-12)


X, Y = np.array([0.9, -2.5, 0, -0.3, 0.4, 3]), np.array([1.0, 4, 2, 2, 0, 7])
EDGES, SQUARE = np.array([-3, 0, 0.4, 5]), np.array([[2.0, 1], [5, 3]])
# A name, the values of its formula's free names, and what NumPy gives.
IDIOMS = [
    ("quantile", {"x": X, "q": 0.3}, np.quantile(X, 0.3)),
    ("cov", {"x": X, "y": Y}, np.cov(X, Y)[0, 1]),
    ("isin", {"x": X, "ys": EDGES}, np.isin(X, EDGES)),
    ("searchsorted", {"x": 0.4, "xs": EDGES}, np.searchsorted(EDGES, 0.4)),
    ("digitize", {"x": 0.4, "xs": EDGES}, np.digitize(0.4, EDGES)),
    ("histogram", {"x": X, "xs": EDGES}, np.histogram(X, EDGES)[0]),
    ("bincount", {"x": Y, "n": 8}, np.bincount(Y.astype(int))),
    ("roll", {"x": X, "k": 2}, np.roll(X, 2)),
    ("reshape", {"x": X, "n": 2, "m": 3}, X.reshape(2, 3)),
    ("ravel", {"x": X.reshape(2, 3), "n": 2, "m": 3}, X),
    ("pad", {"x": X, "n": 2}, np.pad(X, (0, 2))),
    ("correlate", {"x": X, "y": EDGES, "n": 6, "m": 4}, np.correlate(X, EDGES)),
    ("matrix_power", {"a": SQUARE, "n": 3}, np.linalg.matrix_power(SQUARE, 3)),
    ("eig", {"a": SQUARE, "tol": 1e-14}, np.abs(np.linalg.eig(SQUARE)[1][:, 1])),
    ("svd", {"a": SQUARE, "tol": 1e-14}, np.abs(np.linalg.svd(SQUARE)[2][0])),
    ("qr", {"a": SQUARE}, np.abs(np.linalg.qr(SQUARE)[1])),
    ("pinv", {"a": X.reshape(3, 2)}, np.linalg.pinv(X.reshape(3, 2))),
    ("expm", {"a": SQUARE}, linalg.expm(SQUARE)),
    ("tril", {"x": SQUARE, "n": 2, "m": 2}, np.tril(SQUARE)),
    ("take_along_axis", {"x": SQUARE, "i": [1, 0]}, [1, 5]),
]


@pytest.mark.parametrize(("name", "given", "expected"), IDIOMS, ids=[each[0] for each in IDIOMS])
def test_an_idiom_gives_what_the_name_does(name, given, expected):
    opens, (formula,) = advised(name)
    lets = "".join(f"let {x} ≔ {np.asarray(value).tolist()} in " for x, value in given.items())
    ours = doorway(f"{opens}fn f ↦ {lets}{formula}", "f", "interpreter")
    np.testing.assert_allclose(ours(), expected, rtol=1e-10 if name == "expm" else 1e-12)
