-- Gradients that scatter: a matrix of ratings is fitted by a vector for each user and each item.

def error(p, user, item, rating) ≔ p.users[user] @ p.items[item] − rating
def start(users, items, width, seed) ≔
  {users ≔ [uniform(seed, 0, u, k) / 4 for u < users, k < width],
   items ≔ [uniform(seed, 1, i, k) / 4 for i < items, k < width]}

-- Each step reads every rating.
fn whole(data: {user: Index[N], item: Index[N], rating: Tensor[N]}, users, items, width, steps, seed) ↦
  loop p ≔ start(users, items, width, seed) for t < steps do
    let loss ≔ sum(error(p, row.user, row.item, row.rating)² for row in data) in
    p − 0.001 · ∂ loss / ∂ p

-- Each step reads a minibatch.
fn minibatches(data: {user: Index[N], item: Index[N], rating: Tensor[N]}, users, items, width, steps,
               seed: Scalar, size ≔ 64) ↦
  loop p ≔ start(users, items, width, seed) for t < steps do
    let batch ≔ data[floor(N · uniform(seed, 2, t, range(size)))] in
    let loss ≔ sum((sum(p.users[batch.user] · p.items[batch.item]) − batch.rating)²) in
    p − 0.001 · ∂ loss / ∂ p

-- Each step reads one rating.
fn singly(data: {user: Index[N], item: Index[N], rating: Tensor[N]}, users, items, width, seed) ↦
  loop p ≔ start(users, items, width, seed) for {user, item, rating} in data do
    let loss ≔ error(p, user, item, rating)² in
    p − 0.001 · ∂ loss / ∂ p
