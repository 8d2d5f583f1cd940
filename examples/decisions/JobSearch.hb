-- McCall's job search. A worker holds an offer of wage[s], and takes it for life, or else draws the
-- benefit and waits for another.
open Prelude.Worlds

def γ ≔ 0.99

def market(wage: Tensor[N], offered: Tensor[N], benefit) ≔
  raggedWorld(N, 2, (s, accepts) ↦ if accepts then 1 else N, (s, accepts, k) ↦
    if accepts then (1, s, wage[s] / (1 − γ), 1) else (offered[k], k, benefit, 0))

-- The worth of holding each offer, and the wage at which taking it is as good as waiting.
fn solved(wage, offered, benefit: Scalar) ↦
  let (v, accepts, bound) ≔ optimum(market(wage, offered, benefit), γ, 1e-7) in
  (v, (1 − γ) · (benefit + γ · sum(offered · v)))
