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
            counts ≔ counts for k < K do let counts[visits[t, k]] += 1 in counts
    """
    call = _Call("tallied")
    counts = call.take("counts", counts, "N")
    visits = call.take("visits", visits, "T, K", keeps=(np.int64, np.int32))
    reset = call.take("reset", reset, "T", dtype=np.bool_)
    N, T, K = call.begin("N", "T", "K")
    if TYPE_CHECKING:  # checkers stop here, as the batch decides what is an array
        raise AssertionError

    if 0 in call.batch:
        return call.result(_spread(0, (N,)), 1, np.float64)

    (counts2,) = _launch(
        _tallied_tallied_kernel,
        call.batch,
        work=1 * N + 1 * T * N + 3 * T * K + 1 * T,
        sizes=[T, N],
        inner=[K],
        inputs=[(counts, 1, np.float64), (reset, 1, np.bool_), (visits, 2, None)],
        outputs=[((N,), np.float64)],
    )
    return call.result(counts2, 1, np.float64)


class Branch:
    """The doorways of Branch.hb."""

    Tallied = staticmethod(tallied)


@_kernel
def _tallied_tallied_kernel(
    first,
    last,
    layout,
    at,
    watch,
    fault,
    T,
    N,
    K,
    all_counts,
    all_reset,
    all_visits,
    all_counts2,
):
    """Run the loop `tallied` of `tallied` for instances `first` up to `last`."""
    until_poll = _WORK_BETWEEN_POLLS
    K = _length(K)
    for instance in range(first, last):
        _locate(layout, instance, at)
        counts = all_counts[_uint(at[0])]
        reset = all_reset[_uint(at[1])]
        visits = _shaped(all_visits[_uint(at[2])], (T, K))
        counts2 = all_counts2[_uint(instance)]
        _copy(counts2, counts)
        for t in range(T):
            until_poll -= N + 1
            if not _usually(until_poll > 0):
                until_poll = _poll(watch, first)
                if not until_poll:
                    return
            reset_entry = reset[t]
            if reset_entry:
                _copy(counts2, None)
            else:
                for k in range(K):
                    until_poll -= 3
                    if not _usually(until_poll > 0):
                        until_poll = _poll(watch, first)
                        if not until_poll:
                            return
                    visits_entry = visits[t, k]
                    visits_entry_at = _trunc(visits_entry)
                    ok = _vwithin(visits_entry_at, N) & (
                        _vfloor(visits_entry) == visits_entry
                    )
                    if ok:
                        counts2[_uint(visits_entry_at)] += 1.0
