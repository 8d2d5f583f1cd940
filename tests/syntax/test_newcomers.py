"""What newcomers type in loops, updates, functions and `for`: each gets one error, with the fix."""

import pytest

import hilbertc
from hilbertc.diagnostics import diagnostics_of

HEAD = "fn f(x: Tensor[N], n, T) ↦ "
HANDED = "def h(g, x) ≔ g(x)\n"
MODEL = "model M(n) : Learner {\n  weight w : Tensor[n] from 0\n  def t(i) {\n    %s\n  }\n}"
DEEP = "sum(" * 13 + "1" + "".join(f" for i{at} < n)" for at in range(13))

# The place is between ⟦ and ⟧. A program that declares nothing is the body of HEAD.
MISTAKES = [
    ("loop s ≔ 0 for t < T ⟦s⟧ + t", "H105", "expected `do`"),
    ("loop s ≔ 0, u ≔ 1 for t < T\n  (s + t, u)⟦⟧", "H105", "expected `do`"),
    ("loop s ≔ 0 for t in range(T)⟦:⟧ s + t", "H105", "no `:`"),
    ("loop s ≔ 0 while s < T ⟦{⟧ s + 1 }", "H105", "expected `do`"),
    ("loop s ≔ 0 ⟦do⟧ s + 1", "H110", "needs a `for` or a `while`"),
    ("loop ⟦s⟧ = 0 for t < T do s + 1", "H109", "`≔`, not `=`"),
    ("loop ⟦for⟧ t < T do 1", "H109", "carries nothing"),
    ("loop (a, b) ⟦≔⟧ (0, 1) for t < T do (b, a)", "H109", "loop a ≔ 0, b ≔ 1"),
    ("loop ⟦a⟧, b ≔ 0, 1 for t < T do (b, a)", "H109", "loop a ≔ 0, b ≔ 1"),
    ("loop a ≔ 0 ⟦b⟧ ≔ 1 for t < T do (b, a)", "H109", "a comma"),
    ("loop s ≔ 0 for t < T do\n    s + 1\n  ⟦end⟧", "H109", "no `end`"),
    ("loop s ≔ 0 for t < T do s ⟦+=⟧ 1", "H109", "assigns nothing"),
    ("loop s ≔ 0 for t < T do let s ⟦+=⟧ 1 in s", "H109", "let x ≔ x + 1"),
    ("loop s ≔ 0 for t < T do if s > 3 then ⟦break⟧ else s", "H202", "while"),
    ("loop s ≔ 0 for t < T⟦,⟧ u < T do s + 1", "H110", "one index"),
    ("loop s ≔ 0 while s < 3 ⟦for⟧ t < T do s + 1", "H110", "before the `while`"),
    ("loop s ≔ 0 for t = 1⟦:⟧T do s + 1", "H109", "for i < n"),
    ("loop s ≔ 0 for t ⟦from⟧ 0 to T do s + 1", "H109", "for i < n"),
    ("loop s ≔ 0 for t in ⟦range(1, T)⟧ do s + 1", "H201", "a + range(b − a)"),
    ("loop s ≔ 0 for t ⟦≤⟧ T do s + 1", "H110", "for t < T + 1"),
    ("loop a ≔ 0, b ≔ 1 for t < T do ⟦a + b⟧", "H308", "`(a, b)`"),
    ("loop a ≔ 0, b ≔ 1 for t < T do b⟦,⟧ a", "H109", "parentheses"),
    ("loop a ≔ 0 for t < T do ⟦(a, t)⟧", "H308", "write `scan`"),
    ("scan a ≔ 0 for t < T do ⟦a + 1⟧", "H308", "`(a, record)`"),
    ("⟦scan⟧ a ≔ 0 while a < T do (a + 1, a)", "H110", "needs a `for`"),
    ("1 + ⟦loop⟧ a ≔ 0 for t < T do a + 1", "H105", "parentheses"),
    ("loop s ≔ 0 while ⟦x > 0⟧ do s", "H301", "most(c)"),
    ("loop v ≔ [] for t < T do ⟦[v, t]⟧", "H305", "`scan`"),
    ("\n  ⟦for⟧ t in range(T):\n    x = x + 1\n  return x", "H109", "loop x ≔ 0 for t < n do"),
    ("\n  ⟦while⟧ (n > 0):\n    n = n - 1", "H109", "loop x ≔ 1 while"),
    # Scopes
    ("(loop a ≔ 0 for t < T do a + 1) + ⟦t⟧", "H202", "only in the loop"),
    ("loop a ≔ 0, b ≔ ⟦a⟧ for t < T do (b, a)", "H202", "with a `let` before"),
    ("sum(x[i] for i < N) + x[⟦i⟧]", "H202", "outside its scope"),
    ("[x[j] for i < ⟦j⟧, j < N]", "H202", "in later bounds"),
    ("let g(y) ≔ ⟦g⟧(y) in g(n)", "H202", "a `def` can call itself"),
    # Updates
    ("\n  x[n] ⟦=⟧ 1\n  x", "H109", "let x[i] ≔ v in"),
    ("\n  x[n] ⟦:=⟧ 1\n  x", "H109", "let x[i] ≔ v in"),
    ("\n  x[n] ⟦+=⟧ 1\n  x", "H109", "let x[i] += v in"),
    ("let x[n] ⟦=⟧ 1 in x", "H109", "write `≔`"),
    ("let x[n] ⟦-⟧= 1 in x", "H109", "+= −v"),
    ("let x[n]⟦[⟧0] ≔ 1 in x", "H109", "x[i, j]"),
    ("let x[n] ≔ 1\n  ⟦x⟧", "H105", "expected `in`"),
    ("let a⟦,⟧ b ≔ (1, 2) in a", "H109", "let (a, b)"),
    ("let x[0] ≔ ⟦x⟧ in x", "H301", "fewer indices"),
    ("x.⟦at⟧[n].set(1)", "H309", "let x[i] ≔ v in"),
    (MODEL % "w⟦[⟧i] ≔ 1", "H109", "w ≔ let w[i]"),
    # For each
    ("[x[i] for i < N if ⟦x[i] > 0⟧]", "H305", "nonzero"),
    ("sorted(x[i] for i < N if ⟦i > 0⟧)", "H305", "only a reduction"),
    ("sum(x[i] for i < N if ⟦x > 0⟧)", "H301", "index it"),
    ("sum(i · j for i < N if i > 0⟦,⟧ j < N)", "H109", "after its last range"),
    ("loop s ≔ 0 for t < T ⟦if⟧ t > 2 do s + t", "H109", "a loop has no filter"),
    ("[x[i] for 0 ⟦<⟧ i < N]", "H110", "`for 0 + 1 ≤ i < N`"),
    ("[x[i] for 1 ≤ i ⟦≤⟧ n]", "H110", "`for 1 ≤ i < n + 1`"),
    ("[x[i] for N ⟦>⟧ i ≥ 0]", "H110", "counts up"),
    ("[x[i] for ⟦1⟧ ≤ i]", "H110", "an index is a name"),
    ("[x[i] for ⟦i + 1⟧ in x]", "H110", "binds names"),
    ("[x[i] for (i < N)⟦]⟧", "H109", "no parentheses"),
    ("[x[i] for ⟦x⟧ ≤ i < N]", "H307", "one number"),
    ("[x[j] for i < N, i ≤ j < ⟦N⟧]", "H305", "ragged"),
    ("[x[i] for i < N ⟦and⟧ i > 0]", "H109", "begins with `if`"),
    ("[x[i] · x[j] for i < N ⟦for⟧ j < N]", "H109", "for i < n, j < m"),
    ("[x[i] · x[j] for i⟦,⟧ j < N]", "H110", "for i < n, j < m"),
    ("[x[i] for i in 1⟦:⟧N]", "H109", "for i < n"),
    ("[x[i] for i⟦]⟧", "H110", "`< n`"),
    ("[x[i], i ⟦for⟧ i < N]", "H109", "[(a, b) for"),
    ("sum(x[i]) ⟦for⟧ i < N", "H109", "sum(e for i < n)"),
    ("⟦max(x[i] for i < N)⟧", "H201", "most("),
    ("[x[j] for i < N, j < ⟦i⟧]", "H305", "ragged"),
    ("[⟦range(i)⟧ for i < N]", "H305", "(j < i) · x[j]"),
    ("scan s ≔ 0 for t < T do (s, ⟦range(t)⟧)", "H305", "keep one length"),
    ("[x[i] for i < ⟦2.5⟧]", "H307", "whole number"),
    ("[x[i] for i < ⟦-1⟧]", "H307", "whole number"),
    ("[x[i] for i < ⟦x⟧]", "H307", "rows(x)"),
    ("[y for y in ⟦N⟧]", "H307", "for y < n"),
    (DEEP.replace("i0 < n", "⟦i0 < n⟧"), "H501", "more than 12 deep"),
    # Functions
    ("(⟦lambda⟧ y: y)(x)", "H109", "x ↦ e"),
    ("(y ⟦-⟧> y)(x)", "H109", "x ↦ e"),
    ("(⟦fn⟧(y) ↦ y)(x)", "H109", "x ↦ e"),
    ("let g(y⟦:⟧ Scalar) ≔ y in g(n)", "H109", "no annotations"),
    ("let g ≔ ⟦if n then exp else ln⟧ in g(x)", "H306", "chosen at run time"),
    ("⟦y ↦ y⟧", "H306", "cannot cross a doorway"),
    ("fn f(g, x) ↦ ⟦g⟧(x)", "H203", "cannot cross a doorway"),
    ("let g ≔ ⟦loop g ≔ exp for t < T do y ↦ g(y)⟧ in g(x)", "H306", "would change"),
    ("[⟦exp⟧ for i < n]", "H306", "cannot hold functions"),
    (HANDED + "fn f(x) ↦ h(⟦sum⟧, x)", "H201", "(x) ↦ sum(x)"),
    # Derivatives
    ("∂⟦²⟧ n³ / ∂ n²", "H109", "∂ (∂ e / ∂ x) / ∂ x"),
    ("∂ sum(x) / ∂ x⟦[⟧0]", "H213", "(∂ e / ∂ x)[i]"),
    ("∂ n³ / ∂ n⟦²⟧", "H213", "parentheses"),
    ("∂ (n · T) / ∂ ⟦(⟧n, T)", "H213", "let p ≔ (x, y)"),
    ("∂ n ⟦·⟧ T / ∂ n", "H109", "one factor"),
    ("∂ sum(x) ⟦+⟧ T / ∂ n", "H109", "one factor"),
    # Slices
    ("x[:⟦-1⟧]", "H703", "rows(x) − 1"),
    ("x[:⟦:⟧-1]", "H109", "to reverse"),
    ("x[⟦x⟧:]", "H301", "the bound of a slice"),
    ("⟦x⟧[:, 0]", "H301", "at least 2 axes"),
    ("[x[⟦:i⟧] for i < N]", "H305", "fixed length"),
    ("sum([x[⟦:i⟧] for i < N])", "H305", "fixed length"),
    ("[most(cumulate(x[⟦i:⟧])) for i < N]", "H305", "fixed length"),
    ("loop y ≔ 0 for t < T do x[⟦:t⟧]", "H305", "fixed length"),
    ("scan s ≔ 0 for t < T do (s, x[⟦:t⟧])", "H305", "fixed length"),
    # Products of matrices
    ("x @ ⟦2⟧", "H301", "a · b"),
    ("x @ ⟦[[[1]]]⟧", "H301", "for m in b"),
    ("[1, 2] @ ⟦[1, 2, 3]⟧", "H302", "`@` sums over"),
    ("fn f(q: Tensor[S, A], v: Tensor[S]) ↦ q @ ⟦v⟧", "H702", "A = S"),
    # The rest
    ("if n > 0 then x⟦⟧", "H105", "has no `else`"),
    ("let y ≔ if n > 0 then x ⟦in⟧ y", "H105", "has no `else`"),
    ("[if i > 0 then x[i] ⟦for⟧ i < N]", "H105", "has no `else`"),
    ("loop a ≔ 0, b ≔ 0 for t < T do (if t > 0 then a + 1⟦,⟧ b)", "H105", "`else x`"),
    ("loop x ≔ x for t < T do if t > 0 then let x[t] ≔ 1 in x⟦⟧  -- set", "H105", "has no `else`"),
    ("⟦n⟧(x + 1)", "H203", "`n · (x + 1)`"),
    ("⟦N⟧(x + 1)", "H203", "`N · (x + 1)`"),
    ("2 · ⟦π⟧(x + 1)", "H203", "`π · (x + 1)`"),
    ("def β ≔ 0.9\nfn f(v) ↦ ⟦β⟧(v + 1)", "H203", "`β · (v + 1)`"),
    ("def β ≔ exp(−0.1)\nfn f(v) ↦ ⟦β⟧(v + 1)", "H203", "`β · (v + 1)`"),
    ("fn f(v, p ≔ {β ≔ 0.9}) ↦ p.⟦β⟧(v + 1)", "H203", "`p.β · (…)`"),
    (MODEL % "w ≔ ⟦w⟧(i)", "H203", "`w[i]`"),
    ("loop ⟦weight⟧ ≔ 0 for t < T do 1", "H105", "`weight` is a reserved word"),
    ("scan a ≔ 0, ⟦model⟧ ≔ 0 for t < T do (a, 1, a)", "H105", "`model` is a reserved word"),
    ("loop a ≔ 0,\n       ⟦from⟧ ≔ 0 for t < T do (a, 1)", "H105", "such as `from'`"),
    ("if n > 0 then x⟦⟧\nelse 0", "H105", "indented further"),
    ("let y ≔ loop ⟦in⟧ := 0 for t < T do 1 in y", "H105", "`in` is a reserved word"),
    ("let ⟦open⟧ ≔ 0 in 1", "H105", "`open` is a reserved word"),
    ("⟦zeros(3, 4)⟧", "H201", "[0 for i < 3, j < 4]"),
    ("⟦ones((N, N))⟧", "H704", "[1 for i < N, j < N]"),
    ('trace(x, ⟦f⟧"{x}")', "H109", '"x is {}"'),
    ("x ⟦.⟧* x", "H109", "drop the `.`"),
    ("[1 ⟦2⟧ 3]", "H109", "[1, 2, 3]"),
    ("x[⟦end⟧]", "H202", "rows(x) − 1"),
    ("if n > 0 then x ⟦elseif⟧ n < 0 then 1 else 2", "H109", "else if"),
    ("model M(n) {\n  weight w : Scalar from 0\n  ⟦law⟧ high ≔ w > 0\n}", "H106", "laws are not"),
]


@pytest.mark.parametrize("marked, code, advice", MISTAKES)
def test_one_error_shows_the_place_and_the_fix(marked, code, advice):
    marked = marked if marked.startswith(("fn ", "def ", "model ")) else HEAD + marked
    with pytest.raises(hilbertc.CompileError) as caught:
        hilbertc.loads(marked.replace("⟦", "").replace("⟧", ""))
    (found,) = diagnostics_of(caught.value)
    place = found.labels[0].span
    assert (found.code, place.start, place.end) == (code, marked.index("⟦"), marked.index("⟧") - 1)
    assert advice in f"{found.title} {found.hint}"
