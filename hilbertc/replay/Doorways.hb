-- What `hilbertc.replay` calls. `make replay` compiles this file into _generated.py.
open Prelude.Replay

fn cut(done: Mask[T], cursor) ↦ cutRow(done, cursor)
fn bounds(done: Mask[T], cursor) ↦ episodeBounds(done, cursor)
fn flagged(done: Mask[T]): Index[E] ↦ nonzero(done)
fn boundsByLane(ends: Mask[R], steps) ↦ laneBounds(ends, steps)
fn stacks(done: Mask[T], ids, n, cursor) ↦ stackRows(done, ids, n, cursor)
fn padding(done: Mask[T], n) ↦ stackMask(done, n)
fn repeated(padded: Mask[T, N]) ↦ repeatedRows(padded)
fn blanked(padded: Mask[T, N]) ↦ blankedRows(padded)
fn slices(done: Mask[T], length, draws, cursor) ↦ sliceRows(done, length, draws, cursor)
