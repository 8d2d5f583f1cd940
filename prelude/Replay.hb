-- Episodes, frame stacks and slices in a replay buffer, found as row numbers.
--
-- A buffer is a ring of T rows, one for each step: row 0 comes after row T − 1. `done[t]` says that
-- an episode ended at row t. `cursor` is the row written last, or −1 if that is not known. The row
-- after it holds the oldest step, not the next one, so the cursor ends an episode just as a flag
-- does. A buffer that is not yet full is the ring of its written rows, `done[range(cursor + 1)]`.
--
-- Nothing here reads an observation. Index your own tables with the rows that come back.

-- The row that ends an episode whatever its flag says, or −1 if there is none. It is the cursor
-- where that is known. A ring with neither cursor nor flag is one episode, cut at its last row.
def cutRow(done: Mask[T], cursor: Scalar): Index ≔
  let known ≔ _cursorIn(done, cursor) in
  if known ≥ 0 then known else if einsum("t->", done) > 0 then −1 else rows(done) − 1

-- The first row, last row and length of every episode, in order of last row. An episode that wraps
-- round the ring starts at a higher row than it stops.
def episodeBounds(done: Mask[T], cursor: Scalar): (Index[E], Index[E], Index[E]) ≔
  let stops ≔ _flaggedAnd(done, cutRow(done, cursor)) in
  let before ≔ positions(stops) − 1 in
  -- The first episode follows the last one, round the ring.
  let last ≔ stops[rows(stops) − 1] in
  let starts ≔ _entries(stops + 1, before, _inRing(last + 1, done)) in
  (starts, stops, stops − _entries(stops, before, last − rows(done)))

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
  require(rows(lasts) · size = rows(ends), (lanes, starts, stops, lengths),
          "{} rows are not lanes of {} with an end in each", rows(ends), size)

-- A stack shows the n frames up to a row, oldest first. For each row in `ids`, this gives the row
-- that fills each slot, and which slots are padding because they fall before the episode began.
-- Those repeat its first row. Only n flags are read for a stack, however large the buffer, so with
-- no cursor and perhaps no flag, pass `cutRow` as the cursor.
def stackRows(done: Mask[T], ids: Index[K], n: Scalar, cursor: Scalar): (Index[K, N], Mask[K, N]) ≔
  let newest ≔ require(0 ≤ ids ∧ ids < rows(done) ∧ ids = floor(ids), ids,
                       "row {} was never written: the buffer holds rows 0 to {}",
                       ids, rows(done) − 1) in
  let padded ≔ _padding(done, newest, n, _cursorIn(done, cursor)) in
  (_inRing(_repeating(newest, padded), done), padded)

-- Which slots are padding in the stack of every step, where `done` is in order of time and no ring.
def stackMask(done: Mask[T], n: Scalar): Mask[T, N] ≔
  _padding(done, positions(done), n, rows(done) − 1)

-- The step that fills each slot of every stack, where padding repeats the first real frame. Only
-- the number of padded slots in a stack matters. A step before the first is negative.
def repeatedRows(padded: Mask[T, N]): Index[T, N] ≔ _repeating(positions(padded), padded)

-- The step that fills each slot of every stack, where padding is left blank. A blank slot is
-- negative, so indexing frames with it gives zeros.
def blankedRows(padded: Mask[T, N]): Index[T, N] ≔
  if padded then −1 else _windows(positions(padded), _slots(padded))

-- The rows of one slice of `length` steps for each uniform draw. Every slice that lies within an
-- episode is equally likely: of the m rows where one can begin, u picks number floor(u · m).
def sliceRows(done: Mask[T], length: Scalar, draws: Tensor[K], cursor: Scalar): Index[K, L] ≔
  let steps ≔ _counted(length) in
  let (starts, stops, lengths) ≔ episodeBounds(done, cursor) in
  let room ≔ require(most(lengths) ≥ steps, max(lengths − steps + 1, 0),
                     "a slice of {} steps is longer than every episode: the longest has {}",
                     steps, most(lengths)) in
  let upTo ≔ cumulate(room) in
  let choices ≔ upTo[rows(upTo) − 1] in
  let u ≔ require(0 ≤ draws ∧ draws < 1, draws, "the draw {} is outside [0, 1)", draws) in
  -- The first episode may wrap, and then some of its slices begin at the highest rows of all.
  let wrapping ≔ (starts[0] > stops[0]) · min(room[0], rows(done) − starts[0]) in
  let choice ≔ mod(floor(u · choices) + wrapping, choices) in
  let episode ≔ _countUpTo(upTo, choice, zeros(choice), rows(upTo)) in
  let first ≔ starts[episode] + choice − (upTo[episode] − room[episode]) in
  _inRing(_beside(first, range(steps)) + range(steps), done)

-- `nonzero(done)` with `row` put in its place, unless it is −1 or there already. Merging into the
-- short list spares a pass over the whole buffer.
def _flaggedAnd(done, row) ≔
  let flagged ≔ nonzero(done) in
  let added ≔ row ≥ 0 ∧ ¬done[max(row, 0)] in
  let at ≔ range(rows(flagged) + added) in
  let new ≔ if added then row else rows(done) in
  max(_entries(flagged, at − 1, 0), min(_entries(flagged, at, new), new))

-- x[at], or `outside` where that is past either end.
def _entries(x, at, outside) ≔ einsum("e,ke->k", x − outside, marked(positions(x), at)) + outside

-- An episode starts on the row after the previous one stopped.
def _spans(previous, stops, size) ≔
  (if previous < size − 1 then previous + 1 else 0, stops − previous + (stops ≤ previous) · size)

-- A slot is padding if an episode ends at it or at a later one. The newest slot does not count:
-- that end is the stack's own.
def _padding(done, ids, n, cursor) ≔
  let slots ≔ range(_counted(n)) in
  let window ≔ _inRing(_windows(ids, slots), done) in
  let ended ≔ (done[window] ∨ window = cursor) ∧ slots < rows(slots) − 1 in
  slots < _beside(most(ended · (slots + 1)), slots)

def _repeating(ids, padded) ≔
  let slots ≔ _slots(padded) in
  let firstReal ≔ min(einsum("kn->k", padded), rows(slots) − 1) in
  _beside(ids, slots) − (rows(slots) − 1) + max(slots, _beside(firstReal, slots))

def _windows(ids, slots) ≔ _beside(ids, slots) + (slots − (rows(slots) − 1))

-- How many entries of `sorted` are at most each x, by bisection. It is from `low` to `low + width`.
def _countUpTo(sorted, x, low, width) ≔
  if width < 1 then low
  else
    let half ≔ floor((width + 1) / 2) in
    _countUpTo(sorted, x, low + (sorted[low + half − 1] ≤ x) · half, width − half)

def _slots(padded) ≔ positions(einsum("kn->n", padded))

-- x[k] in every column of row k.
def _beside(x, columns) ≔ einsum("k,n->kn", x, ones(columns))

def _inRing(ids, done) ≔ mod(ids, max(rows(done), 1))

-- Passing a number through `range` tells the compiler that it is whole.
def _counted(n) ≔
  max(rows(range(require(n ≥ 1 ∧ n = floor(n), n, "{} is not a count of steps from 1 up", n))), 1)

def _cursorIn(done, cursor) ≔
  rows(range(require(−1 ≤ cursor ∧ cursor < rows(done) ∧ cursor = floor(cursor), cursor + 1,
                     "the cursor {} is not one of {} rows", cursor, rows(done)))) − 1
