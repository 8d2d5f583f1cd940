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
    counts = call.take("counts", counts, "N")
    visits = call.take("visits", visits, "T, K")
    reset = call.take("reset", reset, "T", dtype=np.bool_)
    N, T, K = call.begin("N", "T", "K")
    if TYPE_CHECKING:  # checkers stop here, as the batch decides what is an array
        raise AssertionError

    if 0 in call.batch:
        # With no instances, there are only the results' shapes to find.
        return call.result(_spread(0, (N,)), 1, np.float64)

    counts = _own(counts, call.batch, 1)
    for t in _with_progress(range(T)):
        reset_entry = reset[..., t]
        if _taken(reset_entry, True):
            _overwrite(counts, 0, reset_entry, 1)
        if _taken(reset_entry, False):
            not_reset_entry = np.logical_not(reset_entry)
            iterations = _where(not_reset_entry & np.logical_not(reset_entry), K, 0)
            longest = _most_iterations(iterations)
            for k in range(longest):
                active = k < iterations
                visits_entry = visits[..., t, k]
                visits_entry_at = _integer(visits_entry)
                visits_entry_ok = _inside(visits_entry_at, N) & (
                    visits_entry_at == visits_entry
                )
                _require(
                    visits_entry_ok,
                    "index {} is not a position of an axis of size {} (Branch.hb:5, in iteration {} of the loop over `k`, in iteration {} of `tallied`{instance})",
                    visits_entry,
                    N,
                    k,
                    t,
                    where=active,
                    batch=call.batch,
                )
                _add_at(
                    counts,
                    (visits_entry_at,),
                    1,
                    where=visits_entry_ok & np.logical_not(reset_entry) & active,
                )
    return call.result(counts, 1, np.float64)


class Branch:
    """The doorways of Branch.hb."""

    Tallied = staticmethod(tallied)
