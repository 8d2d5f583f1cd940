-- What `hilbertc.replay` calls. `make replay` compiles this file into _generated.py.
open Prelude.Replay

fn laneCuts(done: Mask[T, L], cursor) ↦ cutRows(done, cursor)
fn bounds(done: Mask[T], cursor) ↦ episodeBounds(done, cursor)
fn flagged(done: Mask[T]): Index[E] ↦ nonzero(done)
fn boundsByLane(ends: Mask[R], steps) ↦ laneBounds(ends, steps)
fn stacks(done: Mask[T], ids, n, cursor) ↦ stackRows(done, ids, n, cursor)
fn laneStacks(done: Mask[T, L], ids, lanes, n, cursors) ↦
  laneStackRows(done, ids, lanes, n, cursors)
fn padding(done: Mask[T], n) ↦ stackMask(done, n)
fn repeated(padded: Mask[T, N]) ↦ repeatedRows(padded)
fn blanked(padded: Mask[T, N]) ↦ blankedRows(padded)
fn slices(lanes, starts, lengths, size, length, draws, pad) ↦
  slicesAmong(lanes, starts, lengths, size, length, draws, pad)
fn returns(done: Mask[T, L], terminated: Mask[T, L], ids, lanes, n, gamma, cursors) ↦
  returnWeights(done, terminated, ids, lanes, n, gamma, cursors)
fn tree(size, branches) ↦ treeShape(size, branches)
fn leaves(ids, lanes, priorities, alpha, size, count) ↦
  (stepNumbers(ids, lanes, size, count), priorityMasses(priorities, alpha, size · count))
fn parents(sums, lightest, nodes) ↦ parentEntries(sums, lightest, nodes)
fn prioritised(sums, lightest, draws, beta) ↦ prioritisedRows(sums, lightest, draws, beta)
