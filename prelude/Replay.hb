-- Episodes, frame stacks, slices, returns and priorities in a replay buffer, by row number.
--
-- A buffer is a ring of T rows, one for each step: row 0 comes after row T − 1. `done[t]` says that
-- an episode ended at row t. `cursor` is the row written last, or −1 if that is not known. The row
-- after it holds the oldest step, not the next one, so the cursor ends an episode just as a flag
-- does. A buffer that is not yet full is the ring of its written rows, `done[range(cursor + 1)]`.
--
-- Parallel environments have a *lane* each, so their flags are done[T, L]. A step is then a row in
-- `ids` with its lane in `lanes`, and `cursors[L]` comes from `cutRows`.
--
-- Nothing here reads an observation. Index your own tables with the rows that come back.

-- The row that ends an episode even without a flag, or −1 if there is none. That is the cursor, if
-- it is known. A ring with no cursor and no flag is one episode, which ends at its last row.
def cutRow(done: Mask[T], cursor: Scalar): Index ≔
  let known ≔ _cursorIn(done, cursor) in
  if known ≥ 0 then known else if sum(done) > 0 then −1 else T − 1

-- The `cutRow` of each lane.
def cutRows(done: Mask[T, L], cursor: Scalar): Index[L] ≔
  let known ≔ _cursorIn(done, cursor) in
  if known ≥ 0 then known else if einsum("tl->l", done) > 0 then −1 else T − 1

-- The first row, last row and length of every episode, in order of last row. An episode that wraps
-- round the ring starts at a higher row than it stops.
def episodeBounds(done: Mask[T], cursor: Scalar): (Index[E], Index[E], Index[E]) ≔
  let stops ≔ _flaggedAnd(done, cutRow(done, cursor)) in
  let before ≔ positions(stops) − 1 in
  -- The first episode follows the last one, round the ring.
  let last ≔ stops[rows(stops) − 1] in
  let starts ≔ _entries(stops + 1, before, _inRing(last + 1, done)) in
  (starts, stops, stops − _entries(stops, before, last − T))

-- `done` with a flag added at `cutRow`: exactly the rows at which episodes stop.
def episodeEnds(done: Mask[T], cursor: Scalar): Mask[T] ≔
  done ∨ positions(done) = cutRow(done, cursor)

-- `episodeBounds` for several lanes, each a ring of `steps` rows for one parallel environment.
-- `ends` is their `episodeEnds`, laid one after another. The first result is each episode's lane.
def laneBounds(ends: Mask[R], steps: Scalar): (Index[E], Index[E], Index[E], Index[E]) ≔
  let size ≔ _counted(steps) in
  let flat ≔ nonzero(ends) in
  let stops ≔ mod(flat, size) in
  let firstRow ≔ flat − stops in
  let lanes ≔ firstRow / size in
  let at ≔ positions(flat) in
  -- A lane's first episode follows its last one.
  let lasts ≔ nonzero(at = rows(flat) − 1 ∨ flat[min(at + 1, rows(flat) − 1)] ≥ firstRow + size) in
  let isFirst ≔ at = 0 ∨ flat[max(at − 1, 0)] < firstRow in
  let previous ≔ flat[if isFirst then lasts[lanes] else at − 1] − firstRow in
  let (starts, lengths) ≔ _spans(previous, stops, size) in
  require(rows(lasts) · size = R, (lanes, starts, stops, lengths),
          "{} rows are not lanes of {} with an end in each", R, size)

-- A stack is the n frames up to a row, oldest first. For each row in `ids`, this returns the row
-- that fills each slot, and a mask of the slots that fall before the episode began. Those slots
-- repeat its first row. Only n flags are read for a stack, however large the buffer. So if the
-- cursor is not known, and there may be no flag, pass `cutRow` as the cursor.
def stackRows(done: Mask[T], ids: Index[K], n: Scalar, cursor: Scalar): (Index[K, N], Mask[K, N]) ≔
  let newest ≔ _written(ids, T) in
  let padded ≔ _padding(done, newest, n, _cursorIn(done, cursor)) in
  (_inRing(_repeating(newest, padded), done), padded)

-- `stackRows` for parallel environments. Each stack stays in its lane.
def laneStackRows(done: Mask[T, L], ids: Index[K], lanes: Index[K], n: Scalar,
                  cursors: Index[L]): (Index[K, N], Mask[K, N]) ≔
  let newest ≔ _written(ids, T) in
  let window ≔ _inRing(_windows(newest, range(_counted(n))), done) in
  let padded ≔ _beforeAnEnd(_laneEnds(done, window, _lane(lanes, L), cursors)) in
  (_inRing(_repeating(newest, padded), done), padded)

-- Each step's number in a buffer of `size` rows and `count` lanes, counting along each row in turn.
def stepNumbers(ids: Index[K], lanes: Index[K], size: Scalar, count: Scalar): Index[K] ≔
  _written(ids, size) · count + _lane(lanes, count)

-- A mask of the padded slots in every step's stack. Here `done` is in order of time, not a ring.
def stackMask(done: Mask[T], n: Scalar): Mask[T, N] ≔
  _padding(done, positions(done), n, T − 1)

-- The step that fills each slot of every stack, where padding repeats the first real frame. Only
-- the number of padded slots in a stack matters. A step before the first is negative.
def repeatedRows(padded: Mask[T, N]): Index[T, N] ≔ _repeating(positions(padded), padded)

-- The step that fills each slot of every stack, where padding is left blank. A blank slot is
-- negative, so drop it with a mask, or pick the frames with `marked`, which gives zeros for it.
def blankedRows(padded: Mask[T, N]): Index[T, N] ≔
  if padded then −1 else _windows(positions(padded), _slots(padded))

-- The rows of one slice of `length` steps for each uniform draw. Every slice that lies within an
-- episode is equally likely: of the m rows where one can begin, u picks number floor(u · m).
def sliceRows(done: Mask[T], length: Scalar, draws: Tensor[K], cursor: Scalar): Index[K, L] ≔
  let (starts, stops, lengths) ≔ episodeBounds(done, cursor) in
  let (_, found, _) ≔ slicesAmong(zeros(starts), starts, lengths, T, length, draws, 0) in
  found

-- `sliceRows` among the episodes that `laneBounds` finds in rings of `size` rows. Slices are
-- counted lane by lane, and then by first row. With `pad`, an episode shorter than `length` has one
-- slice, which repeats its last row. The results are each slice's lane, its rows, and which of
-- those are real steps.
def slicesAmong(lanes: Index[E], starts: Index[E], lengths: Index[E], size: Scalar, length: Scalar,
                draws: Tensor[K], pad: Mask): (Index[K], Index[K, L], Mask[K, L]) ≔
  let steps ≔ _counted(length) in
  let room ≔ require(pad ∨ most(lengths) ≥ steps, max(lengths − steps + 1, pad),
                     "a slice of {} steps is longer than every episode: the longest has {}",
                     steps, most(lengths)) in
  let upTo ≔ cumulate(room) in
  let before ≔ upTo − room in
  let picked ≔ floor(_uniform(draws) · upTo[E − 1]) in
  let firsts ≔ _changes(lanes) in
  let lane ≔ _countUpTo(before[firsts], picked) − 1 in
  let first ≔ firsts[lane] in
  let last ≔ _entries(firsts, positions(firsts) + 1, E)[lane] − 1 in
  -- A lane's first episode may wrap, and then some of its slices begin at the highest rows of all.
  let wrapping ≔ (starts[first] + lengths[first] > size) · min(room[first], size − starts[first]) in
  let choice ≔ before[first] + mod(picked − before[first] + wrapping, upTo[last] − before[first]) in
  let episode ≔ _countUpTo(upTo, choice) in
  let slots ≔ range(steps) in
  let longest ≔ _beside(lengths[episode], slots) in
  let begins ≔ starts[episode] + choice − before[episode] in
  (lanes[first], mod(_beside(begins, slots) + min(slots, longest − 1), size), slots < longest)

-- The n-step return from each row in `ids`. Returns (sum, last, discount): the discounted sum of n
-- rewards, or of as many as the episode still has, the last row used, and the discount for that
-- row's successor. A learner's target is sum + discount · nextValue[last]. `terminated` marks the
-- episodes that ended for good, and makes the discount 0. An episode that only `done` or a cursor
-- cuts short keeps its discount.
def ringReturns(rewards: Tensor[T, L], done: Mask[T, L], terminated: Mask[T, L], ids: Index[K],
                lanes: Index[K], n: Scalar, gamma: Scalar,
                cursors: Index[L]): (Tensor[K], Index[K], Tensor[K]) ≔
  let (window, weights, last, discount) ≔
    returnWeights(done, terminated, ids, lanes, n, gamma, cursors) in
  (einsum("kn,kn,kn->k", weights > 0, weights, _inLanes(rewards, window, lanes)), last, discount)

-- `ringReturns`, without adding up the rewards. It gives the rows from each id on, and the weight
-- of each row's reward, which is 0 past the last row used.
def returnWeights(done: Mask[T, L], terminated: Mask[T, L], ids: Index[K], lanes: Index[K],
                  n: Scalar, gamma: Scalar,
                  cursors: Index[L]): (Index[K, N], Tensor[K, N], Index[K], Tensor[K]) ≔
  let (first, lane) ≔ (_written(ids, T), _lane(lanes, L)) in
  let decay ≔ require(0 ≤ gamma ∧ gamma ≤ 1, gamma,
                      "gamma must be from 0 to 1, but is {}", gamma) in
  let slots ≔ range(min(_counted(n), T)) in
  let window ≔ _inRing(_beside(first, slots) + slots, done) in
  let stops ≔ _laneEnds(done, window, lane, cursors) ∨ _inLanes(terminated, window, lane) in
  let further ≔ argmax(stops ∨ slots = rows(slots) − 1) in
  let last ≔ _inRing(first + further, done) in
  (window, (slots ≤ _beside(further, slots)) · decay^slots, last,
   (¬terminated[last, lane]) · decay^(further + 1))

-- Prioritised replay draws a row with a chance in proportion to its *mass*: its priority to the
-- power alpha, or 0 for a priority of 0, even where alpha is 0. Masses are refused if `size`
-- of them could overflow their sum.
def priorityMasses(priorities: Tensor[K], alpha: Scalar, size: Scalar): Tensor[K] ≔
  let given ≔ require(0 ≤ priorities ∧ priorities < inf, priorities,
                      "a priority must be finite and at least 0, but one is {}", priorities) in
  let masses ≔ (given > 0) · given^alpha in
  require((masses > 0 ∨ given = 0) ∧ masses · (2 · size) < inf, masses,
          "the priority {} to the power {} is too small or too large to add up", given, alpha)

-- The masses are the leaves of a tree, so that a draw or a change takes logarithmic time. Node 0 is
-- the root, and the B children of node g are nodes g · B + 1 to g · B + B. Two tables [G, B] have a
-- row for each node and an entry for each child. `sums` holds the total mass below the child, and
-- `lightest` the least mass there that is not 0, or inf. Returns G, and the leaf that holds row 0.
def treeShape(size: Scalar, branches: Scalar): (Index, Index) ≔
  let (leaves, fan) ≔ (_counted(size), _counted(branches − 1) + 1) in
  let (leaf, _) ≔
    loop first ≔ 1, width ≔ fan while width < leaves do (first + width, width · fan) in
  ((leaf − 1) / fan + ceil(leaves / fan), leaf)

-- Carries a change one level up the tree. Given some nodes of one level, in order, it returns their
-- parents and those parents' new entries. Each is added up afresh, so rounding never builds up.
def parentEntries(sums: Tensor[G, B], lightest: Tensor[G, B],
                  nodes: Index[K]): (Index[P], Tensor[P], Tensor[P]) ≔
  let above ≔ _parents(nodes, sums) in
  let parents ≔ above[_changes(above)] in
  (parents, sum(sums[parents]), least(lightest[parents]))

-- For each uniform draw u, the first row at which the running sum of the masses exceeds u times
-- their total, and its importance weight. That is (least mass / its mass)^beta, so at most 1, and
-- with beta = 1 it undoes the bias of drawing some rows more often than others.
def prioritisedRows(sums: Tensor[G, B], lightest: Tensor[G, B], draws: Tensor[K],
                    beta: Scalar): (Index[K], Tensor[K]) ≔
  let total ≔ cumulate(sums[0])[B − 1] in
  let shares ≔ require(total > 0, _uniform(draws) · total,
                       "no row can be drawn, as every priority is 0") in
  let power ≔ require(0 ≤ beta ∧ beta < inf, beta,
                      "beta must be finite and at least 0, but is {}", beta) in
  let (first, leaves, _) ≔ _descended(sums, shares) in
  let parents ≔ _parents(leaves, sums) in
  let masses ≔ sums[parents, leaves − 1 − parents · B] in
  -- The ratio itself could underflow.
  (leaves − first, exp(power · min(ln(least(lightest[0])) − ln(masses), 0)))

-- Go down to the child whose share of the mass holds `left`. `first` is the level's first node.
-- Rounding can leave `left` beyond the last share. Then the child taken is the one that completes
-- the total, which cannot be one of mass 0.
def _descended(sums: Tensor[G, B], shares: Tensor[K]) ≔
  loop first ≔ 0, nodes ≔ zeros(shares), left ≔ shares while first < G do
    let upTo ≔ cumulate(sums[nodes]) in
    let total ≔ einsum("kb,b->k", upTo, range(B) = B − 1) in
    let child ≔ sum(upTo ≤ _beside(left, range(B)) ∧ upTo < _beside(total, range(B))) in
    let passed ≔ (child > 0) · upTo[range(K), max(child − 1, 0)] in
    (first · B + 1, nodes · B + 1 + child, left − passed)

def _parents(nodes, sums: Tensor[G, B]) ≔ floor((nodes − 1) / B)

def _laneEnds(done, window, lanes, cursors) ≔
  _inLanes(done, window, lanes) ∨ window = _beside(cursors[lanes], _slots(window))

def _inLanes(table, window, lanes) ≔ table[window, _beside(lanes, _slots(window))]

-- `nonzero(done)` with `row` put in its place, unless it is −1 or there already. Merging into the
-- short list spares a pass over the whole buffer.
def _flaggedAnd(done, row) ≔
  let flagged ≔ nonzero(done) in
  let added ≔ row ≥ 0 ∧ ¬done[max(row, 0)] in
  let at ≔ range(rows(flagged) + added) in
  let new ≔ if added then row else rows(done) in
  max(_entries(flagged, at − 1, 0), min(_entries(flagged, at, new), new))

-- Where each run of equal entries begins, for entries from 0 up.
def _changes(x) ≔ nonzero(x ≠ _entries(x, positions(x) − 1, −1))

-- x[at], or `outside` where that is past either end.
def _entries(x, at, outside) ≔ einsum("e,ke->k", x − outside, marked(positions(x), at)) + outside

-- An episode starts on the row after the previous one stopped.
def _spans(previous, stops, size) ≔
  (if previous < size − 1 then previous + 1 else 0, stops − previous + (stops ≤ previous) · size)

def _padding(done, ids, n, cursor) ≔
  let window ≔ _inRing(_windows(ids, range(_counted(n))), done) in
  _beforeAnEnd(done[window] ∨ window = cursor)

-- A slot is padding if an episode ends at it or at a later one. The newest slot does not count:
-- that end is the stack's own.
def _beforeAnEnd(ends: Mask[K, N]) ≔
  let slots ≔ range(N) in
  slots < _beside(most((ends ∧ slots < N − 1) · (slots + 1)), slots)

def _repeating(ids, padded: Mask[K, N]) ≔
  let slots ≔ range(N) in
  let firstReal ≔ min(sum(padded), N − 1) in
  _beside(ids, slots) − (N − 1) + max(slots, _beside(firstReal, slots))

def _windows(ids, slots) ≔ _beside(ids, slots) + (slots − (rows(slots) − 1))

-- How many entries of `ordered` are at most each x. That count is from `low` to `low + width`.
def _countUpTo(ordered: Tensor[E], x) ≔
  let (count, _) ≔
    loop low ≔ zeros(x), width ≔ E while width ≥ 1 do
      let half ≔ ceil(width / 2) in
      (low + (ordered[low + half − 1] ≤ x) · half, width − half) in
  count

def _slots(padded: Tensor[K, N]) ≔ range(N)

-- x[k] in every column of row k. On NumPy, broadcasting with this is quicker than `for`.
def _beside(x, columns) ≔ einsum("k,n->kn", x, ones(columns))

def _inRing(ids, done) ≔ mod(ids, max(rows(done), 1))

-- Passing a number through `range` tells the compiler that it is whole.
def _counted(n) ≔
  max(rows(range(require(n ≥ 1 ∧ n = floor(n), n, "{} is not a count of steps from 1 up", n))), 1)

def _written(ids, size) ≔
  require(0 ≤ ids ∧ ids < size ∧ ids = floor(ids), ids,
          "row {} was never written: the buffer holds rows 0 to {}", ids, size − 1)

def _lane(lanes, count) ≔
  require(0 ≤ lanes ∧ lanes < count ∧ lanes = floor(lanes), lanes,
          "there is no lane {}: the buffer has lanes 0 to {}", lanes, count − 1)

def _uniform(draws) ≔ require(0 ≤ draws ∧ draws < 1, draws, "the draw {} is outside [0, 1)", draws)

def _cursorIn(done, cursor) ≔
  rows(range(require(−1 ≤ cursor ∧ cursor < rows(done) ∧ cursor = floor(cursor), cursor + 1,
                     "the cursor {} is not one of {} rows", cursor, rows(done)))) − 1
