-- Blackjack by Monte Carlo with exploring starts (Sutton and Barto, example 5.3), from an endless
-- deck. A hand is {total, soft}, and is soft if it counts an ace as 11.
--
-- Tables are indexed [soft, total − 12, dealer's card − 1], since below 12 a hit cannot hurt.
open Prelude.Random

-- An ace is 1, and the court cards are 10.
def cardFrom(seed) ≔ min(1 + indexFrom(13, seed), 10)

-- A hand with one more card. An ace counts 11 for as long as that does not pass 21.
def dealt({total, soft}, card) ≔
  let low ≔ total − 10 · soft + card in
  let soft ≔ (soft ∨ card = 1) ∧ low ≤ 11 in
  {total ≔ low + 10 · soft, soft}

-- The total of a hand that takes cards while wants(hand, cards taken) holds.
def finished(hand, wants, seed) ≔
  let {total} ≔
    loop hand ≔ hand for n < 21 while hand.total ≤ 21 ∧ wants(hand, n) do
      dealt(hand, cardFrom(subseed(seed, n)))
  in total

-- What one game pays, if the player first sticks (0) or hits (1), and then follows `hits`.
def paid(hits, hand, showing, first, seed) ≔
  let follows({total, soft}, n) ≔ if n = 0 then first else hits[soft, total − 12, showing − 1] in
  let player ≔ finished(hand, follows, subseed(seed, 0)) in
  let shown ≔ dealt({total ≔ 0, soft ≔ 0}, showing) in
  let dealer ≔ finished(shown, (hand, n) ↦ hand.total < 17, subseed(seed, 1)) in
  if player > 21 then −1 else if dealer > 21 then 1 else sign(player − dealer)

-- The mean pay of each first action in each state. Every state plays on the same cards, so luck
-- mostly cancels when they are compared.
def actionValues(hits, games, seed) ≔
  [sum(paid(hits, {total, soft}, showing, first, subseed(seed, game)) for game < games) / games
   for soft < 2, 12 ≤ total < 22, 1 ≤ showing < 11, first < 2]

-- Begin by hitting below 20. In each round, estimate the action values, and then act on them.
-- Returns where to hit, and the value of each state.
fn learned(rounds, games, seed) ↦
  loop hits ≔ [total < 20 for soft < 2, 12 ≤ total < 22, 1 ≤ showing < 11], v ≔ 0
  for n < rounds do
    let q ≔ actionValues(hits, games, subseed(seed, n)) in
    (argmax(q), most(q))
