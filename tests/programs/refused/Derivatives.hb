fn f(x) ↦ derivative(x², 2 · x)
--                       ^ H213 by the name

def g(x) ≔ x
fn f(x) ↦ ∂ g(x) / ∂ g
--                   ^ H213 by the name

fn f(x) ↦ let g(y) ≔ y in ∂ g(x) / ∂ g
--                                   ^ H306 by a function

fn f(x) ↦ let g(y) ≔ y in ∂ g / ∂ x
--                          ^ H306 found a function

fn f(x, n) ↦ loop y ≔ x for t < n do y · ∂ y / ∂ x
--           ^ H405 feeds a derivative by `x` back

fn f(x) ↦ fixedPoint(x, cos, 1e-9)
--                      ^ H306 not from a function

fn f(x) ↦ fixedPoint(v ↦ (v, v), x, 1e-9)
--                   ^ H308 but f gives (tensor, tensor)

fn f(x) ↦ frozen(y ↦ x)
--               ^ H306 cannot be frozen

fn f(x) ↦ ∂ slopedAs(x, y ↦ (x, y)) / ∂ x
--                      ^ H304 the function gives (tensor, tensor)

fn f(w) ↦ w − ∂ w
--               ^ H109 does not say what to differentiate by
