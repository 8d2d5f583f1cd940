@np.errstate(all="ignore")
def tallied(
    counts: ArrayLike, visits: ArrayLike, reset: ArrayLike
) -> NDArray[np.float64]:
    """One arm runs a loop that updates the table in place, and the other starts it
    afresh.

    Args (axes before these are batch axes):
        counts: [N]
        visits: [T, K]
        reset: [T]

    Returns:
        float64 [N]

    Hilbert:
        fn tallied(counts: Tensor[N], visits: Index[T, K], reset: Mask[T]) ↦ loop
            counts ≔ counts for t < T do if reset[t] then zeros(counts) else loop
            counts ≔ counts for k < K do
          let counts[visits[t, k]] += 1 in counts
    """
    call = _Call("tallied")
    counts = call.take("counts", counts, "N", dtype=None)
    visits = call.take("visits", visits, "T, K", dtype=None)
    reset = call.take("reset", reset, "T", dtype=None, is_mask=True)
    N, T, K = call.begin("N", "T", "K")
    if TYPE_CHECKING:  # checkers stop here, as the batch decides what is an array
        raise AssertionError

    if 0 in call.batch:
        # With no instances, there are only the results' shapes to find.
        return call.result(_spread(0, (N,)), 1, np.float64)

    (counts2,) = _tallied_loop_kernel(call.batch, (T, K, N), reset, visits, counts)
    return counts2


class Branch:
    """The doorways of Branch.hb."""

    Tallied = staticmethod(tallied)


def _tallied_loop_kernel(T, K, N, reset, visits, counts, counts2):
    """Run the loop of `tallied` for one instance."""
    _copy(counts2, counts)
    for t in range(T):
        _report(t, T)
        _poll(N + 1)
        reset_entry = reset[t]
        if reset_entry:
            _copy(counts2, None)
        else:
            for k in range(K):
                _poll(3)
                visits_entry = visits[t, k]
                visits_entry2 = float(visits_entry)
                visits_entry_at = _trunc(visits_entry)
                visits_entry_ok = _vwithin(visits_entry_at, N) & (
                    _vfloor(visits_entry) == visits_entry
                )
                if not visits_entry_ok:
                    raise _fault(
                        "index {} is not a position of an axis of size {} (Branch.hb:5, in iteration {} of the loop over `k`, in iteration {} of `tallied`{instance})",
                        visits_entry2,
                        N,
                        k,
                        t,
                    )
                counts2[visits_entry_at] += 1.0


if not TYPE_CHECKING:
    _tallied_loop_kernel = _kernel(
        lambda T, K, N: _Interface(
            inputs=[((T,), bool), ((T, K), None), ((N,), np.float64)],
            outputs=[((N,), np.float64)],
            work=N + T * N + 3 * T * K + T,
        ),
        inner=[1],
    )(_tallied_loop_kernel)
