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
            tol) ↦
          let backup ≔ (v, s, a) ↦ r[s, a] + 0.95 · sum(chance[s, a, k] · v[next[s,
            a, k]] for k < K) in loop v ≔ [0 for s < S], gap ≔ inf while gap > tol
            do
          let policy ≔ [argmax(backup(v, s, a) for a < A) for s < S] in
          let swept ≔ loop u ≔ v for sweep < 20 do [backup(u, s, policy[s]) for s <
            S] in (swept, most(abs(swept − v)))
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
        # With no instances, there are only the results' shapes to find.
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

    def shown():
        return "gap={}, tol={}", gap, tol, active

    for t in _with_progress(range(sys.maxsize), shown):
        active = active & (tol < gap)
        if not _any(active):
            break
        tol_below_gap = tol < gap
        _require(
            has_a,
            "solved: `argmax` of an empty axis (Solver.hb:5)",
            where=active & tol_below_gap & has_s,
        )
        policy_rows = _Table(S, (), np.int64)
        for s in memo.chunks(
            "s", call.batch, _chunks(S, call.batch, inner=max(K, A), row=A * K)
        ):
            policy_entry_terms = _Argmax()
            for a in memo.chunks("a", s, _chunks(A, s, inner=K, row=K)):
                if not a.kept:
                    r_entry = a.read(r, s, a)
                    memo.keep(a, r_entry)
                (r_entry,) = a.kept
                policy_part_terms = _Reduction(np.add, 0.0)
                for k in memo.chunks("k", a, _chunks(K, a)):
                    if not k.kept:
                        next_entry = k.read(next_, s, a, k)
                        next_entry_at = _integer(next_entry)
                        next_entry_ok = _inside(next_entry_at, S) & (
                            next_entry_at == next_entry
                        )
                        chance_entry = k.read(chance, s, a, k)
                        memo.keep(
                            k, next_entry, next_entry_at, next_entry_ok, chance_entry
                        )
                    next_entry, next_entry_at, next_entry_ok, chance_entry = k.kept
                    _require(
                        next_entry_ok,
                        "index {} is not a position of an axis of size {} (Solver.hb:3, where k = {}, where a = {}, where s = {}, in iteration {} of `solved`{instance})",
                        next_entry,
                        S,
                        k.index,
                        a.index,
                        s.index,
                        t,
                        where=active & tol_below_gap,
                        batch=call.batch,
                        within=k,
                    )
                    policy_part_terms.add(
                        k,
                        chance_entry * _pick(v, (next_entry_at,), where=next_entry_ok),
                    )
                policy_part = policy_part_terms.result()
                policy_entry_terms.add(a, r_entry + 0.95 * policy_part)
            policy_entry = policy_entry_terms.result()
            policy_rows.add(s, policy_entry)
        policy = policy_rows.result()
        u2 = v
        iterations = _where(active & tol_below_gap, 20, 0)
        longest = _most_iterations(iterations)
        memo2 = _Memo(call)
        for sweep in range(longest):
            active2 = sweep < iterations
            next_u_rows = _Table(S, (), np.float64)
            for s in memo2.chunks(
                "s", call.batch, _chunks(S, call.batch, inner=K, row=K)
            ):
                if not s.kept:
                    a = s.read(policy, s)
                    a_below_a = a < A
                    r_entry = s.read(r, s, a, where=a_below_a)
                    memo2.keep(s, a, a_below_a, r_entry)
                a, a_below_a, r_entry = s.kept
                _require(
                    a_below_a,
                    "index {} is not a position of an axis of size {} (Solver.hb:3, where s = {}, in iteration {} of the loop over `sweep`, in iteration {} of `solved`{instance})",
                    a,
                    A,
                    s.index,
                    sweep,
                    t,
                    where=active2,
                    batch=call.batch,
                    within=s,
                )
                u_part_terms = _Reduction(np.add, 0.0)
                for k in memo2.chunks("k", s, _chunks(K, s)):
                    if not k.kept:
                        next_entry = k.read(next_, s, a, k, where=a_below_a)
                        next_entry_at = _integer(next_entry)
                        next_entry_ok = _inside(next_entry_at, S) & (
                            next_entry_at == next_entry
                        )
                        chance_entry = k.read(chance, s, a, k, where=a_below_a)
                        memo2.keep(
                            k, next_entry, next_entry_at, next_entry_ok, chance_entry
                        )
                    next_entry, next_entry_at, next_entry_ok, chance_entry = k.kept
                    _require(
                        next_entry_ok,
                        "index {} is not a position of an axis of size {} (Solver.hb:3, where k = {}, where s = {}, in iteration {} of the loop over `sweep`, in iteration {} of `solved`{instance})",
                        next_entry,
                        S,
                        k.index,
                        s.index,
                        sweep,
                        t,
                        where=active2,
                        batch=call.batch,
                        within=k,
                    )
                    u_part_terms.add(
                        k,
                        chance_entry * _pick(u2, (next_entry_at,), where=next_entry_ok),
                    )
                u_part = u_part_terms.result()
                next_u_rows.add(s, r_entry + 0.95 * u_part)
            next_u = next_u_rows.result()
            u2 = _choose(active2, next_u, u2, 1)
        gap = _choose(active, _most(abs(u2 - v)), gap, 0)
        v = _choose(active, u2, v, 1)
    return (call.result(v, 1, np.float64), call.result(gap, 0, np.float64))


class Solver:
    """The doorways of Solver.hb."""

    Solved = staticmethod(solved)
