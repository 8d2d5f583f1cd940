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
    next_ = call.take("next", next, "S, A, K", keeps=(np.int64, np.int32))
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

    if _has_large_iterations(
        call.batch, 7 * S + 4 * S * A + 9 * S * A * K + 9 * S * K, 3 + 2 * S
    ):
        has_s = S > 0
        has_a = A > 0
        u = _spread(0, (S,))
        v2 = _cast(u, np.float64)
        gap2 = np.inf
        active = True
        for _t in itertools.count():
            active = active & (tol < gap2)
            if not _any(active):
                break
            mask = tol < gap2
            _require(
                has_a,
                "solved: `argmax` of an empty axis (Solver.hb:5)",
                where=active & mask & has_s,
            )
            (policy,) = _launch(
                _solved_policy_kernel,
                call.batch,
                work=3 * S * A + 4 * S * A * K + 1 * S,
                count=S,
                sizes=[S],
                inner=[A, K],
                inputs=[
                    (r, 2, np.float64),
                    (chance, 3, np.float64),
                    (v2, 1, np.float64),
                    (next_, 3, None),
                ],
                outputs=[((S,), np.int64)],
            )
            if _has_large_iterations(call.batch, 6 * S + 9 * S * K, 0):
                u3 = v2
                iterations = _where(active & mask, 20, 0)
                longest = _most_iterations(iterations)
                for sweep in range(longest):
                    active2 = sweep < iterations
                    (table,) = _launch(
                        _solved_table_kernel,
                        call.batch,
                        work=3 * S + 4 * S * K,
                        count=S,
                        sizes=[S, A],
                        inner=[K],
                        inputs=[
                            (r, 2, np.float64),
                            (policy, 1, np.int64),
                            (chance, 3, np.float64),
                            (u3, 1, np.float64),
                            (next_, 3, None),
                        ],
                        outputs=[((S,), np.float64)],
                    )
                    u3 = _choose(active2, table, u3, 1)
                u2 = u3
            else:
                (u2,) = _launch(
                    _solved_solved2_kernel,
                    call.batch,
                    work=1 * S + 3 * 20 * S + 4 * 20 * S * K + 1 * 20,
                    live=active & mask,
                    firsts=[v2],
                    sizes=[A],
                    inner=[S, K],
                    inputs=[
                        (active, 0, np.bool_),
                        (mask, 0, np.bool_),
                        (v2, 1, np.float64),
                        (r, 2, np.float64),
                        (policy, 1, np.int64),
                        (chance, 3, np.float64),
                        (next_, 3, None),
                    ],
                    outputs=[((S,), np.float64)],
                    scratch=[((S,), np.float64), ((S,), np.float64)],
                )
            gap2 = _choose(active, _most(abs(u2 - v2)), gap2, 0)
            v2 = _choose(active, u2, v2, 1)
        v, gap = v2, gap2
    else:
        v, gap = _launch(
            _solved_solved_kernel,
            call.batch,
            work=192
            + 385 * S
            + 192 * S * A
            + 256 * S * A * K
            + 192 * 20 * S
            + 256 * 20 * S * K
            + 64 * 20,
            guessed=True,
            inner=[S, A, K],
            inputs=[
                (tol, 0, np.float64),
                (r, 2, np.float64),
                (chance, 3, np.float64),
                (next_, 3, None),
            ],
            outputs=[((S,), np.float64), ((), np.float64)],
            scratch=[
                ((S,), np.float64),
                ((S,), np.int64),
                ((S,), np.float64),
                ((S,), np.float64),
            ],
            messages=[("solved: `argmax` of an empty axis (Solver.hb:5)",)],
        )
    return (call.result(v, 1, np.float64), call.result(gap, 0, np.float64))


class Solver:
    """The doorways of Solver.hb."""

    Solved = staticmethod(solved)


@_kernel
def _solved_solved_kernel(
    first,
    last,
    layout,
    at,
    watch,
    fault,
    S,
    A,
    K,
    all_tol,
    all_r,
    all_chance,
    all_next,
    all_final_v,
    all_final_gap,
    v,
    policy,
    u,
    table,
):
    """Run the loop `solved` of `solved` for instances `first` up to `last`."""
    until_poll = _WORK_BETWEEN_POLLS
    S = _length(S)
    A = _length(A)
    K = _length(K)
    for instance in range(first, last):
        _locate(layout, instance, at)
        tol = all_tol[_uint(at[0])]
        r = _shaped(all_r[_uint(at[1])], (S, A))
        chance = _shaped(all_chance[_uint(at[2])], (S, A, K))
        next_ = _shaped(all_next[_uint(at[3])], (S, A, K))
        final_v = all_final_v[_uint(instance)]
        _copy(v, None)
        gap = np.inf
        for _t in range(_FOREVER):
            until_poll -= 18 + 4 * S + 41 * (S - 7)
            if not _usually(until_poll > 0):
                until_poll = _poll(watch, first)
                if not until_poll:
                    return
            if not tol < gap:
                break
            if S > 0 and not A > 0:
                fault[0], fault[1] = 1, instance
                return
            for s in range(S):
                until_poll -= 1
                if not _usually(until_poll > 0):
                    until_poll = _poll(watch, first)
                    if not until_poll:
                        return
                best = -np.inf
                argmax = 0
                for a in range(A):
                    until_poll -= 3 + 3 * K
                    if not _usually(until_poll > 0):
                        until_poll = _poll(watch, first)
                        if not until_poll:
                            return
                    r_entry = r[s, a]
                    total = 0.0
                    for k in range(K):
                        chance_entry = chance[s, a, k]
                        next_entry = next_[s, a, k]
                        next_entry_at = _trunc(next_entry)
                        v_entry = (
                            v[_uint(next_entry_at)]
                            if _usually(
                                _vwithin(next_entry_at, S)
                                & (_vfloor(next_entry) == next_entry)
                            )
                            else 0.0
                        )
                        total += chance_entry * v_entry
                    entry = r_entry + 0.95 * total
                    if not entry <= best and _vnot(_visnan(best)):
                        best = entry
                        argmax = a
                policy[s] = argmax
            _copy(u, v)
            for _sweep in range(20):
                until_poll -= 1
                if not _usually(until_poll > 0):
                    until_poll = _poll(watch, first)
                    if not until_poll:
                        return
                for s2 in range(S):
                    until_poll -= 3 + 3 * K
                    if not _usually(until_poll > 0):
                        until_poll = _poll(watch, first)
                        if not until_poll:
                            return
                    a2 = policy[s2]
                    mask = a2 < A
                    r_entry2 = r[s2, _uint(a2)] if _usually(mask) else 0.0
                    total2 = 0.0
                    for k2 in range(K):
                        chance_entry2 = (
                            chance[s2, _uint(a2), k2] if _usually(mask) else 0.0
                        )
                        next_entry2 = next_[s2, _uint(a2), k2] if _usually(mask) else 0
                        next_entry_at2 = _trunc(next_entry2)
                        u_entry = (
                            u[_uint(next_entry_at2)]
                            if _usually(
                                _vwithin(next_entry_at2, S)
                                & (_vfloor(next_entry2) == next_entry2)
                            )
                            else 0.0
                        )
                        total2 += chance_entry2 * u_entry
                    table[s2] = r_entry2 + 0.95 * total2
                u, table = table, u
            gap = -np.inf
            done = 0
            if S >= 32:
                gap2 = _vwhere(_lanes(0, 8) >= 0, -np.inf, -np.inf)
                for first_i in range(0, S - 7, 8):
                    i = _lanes(first_i, 8)
                    gap2 = _vwhere(
                        True,
                        _vmax(
                            _vabs(
                                _vload_run(u, (i,), True) - _vload_run(v, (i,), True)
                            ),
                            gap2,
                        ),
                        gap2,
                    )
                gap = _greater(_vmost(gap2), gap)
                done = S - S % 8
            for i2 in range(done, S):
                gap = _greater(abs(u[_uint(i2)] - v[_uint(i2)]), gap)
            v, u = u, v
        _copy(final_v, v)
        all_final_gap[_uint(instance)] = gap


@_kernel
def _solved_policy_kernel(
    first,
    last,
    layout,
    at,
    watch,
    fault,
    parts,
    S,
    A,
    K,
    all_r,
    all_chance,
    all_v,
    all_next,
    all_policy,
):
    """Work out `policy` of `solved`, for parts `first` up to `last`."""
    until_poll = _WORK_BETWEEN_POLLS
    A = _length(A)
    K = _length(K)
    for unit in range(first, last):
        instance = unit // parts
        _locate(layout, instance, at)
        r = _shaped(all_r[_uint(at[0])], (S, A))
        chance = _shaped(all_chance[_uint(at[1])], (S, A, K))
        v = all_v[_uint(at[2])]
        next_ = _shaped(all_next[_uint(at[3])], (S, A, K))
        policy = all_policy[_uint(instance)]
        begin, end = _part_of(S, parts, unit % parts, 1)
        for s in range(begin, end):
            until_poll -= 1
            if not _usually(until_poll > 0):
                until_poll = _poll(watch, first)
                if not until_poll:
                    return
            best = -np.inf
            argmax = 0
            for a in range(A):
                until_poll -= 3 + 3 * K
                if not _usually(until_poll > 0):
                    until_poll = _poll(watch, first)
                    if not until_poll:
                        return
                r_entry = r[_uint(s), a]
                total = 0.0
                for k in range(K):
                    chance_entry = chance[_uint(s), a, k]
                    next_entry = next_[_uint(s), a, k]
                    next_entry_at = _trunc(next_entry)
                    v_entry = (
                        v[_uint(next_entry_at)]
                        if _usually(
                            _vwithin(next_entry_at, S)
                            & (_vfloor(next_entry) == next_entry)
                        )
                        else 0.0
                    )
                    total += chance_entry * v_entry
                entry = r_entry + 0.95 * total
                if not entry <= best and _vnot(_visnan(best)):
                    best = entry
                    argmax = a
            policy[_uint(s)] = argmax


@_kernel
def _solved_solved2_kernel(
    first,
    last,
    layout,
    at,
    watch,
    fault,
    A,
    S,
    K,
    all_mask,
    all_mask2,
    all_v,
    all_r,
    all_policy,
    all_chance,
    all_next,
    all_final_u,
    u,
    table,
):
    """Run the loop `solved` of `solved` for instances `first` up to `last`."""
    until_poll = _WORK_BETWEEN_POLLS
    S = _length(S)
    K = _length(K)
    for instance in range(first, last):
        _locate(layout, instance, at)
        mask = all_mask[_uint(at[0])]
        mask2 = all_mask2[_uint(at[1])]
        v = all_v[_uint(at[2])]
        r = _shaped(all_r[_uint(at[3])], (S, A))
        policy = all_policy[_uint(at[4])]
        chance = _shaped(all_chance[_uint(at[5])], (S, A, K))
        next_ = _shaped(all_next[_uint(at[6])], (S, A, K))
        final_u = all_final_u[_uint(instance)]
        _copy(u, v)
        if mask and mask2:
            for _sweep in range(20):
                until_poll -= 1
                if not _usually(until_poll > 0):
                    until_poll = _poll(watch, first)
                    if not until_poll:
                        return
                for s in range(S):
                    until_poll -= 3 + 3 * K
                    if not _usually(until_poll > 0):
                        until_poll = _poll(watch, first)
                        if not until_poll:
                            return
                    a = policy[s]
                    mask3 = a < A
                    r_entry = r[s, _uint(a)] if _usually(mask3) else 0.0
                    total = 0.0
                    for k in range(K):
                        chance_entry = (
                            chance[s, _uint(a), k] if _usually(mask3) else 0.0
                        )
                        next_entry = next_[s, _uint(a), k] if _usually(mask3) else 0
                        next_entry_at = _trunc(next_entry)
                        u_entry = (
                            u[_uint(next_entry_at)]
                            if _usually(
                                _vwithin(next_entry_at, S)
                                & (_vfloor(next_entry) == next_entry)
                            )
                            else 0.0
                        )
                        total += chance_entry * u_entry
                    table[s] = r_entry + 0.95 * total
                u, table = table, u
        _copy(final_u, u)


@_kernel
def _solved_table_kernel(
    first,
    last,
    layout,
    at,
    watch,
    fault,
    parts,
    S,
    A,
    K,
    all_r,
    all_policy,
    all_chance,
    all_u,
    all_next,
    all_table,
):
    """Work out `table` of `solved`, for parts `first` up to `last`."""
    until_poll = _WORK_BETWEEN_POLLS
    K = _length(K)
    for unit in range(first, last):
        instance = unit // parts
        _locate(layout, instance, at)
        r = _shaped(all_r[_uint(at[0])], (S, A))
        policy = all_policy[_uint(at[1])]
        chance = _shaped(all_chance[_uint(at[2])], (S, A, K))
        u = all_u[_uint(at[3])]
        next_ = _shaped(all_next[_uint(at[4])], (S, A, K))
        table = all_table[_uint(instance)]
        begin, end = _part_of(S, parts, unit % parts, 1)
        for s in range(begin, end):
            until_poll -= 3 + 3 * K
            if not _usually(until_poll > 0):
                until_poll = _poll(watch, first)
                if not until_poll:
                    return
            a = policy[_uint(s)]
            mask = a < A
            r_entry = r[_uint(s), _uint(a)] if _usually(mask) else 0.0
            total = 0.0
            for k in range(K):
                chance_entry = chance[_uint(s), _uint(a), k] if _usually(mask) else 0.0
                next_entry = next_[_uint(s), _uint(a), k] if _usually(mask) else 0
                next_entry_at = _trunc(next_entry)
                u_entry = (
                    u[_uint(next_entry_at)]
                    if _usually(
                        _vwithin(next_entry_at, S) & (_vfloor(next_entry) == next_entry)
                    )
                    else 0.0
                )
                total += chance_entry * u_entry
            table[_uint(s)] = r_entry + 0.95 * total
