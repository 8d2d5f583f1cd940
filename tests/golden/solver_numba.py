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

    if _has_large_turns(call.batch, 7 * S + 4 * S * A + 9 * S * A * K + 9 * S * K):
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
                work=2 * S + 4 * S * A + 7 * S * A * K,
                count=S,
                group=16,
                sizes=[S, A, K],
                inputs=[
                    (r, 2, np.float64),
                    (chance, 3, np.float64),
                    (v2, 1, np.float64),
                    (next_, 3, np.float64),
                ],
                outputs=[((S,), np.int64)],
            )
            if _has_large_turns(call.batch, 6 * S + 9 * S * K):
                u3 = v2
                turns = _where(active & mask, 20, 0)
                longest = _most_turns(turns)
                for sweep in range(longest):
                    active2 = sweep < turns
                    (table,) = _launch(
                        _solved_table_kernel,
                        call.batch,
                        work=5 * S + 7 * S * K,
                        count=S,
                        sizes=[S, A, K],
                        inputs=[
                            (r, 2, np.float64),
                            (policy, 1, np.int64),
                            (chance, 3, np.float64),
                            (u3, 1, np.float64),
                            (next_, 3, np.float64),
                        ],
                        outputs=[((S,), np.float64)],
                    )
                    u3 = _choose(active2, table, u3, 1)
                u2 = u3
            else:
                (u2,) = _launch(
                    _solved_solved2_kernel,
                    call.batch,
                    work=1 * S + 5 * 20 * S + 7 * 20 * S * K + 1 * 20,
                    live=active & mask,
                    abreast=_Abreast(
                        _solved_solved2_abreast,
                        16,
                        scratch=[((S, 16), np.float64), ((S, 16), np.float64)],
                        swept=[4],
                    ),
                    sizes=[S, A, K],
                    inputs=[
                        (active, 0, np.bool_),
                        (mask, 0, np.bool_),
                        (v2, 1, np.float64),
                        (r, 2, np.float64),
                        (policy, 1, np.int64),
                        (chance, 3, np.float64),
                        (next_, 3, np.float64),
                    ],
                    outputs=[((S,), np.float64)],
                    scratch=[((S,), np.float64), ((S,), np.float64)],
                )
            v2, gap2 = _choose(active, u2, v2, 1), _choose(
                active, _most(abs(u2 - v2)), gap2, 0
            )
        v, gap = v2, gap2
    else:
        v, gap = _launch(
            _solved_solved_kernel,
            call.batch,
            work=192
            + 513 * S
            + 256 * S * A
            + 448 * S * A * K
            + 320 * 20 * S
            + 448 * 20 * S * K
            + 64 * 20,
            guessed=True,
            abreast=_Abreast(
                _solved_solved_abreast,
                16,
                scratch=[
                    ((S, 16), np.float64),
                    ((S, 16), np.int64),
                    ((S, 16), np.float64),
                    ((S, 16), np.float64),
                ],
                swept=[1, 2, 3],
            ),
            sizes=[S, A, K],
            inputs=[
                (tol, 0, np.float64),
                (r, 2, np.float64),
                (chance, 3, np.float64),
                (next_, 3, np.float64),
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
    fuel = _FUEL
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
            fuel -= 3 + 5 * S
            if not _usually(fuel > 0):
                fuel = _refuel(watch, first)
                if not fuel:
                    return
            if not tol < gap:
                break
            if S > 0 and not A > 0:
                fault[0], fault[1] = 1, instance
                return
            for s in range(S):
                fuel -= 2
                if not _usually(fuel > 0):
                    fuel = _refuel(watch, first)
                    if not fuel:
                        return
                best = -np.inf
                argmax = 0
                for a in range(A):
                    fuel -= 8 + 48 * K
                    if not _usually(fuel > 0):
                        fuel = _refuel(watch, first)
                        if not fuel:
                            return
                    r_entry = r[s, a]
                    total = 0.0
                    if K >= 32:
                        total2 = 0.0
                        for first_k in range(0, K, 8):
                            k = _lanes(first_k, 8)
                            live = k < K
                            chance_entry = _vload(chance, (s, a, k), live)
                            next_entry = _vload(next_, (s, a, k), live)
                            next_entry_at = _vtrunc(next_entry)
                            v_entry = _vwhere(
                                _vwithin(next_entry_at, S)
                                & (next_entry_at == next_entry),
                                _vload(
                                    v,
                                    (next_entry_at,),
                                    live
                                    & (
                                        _vwithin(next_entry_at, S)
                                        & (next_entry_at == next_entry)
                                    ),
                                ),
                                0.0,
                            )
                            total2 = _vwhere(
                                live, total2 + chance_entry * v_entry, total2
                            )
                        total += _vsum(total2)
                    else:
                        for k2 in range(K):
                            chance_entry2 = chance[s, a, k2]
                            next_entry2 = next_[s, a, k2]
                            next_entry_at2 = _trunc(next_entry2)
                            v_entry2 = (
                                v[_uint(next_entry_at2)]
                                if _usually(
                                    _vwithin(next_entry_at2, S)
                                    & (next_entry_at2 == next_entry2)
                                )
                                else 0.0
                            )
                            total += chance_entry2 * v_entry2
                    entry = r_entry + 0.95 * total
                    if not entry <= best and _vnot(_visnan(best)):
                        best = entry
                        argmax = a
                policy[s] = argmax
            _copy(u, v)
            for _sweep in range(20):
                fuel -= 1
                if not _usually(fuel > 0):
                    fuel = _refuel(watch, first)
                    if not fuel:
                        return
                for s2 in range(S):
                    fuel -= 9 + 48 * K
                    if not _usually(fuel > 0):
                        fuel = _refuel(watch, first)
                        if not fuel:
                            return
                    a2 = policy[s2]
                    mask = a2 < A
                    r_entry2 = r[s2, _uint(a2)] if _usually(mask) else 0.0
                    total3 = 0.0
                    if K >= 32:
                        total4 = 0.0
                        for first_k2 in range(0, K, 8):
                            k3 = _lanes(first_k2, 8)
                            live2 = k3 < K
                            chance_entry3 = (
                                _vload(chance, (s2, a2, k3), live2)
                                if _usually(mask)
                                else 0.0
                            )
                            next_entry3 = (
                                _vload(next_, (s2, a2, k3), live2)
                                if _usually(mask)
                                else 0.0
                            )
                            next_entry_at3 = _vtrunc(next_entry3)
                            u_entry = _vwhere(
                                _vwithin(next_entry_at3, S)
                                & (next_entry_at3 == next_entry3),
                                _vload(
                                    u,
                                    (next_entry_at3,),
                                    live2
                                    & (
                                        _vwithin(next_entry_at3, S)
                                        & (next_entry_at3 == next_entry3)
                                    ),
                                ),
                                0.0,
                            )
                            total4 = _vwhere(
                                live2, total4 + chance_entry3 * u_entry, total4
                            )
                        total3 += _vsum(total4)
                    else:
                        for k4 in range(K):
                            chance_entry4 = (
                                chance[s2, _uint(a2), k4] if _usually(mask) else 0.0
                            )
                            next_entry4 = (
                                next_[s2, _uint(a2), k4] if _usually(mask) else 0.0
                            )
                            next_entry_at4 = _trunc(next_entry4)
                            u_entry2 = (
                                u[_uint(next_entry_at4)]
                                if _usually(
                                    _vwithin(next_entry_at4, S)
                                    & (next_entry_at4 == next_entry4)
                                )
                                else 0.0
                            )
                            total3 += chance_entry4 * u_entry2
                    table[s2] = r_entry2 + 0.95 * total3
                u, table = table, u
            gap = -np.inf
            for i in range(S):
                gap = _greater(abs(u[i] - v[i]), gap)
            v, u = u, v
        _copy(final_v, v)
        all_final_gap[_uint(instance)] = gap


@_kernel
def _solved_solved_abreast(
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
    r,
    chance,
    next_,
    final_v,
    final_gap,
    v,
    policy,
    u,
    table,
):
    """Run the loop `solved` of `solved` for 16 instances at a time."""
    fuel = _FUEL
    v = _shaped(v, (S, 16))
    policy = _shaped(policy, (S, 16))
    u = _shaped(u, (S, 16))
    table = _shaped(table, (S, 16))
    for block in range(first, last, 16):
        instance = _vmin(_lanes(block, 16), last - 1)
        tol = _vload(all_tol, (_vrows(layout[0], instance),), True)
        r_row = _vrows(layout[1], instance)
        chance_row = _vrows(layout[2], instance)
        next__row = _vrows(layout[3], instance)
        lane = _lanes(0, 16)
        for i in range(S):
            _vstore(v, (i, lane), 0.0, True)
        gap = np.inf
        running = True
        here = running
        for _t in range(_FOREVER):
            fuel -= 10 + 79 * S
            if not _usually(fuel > 0):
                fuel = _refuel(watch, first)
                if not fuel:
                    return
            running = running & (tol < gap)
            here = here & running
            if not _vany(here):
                break
            if S > 0 and not A > 0:
                one = _vfirst(here)
                fault[0], fault[1] = 1, _vlane(instance, one)
                return
            for s in range(S):
                fuel -= 16
                if not _usually(fuel > 0):
                    fuel = _refuel(watch, first)
                    if not fuel:
                        return
                best = -np.inf
                argmax = 0
                for a in range(A):
                    fuel -= 11 + 26 * K
                    if not _usually(fuel > 0):
                        fuel = _refuel(watch, first)
                        if not fuel:
                            return
                    r_entry = _vload(r, (r_row, s, a), here)
                    total = 0.0
                    for k in range(K):
                        chance_entry = _vload(chance, (chance_row, s, a, k), here)
                        next_entry = _vload(next_, (next__row, s, a, k), here)
                        next_entry_at = _vtrunc(next_entry)
                        v_entry = _vwhere(
                            _vwithin(next_entry_at, S) & (next_entry_at == next_entry),
                            _vload(
                                v,
                                (next_entry_at, lane),
                                here
                                & (
                                    _vwithin(next_entry_at, S)
                                    & (next_entry_at == next_entry)
                                ),
                            ),
                            0.0,
                        )
                        total = total + chance_entry * v_entry
                    entry = r_entry + 0.95 * total
                    taken = _vnot(entry <= best)
                    taken2 = _vnot(_visnan(best))
                    best = _vwhere(taken & taken2, entry, best)
                    argmax = _vwhere(taken & taken2, a, argmax)
                _vstore(policy, (s, lane), argmax, True)
            for i2 in range(S):
                _vstore(u, (i2, lane), _vload(v, (i2, lane), True), True)
            for _sweep in range(20):
                fuel -= 1 + 26 * S
                if not _usually(fuel > 0):
                    fuel = _refuel(watch, first)
                    if not fuel:
                        return
                for s2 in range(S):
                    fuel -= 43 + 50 * K
                    if not _usually(fuel > 0):
                        fuel = _refuel(watch, first)
                        if not fuel:
                            return
                    a2 = _vload(policy, (s2, lane), True)
                    mask = a2 < A
                    r_entry2 = _vwhere(
                        mask, _vload(r, (r_row, s2, a2), here & mask), 0.0
                    )
                    total2 = 0.0
                    for k2 in range(K):
                        chance_entry2 = _vwhere(
                            mask,
                            _vload(chance, (chance_row, s2, a2, k2), here & mask),
                            0.0,
                        )
                        next_entry2 = _vwhere(
                            mask,
                            _vload(next_, (next__row, s2, a2, k2), here & mask),
                            0.0,
                        )
                        next_entry_at2 = _vtrunc(next_entry2)
                        u_entry = _vwhere(
                            _vwithin(next_entry_at2, S)
                            & (next_entry_at2 == next_entry2),
                            _vload(
                                u,
                                (next_entry_at2, lane),
                                here
                                & (
                                    _vwithin(next_entry_at2, S)
                                    & (next_entry_at2 == next_entry2)
                                ),
                            ),
                            0.0,
                        )
                        total2 = total2 + chance_entry2 * u_entry
                    _vstore(table, (s2, lane), r_entry2 + 0.95 * total2, True)
                for i3 in range(S):
                    _vstore(u, (i3, lane), _vload(table, (i3, lane), True), True)
            gap = _vwhere(running, -np.inf, gap)
            for i4 in range(S):
                gap = _vwhere(
                    running,
                    _vmax(
                        _vabs(
                            _vload(u, (i4, lane), True) - _vload(v, (i4, lane), True)
                        ),
                        gap,
                    ),
                    gap,
                )
            for i5 in range(S):
                _vstore(v, (i5, lane), _vload(u, (i5, lane), True), here)
        for i6 in range(S):
            _vstore(final_v, (instance, i6), _vload(v, (i6, lane), True), True)
        _vstore(final_gap, (instance,), gap, True)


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
    fuel = _FUEL
    for unit in range(first, last):
        instance = unit // parts
        _locate(layout, instance, at)
        r = _shaped(all_r[_uint(at[0])], (S, A))
        chance = _shaped(all_chance[_uint(at[1])], (S, A, K))
        v = all_v[_uint(at[2])]
        next_ = _shaped(all_next[_uint(at[3])], (S, A, K))
        policy = all_policy[_uint(instance)]
        begin, end = _part_of(S, parts, unit % parts, 16)
        for first_s in range(begin, end, 16):
            fuel -= 17
            if not _usually(fuel > 0):
                fuel = _refuel(watch, first)
                if not fuel:
                    return
            s = _lanes(first_s, 16)
            live = s < end
            best = -np.inf
            argmax = 0
            for a in range(A):
                fuel -= 21 + 46 * K
                if not _usually(fuel > 0):
                    fuel = _refuel(watch, first)
                    if not fuel:
                        return
                r_entry = _vload(r, (s, a), live)
                total = 0.0
                for k in range(K):
                    chance_entry = _vload(chance, (s, a, k), live)
                    next_entry = _vload(next_, (s, a, k), live)
                    next_entry_at = _vtrunc(next_entry)
                    v_entry = _vwhere(
                        _vwithin(next_entry_at, S) & (next_entry_at == next_entry),
                        _vload(
                            v,
                            (next_entry_at,),
                            live
                            & (
                                _vwithin(next_entry_at, S)
                                & (next_entry_at == next_entry)
                            ),
                        ),
                        0.0,
                    )
                    total = total + chance_entry * v_entry
                entry = r_entry + 0.95 * total
                taken = _vnot(entry <= best)
                taken2 = _vnot(_visnan(best))
                best = _vwhere(taken & taken2, entry, best)
                argmax = _vwhere(taken & taken2, a, argmax)
            _vstore(policy, (s,), argmax, live)


@_kernel
def _solved_solved2_kernel(
    first,
    last,
    layout,
    at,
    watch,
    fault,
    S,
    A,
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
    fuel = _FUEL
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
                fuel -= 1
                if not _usually(fuel > 0):
                    fuel = _refuel(watch, first)
                    if not fuel:
                        return
                for s in range(S):
                    fuel -= 9 + 48 * K
                    if not _usually(fuel > 0):
                        fuel = _refuel(watch, first)
                        if not fuel:
                            return
                    a = policy[s]
                    mask3 = a < A
                    r_entry = r[s, _uint(a)] if _usually(mask3) else 0.0
                    total = 0.0
                    if K >= 32:
                        total2 = 0.0
                        for first_k in range(0, K, 8):
                            k = _lanes(first_k, 8)
                            live = k < K
                            chance_entry = (
                                _vload(chance, (s, a, k), live)
                                if _usually(mask3)
                                else 0.0
                            )
                            next_entry = (
                                _vload(next_, (s, a, k), live)
                                if _usually(mask3)
                                else 0.0
                            )
                            next_entry_at = _vtrunc(next_entry)
                            u_entry = _vwhere(
                                _vwithin(next_entry_at, S)
                                & (next_entry_at == next_entry),
                                _vload(
                                    u,
                                    (next_entry_at,),
                                    live
                                    & (
                                        _vwithin(next_entry_at, S)
                                        & (next_entry_at == next_entry)
                                    ),
                                ),
                                0.0,
                            )
                            total2 = _vwhere(
                                live, total2 + chance_entry * u_entry, total2
                            )
                        total += _vsum(total2)
                    else:
                        for k2 in range(K):
                            chance_entry2 = (
                                chance[s, _uint(a), k2] if _usually(mask3) else 0.0
                            )
                            next_entry2 = (
                                next_[s, _uint(a), k2] if _usually(mask3) else 0.0
                            )
                            next_entry_at2 = _trunc(next_entry2)
                            u_entry2 = (
                                u[_uint(next_entry_at2)]
                                if _usually(
                                    _vwithin(next_entry_at2, S)
                                    & (next_entry_at2 == next_entry2)
                                )
                                else 0.0
                            )
                            total += chance_entry2 * u_entry2
                    table[s] = r_entry + 0.95 * total
                u, table = table, u
        _copy(final_u, u)


@_kernel
def _solved_solved2_abreast(
    first,
    last,
    layout,
    at,
    watch,
    fault,
    S,
    A,
    K,
    all_mask,
    all_mask2,
    v,
    r,
    policy,
    chance,
    next_,
    final_u,
    u,
    table,
):
    """Run the loop `solved` of `solved` for 16 instances at a time."""
    fuel = _FUEL
    u = _shaped(u, (S, 16))
    table = _shaped(table, (S, 16))
    for block in range(first, last, 16):
        instance = _vmin(_lanes(block, 16), last - 1)
        mask = _vload(all_mask, (_vrows(layout[0], instance),), True)
        mask2 = _vload(all_mask2, (_vrows(layout[1], instance),), True)
        v_row = _vrows(layout[2], instance)
        r_row = _vrows(layout[3], instance)
        policy_row = _vrows(layout[4], instance)
        chance_row = _vrows(layout[5], instance)
        next__row = _vrows(layout[6], instance)
        lane = _lanes(0, 16)
        for i in range(S):
            _vstore(u, (i, lane), _vload(v, (v_row, i), True), True)
        taken = mask & mask2
        here = taken
        if _vany(here):
            for _sweep in range(20):
                fuel -= 1 + 26 * S
                if not _usually(fuel > 0):
                    fuel = _refuel(watch, first)
                    if not fuel:
                        return
                for s in range(S):
                    fuel -= 33 + 50 * K
                    if not _usually(fuel > 0):
                        fuel = _refuel(watch, first)
                        if not fuel:
                            return
                    a = _vload(policy, (policy_row, s), here)
                    mask3 = a < A
                    r_entry = _vwhere(
                        mask3, _vload(r, (r_row, s, a), here & mask3), 0.0
                    )
                    total = 0.0
                    for k in range(K):
                        chance_entry = _vwhere(
                            mask3,
                            _vload(chance, (chance_row, s, a, k), here & mask3),
                            0.0,
                        )
                        next_entry = _vwhere(
                            mask3,
                            _vload(next_, (next__row, s, a, k), here & mask3),
                            0.0,
                        )
                        next_entry_at = _vtrunc(next_entry)
                        u_entry = _vwhere(
                            _vwithin(next_entry_at, S) & (next_entry_at == next_entry),
                            _vload(
                                u,
                                (next_entry_at, lane),
                                here
                                & (
                                    _vwithin(next_entry_at, S)
                                    & (next_entry_at == next_entry)
                                ),
                            ),
                            0.0,
                        )
                        total = total + chance_entry * u_entry
                    _vstore(table, (s, lane), r_entry + 0.95 * total, True)
                for i2 in range(S):
                    _vstore(u, (i2, lane), _vload(table, (i2, lane), True), here)
        for i3 in range(S):
            _vstore(final_u, (instance, i3), _vload(u, (i3, lane), True), True)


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
    fuel = _FUEL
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
            fuel -= 9 + 48 * K
            if not _usually(fuel > 0):
                fuel = _refuel(watch, first)
                if not fuel:
                    return
            a = policy[_uint(s)]
            mask = a < A
            r_entry = r[_uint(s), _uint(a)] if _usually(mask) else 0.0
            total = 0.0
            if K >= 32:
                total2 = 0.0
                for first_k in range(0, K, 8):
                    k = _lanes(first_k, 8)
                    live = k < K
                    chance_entry = (
                        _vload(chance, (s, a, k), live) if _usually(mask) else 0.0
                    )
                    next_entry = (
                        _vload(next_, (s, a, k), live) if _usually(mask) else 0.0
                    )
                    next_entry_at = _vtrunc(next_entry)
                    u_entry = _vwhere(
                        _vwithin(next_entry_at, S) & (next_entry_at == next_entry),
                        _vload(
                            u,
                            (next_entry_at,),
                            live
                            & (
                                _vwithin(next_entry_at, S)
                                & (next_entry_at == next_entry)
                            ),
                        ),
                        0.0,
                    )
                    total2 = _vwhere(live, total2 + chance_entry * u_entry, total2)
                total += _vsum(total2)
            else:
                for k2 in range(K):
                    chance_entry2 = (
                        chance[_uint(s), _uint(a), k2] if _usually(mask) else 0.0
                    )
                    next_entry2 = (
                        next_[_uint(s), _uint(a), k2] if _usually(mask) else 0.0
                    )
                    next_entry_at2 = _trunc(next_entry2)
                    u_entry2 = (
                        u[_uint(next_entry_at2)]
                        if _usually(
                            _vwithin(next_entry_at2, S)
                            & (next_entry_at2 == next_entry2)
                        )
                        else 0.0
                    )
                    total += chance_entry2 * u_entry2
            table[_uint(s)] = r_entry + 0.95 * total
