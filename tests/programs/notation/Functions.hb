-- Functions as values.

def twice(f, x) ≔ f(f(x))
def both(f, a, b) ≔ f(a, b)
def halved(x) ≔ x / 2
def shifted(by) ≔ x ↦ x + by
def after(g, f) ≔ x ↦ g(f(x))
def next ≔ shifted(1)

-- > kinds(16, 3) gives (22, 4, 2, 3, 13, 48)
fn kinds(x, y) ↦
  (twice(z ↦ z + y, x), twice(halved, x), twice(sqrt, x), both(min, x, y),
   both((a, b) => a − b, x, y), let times(a, b) ≔ a · b in both(times, x, y))

-- > returned(4) gives (6, 5, 3, 6)
fn returned(x) ↦ (shifted(2)(x), next(x), after(next, halved)(x), twice(next, x))

-- > held(4) gives (2, 14)
fn held(x) ↦ let (f, g, y) ≔ (halved, shifted(10), x) in (f(y), g(y))

-- A function keeps the values that it captured, and a local one sees an outer one of its name.
-- > captured(1) gives (11, 22)
fn captured(y) ↦ let f(x) ≔ x + y in let y ≔ 100 in (f(10), let f(x) ≔ 2 · f(x) in f(10))

-- Neither is a recursion.
-- > fourTimes(0) gives (4, 4, 8)
fn fourTimes(y) ↦
  (twice(x ↦ twice(next, x), y), twice(g ↦ x ↦ twice(g, x), next)(y),
   twice(x ↦ twice(z ↦ twice(next, z), x), y))

-- > iterated(3, 40) gives (5, 5, 43, [40, 41])
fn iterated(n, x) ↦
  (repeated(halved, n, x), let (_, y) ≔ loop f ≔ halved, y ≔ x for t < n do (f, f(y)) in y,
   loop y ≔ x for t < n do twice(z ↦ z + t / 2, y), [shifted(i)(x) for i < 2])
def repeated(f, 0, x) ≔ x
def repeated(f, k, x) ≔ repeated(f, k − 1, f(x))

-- > loopsInLoops(3, 0) gives 9
fn loopsInLoops(n, x) ↦ repeated(y ↦ repeated(next, n, y), n, x)

-- It may be chosen when compiling.
-- > chosen(8) gives (4, 9)
fn chosen(x) ↦ (picked(0)(x), picked(1)(x))
def picked(0) ≔ halved
def picked(k) ≔ next

-- A parameter's rank is found through the function that reads it.
-- > ranked([[1, 2], [3, 4]]) gives [[1, 2], [3, 4]]
fn ranked(m) ↦ twice(x ↦ einsum("ij->ji", x), m)

-- A check in a function holds where it is called, not where it is made.
-- > lazy(-1) gives 0
-- > lazy(5) raises "big: 5"
fn lazy(x) ↦ let f(y) ≔ require(y = 1, y, "big: {}", y) in if x > 0 then f(x) else 0
