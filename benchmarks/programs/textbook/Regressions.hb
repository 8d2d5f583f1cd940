-- Regression inside a loop: Longstaff and Schwartz's price of an American put, and least-squares
-- policy iteration.
open Prelude.Multivariate

def usual ≔ {strike ≔ 1.1, discount ≔ 0.999}

-- prices[t, i] is the price on path i at date t. The fit reads only the paths that are in the money.
fn put(prices: Tensor[T, N], terms ≔ usual) ↦
  let paid(t) ≔ max(terms.strike − prices[t], 0) in
  let cash ≔ loop cash ≔ paid(T − 1) for 1 ≤ back < T do
    let t ≔ T − 1 − back in
    let later ≔ terms.discount · cash in
    let x ≔ [(paid(t)[i] > 0) · (prices[t, i] − 1)^k for i < N, k < 4] in
    if paid(t) > 0 ∧ paid(t) > fitted(x, later) then paid(t) else later
  in mean(cash)

fn putBySums(prices: Tensor[T, N], terms ≔ usual) ↦
  let basis(s) ≔ [1, s − 1, (s − 1)², (s − 1)³] in
  let cash ≔ loop cash ≔ max(terms.strike − prices[T − 1], 0) for 1 ≤ back < T do
    let s ≔ prices[T − 1 − back] in
    let later ≔ terms.discount · cash in
    let a ≔ sum(outer(basis(s[i]), basis(s[i])) for i < N if s[i] < terms.strike) in
    let b ≔ sum(basis(s[i]) · later[i] for i < N if s[i] < terms.strike) in
    let β ≔ solve(a, b) in
    [let paid ≔ terms.strike − s[i] in
     if paid > 0 ∧ paid > basis(s[i]) @ β then paid else later[i] for i < N]
  in mean(cash)

-- Each of the actions has K radial features of a state from 0 to 1.
fn lspi(s: Tensor[N], a: Index[N], r: Tensor[N], s': Tensor[N], centres: Tensor[K], actions, rounds) ↦
  let bumps(x) ≔ exp(−(K · (x − centres))² / 2) in
  let features(x, action) ≔ flattened([(b = action) · bumps(x) for b < actions]) in
  let φ ≔ [features(s[n], a[n]) for n < N] in
  loop w ≔ [0 for f < actions · K] for round < rounds do
    let greedy(x) ≔ argmax(shaped(w, actions, K) @ bumps(x)) in
    let φ' ≔ [features(x, greedy(x)) for x in s'] in
    solve(transpose(φ) @ (φ − 0.9 · φ'), r @ φ)
