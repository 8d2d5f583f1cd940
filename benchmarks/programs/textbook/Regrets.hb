-- Counterfactual regret minimisation for Kuhn poker with n cards, and regret matching in a matrix
-- game. A player decides at four histories: the start, after a pass, after a bet, and after a pass
-- and a bet. Action 0 passes or folds, and action 1 bets or calls.
open Prelude.Trajectories

def matched(regrets: Tensor[A]) ≔
  let positive ≔ max(regrets, 0) in
  if sum(positive) > 0 then positive / sum(positive) else ones(regrets) / A

-- The regrets of one deal at each history, given the strategies σ[history, action] there.
def regretsOf(σ, showdown) ≔
  let facing ≔ [−1, 2 · showdown] in
  let called ≔ [1, 2 · showdown] in
  let passed ≔ [showdown, σ[3] @ facing] in
  let first ≔ [σ[1] @ passed, σ[2] @ called] in
  [first − σ[0] @ first, σ[0, 0] · (σ[1] @ passed − passed), σ[0, 1] · (σ[2] @ called − called),
   σ[1, 1] · (facing − σ[3] @ facing)]

-- Every deal in each round. It gives the sums of the strategies.
fn vanilla(n, rounds) ↦
  let blank ≔ [0 for h < 4, card < n, a < 2] in
  let (regrets, sums) ≔ loop regrets ≔ blank, sums ≔ blank for t < rounds do
    let σ ≔ [matched(regrets[h, card]) for h < 4, card < n] in
    let dealt(i, j) ≔ regretsOf([σ[0, i], σ[1, j], σ[2, j], σ[3, i]], sign(i − j)) in
    let ofFirst ≔ [sum(dealt(i, j) for j < n if j ≠ i) for i < n] in
    let ofSecond ≔ [sum(dealt(i, j) for i < n if i ≠ j) for j < n] in
    (regrets + [ofFirst[:, 0], ofSecond[:, 1], ofSecond[:, 2], ofFirst[:, 3]],
     sums + [(if h = 3 then σ[0, card, 0] else 1) · σ[h, card] for h < 4, card < n])
  in sums

-- One deal in each round, drawn by chance.
fn sampled(n, rounds, seed) ↦
  let blank ≔ [0 for h < 4, card < n, a < 2] in
  (loop learnt ≔ {regrets ≔ blank, sums ≔ blank} for t < rounds do
     let i ≔ floor(n · uniform(seed, t, 0)) in
     let j ≔ mod(i + 1 + floor((n − 1) · uniform(seed, t, 1)), n) in
     let cards ≔ [i, j, j, i] in
     let σ ≔ [matched(learnt.regrets[h, cards[h]]) for h < 4] in
     let learnt.regrets[range(4), cards] += regretsOf(σ, sign(i − j)) in
     let learnt.sums[range(4), cards] += [σ[0], σ[1], σ[2], σ[0, 0] · σ[3]] in
     learnt).sums

-- Two players of a zero-sum game draw their actions. It gives the first one's mean strategy.
fn selfPlay(payoff: Tensor[A, B], rounds, seed) ↦
  let (mine, theirs, total) ≔
    loop mine ≔ [0 for a < A], theirs ≔ [0 for b < B], total ≔ 0 for t < rounds do
      let a ≔ sampledFrom(matched(mine), uniform(seed, t, 0)) in
      let b ≔ sampledFrom(matched(theirs), uniform(seed, t, 1)) in
      (mine + payoff[:, b] − payoff[a, b], theirs − payoff[a] + payoff[a, b], total + matched(mine))
  in total / rounds
