-- Stock that keeps for M days, the oldest sold first (De Moor and others, 2022). A state's digits in
-- base n count the units of each age, and the digit worth place[0] expires tonight. An order arrives
-- tomorrow. No table of outcomes is ever built.
open Prelude.Worlds

def shop(demand: Tensor[D], place: Tensor[M], n) ≔
  worldOf(n · place[M − 1], n, D, (s, order, d) ↦
    let stock ≔ mod(floor(s / place), n) in
    let left ≔ min(stock, max(cumulate(stock) − d, 0)) in
    let (short, wasted, held) ≔ (max(d − sum(stock), 0), left[0], sum(left) − left[0]) in
    (demand[d], sum(left[k + 1] · place[k] for k < M − 1) + order · place[M − 1],
     −(3 · order + 5 · short + 7 · wasted + held), 0))

-- The worth of each stock, the best order, and a bound on the error of the first.
fn solved(demand, place, n: Scalar, tol) ↦ optimum(shop(demand, place, n), 0.99, tol)
