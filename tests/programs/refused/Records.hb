fn f(x) ↦ {speed ≔ x}.sped
--                    ^ H309 did you mean `speed`?

fn f(x) ↦ let {a, c} ≔ {a ≔ x, b ≔ x} in a
--                ^ H309 its fields are a, b

fn f(x) ↦ let r ≔ {a ≔ {b ≔ x}} in let r.a.c ≔ 1 in r
--                                         ^ H309 no field `c`

fn f(x: Tensor[N]) ↦ x.shape
--                     ^ H309 only a record has fields

fn f(x) ↦ x.sum()
--          ^ H203 no methods

fn f(x) ↦ (x, x).first
--               ^ H309 take a tuple apart

fn f(a, b) ↦ (a + b).x
--                   ^ H309 annotate it

fn f(x) ↦ {a ≔ x, a ≔ 1}
--                ^ H206 the field `a` is named twice

fn f(x) ↦ if x then {a ≔ 1, size ≔ 2} else {a ≔ 1, sise ≔ 2}
--        ^ H309 the other branch has a field `sise` that the first branch lacks

fn f(x) ↦ if x then {a ≔ {b ≔ 1}} else {a ≔ 1}
--        ^ H309 the field `a` is a record in the first branch, but a tensor in the other

fn f(x) ↦ if x then {a ≔ 1} else 0
--        ^ H304 one branch is {a: tensor}

fn f(n) ↦ loop s ≔ {a ≔ 0, b ≔ {c ≔ 0, d ≔ 0}} for t < n do {a ≔ 1, b ≔ {c ≔ 1}}
--                                                          ^ H309 the first `s` has a field `b.d`

fn f(n) ↦ loop s ≔ 0 for t < n do {inner ≔ s}
--                                ^ H308 starts as tensor

fn f(n) ↦ loop s ≔ [1, 2] for t < n do {a ≔ s[0]}
--                                     ^ H308 starts as tensor

def go(0, s) ≔ s
def go(k, s) ≔ go(k − 1, {b ≔ s.a})
fn f(n) ↦ go(n, {a ≔ 0})
--        ^ H309 its call of itself has a field `b`

fn f(x) ↦ {a ≔ x} + {b ≔ x}
--        ^ H309 has a field `b`

fn f(x) ↦ {a ≔ x} + (x, x)
--        ^ H304 one operand is {a: tensor} and another (tensor, tensor)

fn f(x) ↦ (x, x) + (x, x, x)
--        ^ H304 the same parts

fn f(x) ↦ sum({a ≔ x})
--            ^ H304 found the record {a: tensor}

fn f(x) ↦ (x, x)[0]
--        ^ H304 found the tuple

fn f(x) ↦ let (a, b) ≔ {a ≔ x, b ≔ x} in a
--                     ^ H304 as in `{a, b}`

def g(r: {w: Tensor[N], b: Scalar}) ≔ r.b
fn f(x) ↦ g({w ≔ [x], bias ≔ x})
--          ^ H309 has a field `bias` that the annotation of `r` of `g` lacks

def g(r: {w: Tensor[N]}) ≔ r.w
fn f(x) ↦ g({w ≔ 1})
--          ^ H301 the field `w` in `r` of `g`

fn f(x) ↦ {g ≔ exp}
-- ! H306 returns a function

fn f(x) ↦ {stepSize ≔ x, step_size ≔ x}
-- ! H210 would both be `step_size`

def deep(r) ≔ {a ≔ {a ≔ {a ≔ {a ≔ {a ≔ {a ≔ {a ≔ {a ≔ {a ≔ {a ≔ {a ≔ r}}}}}}}}}}}
fn f(x: Scalar) ↦ deep(deep(deep(x)))
-- ! H501 nested more than 32 deep

fn f(x) ↦ {a: x}
--          ^ H109 a field is bound with `≔`

fn f(x) ↦ {a ≔ (x), b = x}
--                    ^ H109 a field is bound with `≔`

fn f(x) ↦ {"a": x}
--         ^ H109 no quotes

fn f(x) ↦ {x + 1}
--           ^ H109 group with `( )`

fn f(x) ↦ {a ≔ x
--        ^ H104 never closed

fn f(r) ↦ let {x ≔ a} ≔ r in a
--               ^ H109 its own name

fn f(r) ↦ let r[0].x ≔ 1 in r
--                ^ H109 let r.x[i]

fn f(r) ↦ r.x ≔ 1
--            ^ H109 an update begins with `let`

fn f(r) ↦ r.0
--         ^ H109 a tuple's parts have no numbers

fn f(x) ↦ [{a ≔ x}, {b ≔ x}]
--                  ^ H309 this item has a field `b`

fn f(p) ↦ p.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a
-- ! H501 nested more than 32 deep

fn f(x) ↦ if x then {a ≔ 1, b ≔ [1, 2]} else {a ≔ 1, b ≔ [1, 2, 3]}
--        ^ H302 disagree in the field `b`

fn f(x) ↦ loop r ≔ {a ≔ x, b ≔ [1, 2]} for t < 3 do {a ≔ t, b ≔ [1, 2, 3]}
--        ^ H302 disagree in the field `r.b`

fn f(x) ↦ {a ≔ {b ≔ [1, 2]}} + {a ≔ {b ≔ [1, 2, 3]}}
--        ^ H302 disagree in the field `a.b`
