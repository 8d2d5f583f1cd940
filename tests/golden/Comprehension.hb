-- The best of what is eaten now and what is kept, for each wealth and income.
fn backup(wealth: Tensor[N], income: Tensor[Y], later: Tensor[Y, N]) ↦
  [most(let eaten ≔ wealth[i] + income[j] − wealth[k] in
        if eaten > 0 then ln(eaten) + later[j, k] else −inf
        for k < N)
   for i < N, j < Y]

-- A sparse matrix, in compressed rows, times a vector.
fn multiplied(first: Index[S], count: Index[S], column: Index[E], entry: Tensor[E], v: Tensor[S]) ↦
  [sum(entry[first[s] + k] · v[column[first[s] + k]] for k < count[s]) for s < S]
