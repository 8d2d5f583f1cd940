-- Ways to choose actions from their values.
--
-- q[s, a] estimates the worth of action a in state s, and a policy pol[s, a] gives the chance of
-- taking it. Always taking what looks best never corrects a wrong estimate, so a learner must also
-- explore. It can do so at random (`exploring`), by favouring higher values (`softened`), or where
-- it knows least (`confident`). Or it can learn the policy itself, by following the gradient that
-- `scoreOf` gives.
--
-- A value of −inf forbids an action, and no policy gives it any chance. Asking for a policy in a
-- state whose every action is forbidden is an error.
--
-- hs[N, S] and ha[N, A] are N states and actions as one-hots: `marked(stateIds(q), states)` and
-- `marked(actionIds(q), actions)`. They compile to indexing, and are never built.

-- The state numbers 0 … S − 1.
def stateIds(q: Tensor[S, A]): Tensor[S] ≔ positions(q)

-- The action numbers 0 … A − 1.
def actionIds(q: Tensor[S, A]): Tensor[A] ≔ range(A)

-- The maximum of each row: what each state is worth to a greedy policy.
def rowMost(q: Tensor[S, A]): Tensor[S] ≔ most(q)

-- x with each zero replaced by 1, for use as a denominator.
def safe(x) ≔ if x = 0 then 1 else x

-- The policy that takes the best action. Equal maxima share the chance.
def greedyOf(q: Tensor[S, A]): Tensor[S, A] ≔ _shares(q = _across(_best(q), q))

-- The ε-greedy policy: with chance eps any allowed action, and otherwise the best.
def exploring(q: Tensor[S, A], eps: Scalar): Tensor[S, A] ≔
  require(0 ≤ eps ∧ eps ≤ 1,
          (1 − eps) · greedyOf(q) + (q ≠ −inf) · _across(eps / sum(q ≠ −inf), q),
          "eps must be from 0 to 1, but is {}", eps)

-- The softmax policy, with chances in proportion to exp(q / temperature). It is greedy at
-- temperature 0 and tends to uniform as that rises. Each row's maximum is taken off first, so
-- nothing overflows.
def softened(q: Tensor[S, A], temperature: Scalar): Tensor[S, A] ≔
  let best ≔ frozen(_across(_best(q), q)) in
  let gap ≔ (q − best) / abs(temperature) in
  -- The best action's gap is NaN at temperature 0, or if its value is inf.
  let weights ≔ if q = best ∧ gap ≠ 0 then 1 else (q ≠ −inf) · exp(gap) in
  require(temperature ≥ 0, _shares(weights),
          "the temperature must be at least 0, but is {}", temperature)

-- UCB1 scores: q plus c times a bonus that shrinks as an action's count grows. An allowed action
-- that has never been tried scores inf. Pass them to `greedyOf`.
def confident(q: Tensor[S, A], c: Scalar, counts: Tensor[S, A]): Tensor[S, A] ≔
  if q = −inf then q
  else if counts = 0 then inf
  else q + c · sqrt(_across(ln(sum(counts)), q) / counts)

-- The gradient, in theta, of Σ ln pol[s, a] over N steps, where pol is `softened(theta, 1)`: the
-- direction that makes those actions likelier. For REINFORCE, scale each row of ha by its return.
def scoreOf(theta: Tensor[S, A], hs: Tensor[N, S], ha: Tensor[N, A]): Tensor[S, A] ≔
  let pol ≔ softened(einsum("ns,ns,sa->na", hs ≠ 0, hs, theta), 1) in
  einsum("ns,na->sa", hs, ha − _across(sum(ha), ha) · pol)

def _best(q) ≔ require(most(q) ≠ −inf, most(q), "row {} of q has no allowed action", positions(q))

-- The matrix shaped as `like` whose row s is all x[s].
def _across(x, like: Tensor[S, A]) ≔ [x[s] for s < S, a < A]

def _shares(weights) ≔ weights / _across(sum(weights), weights)
