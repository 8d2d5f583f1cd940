-- Records, and arithmetic field by field.
open Prelude.Calculus

fn literal(x) ↦ let y ≔ x + 1 in {x, y, z ≔ {pair ≔ (x, y)}}
-- > literal(1) gives {"x": 1, "y": 2, "z": {"pair": (1, 2)}}

def layer({w, b}, (x, scale)) ≔ scale · sum(x · w) + b
fn patterns(x: Tensor[2]) ↦
  let r ≔ {b ≔ 1, unused ≔ 0, w ≔ [1, 2], f ≔ v ↦ 2 · v} in
  let ({b}, {f}) ≔ (r, r) in
  (layer(r, (x, 2)), f(b), r.f(3), ({w} ↦ w)(r))
-- > patterns([3, 4]) gives (23, 2, 6, [1, 2])

fn updated(i) ↦
  let old ≔ {n ≔ 1, inner ≔ {q ≔ [[0, 0], [0, 0]], k ≔ 0}} in
  let r ≔ old in
  let r.n += 2 in
  let r.inner.k ≔ r.n in
  let r.inner.q[i, 0] += 5 in
  let r.inner.q[0] ≔ 1 in (r, old.inner.q)
-- > updated(1) gives ({"n": 3, "inner": {"q": [[1, 1], [5, 0]], "k": 3}}, zeros((2, 2)))

-- Fields fit in any order, and keep that of the first.
fn chosen(c) ↦ flattened(if c then {a ≔ 1, b ≔ 2} else {b ≔ 3, a ≔ 4})
-- > chosen(1) gives [1, 2]
-- > chosen(0) gives [4, 3]

fn fibonacci(n) ↦ loop s ≔ {a ≔ 0, b ≔ 1} for t < n do {b ≔ s.a + s.b, a ≔ s.b}
-- > fibonacci(10) gives {"a": 55, "b": 89}

def stepped(0, s) ≔ s
def stepped(k, s) ≔ stepped(k − 1, {b ≔ s.a + s.b + (s.b = 0), a ≔ s.b})
fn recursive(n) ↦ (stepped(n, {a ≔ 0, b ≔ 1}).a, stepped(n, 0).b)
-- > recursive(10) gives (55, 55)

fn recorded(n) ↦ scan x ≔ 1 for t < n do (2 · x, {t, x})
-- > recorded(3) gives (8, {"t": [0, 1, 2], "x": [1, 2, 4]})

fn counted(n, i) ↦
  loop env ≔ {x ≔ 0, seen ≔ [0 for k < 3]} for t < n do
    let env.seen[mod(t + i, 3)] += 1 in let env.x += t in env
-- > counted(4, 1) gives {"x": 6, "seen": [1, 2, 1]}
-- > counted keeps 1 scatter in its loop

-- A comprehension of records is a record of tensors, which has rows as they do.
fn table(n, i) ↦
  let all ≔ [{k, square ≔ k²} for k < n] in
  let all[0] ≔ {square ≔ 7, k ≔ 8} in
  (all[i], sum(row.square for row in all), [k for {k} in all], sum({k} for k < n))
-- > table(3, 2) gives ({"k": 2, "square": 4}, 12, [8, 1, 2], {"k": 3})

fn listed(a) ↦ [{dx ≔ 1, dy ≔ 0}, {dy ≔ −1, dx ≔ 2}][a]
-- > listed(1) gives {"dx": 2, "dy": -1}

fn arithmetic(x) ↦
  let (r, s) ≔ ({a ≔ x, b ≔ ([1, 2], 3)}, {b ≔ (2, 1), a ≔ 4}) in
  (r − 2 · s, max(−r, −2), r > s, (x, 1) / (2, 4), sqrt((4, 9))²)
-- > arithmetic(1) gives ({"a": -7, "b": ([-3, -2], 1)}, {"a": -1, "b": ([-1, -2], -2)}, {"a": 0, "b": ([0, 0], 1)}, (0.5, 0.25), (4, 9))

fn picked(x) ↦ let r ≔ {a ≔ x, b ≔ [−1, 1]} in if r > 0 then r else 9
-- > picked(0) gives {"a": 9, "b": [9, 1]}

fn gradient(w: {a: Tensor[N], b: Scalar}) ↦
  let loss ≔ sum(w.a²) · w.b in (w − 0.5 · ∂ loss / ∂ w, ∂ loss / ∂ w.b, ∂ {loss, twice ≔ 2 · w.b} / ∂ w)
-- > gradient({"a": [1, 2], "b": 3}) gives ({"a": [-2, -4], "b": 0.5}, 5, {"loss": {"a": [6, 12], "b": 5}, "twice": {"a": [0, 0], "b": 2}})

-- A number that is carried takes the form of what it becomes.
fn gathered(n) ↦
  (loop m ≔ 0 for t < n do m + {a ≔ t, v ≔ [1, 2]},
   loop m ≔ 0 for t < n do m + (t, 1),
   loop m ≔ 0 for t < n do if t > 0 then {a ≔ m.b, b ≔ m.b + 1} else m)
-- > gathered(3) gives ({"a": 3, "v": [3, 6]}, (3, 3), {"a": 1, "b": 2})
-- > gathered(0) gives ({"a": 0, "v": [0, 0]}, (0, 0), {"a": 0, "b": 0})

fn settled(x) ↦ fixedPoint(p ↦ {b ≔ min(p.a + 1, x), a ≔ p.b}, 0, 0)
-- > settled(3) gives {"b": 3, "a": 3}

-- Adam's first step moves each entry by the rate, against its gradient.
fn trained(n) ↦
  let (w, _) ≔ loop w ≔ {l ≔ ([1, −1], 2), b ≔ 0}, m ≔ (0, 0) for t < n do
    adamStep(w, ∂ sum((flattened(w) − 0.5)²) / ∂ w, m, t, 0.25) in round(100 · w)
-- > trained(1) gives {"l": ([75, -75], 175), "b": 25}

fn joined(m: Tensor[A, B], v: Tensor[N]) ↦
  let nest ≔ {m, rest ≔ (m[0, 0] > 0, v)} in
  let all ≔ flattened(nest) in (all, reshaped(10 · all, nest), zeros(nest), ones((v, m)))
-- > joined([[1, 2], [3, 4]], [5]) gives ([1, 2, 3, 4, 1, 5], {"m": [[10, 20], [30, 40]], "rest": (10, [50])}, {"m": zeros((2, 2)), "rest": (0, [0])}, ([1], ones((2, 2))))

fn unjoined(v: Tensor[N]) ↦ reshaped(v, {a ≔ 0, b ≔ [0, 0]})
-- > unjoined([1, 2, 3]) gives {"a": 1, "b": [2, 3]}
-- > unjoined([1, 2]) raises "has 2 entries for 3 places"

fn root(k) ↦ rootOf(p ↦ {a ≔ p.a + p.b − k, b ≔ p.a − 2 · p.b}, {a ≔ 0, b ≔ 0}, 1e-12)
-- > root(3) nears {"a": 2, "b": 1}

fn annotated(q: Tensor[S, A]): {best: Index[S], high: Mask[S]} ↦ {high ≔ most(q) > 4, best ≔ argmax(q)}
-- > annotated([[1, 3], [5, 4]]) gives {"best": int64([1, 0]), "high": bool_([0, 1])}

-- Unless it is annotated, a doorway's parameter has the fields that are read.
def speed(car) ≔ car.engine.power / car.mass
fn read(car, t) ↦ t · speed(car)
-- > read({"mass": 2, "engine": {"power": 6, "age": 1}, "colour": 0}, 5) gives 15
-- > batch read({"mass": [2, 3], "engine": {"power": 6}}, [[1], [2]]) gives [[3, 2], [6, 4]]

fn carried(s, n) ↦ loop s ≔ s for t < n do {x ≔ s.x + 1, y ≔ s.x}
-- > carried({"x": 1, "y": 9}, 0) gives {"x": 1, "y": 9}
-- > carried({"x": 1, "y": 9}, 2) gives {"x": 3, "y": 2}

fn either(c, a, b) ↦ let r ≔ if c then a else b in let r.n += 1 in r
-- > either(0, {"n": 1}, {"n": 5}) gives {"n": 6}

fn rowwise(data, i) ↦ (data[i].x, sum(row.y for row in data))
-- > rowwise({"x": [1, 2], "y": [3, 4]}, 1) gives (2, 7)

fn taken({w, b}, state) ↦ let (x, v) ≔ state in (w · x + b, v)
-- > taken({"w": 2, "b": 1}, (3, 4)) gives (7, 4)

-- A message shows a record, and a record of conditions names the field that fails.
fn bounded(s) ↦ require({x ≔ s.x < 3, y ≔ s.y < 3}, 1, "{} is too far", s)
-- > bounded({"x": 1, "y": 4}) raises "{x ≔ 1, y ≔ 4} is too far (in `y`)"
