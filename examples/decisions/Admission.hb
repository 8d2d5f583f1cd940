-- A queue with room for so many customers. At each step one arrives, with chance `arrival`, or else
-- one is served. A customer who is admitted pays the fee, and each in the queue costs 1 a step.
open Prelude.Worlds

def queue(room, arrival, fee) ≔
  raggedWorld(room + 1, 2, (n, admits) ↦ if n + admits > room then 0 else 2, (n, admits, arrives) ↦
    if arrives then (arrival, n + admits, admits · fee − n, 0)
    else (1 − arrival, max(n − 1, 0), −n, 0))

-- The most that can be earned a step, and the length of queue at which to turn customers away.
fn solved(room: Scalar, arrival: Scalar, fee: Scalar): (Scalar, Index) ↦
  let (gain, bias, admits, bound) ≔ averageOptimum(queue(room, arrival, fee), 1e-9) in
  (gain, argmin(admits))
