open Prelude.Worlds

fn sparse(counts, chance, successor, reward, ends, gamma, tol) ↦
  optimum(sparseWorld(counts, chance, successor, reward, ends), gamma, tol)

fn dense(p, r, gamma, tol) ↦ optimum(denseWorld(p, r), gamma, tol)
