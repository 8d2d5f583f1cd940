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
    chance = call.take("chance", chance, "S, A, K", dtype=None)
    next_ = call.take("next", next, "S, A, K", dtype=None)
    r = call.take("r", r, "S, A", dtype=None)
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

    v, gap = _solved_loop_kernel(call.batch, (S, A, K), tol, next_, r, chance)
    return (v, gap)


class Solver:
    """The doorways of Solver.hb."""

    Solved = staticmethod(solved)


def _solved_loop_kernel(S, A, K, tol, next_, r, chance, final_v, final_gap):
    """Run the loop of `solved` for one instance."""
    v = _scratch((S,), np.float64)
    _copy(v, None)
    gap = np.inf
    for t in range(_FOREVER):
        _report(t, 0, gap, tol, "gap={}, tol={}")
        _poll(18 + 5 * S + 41 * max(S - 7, 0))
        if not (tol < gap):
            break
        if S > 0 and not (A > 0):
            raise _fault("solved: `argmax` of an empty axis (Solver.hb:5)")
        policy = _scratch((S,), np.int64)
        for begin, end in _parts(S, 1, work=4.0 * S * A * K + 3.0 * S * A + float(S)):
            for s in range(begin, end):
                _poll(1)
                best = -np.inf
                policy_entry = 0
                for a in range(A):
                    _poll(4 * K + 3)
                    policy_part = 0.0
                    for k in range(K):
                        next_entry = next_[s, a, k]
                        next_entry2 = float(next_entry)
                        next_entry_at = _trunc(next_entry)
                        next_entry_ok = _vwithin(next_entry_at, S) & (
                            _vfloor(next_entry) == next_entry
                        )
                        if not next_entry_ok:
                            raise _fault(
                                "index {} is not a position of an axis of size {} (Solver.hb:3, where k = {}, where a = {}, where s = {}, in iteration {} of `solved`{instance})",
                                next_entry2,
                                S,
                                k,
                                a,
                                s,
                                t,
                            )
                        chance_entry = chance[s, a, k]
                        v_entry = v[next_entry_at]
                        policy_part += chance_entry * v_entry
                    r_entry = r[s, a]
                    entry = r_entry + 0.95 * policy_part
                    if not (entry <= best) and _vnot(_visnan(best)):
                        best = entry
                        policy_entry = a
                policy[s] = policy_entry
        u = _scratch((S,), np.float64)
        _copy(u, v)
        for sweep in range(20):
            _poll(1)
            next_u = _scratch((S,), np.float64)
            for begin, end in _parts(S, 1, work=4.0 * S * K + 3.0 * S):
                for s in range(begin, end):
                    _poll(4 * K + 3)
                    a = policy[s]
                    a_below_a = a < A
                    if not a_below_a:
                        raise _fault(
                            "index {} is not a position of an axis of size {} (Solver.hb:3, where s = {}, in iteration {} of the loop over `sweep`, in iteration {} of `solved`{instance})",
                            a,
                            A,
                            s,
                            sweep,
                            t,
                        )
                    u_part = 0.0
                    for k in range(K):
                        next_entry = next_[s, a, k]
                        next_entry2 = float(next_entry)
                        next_entry_at = _trunc(next_entry)
                        next_entry_ok = _vwithin(next_entry_at, S) & (
                            _vfloor(next_entry) == next_entry
                        )
                        if not next_entry_ok:
                            raise _fault(
                                "index {} is not a position of an axis of size {} (Solver.hb:3, where k = {}, where s = {}, in iteration {} of the loop over `sweep`, in iteration {} of `solved`{instance})",
                                next_entry2,
                                S,
                                k,
                                s,
                                sweep,
                                t,
                            )
                        chance_entry = chance[s, a, k]
                        u_entry = u[next_entry_at]
                        u_part += chance_entry * u_entry
                    r_entry = r[s, a]
                    next_u[s] = r_entry + 0.95 * u_part
            u, next_u = next_u, u
        gap = -np.inf
        for begin, end in _parts(S, 8, work=4.0 * S):
            part_gap = -np.inf
            done = 0
            if S >= 32:
                part_gap_lanes = _vrepeat(-np.inf, 8)
                for first_i in range(begin, min(S - 7, end), 8):
                    i = _lanes(first_i, 8)
                    part_gap_lanes = _vmax(
                        _vabs(_vload_run(u, (i,)) - _vload_run(v, (i,))), part_gap_lanes
                    )
                part_gap = _greater(_vmost(part_gap_lanes), part_gap)
                done = S - S % 8
            for i in range(max(done, begin), end):
                part_gap = _greater(abs(u[i] - v[i]), part_gap)
            with _in_order:
                gap = _greater(part_gap, gap)
        v, u = u, v
    _copy(final_v, v)
    final_gap[()] = gap


if not TYPE_CHECKING:
    _solved_loop_kernel = _kernel(
        lambda S, A, K: _Interface(
            inputs=[
                ((), np.float64),
                ((S, A, K), None),
                ((S, A), float),
                ((S, A, K), float),
            ],
            outputs=[((S,), np.float64), ((), np.float64)],
            work=4226 * S + 1408 + 256 * S * A * K + 192 * S * A + 5120 * S * K,
            is_guessed=True,
        ),
        inner=[0, 1, 2],
    )(_solved_loop_kernel)
