@np.errstate(all="ignore")
def solved(
    chance: ArrayLike, next: ArrayLike, r: ArrayLike, tol: ArrayLike
) -> tuple[NDArray[np.float64], np.float64 | NDArray[np.float64]]:
    """Modified policy iteration: a loop of sweeps inside a loop of improvements.

    Args (axes before these are batch axes):
        chance: [S, A, K]
        next: [S, A, K]
        r: [S, A]
        tol: scalar

    Returns:
        float64 [S]
        float64 scalar

    Hilbert:
        fn solved(chance: Tensor[S, A, K], next: Index[S, A, K], r: Tensor[S, A],
            tol) ↦ let backup ≔ (v, s, a) ↦ r[s, a] + 0.95 · sum(chance[s, a, k] ·
            v[next[s, a, k]] for k < K) in loop v ≔ [0 for s < S], gap ≔ inf while
            gap > tol do let policy ≔ [argmax(backup(v, s, a) for a < A) for s < S]
            in let swept ≔ loop u ≔ v for sweep < 20 do [backup(u, s, policy[s]) for
            s < S] in (swept, most(abs(swept − v)))
    """
    call = _Call("solved")
    chance = call.take("chance", chance, "S, A, K")
    next_ = call.take("next", next, "S, A, K")
    r = call.take("r", r, "S, A")
    tol = call.take("tol", tol, "")
    S, A, K = call.begin("S", "A", "K")
    if TYPE_CHECKING:  # checkers stop here, as the batch decides what is an array
        raise AssertionError

    if 0 in call.batch:
        return (
            call.result(_spread(0, (S,)), 1, np.float64),
            call.result(0, 0, np.float64),
        )

    has_a = A > 0
    u_rows = _Table(S, (), np.int64)
    for s in _chunks(S, ()):
        u_rows.add(s, 0)
    u = u_rows.result()
    v = _cast(u, np.float64)
    gap = np.inf
    active = True
    for _t in itertools.count():
        active = active & (tol < gap)
        if not _any(active):
            break
        mask = tol < gap
        policy_rows = _Table(S, (), np.int64)
        for s2 in _chunks(S, call.batch, inner=max(K, A), row=A * K):
            _require(
                has_a,
                "solved: `argmax` of an empty axis (Solver.hb:5)",
                where=active & mask,
                within=s2,
            )
            argmax_terms = _Argmax()
            for a in _chunks(A, s2, inner=K, row=K):
                total_terms = _Reduction(np.add, 0.0)
                for k in _chunks(K, a):
                    next_entry = k.read(next_, s2, a, k)
                    next_entry_at = _whole(next_entry)
                    value = k.read(chance, s2, a, k) * _pick(
                        v,
                        (next_entry_at,),
                        where=_inside(next_entry_at, S) & (next_entry_at == next_entry),
                    )
                    total_terms.add(k, value)
                total = total_terms.result()
                value2 = a.read(r, s2, a) + 0.95 * total
                argmax_terms.add(a, value2)
            argmax = argmax_terms.result()
            policy_rows.add(s2, argmax)
        policy = policy_rows.result()
        u2 = v
        turns = _where(active & mask, 20, 0)
        longest = _most_turns(turns)
        for sweep in range(longest):
            active2 = sweep < turns
            table_rows = _Table(S, (), np.float64)
            for s3 in _chunks(S, call.batch, inner=K, row=K):
                a2 = s3.read(policy, s3)
                mask2 = a2 < A
                total_terms2 = _Reduction(np.add, 0.0)
                for k2 in _chunks(K, s3):
                    next_entry2 = k2.read(next_, s3, a2, k2, where=mask2)
                    next_entry_at2 = _whole(next_entry2)
                    value3 = k2.read(chance, s3, a2, k2, where=mask2) * _pick(
                        u2,
                        (next_entry_at2,),
                        where=_inside(next_entry_at2, S)
                        & (next_entry_at2 == next_entry2),
                    )
                    total_terms2.add(k2, value3)
                total2 = total_terms2.result()
                value4 = s3.read(r, s3, a2, where=mask2) + 0.95 * total2
                table_rows.add(s3, value4)
            table = table_rows.result()
            u2 = _choose(active2, table, u2, 1)
        v, gap = _choose(active, u2, v, 1), _choose(active, _most(abs(u2 - v)), gap, 0)
    return (call.result(v, 1, np.float64), call.result(gap, 0, np.float64))


class Solver:
    """The doorways of Solver.hb."""

    Solved = staticmethod(solved)
