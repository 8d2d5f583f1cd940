open Prelude.Random

fn plain(seed: Scalar) ↦ (uniform(seed, range(3)), subseed(seed, 1, 2), indexFrom(7, seed), shuffled(5, seed))

fn continuous(seed: Scalar) ↦
  (normalFrom(seed), exponentialFrom(2, seed), gammaFrom(0.4, seed), betaFrom(2, 3, seed),
   dirichletFrom([1, 2, 3], seed))

fn counted(seed: Scalar) ↦
  (poissonFrom(3, seed), poissonFrom(80, seed), binomialFrom(9, 0.3, seed), binomialFrom(900, 0.3, seed))
