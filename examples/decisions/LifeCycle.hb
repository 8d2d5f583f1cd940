-- A life of T years. Each year a person with wealth a[i], e years of experience and the wage shock
-- z[j] chooses whether to work (d), with logit tastes, and how much to consume. Work costs χ, and
-- κ more after a year without (l = 0).
open Prelude.Calculus
open Prelude.Markov
open Prelude.Trajectories

def usual ≔ {β ≔ 0.96, R ≔ 1.03, σ ≔ 0.2, χ ≔ 1, κ ≔ 0.3}
def cashOf(wealth, z, e, d, θ) ≔ θ.R · wealth + (if d then exp(z + 0.05 · e) else 0.3)
def edge(resting, working, l, θ) ≔ (working − resting − θ.κ · (1 − l)) / θ.σ

fn shocks(n ≔ 5, ρ ≔ 0.9, σ ≔ 0.15) ↦ rouwenhorst(n, ρ, σ)

-- The consumption c and the worth w of each choice, indexed [year, d, e, j, i].
fn solved(a: Tensor[N], z: Tensor[Z], p: Tensor[Z, Z], E, T, θ ≔ usual) ↦
  let (v, plan) ≔ scan v ≔ [ln(1 + a) for l < 2, e < E, j < Z] for t < T do
    let later ≔ [p @ v[d, min(e + d, E − 1)] for d < 2, e < E] in
    let (c, w) ≔ [let cash ≔ cashOf(a[i], z[j], e, d, θ) in
                  bestBetween(c ↦ ln(c) − θ.χ · d + θ.β · interpolated(a, later[d, e, j], cash − c),
                              1e-6, cash, 1e-6) for d < 2, e < E, j < Z, i < N] in
    ([w[0] + θ.σ · softplus(edge(w[0], w[1], l, θ)) for l < 2], {c, w})
  in reversed(plan)

-- One life under a plan, from no wealth and the middle shock. A vector of seeds gives a panel.
fn lived(a, z: Tensor[Z], p, plan: {c: Tensor[T, 2, E, Z, N], w: Tensor[T, 2, E, Z, N]}, seed,
         θ ≔ usual) ↦
  let (wealth, e, j, l, years) ≔ scan wealth ≔ 0, e ≔ 0, j ≔ floor(Z / 2), l ≔ 0 for t < T do
    let at(table, d) ≔ interpolated(a, table[t, d, e, j], wealth) in
    let d ≔ uniform(seed, t, 0) < sigmoid(edge(at(plan.w, 0), at(plan.w, 1), l, θ)) in
    (max(cashOf(wealth, z[j], e, d, θ) − at(plan.c, d), 0), min(e + d, E − 1),
     sampledFrom(p[j], uniform(seed, t, 1)), d, {wealth, works ≔ d, c ≔ at(plan.c, d)})
  in years
