def g(x, gamma ≔ 1) ≔ x
fn f(x) ↦ g(x, gama ≔ 2)
--             ^ H201 did you mean `gamma`?

def g(x, y ≔ 1) ≔ x
fn f(x) ↦ g(x, x ≔ 2)
--             ^ H201 `x` of `g` is given twice

def g(x, y ≔ 1) ≔ x
fn f(x) ↦ g(y ≔ 2)
--        ^ H201 `g` is not given `x`

def g(x, y ≔ 1) ≔ x
fn f(x) ↦ g(x, x, x)
--        ^ H201 at most 2 arguments

def g(x, y ≔ 1) ≔ x
fn f(x) ↦ g(y ≔ 1, x)
--                 ^ H201 follows the named `y`

fn f(x) ↦ let g(a) ≔ a in g(b ≔ x)
--                          ^ H201 this function has no parameter `b`

fn f(x) ↦ let g(a ≔ b, b ≔ 1) ≔ a in g(x)
--                  ^ H202 `b`

fn f(x) ↦ derivative(x ≔ x, e ≔ x²)
--        ^ H201 in order

def g(x ≔ y, y ≔ 1) ≔ x
--        ^ H202 `y`
fn f(x) ↦ g(x)

def g(x ≔ g(1)) ≔ x
fn f(x) ↦ g(x)
-- ! H401 call each other

def g(0, y ≔ 1) ≔ y
def g(x, y ≔ 2) ≔ x
--       ^ H206 two clauses of `g` give one parameter a default
fn f(x) ↦ g(x)

def g(p ≔ {beta ≔ 1}) ≔ p.beta
fn f(x) ↦ g({betta ≔ x})
--          ^ H309 the default of `p` has no field `betta`

fn f(x, v: Tensor[N] ≔ 0) ↦ v
--                     ^ H301 the default of `v`

fn f(x, g ≔ exp) ↦ g(x)
--          ^ H306 the default of `g` is a function
