-- A rollout that reads and writes the log a row at a time, and joins state and action into one
-- two-axis one-hot.

def hot(x, i) ≔ positions(x) = i
def rowOf(m, i) ≔ einsum("tc,t->c", m, hot(m, i))
def item(v, i) ≔ einsum("c->", v · hot(v, i))
def inverse(w, u) ≔ min(einsum("k,k->", ones(w), cumulate(w) ≤ u), rows(w) − 1)
def withRow(m, i, v) ≔ m + einsum("t,c->tc", hot(m, i), v)

def once(world, reward, π, luck, book, t) ≔
  let line ≔ rowOf(book, t) in
  let here ≔ hot(reward, item(line, 0)) in
  let chances ≔ einsum("sa,s->a", π, here) in
  let act ≔ hot(chances, inverse(chances, item(rowOf(luck, t), 0))) in
  let pair ≔ einsum("s,a->sa", here, act) in
  let there ≔ inverse(einsum("san,sa->n", world, pair), item(rowOf(luck, t), 1)) in
  let entries ≔ hot(line, 1) · einsum("a,a->", act, positions(act))
              + hot(line, 2) · einsum("sa->", reward · pair)
              + hot(line, 3) · there in
  withRow(withRow(book, t, entries), t + 1, hot(line, 0) · there)

def repeat(0, world, reward, π, luck, book) ≔ book
def repeat(k, world, reward, π, luck, book) ≔
  repeat(k − 1, world, reward, π, luck, once(world, reward, π, luck, book, rows(luck) − k))

fn simulate(world, reward, π, luck, book) ↦ repeat(rows(luck), world, reward, π, luck, book)
