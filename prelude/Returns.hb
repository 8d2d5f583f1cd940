-- Returns and advantages: what followed each step of recorded experience.
--
-- The experience has T steps, and may hold many episodes one after another. Step t pays rewards[t].
-- done[t] says that an episode stopped there, for any reason, so no sum runs past it. terminated[t]
-- says that it ended for good. The difference matters when a sum is *bootstrapped*, which means
-- that it is finished with an estimate of what was still to come. values[t] is the estimate for the
-- state in which step t began, and nextValues[t] for the state to which it led. An episode that a
-- time limit cut short could have gone on, so its next value counts. After a termination the next
-- value counts as 0, even if it is NaN.
--
-- Time and memory are linear in T. For many runs at once, give the arguments batch axes.

-- The discounted sum of one episode's rewards: Σ gamma^t · rewards[t].
def returnOf(rewards: Tensor[T], gamma: Scalar): Scalar ≔
  einsum("t,t->", _discount(gamma)^range(T), rewards)

-- The reward to go: at each step, the discounted sum of the rest of its episode. It never
-- bootstraps, so an episode that is cut short at step T counts only the rewards up to there.
def episodeReturns(rewards: Tensor[T], done: Mask[T], gamma: Scalar): Tensor[T] ≔
  _summed(rewards, done, _discount(gamma))

-- Generalised advantage estimation: how much better each step turned out than its value predicted.
-- A step's TD error is reward + gamma · next value − value. Its advantage is the sum of the TD
-- errors in the rest of its episode, discounted by gamma · lam. lam = 0 trusts the estimates and
-- uses one TD error. lam = 1 trusts only the rewards, and is unbiased but noisy.
def advantagesOf(rewards: Tensor[T], values: Tensor[T], nextValues: Tensor[T], done: Mask[T],
                 terminated: Mask[T], gamma: Scalar, lam: Scalar): Tensor[T] ≔
  let surprises ≔ rewards + _discount(gamma) · ((¬terminated) · nextValues) − values in
  let decay ≔ require(0 ≤ lam ∧ lam ≤ 1, gamma · lam, "lam must be from 0 to 1, but is {}", lam) in
  _summed(surprises, done ∨ terminated, decay)

-- The λ-return, which is the value plus its advantage: the target towards which to train values.
def lambdaReturns(rewards: Tensor[T], values: Tensor[T], nextValues: Tensor[T], done: Mask[T],
                  terminated: Mask[T], gamma: Scalar, lam: Scalar): Tensor[T] ≔
  values + advantagesOf(rewards, values, nextValues, done, terminated, gamma, lam)

-- The n-step return: the next n rewards, or as many as there are before the episode or the arrays
-- end, plus the next value of the last of those steps. `values` is unused. It is a parameter so
-- that this can be called just as `lambdaReturns` is.
def stepReturns(rewards: Tensor[T], values: Tensor[T], nextValues: Tensor[T], done: Mask[T],
                terminated: Mask[T], gamma: Scalar, n: Scalar): Tensor[T] ≔
  let steps ≔ require(n ≥ 1 ∧ n = floor(n), min(n, T), "n must be a whole number from 1, but is {}", n) in
  let stops ≔ done ∨ terminated ∨ range(T) = T − 1 in
  let one ≔ (rewards, _discount(gamma) · ones(rewards), range(T)) in
  let (sum, discount, last) ≔ _lengthened(one, steps − 1, stops) in
  sum + discount · ((¬terminated) · nextValues)[last]

def _discount(gamma) ≔
  require(0 ≤ gamma ∧ gamma ≤ 1, gamma, "gamma must be from 0 to 1, but is {}", gamma)

-- sums[t] = x[t] + decay · sums[t + 1], or just x[t] at a stop, filled in from the last step.
def _summed(x: Tensor[T], stops, decay) ≔
  let (sums, later) ≔
    loop sums ≔ zeros(x), later ≔ 0 for k < T do
      let t ≔ T − 1 − k in
      let here ≔ if stops[t] then x[t] else x[t] + decay · later in
      let sums[t] ≔ here in
      (sums, here)
  in sums

-- Every step has a window: a sum of rewards, the discount after them, and the last step covered.
-- Add k steps to each window, in blocks that double each time, as one raises to a power by squaring.
def _lengthened(one, k, stops) ≔
  let (window, block, k) ≔
    loop window ≔ one, block ≔ one, k ≔ k while k > 0 do
      (if mod(k, 2) then _joined(stops, window, block) else window, _joined(stops, block, block),
       floor(k / 2))
  in window

def _joined(stops, window, block) ≔
  let (sum, discount, last) ≔ window in
  let (more, further, end) ≔ block in
  let next ≔ min(last + 1, rows(stops) − 1) in
  if stops[last] then window else (sum + discount · more[next], discount · further[next], end[next])
