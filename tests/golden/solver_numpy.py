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

    has_s = S > 0
    has_a = A > 0
    u = _spread(0, (S,))
    v = _cast(u, np.float64)
    gap = np.inf
    active = True
    memo = _Memo(call)
    for t in itertools.count():
        active = active & (tol < gap)
        if not _any(active):
            break
        mask = tol < gap
        _require(
            has_a,
            "solved: `argmax` of an empty axis (Solver.hb:5)",
            where=active & mask & has_s,
        )
        policy_rows = _Table(S, (), np.int64)
        for s in memo.chunks(
            "s", call.batch, _chunks(S, call.batch, inner=max(K, A), row=A * K)
        ):
            argmax_terms = _Argmax()
            for a in memo.chunks("a", s, _chunks(A, s, inner=K, row=K)):
                if not a.kept:
                    r_entry = a.read(r, s, a)
                    memo.keep(a, r_entry)
                (r_entry,) = a.kept
                total_terms = _Reduction(np.add, 0.0)
                for k in memo.chunks("k", a, _chunks(K, a)):
                    if not k.kept:
                        next_entry = k.read(next_, s, a, k)
                        next_entry_at = _integer(next_entry)
                        ok = _inside(next_entry_at, S) & (next_entry_at == next_entry)
                        chance_entry = k.read(chance, s, a, k)
                        memo.keep(k, next_entry, next_entry_at, ok, chance_entry)
                    next_entry, next_entry_at, ok, chance_entry = k.kept
                    if not _all(ok):
                        _require(
                            ok,
                            "index ",
                            next_entry,
                            " is not a position of an axis of size ",
                            S,
                            " (Solver.hb:3, where k = ",
                            k.index,
                            ", where a = ",
                            a.index,
                            ", where s = ",
                            s.index,
                            ", in iteration ",
                            t,
                            " of `solved`",
                            _INSTANCE,
                            ")",
                            where=active & mask,
                            batch=call.batch,
                            within=k,
                        )
                    total_terms.add(
                        k, chance_entry * _pick(v, (next_entry_at,), where=ok)
                    )
                total = total_terms.result()
                argmax_terms.add(a, r_entry + 0.95 * total)
            argmax = argmax_terms.result()
            policy_rows.add(s, argmax)
        policy = policy_rows.result()
        u2 = v
        iterations = _where(active & mask, 20, 0)
        longest = _most_iterations(iterations)
        memo2 = _Memo(call)
        for sweep in range(longest):
            active2 = sweep < iterations
            table_rows = _Table(S, (), np.float64)
            for s2 in memo2.chunks(
                "s2", call.batch, _chunks(S, call.batch, inner=K, row=K)
            ):
                if not s2.kept:
                    a2 = s2.read(policy, s2)
                    mask2 = a2 < A
                    r_entry2 = s2.read(r, s2, a2, where=mask2)
                    memo2.keep(s2, a2, mask2, r_entry2)
                a2, mask2, r_entry2 = s2.kept
                if not _all(mask2):
                    _require(
                        mask2,
                        "index ",
                        a2,
                        " is not a position of an axis of size ",
                        A,
                        " (Solver.hb:3, where s = ",
                        s2.index,
                        ", in iteration ",
                        sweep,
                        " of `solved`, in iteration ",
                        t,
                        " of `solved`",
                        _INSTANCE,
                        ")",
                        where=active2,
                        batch=call.batch,
                        within=s2,
                    )
                total_terms2 = _Reduction(np.add, 0.0)
                for k2 in memo2.chunks("k2", s2, _chunks(K, s2)):
                    if not k2.kept:
                        next_entry2 = k2.read(next_, s2, a2, k2, where=mask2)
                        next_entry_at2 = _integer(next_entry2)
                        ok2 = _inside(next_entry_at2, S) & (
                            next_entry_at2 == next_entry2
                        )
                        chance_entry2 = k2.read(chance, s2, a2, k2, where=mask2)
                        memo2.keep(k2, next_entry2, next_entry_at2, ok2, chance_entry2)
                    next_entry2, next_entry_at2, ok2, chance_entry2 = k2.kept
                    if not _all(ok2):
                        _require(
                            ok2,
                            "index ",
                            next_entry2,
                            " is not a position of an axis of size ",
                            S,
                            " (Solver.hb:3, where k = ",
                            k2.index,
                            ", where s = ",
                            s2.index,
                            ", in iteration ",
                            sweep,
                            " of `solved`, in iteration ",
                            t,
                            " of `solved`",
                            _INSTANCE,
                            ")",
                            where=active2,
                            batch=call.batch,
                            within=k2,
                        )
                    total_terms2.add(
                        k2, chance_entry2 * _pick(u2, (next_entry_at2,), where=ok2)
                    )
                total2 = total_terms2.result()
                table_rows.add(s2, r_entry2 + 0.95 * total2)
            table = table_rows.result()
            u2 = _choose(active2, table, u2, 1)
        gap = _choose(active, _most(abs(u2 - v)), gap, 0)
        v = _choose(active, u2, v, 1)
    return (call.result(v, 1, np.float64), call.result(gap, 0, np.float64))


class Solver:
    """The doorways of Solver.hb."""

    Solved = staticmethod(solved)
