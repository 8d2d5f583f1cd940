open Prelude.Outcomes
open Prelude.Returns

fn advantages(rewards, values, nextValues, done, terminated, gamma, lam) ↦
  advantagesOf(rewards, values, nextValues, done, terminated, gamma, lam)

fn episode(chance, successor, reward, ends, pol, draws, start) ↦
  episodeFrom(chance, successor, reward, ends, pol, draws, start)

fn earned(chance, successor, reward, ends, pol, draws, start, gamma) ↦
  returnFrom(chance, successor, reward, ends, pol, draws, start, gamma)
