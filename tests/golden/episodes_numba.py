@np.errstate(all="ignore")
def episode_of(
    p: ArrayLike, r: ArrayLike, pol: ArrayLike, draws: ArrayLike, tr: ArrayLike
) -> NDArray[np.float64]:
    """Roll out one episode. Row t of the result is the state, action, reward and
    successor of turn t.

    Args (axes before these are batch axes):
        p: [S, A, S]
        r: [S, A]
        pol: [S, A]
        draws: [T, 2]
        tr: [T + 1, 4]

    Returns:
        float64 [T + 1, 4]

    Hilbert:
        fn episodeOf(p, r, pol, draws, tr) ↦ rollout(p, r, pol, draws, tr)
    """
    call = _Call("episodeOf")
    p = call.take("p", p, "S, A, S")
    r = call.take("r", r, "S, A", dtype=None)
    pol = call.take("pol", pol, "S, A")
    draws = call.take("draws", draws, "T, 2", dtype=None)
    tr = call.take("tr", tr, "T + 1, 4", dtype=None)
    S, A, T = call.begin("S", "A", "T")
    if TYPE_CHECKING:  # checkers stop here, as the batch decides what is an array
        raise AssertionError

    if 0 in call.batch:
        # With no instances, there are only the results' shapes to find.
        return call.result(_spread(0, (T + 1, 4)), 2, np.float64)

    batch_total = call.overall(T)
    s_up_to_batch_total = S <= batch_total
    check_test = _cast(S, np.float64) * A <= batch_total
    pol_is_nan_count, needs_check = _episode_of_needs_check_kernel(
        call.batch_of("pol"), (S, A), s_up_to_batch_total, pol
    )
    p_is_nan_count, needs_check2 = _episode_of_needs_check2_kernel(
        call.batch_of("p"), (S, A), check_test, p
    )
    (tr2,) = _episode_of_rolled_kernel(
        call.batch,
        (T, S, A),
        needs_check,
        s_up_to_batch_total,
        needs_check2,
        check_test,
        pol_is_nan_count,
        pol,
        p_is_nan_count,
        draws,
        p,
        r,
        tr,
        pol,
        p,
    )
    return tr2


@np.errstate(all="ignore")
def sampled_index(row: ArrayLike, u: ArrayLike) -> np.int64 | NDArray[np.int64]:
    """Sample an index from a row of probabilities with one uniform draw.

    Args (axes before these are batch axes):
        row: [K]
        u: scalar

    Returns:
        int64 scalar

    Hilbert:
        fn sampledIndex(row, u) ↦ drawnFrom(row, u)
    """
    call = _Call("sampledIndex")
    row = call.take("row", row, "K")
    u = call.take("u", u, "")
    (K,) = call.begin("K")
    if TYPE_CHECKING:  # checkers stop here, as the batch decides what is an array
        raise AssertionError

    if 0 in call.batch:
        # With no instances, there are only the results' shapes to find.
        return call.result(0, 0, np.int64)

    _sampled_index_checks_kernel(call.batch_of("row"), (K,), row)
    (drawn_from,) = _sampled_index_drawn_from_kernel(call.batch, (K,), u, row)
    return drawn_from


@np.errstate(all="ignore")
def replay_rows(x: ArrayLike, ids: ArrayLike) -> NDArray[np.float64]:
    """Gather a minibatch of rows from a replay buffer.

    Args (axes before these are batch axes):
        x: [N, M]
        ids: [K]

    Returns:
        float64 [K, M]

    Hilbert:
        fn replayRows(x, ids) ↦ pickedRows(x, ids)
    """
    call = _Call("replayRows")
    x = call.take("x", x, "N, M", dtype=None)
    ids = call.take("ids", ids, "K", dtype=None)
    N, M, K = call.begin("N", "M", "K")
    if TYPE_CHECKING:  # checkers stop here, as the batch decides what is an array
        raise AssertionError

    if 0 in call.batch:
        # With no instances, there are only the results' shapes to find.
        return call.result(_spread(0, (K, M)), 2, np.float64)

    ids_at, ids_ok = _replay_rows_ids_ok_kernel(call.batch_of("ids"), (K, N), ids)
    (picked_rows,) = _replay_rows_picked_rows_kernel(
        call.batch, (N, M, K), x, ids_ok, ids_at
    )
    return picked_rows


class Episodes:
    """The doorways of Episodes.hb."""

    EpisodeOf = staticmethod(episode_of)
    SampledIndex = staticmethod(sampled_index)
    ReplayRows = staticmethod(replay_rows)


def _episode_of_needs_check_kernel(
    S, A, s_up_to_batch_total, pol, pol_is_nan_count, final_needs_check
):
    """Work out `needs_check` of `episodeOf` for one instance."""
    if s_up_to_batch_total:
        for begin, end in _parts(S, 1, work=3.0 * S * A + float(S)):
            for i in range(begin, end):
                _poll(15 + 40 * max(A - 7, 0) + 3 * A, report=(i, S))
                pol_is_nan_count2 = 0
                done = 0
                if A >= 32:
                    pol_is_nan_count_lanes = _vrepeat(0, 8)
                    for first_j in range(0, A - 7, 8):
                        j = _lanes(first_j, 8)
                        pol_is_nan_count_lanes += _vint(
                            _visnan(_vload_run(pol, (i, j)))
                        )
                    pol_is_nan_count2 += _vsum(pol_is_nan_count_lanes)
                    done = A - A % 8
                for j in range(done, A):
                    pol_is_nan_count2 += int(_visnan(pol[i, j]))
                pol_is_nan_count[i] = pol_is_nan_count2
    else:
        _copy(pol_is_nan_count, None)
    if s_up_to_batch_total:
        check_part = 0.0
        for begin, end in _parts(S, 16, work=2.0 * S):
            part_check_part = 0.0
            part_check_part_lanes = _vrepeat(0.0, 16)
            for first_i in range(begin, end, 16):
                i = _lanes(first_i, 16)
                live = i < S
                taken = _vload_run(pol_is_nan_count, (i,), live) != 0
                part_check_part_lanes = _vwhere(
                    live & taken, part_check_part_lanes + 1.0, part_check_part_lanes
                )
            part_check_part += _vsum(part_check_part_lanes)
            with _in_order:
                check_part += part_check_part
        check_test = check_part == 0
    else:
        check_test = False
    needs_check = not check_test
    final_needs_check[()] = needs_check


def _episode_of_needs_check_vectorised(
    S, A, s_up_to_batch_total, pol, pol_is_nan_count, final_needs_check
):
    """Work out `needs_check` of `episodeOf` for 16 instances at a time."""
    taken = s_up_to_batch_total
    if _vany(taken):
        for i in range(S):
            _poll(5 * A + 1, report=(i, S))
            pol_is_nan_count2 = 0
            for j in range(A):
                pol_is_nan_count2 += _vint(_visnan(_vload(pol, (i, j), taken)))
            _vstore(pol_is_nan_count, (i,), pol_is_nan_count2, taken)
    here = _vnot(taken)
    if _vany(here):
        _copy(pol_is_nan_count, None, here)
    check_test = False
    taken2 = s_up_to_batch_total
    if _vany(taken2):
        check_part = 0.0
        for i in range(S):
            taken3 = _vload(pol_is_nan_count, (i,), taken2) != 0
            check_part = _vwhere(taken3, check_part + 1.0, check_part)
        check_test = _vwhere(taken2, check_part == 0, check_test)
    needs_check = _vnot(check_test)
    _vstore(final_needs_check, (), needs_check)


def _episode_of_needs_check2_kernel(
    S, A, check_test, p, p_is_nan_count, final_needs_check
):
    """Work out `needs_check` of `episodeOf` for one instance."""
    if check_test:
        for begin, end, begin2, end2 in _parts(
            S, 1, A, 1, work=3.0 * S * A * S + float(S) * A + float(S)
        ):
            for i in range(begin, end):
                _report(i, S)
                _poll(1)
                for j in range(begin2, end2):
                    _poll(15 + 40 * max(S - 7, 0) + 3 * S)
                    p_is_nan_count2 = 0
                    done = 0
                    if S >= 32:
                        p_is_nan_count_lanes = _vrepeat(0, 8)
                        for first_k in range(0, S - 7, 8):
                            k = _lanes(first_k, 8)
                            p_is_nan_count_lanes += _vint(
                                _visnan(_vload_run(p, (i, j, k)))
                            )
                        p_is_nan_count2 += _vsum(p_is_nan_count_lanes)
                        done = S - S % 8
                    for k in range(done, S):
                        p_is_nan_count2 += int(_visnan(p[i, j, k]))
                    p_is_nan_count[i, j] = p_is_nan_count2
    else:
        _copy(p_is_nan_count, None)
    if check_test:
        check_part = 0.0
        i_lanes, j_lanes = _lanes_for(16, (S, 1.54), (A, 1.46), has_sum=True)
        for begin, end, begin2, end2 in _parts(
            S, i_lanes, A, j_lanes, work=2.0 * S * A + float(S)
        ):
            part_check_part = 0.0
            part_check_part_lanes = _vrepeat(0.0, i_lanes * j_lanes)
            for first_i in range(begin, end, i_lanes):
                _poll(2 + 25 * A, report=(first_i, S))
                i = _lanes(first_i, i_lanes)
                live = i < S
                for first_j in range(begin2, end2, j_lanes):
                    j = _lanes(first_j, j_lanes)
                    live2 = j < A
                    here = live & live2
                    taken = _vload(p_is_nan_count, (i, j), here) != 0
                    part_check_part_lanes = _vwhere(
                        live & live2 & taken,
                        part_check_part_lanes + 1.0,
                        part_check_part_lanes,
                    )
            part_check_part += _vsum(part_check_part_lanes)
            with _in_order:
                check_part += part_check_part
        check_test2 = check_part == 0
    else:
        check_test2 = False
    needs_check = not check_test2
    final_needs_check[()] = needs_check


def _episode_of_needs_check2_vectorised(
    S, A, check_test, p, p_is_nan_count, final_needs_check
):
    """Work out `needs_check` of `episodeOf` for 16 instances at a time."""
    taken = check_test
    if _vany(taken):
        for i in range(S):
            _report(i, S)
            _poll(1)
            for j in range(A):
                _poll(5 * S + 1)
                p_is_nan_count2 = 0
                for k in range(S):
                    p_is_nan_count2 += _vint(_visnan(_vload(p, (i, j, k), taken)))
                _vstore(p_is_nan_count, (i, j), p_is_nan_count2, taken)
    here = _vnot(taken)
    if _vany(here):
        _copy(p_is_nan_count, None, here)
    check_test2 = False
    taken2 = check_test
    if _vany(taken2):
        check_part = 0.0
        for i in range(S):
            _poll(5 * A + 1, report=(i, S))
            for j in range(A):
                taken3 = _vload(p_is_nan_count, (i, j), taken2) != 0
                check_part = _vwhere(taken3, check_part + 1.0, check_part)
        check_test2 = _vwhere(taken2, check_part == 0, check_test2)
    needs_check = _vnot(check_test2)
    _vstore(final_needs_check, (), needs_check)


def _episode_of_rolled_kernel(
    T,
    S,
    A,
    needs_check,
    s_up_to_batch_total,
    needs_check2,
    check_test,
    pol_is_nan_count,
    pol,
    p_is_nan_count,
    draws,
    p,
    r,
    tr,
    pol_sampler_row,
    p_sampler_row,
    pol_sampler,
    p_sampler,
    tr2,
):
    """Work out `rolled` of `episodeOf` for one instance."""
    _copy(tr2, tr)
    # From `rolled`, in `rollout`. The log after its last k turns have been
    # played, in order.
    for turn in range(T):
        _poll(35, report=(turn, T))
        # From `advanced`, in `rollout`.
        here_of = tr2[turn, 0]
        # From `_drawn`, in `rollout`.
        here_of_at = _trunc(here_of)
        here_of_ok = _vwithin(here_of_at, S) & (_vfloor(here_of) == here_of)
        if needs_check:
            if s_up_to_batch_total and here_of_ok:
                check_part = pol_is_nan_count[here_of_at]
            else:
                check_part = 0
                for begin, end in _parts(A, 8, work=3.0 * A):
                    part_check_part = 0
                    done = 0
                    if A >= 32:
                        part_check_part_lanes = _vrepeat(0, 8)
                        for first_i in range(begin, min(A - 7, end), 8):
                            i = _lanes(first_i, 8)
                            part_check_part_lanes += _vint(
                                _visnan(
                                    _vload_run(pol, (here_of_at, i))
                                    if _usually(here_of_ok)
                                    else 0.0
                                )
                            )
                        part_check_part += _vsum(part_check_part_lanes)
                        done = A - A % 8
                    for i in range(max(done, begin), end):
                        part_check_part += int(
                            _visnan(pol[here_of_at, i] if _usually(here_of_ok) else 0.0)
                        )
                    with _in_order:
                        check_part += part_check_part
            if check_part != 0:
                raise _fault("drawnFrom: a chance is NaN")
        reward_test = here_of_ok & (A > 0)
        draw = draws[turn, 0]
        passed = (
            _draw(pol_sampler, pol_sampler_row * S + here_of_at, draw)
            if _usually(here_of_ok)
            else A if draw >= 0.0 else 0
        )
        drawn_from = min(passed, A - 1)
        if needs_check2:
            if check_test and reward_test:
                check_part2 = p_is_nan_count[here_of_at, drawn_from]
            else:
                check_part2 = 0
                for begin, end in _parts(S, 8, work=3.0 * S):
                    part_check_part2 = 0
                    done2 = 0
                    if S >= 32:
                        part_check_part_lanes2 = _vrepeat(0, 8)
                        for first_i in range(begin, min(S - 7, end), 8):
                            i = _lanes(first_i, 8)
                            part_check_part_lanes2 += _vint(
                                _visnan(
                                    _vload_run(p, (here_of_at, drawn_from, i))
                                    if _usually(reward_test)
                                    else 0.0
                                )
                            )
                        part_check_part2 += _vsum(part_check_part_lanes2)
                        done2 = S - S % 8
                    for i in range(max(done2, begin), end):
                        part_check_part2 += int(
                            _visnan(
                                p[here_of_at, drawn_from, i]
                                if _usually(reward_test)
                                else 0.0
                            )
                        )
                    with _in_order:
                        check_part2 += part_check_part2
            if check_part2 != 0:
                raise _fault("drawnFrom: a chance is NaN")
        if A > 0:
            tr2[turn, 1] += float(drawn_from)
        reward = r[here_of_at, drawn_from] if _usually(reward_test) else 0.0
        tr2[turn, 2] += reward
        draw2 = draws[turn, 1]
        passed2 = (
            _draw(p_sampler, (p_sampler_row * S + here_of_at) * A + drawn_from, draw2)
            if _usually(reward_test)
            else S if draw2 >= 0.0 else 0
        )
        successor = min(passed2, S - 1)
        tr2[turn, 3] += float(successor)
        tr2[turn + 1, 0] += float(successor)


def _episode_of_rolled_vectorised(
    T,
    S,
    A,
    needs_check,
    s_up_to_batch_total,
    needs_check2,
    check_test,
    pol_is_nan_count,
    pol,
    p_is_nan_count,
    draws,
    p,
    r,
    tr,
    pol_sampler_row,
    p_sampler_row,
    pol_sampler,
    p_sampler,
    tr2,
):
    """Work out `rolled` of `episodeOf` for 16 instances at a time."""
    _copy(tr2, tr, True)
    # From `rolled`, in `rollout`. The log after its last k turns have been
    # played, in order.
    for turn in range(T):
        _poll(112, report=(turn, T))
        # From `advanced`, in `rollout`.
        here_of = _vload(tr2, (turn, 0))
        # From `_drawn`, in `rollout`.
        here_of_at = _vtrunc(here_of)
        here_of_ok = _vwithin(here_of_at, S) & (_vfloor(here_of) == here_of)
        taken = needs_check
        if _vany(taken):
            check_part = 0
            taken2 = s_up_to_batch_total & here_of_ok
            here = taken & taken2
            if _vany(here):
                check_part = _vwhere(
                    taken2, _vload(pol_is_nan_count, (here_of_at,), here), check_part
                )
            here2 = taken & _vnot(taken2)
            if _vany(here2):
                check_part = _vwhere(_vnot(taken2), 0, check_part)
                for i in range(A):
                    check_part = _vwhere(
                        _vnot(taken2),
                        check_part
                        + _vint(
                            _visnan(_vpick(pol, (here_of_at, i), here_of_ok, here2))
                        ),
                        check_part,
                    )
            fails = check_part != 0
            here3 = taken & fails
            if _vany(here3):
                raise _fault("drawnFrom: a chance is NaN", where=here3)
        reward_test = here_of_ok & (A > 0)
        draw = _vload(draws, (turn, 0))
        passed = _vwhere(
            here_of_ok,
            _vdraw(pol_sampler, pol_sampler_row * S + here_of_at, draw, here_of_ok),
            _vwhere(draw >= 0.0, A, 0),
        )
        drawn_from = _vmin(passed, A - 1)
        taken3 = needs_check2
        if _vany(taken3):
            check_part2 = 0
            taken4 = check_test & reward_test
            here4 = taken3 & taken4
            if _vany(here4):
                check_part2 = _vwhere(
                    taken4,
                    _vload(p_is_nan_count, (here_of_at, drawn_from), here4),
                    check_part2,
                )
            here5 = taken3 & _vnot(taken4)
            if _vany(here5):
                check_part2 = _vwhere(_vnot(taken4), 0, check_part2)
                for i in range(S):
                    check_part2 = _vwhere(
                        _vnot(taken4),
                        check_part2
                        + _vint(
                            _visnan(
                                _vpick(
                                    p, (here_of_at, drawn_from, i), reward_test, here5
                                )
                            )
                        ),
                        check_part2,
                    )
            fails2 = check_part2 != 0
            here6 = taken3 & fails2
            if _vany(here6):
                raise _fault("drawnFrom: a chance is NaN", where=here6)
        if A > 0:
            _vstore(tr2, (turn, 1), _vload(tr2, (turn, 1)) + _vsmall_float(drawn_from))
        reward = _vpick(r, (here_of_at, drawn_from), reward_test)
        _vstore(tr2, (turn, 2), _vload(tr2, (turn, 2)) + reward)
        draw2 = _vload(draws, (turn, 1))
        passed2 = _vwhere(
            reward_test,
            _vdraw(
                p_sampler,
                (p_sampler_row * S + here_of_at) * A + drawn_from,
                draw2,
                reward_test,
            ),
            _vwhere(draw2 >= 0.0, S, 0),
        )
        successor = _vmin(passed2, S - 1)
        _vstore(tr2, (turn, 3), _vload(tr2, (turn, 3)) + _vsmall_float(successor))
        _vstore(
            tr2, (turn + 1, 0), _vload(tr2, (turn + 1, 0)) + _vsmall_float(successor)
        )


def _sampled_index_checks_kernel(K, row):
    """Work out `checks` of `sampledIndex` for one instance."""
    row_is_nan_count = 0
    for begin, end in _parts(K, 16, work=3.0 * K):
        part_row_is_nan_count = 0
        part_row_is_nan_count_lanes = _vrepeat(0, 16)
        for first_i in range(begin, end, 16):
            i = _lanes(first_i, 16)
            live = i < K
            part_row_is_nan_count_lanes = _vwhere(
                live,
                part_row_is_nan_count_lanes
                + _vint(_visnan(_vload_run(row, (i,), live))),
                part_row_is_nan_count_lanes,
            )
        part_row_is_nan_count += _vsum(part_row_is_nan_count_lanes)
        with _in_order:
            row_is_nan_count += part_row_is_nan_count
    if row_is_nan_count != 0:
        raise _fault("drawnFrom: a chance is NaN")


def _sampled_index_checks_vectorised(K, row):
    """Work out `checks` of `sampledIndex` for 16 instances at a time."""
    row_is_nan_count = 0
    for i in range(K):
        row_is_nan_count += _vint(_visnan(_vload(row, (i,))))
    fails = row_is_nan_count != 0
    if _vany(fails):
        raise _fault("drawnFrom: a chance is NaN", where=fails)


def _sampled_index_drawn_from_kernel(
    K, u, row_sampler_row, row_sampler, final_drawn_from
):
    """Work out `drawnFrom` of `sampledIndex` for one instance."""
    # From `_drawn`, in `drawnFrom`.
    passed = _draw(row_sampler, row_sampler_row, u)
    drawn_from = min(passed, K - 1)
    final_drawn_from[()] = drawn_from


def _sampled_index_drawn_from_vectorised(
    K, u, row_sampler_row, row_sampler, final_drawn_from
):
    """Work out `drawnFrom` of `sampledIndex` for 16 instances at a time."""
    # From `_drawn`, in `drawnFrom`.
    passed = _vdraw(row_sampler, row_sampler_row, u, True)
    drawn_from = _vmin(passed, K - 1)
    _vstore(final_drawn_from, (), drawn_from)


def _replay_rows_ids_ok_kernel(K, N, ids, ids_at, ids_ok):
    """Work out `ids_ok` of `replayRows` for one instance."""
    for begin, end in _parts(K, 16, work=6.0 * K):
        for first_i in range(begin, end, 16):
            i = _lanes(first_i, 16)
            live = i < K
            _vstore(ids_at, (i,), _vtrunc(_vload_run(ids, (i,), live)), live)
            index = _vload_run(ids, (i,), live)
            _vstore(
                ids_ok,
                (i,),
                _vwithin(_vload_run(ids_at, (i,), live), N) & (_vfloor(index) == index),
                live,
            )


def _replay_rows_ids_ok_vectorised(K, N, ids, ids_at, ids_ok):
    """Work out `ids_ok` of `replayRows` for 16 instances at a time."""
    for i in range(K):
        _vstore(ids_at, (i,), _vtrunc(_vload(ids, (i,))))
        index = _vload(ids, (i,))
        _vstore(
            ids_ok, (i,), _vwithin(_vload(ids_at, (i,)), N) & (_vfloor(index) == index)
        )


def _replay_rows_picked_rows_kernel(N, M, K, x, ids_ok, ids_at, picked_rows):
    """Work out `pickedRows` of `replayRows` for one instance."""
    for begin, end, begin2, end2 in _parts(K, 1, M, 8, work=3.0 * K * M + float(K)):
        for i in range(begin, end):
            done = 0
            if M >= 16:
                for first_j in range(begin2, min(M - 7, end2), 8):
                    j = _lanes(first_j, 8)
                    _vstore(
                        picked_rows,
                        (i, j),
                        _vload_run(x, (ids_at[i], j)) if _usually(ids_ok[i]) else 0.0,
                    )
                done = M - M % 8
            for j in range(max(done, begin2), end2):
                picked_rows[i, j] = x[ids_at[i], j] if _usually(ids_ok[i]) else 0.0


def _replay_rows_picked_rows_vectorised(N, M, K, x, ids_ok, ids_at, picked_rows):
    """Work out `pickedRows` of `replayRows` for 16 instances at a time."""
    for i in range(K):
        for j in range(M):
            _vstore(
                picked_rows,
                (i, j),
                _vpick(
                    x,
                    (_vload(ids_at, (i,), _vload(ids_ok, (i,))), j),
                    _vload(ids_ok, (i,)),
                ),
            )


if not TYPE_CHECKING:
    _episode_of_needs_check_kernel = _kernel(
        lambda S, A: _Interface(
            inputs=[((), np.bool_), ((S, A), float)],
            outputs=[((S,), np.int64), ((), np.bool_)],
            work=3 * S * A + 3 * S,
        ),
        inner=[1],
    )(_episode_of_needs_check_kernel)
    _episode_of_needs_check_vectorised = _episode_of_needs_check_kernel.in_lanes(
        16, suits=lambda S, A: S < 8 and A < 8
    )(_episode_of_needs_check_vectorised)
    _episode_of_needs_check2_kernel = _kernel(
        lambda S, A: _Interface(
            inputs=[((), np.bool_), ((S, A, S), float)],
            outputs=[((S, A), np.int64), ((), np.bool_)],
            work=3 * S * A * S + 3 * S * A + 2 * S,
        ),
        inner=[0, 1],
    )(_episode_of_needs_check2_kernel)
    _episode_of_needs_check2_vectorised = _episode_of_needs_check2_kernel.in_lanes(
        16, suits=lambda S, A: S < 8 and A < 8
    )(_episode_of_needs_check2_vectorised)
    _episode_of_rolled_kernel = _kernel(
        lambda T, S, A: _Interface(
            inputs=[
                ((), np.bool_),
                ((), np.bool_),
                ((), np.bool_),
                ((), np.bool_),
                ((S,), np.int64),
                ((S, A), float),
                ((S, A), np.int64),
                ((T, 2), float),
                ((S, A, S), float),
                ((S, A), float),
                ((T + 1, 4), np.float64),
            ],
            outputs=[((T + 1, 4), np.float64)],
            work=4 * (T + 1) + 35 * T,
            samplers=[(S, A), (S, A, S)],
            prepare=_with_guides,
            searches=2 * T,
        )
    )(_episode_of_rolled_kernel)
    _episode_of_rolled_vectorised = _episode_of_rolled_kernel.in_lanes(
        16, suits=lambda T, S, A: True
    )(_episode_of_rolled_vectorised)
    _sampled_index_checks_kernel = _kernel(
        lambda K: _Interface(inputs=[((K,), float)], work=3 * K)
    )(_sampled_index_checks_kernel)
    _sampled_index_checks_vectorised = _sampled_index_checks_kernel.in_lanes(
        16, suits=lambda K: K < 8
    )(_sampled_index_checks_vectorised)
    _sampled_index_drawn_from_kernel = _kernel(
        lambda K: _Interface(
            inputs=[((), np.float64)],
            outputs=[((), np.int64)],
            work=12,
            samplers=[(K,)],
            prepare=_with_guides,
            searches=1,
        )
    )(_sampled_index_drawn_from_kernel)
    _sampled_index_drawn_from_vectorised = _sampled_index_drawn_from_kernel.in_lanes(
        16, suits=lambda K: True
    )(_sampled_index_drawn_from_vectorised)
    _replay_rows_ids_ok_kernel = _kernel(
        lambda K, N: _Interface(
            inputs=[((K,), float)],
            outputs=[((K,), np.int64), ((K,), np.bool_)],
            work=6 * K,
        )
    )(_replay_rows_ids_ok_kernel)
    _replay_rows_ids_ok_vectorised = _replay_rows_ids_ok_kernel.in_lanes(
        16, suits=lambda K, N: K < 8
    )(_replay_rows_ids_ok_vectorised)
    _replay_rows_picked_rows_kernel = _kernel(
        lambda N, M, K: _Interface(
            inputs=[((N, M), float), ((K,), bool), ((K,), np.int64)],
            outputs=[((K, M), np.float64)],
            work=3 * K * M + K,
        ),
        inner=[1],
    )(_replay_rows_picked_rows_kernel)
    _replay_rows_picked_rows_vectorised = _replay_rows_picked_rows_kernel.in_lanes(
        16, suits=lambda N, M, K: K < 8 and M < 8
    )(_replay_rows_picked_rows_vectorised)
