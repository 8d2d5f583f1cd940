-- Random numbers. The values are those of Java's SplittableRandom, and never change.

-- > published(0, 7, 2026) gives (7956156453446585, 1067217616574547, 6119448949112481, 0.9153980962857293)
fn published(a, b, c) ↦ (subseed(a), subseed(b, 3), subseed(c, 5, 1), uniform(b, 0))

-- > constant() gives (7956156453446585, 1067217616574547, 6119448949112481, 0.9153980962857293)
fn constant ↦ (subseed(0), subseed(7, 3), subseed(2026, 5, 1), uniform(7, 0))

-- > everywhere(7) gives (1067217616574547,) * 4
-- > batch everywhere([7, 7]) gives ([1067217616574547] * 2,) * 4
fn everywhere(seed: Scalar) ↦
  (subseed(seed, range(4))[3], [subseed(seed, i) for i < 4][3], uniform(seed, 3) · 2^53,
   loop h ≔ 0 for t < 4 do subseed(seed, t))

-- > whole(2**53) gives 1
-- > whole(2**53 + 2) raises "whole numbers from 0 to 2^53"
-- > whole(-1) raises "not -1"
-- > whole(0.5) raises "not 0.5"
-- > whole(nan) raises "not nan"
-- > whole(inf) raises "not inf"
fn whole(x) ↦ uniform(1, x) < 1
