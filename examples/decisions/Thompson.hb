-- Which of K coins comes up heads most often? The regret of a pull is how much less likely its
-- coin was to win than the best one.
open Prelude.Random

-- The total regret after each pull, of a player who picks coins by choose(wins, losses, seed).
def regrets(choose, odds: Tensor[K], pulls, seed) ≔
  let (wins, losses, forgone) ≔
    scan wins ≔ zeros(odds), losses ≔ zeros(odds) for t < pulls do
      let coin ≔ choose(wins, losses, subseed(seed, t, 0)) in
      let won ≔ uniform(seed, t, 1) < odds[coin] in
      let wins[coin] += won in
      let losses[coin] += 1 − won in
      (wins, losses, most(odds) − odds[coin])
  in cumulate(forgone)

-- Thompson sampling: draw each coin's odds from what is believed of them, and pull the best.
def sampled(wins: Tensor[K], losses, seed) ≔
  argmax(betaFrom(wins[k] + 1, losses[k] + 1, subseed(seed, k)) for k < K)

-- With chance 0.1 any coin, and otherwise the one whose odds are believed best.
def nearlyGreedy(wins: Tensor[K], losses, seed) ≔
  if uniform(seed, 0) < 0.1 then indexFrom(K, subseed(seed, 1))
  else argmax((wins + 1) / (wins + losses + 2))

fn thompson(odds, pulls, seed) ↦ regrets(sampled, odds, pulls, seed)

fn epsilonGreedy(odds, pulls, seed) ↦ regrets(nearlyGreedy, odds, pulls, seed)
