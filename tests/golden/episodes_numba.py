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
    r = call.take("r", r, "S, A")
    pol = call.take("pol", pol, "S, A")
    draws = call.take("draws", draws, "T, 2")
    tr = call.take("tr", tr, "T + 1, 4")
    S, A, T = call.begin("S", "A", "T")
    if TYPE_CHECKING:  # checkers stop here, as the batch decides what is an array
        raise AssertionError

    if 0 in call.batch:
        return call.result(_spread(0, (T + 1, 4)), 2, np.float64)

    value = call.overall(T)
    mask = S <= value
    mask2 = _cast(S, np.float64) * A <= value
    value2, mask3 = _episode_of_mask_kernel(call.batch_of("pol"), (S, A), mask, pol)
    value3, mask4 = _episode_of_mask2_kernel(call.batch_of("p"), (S, A), mask2, p)
    (tr2,) = _episode_of_rolled_kernel(
        call.batch,
        (T, S, A),
        mask3,
        mask,
        mask4,
        mask2,
        value2,
        pol,
        value3,
        draws,
        p,
        r,
        tr,
        pol,
        p,
    )
    return call.result(tr2, 2, np.float64)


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
        return call.result(0, 0, np.int64)

    _sampled_index_checks_kernel(call.batch_of("row"), (K,), row)
    (drawn_from,) = _sampled_index_drawn_from_kernel(call.batch, (K,), u, row)
    return call.result(drawn_from, 0, np.int64)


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
    ids = call.take("ids", ids, "K")
    N, M, K = call.begin("N", "M", "K")
    if TYPE_CHECKING:  # checkers stop here, as the batch decides what is an array
        raise AssertionError

    if 0 in call.batch:
        return call.result(_spread(0, (K, M)), 2, np.float64)

    ids_at, ok = _replay_rows_ok_kernel(call.batch_of("ids"), (K, N), ids)
    (picked_rows,) = _replay_rows_picked_rows_kernel(
        call.batch, (N, M, K), x, ok, ids_at
    )
    return call.result(picked_rows, 2, np.float64)


class Episodes:
    """The doorways of Episodes.hb."""

    EpisodeOf = staticmethod(episode_of)
    SampledIndex = staticmethod(sampled_index)
    ReplayRows = staticmethod(replay_rows)


@_kernel(
    lambda S, A: _Interface(
        inputs=[((), np.bool_), ((S, A), np.float64)],
        outputs=[((S,), np.int64), ((), np.bool_)],
        work=3 * S * A + 4 * S,
    ),
    inner=[1],
)
def _episode_of_mask_kernel(S, A, mask, pol, value, final_mask):
    """Work out `mask` of `episodeOf` for one instance."""
    if mask:
        value2 = _scratch((S,), np.int64)
        for begin, end in _parts(S, 1, work=3.0 * S * A + 1.0 * S):
            for i in range(begin, end):
                _poll(15 + 40 * max(A - 7, 0) + 3 * A)
                value3 = 0
                done = 0
                if A >= 32:
                    value4 = _vwhere(_lanes(0, 8) >= 0, 0, 0)
                    for first_j in range(0, A - 7, 8):
                        j = _lanes(first_j, 8)
                        value4 += _vint(_visnan(_vload_run(pol, (i, j), True)))
                    value3 += _vsum(value4)
                    done = A - A % 8
                for j2 in range(done, A):
                    value3 += int(_visnan(pol[i, j2]))
                value2[i] = value3
        _copy(value, value2)
    else:
        _copy(value, None)
    if mask:
        product = 0.0
        for begin, end in _parts(S, 16, work=2.0 * S):
            part_product = 0.0
            part_product2 = _vwhere(_lanes(0, 16) >= 0, 0.0, 0.0)
            for first_i in range(begin, end, 16):
                i2 = _lanes(first_i, 16)
                live = i2 < S
                taken = _vload_run(value, (i2,), live) != 0
                part_product2 = _vwhere(
                    live & taken, part_product2 + 1.0, part_product2
                )
            part_product += _vsum(part_product2)
            with _in_order:
                product += part_product
        mask2 = product == 0
    else:
        mask2 = False
    mask3 = not mask2
    final_mask[()] = mask3


@_episode_of_mask_kernel.in_lanes(16, suits=lambda S, A: S < 8 and A < 8)
def _episode_of_mask_vectorised(S, A, mask, pol, value, final_mask):
    """Work out `mask` of `episodeOf` for 16 instances at a time."""
    lane = _lanes(0, 16)
    taken = mask
    here = taken
    if _vany(here):
        value2 = _scratch((S, 16), np.int64)
        for i in range(S):
            _poll(5 * A + 21)
            value3 = 0
            for j in range(A):
                value3 += _vint(_visnan(_vload(pol, (i, j), here)))
            _vstore(value2, (i, lane), value3, True)
        for i2 in range(S):
            _vstore(value, (i2,), _vload_run(value2, (i2, lane), True), here)
    here2 = _vnot(taken)
    if _vany(here2):
        _copy(value, None, here2)
    mask2 = False
    taken2 = mask
    here3 = taken2
    if _vany(here3):
        product = 0.0
        for i3 in range(S):
            taken3 = _vload(value, (i3,), here3) != 0
            product = _vwhere(taken3, product + 1.0, product)
        mask2 = _vwhere(taken2, product == 0, mask2)
    mask3 = _vnot(mask2)
    _vstore(final_mask, (), mask3, True)


@_kernel(
    lambda S, A: _Interface(
        inputs=[((), np.bool_), ((S, A, S), np.float64)],
        outputs=[((S, A), np.int64), ((), np.bool_)],
        work=3 * S * A * S + 4 * S * A + 2 * S,
    ),
    inner=[0, 1],
)
def _episode_of_mask2_kernel(S, A, mask, p, value, final_mask):
    """Work out `mask` of `episodeOf` for one instance."""
    if mask:
        value2 = _scratch((S, A), np.int64)
        for begin, end in _parts(S, 1, work=3.0 * S * A * S + 1.0 * S * A + 1.0 * S):
            for i in range(begin, end):
                _poll(1)
                for j in range(A):
                    _poll(15 + 40 * max(S - 7, 0) + 3 * S)
                    value3 = 0
                    done = 0
                    if S >= 32:
                        value4 = _vwhere(_lanes(0, 8) >= 0, 0, 0)
                        for first_k in range(0, S - 7, 8):
                            k = _lanes(first_k, 8)
                            value4 += _vint(_visnan(_vload_run(p, (i, j, k), True)))
                        value3 += _vsum(value4)
                        done = S - S % 8
                    for k2 in range(done, S):
                        value3 += int(_visnan(p[i, j, k2]))
                    value2[i, j] = value3
        _copy(value, value2)
    else:
        _copy(value, None)
    if mask:
        product = 0.0
        for begin, end in _parts(S, 16, work=2.0 * S * A + 1.0 * S):
            part_product = 0.0
            part_product2 = _vwhere(_lanes(0, 16) >= 0, 0.0, 0.0)
            for first_i in range(begin, end, 16):
                _poll(2 + 23 * A)
                i2 = _lanes(first_i, 16)
                live = i2 < S
                for j2 in range(A):
                    taken = _vload(value, (i2, j2), live) != 0
                    part_product2 = _vwhere(
                        live & taken, part_product2 + 1.0, part_product2
                    )
            part_product += _vsum(part_product2)
            with _in_order:
                product += part_product
        mask2 = product == 0
    else:
        mask2 = False
    mask3 = not mask2
    final_mask[()] = mask3


@_episode_of_mask2_kernel.in_lanes(16, suits=lambda S, A: S < 8 and A < 8)
def _episode_of_mask2_vectorised(S, A, mask, p, value, final_mask):
    """Work out `mask` of `episodeOf` for 16 instances at a time."""
    lane = _lanes(0, 16)
    taken = mask
    here = taken
    if _vany(here):
        value2 = _scratch((S, A, 16), np.int64)
        for i in range(S):
            _poll(1)
            for j in range(A):
                _poll(5 * S + 21)
                value3 = 0
                for k in range(S):
                    value3 += _vint(_visnan(_vload(p, (i, j, k), here)))
                _vstore(value2, (i, j, lane), value3, True)
        for i2 in range(S):
            for j2 in range(A):
                _vstore(value, (i2, j2), _vload_run(value2, (i2, j2, lane), True), here)
    here2 = _vnot(taken)
    if _vany(here2):
        _copy(value, None, here2)
    mask2 = False
    taken2 = mask
    here3 = taken2
    if _vany(here3):
        product = 0.0
        for i3 in range(S):
            _poll(5 * A + 1)
            for j3 in range(A):
                taken3 = _vload(value, (i3, j3), here3) != 0
                product = _vwhere(taken3, product + 1.0, product)
        mask2 = _vwhere(taken2, product == 0, mask2)
    mask3 = _vnot(mask2)
    _vstore(final_mask, (), mask3, True)


@_kernel(
    lambda T, S, A: _Interface(
        inputs=[
            ((), np.bool_),
            ((), np.bool_),
            ((), np.bool_),
            ((), np.bool_),
            ((S,), np.int64),
            ((S, A), np.float64),
            ((S, A), np.int64),
            ((T, 2), np.float64),
            ((S, A, S), np.float64),
            ((S, A), np.float64),
            ((T + 1, 4), np.float64),
        ],
        outputs=[((T + 1, 4), np.float64)],
        work=4 * (T + 1) + 35 * T,
        samplers=[(S, A), (S, A, S)],
        prepare=_with_guides,
        searches=2 * T,
    )
)
def _episode_of_rolled_kernel(
    T,
    S,
    A,
    mask,
    mask2,
    mask3,
    mask4,
    value,
    pol,
    value2,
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
    for t in range(T):
        _poll(35)
        here_of = tr2[t, 0]
        here_of_at = _trunc(here_of)
        ok = _vwithin(here_of_at, S) & (_vfloor(here_of) == here_of)
        if mask:
            if mask2 and ok:
                value3 = value[here_of_at]
            else:
                value3 = 0
                for begin, end in _parts(A, 8, work=3.0 * A):
                    part_value = 0
                    done = 0
                    if A >= 32:
                        part_value2 = _vwhere(_lanes(0, 8) >= 0, 0, 0)
                        for first_i in range(begin, min(A - 7, end), 8):
                            i = _lanes(first_i, 8)
                            part_value2 += _vint(
                                _visnan(
                                    _vload_run(pol, (here_of_at, i), True)
                                    if _usually(ok)
                                    else 0.0
                                )
                            )
                        part_value += _vsum(part_value2)
                        done = A - A % 8
                    for i2 in range(max(done, begin), end):
                        part_value += int(
                            _visnan(pol[here_of_at, i2] if _usually(ok) else 0.0)
                        )
                    with _in_order:
                        value3 += part_value
            if value3 != 0:
                raise _fault("drawnFrom: a chance is NaN")
        ok2 = ok & (A > 0)
        draw = draws[t, 0]
        passed = (
            _draw(pol_sampler, pol_sampler_row * S + here_of_at, draw)
            if _usually(ok)
            else A if draw >= 0.0 else 0
        )
        drawn_from = min(passed, A - 1)
        if mask3:
            if mask4 and ok2:
                value4 = value2[here_of_at, drawn_from]
            else:
                value4 = 0
                for begin, end in _parts(S, 8, work=3.0 * S):
                    part_value3 = 0
                    done2 = 0
                    if S >= 32:
                        part_value4 = _vwhere(_lanes(0, 8) >= 0, 0, 0)
                        for first_i2 in range(begin, min(S - 7, end), 8):
                            i3 = _lanes(first_i2, 8)
                            part_value4 += _vint(
                                _visnan(
                                    _vload_run(p, (here_of_at, drawn_from, i3), True)
                                    if _usually(ok2)
                                    else 0.0
                                )
                            )
                        part_value3 += _vsum(part_value4)
                        done2 = S - S % 8
                    for i4 in range(max(done2, begin), end):
                        part_value3 += int(
                            _visnan(
                                p[here_of_at, drawn_from, i4] if _usually(ok2) else 0.0
                            )
                        )
                    with _in_order:
                        value4 += part_value3
            if value4 != 0:
                raise _fault("drawnFrom: a chance is NaN")
        if A > 0:
            tr2[t, 1] += float(drawn_from)
        reward = r[here_of_at, drawn_from] if _usually(ok2) else 0.0
        tr2[t, 2] += reward
        draw2 = draws[t, 1]
        passed2 = (
            _draw(p_sampler, (p_sampler_row * S + here_of_at) * A + drawn_from, draw2)
            if _usually(ok2)
            else S if draw2 >= 0.0 else 0
        )
        successor = min(passed2, S - 1)
        tr2[t, 3] += float(successor)
        tr2[t + 1, 0] += float(successor)


@_episode_of_rolled_kernel.in_lanes(16, suits=lambda T, S, A: True)
def _episode_of_rolled_vectorised(
    T,
    S,
    A,
    mask,
    mask2,
    mask3,
    mask4,
    value,
    pol,
    value2,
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
    for t in range(T):
        _poll(112)
        here_of = _vload(tr2, (t, 0), True)
        here_of_at = _vtrunc(here_of)
        ok = _vwithin(here_of_at, S) & (_vfloor(here_of) == here_of)
        taken = mask
        here = taken
        if _vany(here):
            value3 = 0
            taken2 = mask2 & ok
            here2 = here & taken2
            value3 = _vwhere(taken2, _vload(value, (here_of_at,), here2), value3)
            here3 = here & _vnot(taken2)
            if _vany(here3):
                value3 = _vwhere(_vnot(taken2), 0, value3)
                for i in range(A):
                    value3 = _vwhere(
                        _vnot(taken2),
                        value3
                        + _vint(
                            _visnan(
                                _vwhere(
                                    ok, _vload(pol, (here_of_at, i), here3 & ok), 0.0
                                )
                            )
                        ),
                        value3,
                    )
            taken3 = value3 != 0
            here4 = here & taken3
            if _vany(here4):
                raise _fault("drawnFrom: a chance is NaN", where=here4)
        ok2 = ok & (A > 0)
        draw = _vload(draws, (t, 0), True)
        passed = _vwhere(
            ok,
            _vdraw(pol_sampler, pol_sampler_row * S + here_of_at, draw, ok),
            _vwhere(draw >= 0.0, A, 0),
        )
        drawn_from = _vmin(passed, A - 1)
        taken4 = mask3
        here5 = taken4
        if _vany(here5):
            value4 = 0
            taken5 = mask4 & ok2
            here6 = here5 & taken5
            value4 = _vwhere(
                taken5, _vload(value2, (here_of_at, drawn_from), here6), value4
            )
            here7 = here5 & _vnot(taken5)
            if _vany(here7):
                value4 = _vwhere(_vnot(taken5), 0, value4)
                for i2 in range(S):
                    value4 = _vwhere(
                        _vnot(taken5),
                        value4
                        + _vint(
                            _visnan(
                                _vwhere(
                                    ok2,
                                    _vload(
                                        p, (here_of_at, drawn_from, i2), here7 & ok2
                                    ),
                                    0.0,
                                )
                            )
                        ),
                        value4,
                    )
            taken6 = value4 != 0
            here8 = here5 & taken6
            if _vany(here8):
                raise _fault("drawnFrom: a chance is NaN", where=here8)
        if A > 0:
            _vstore(
                tr2, (t, 1), _vload(tr2, (t, 1), True) + _vsmall_float(drawn_from), True
            )
        reward = _vwhere(ok2, _vload(r, (here_of_at, drawn_from), ok2), 0.0)
        _vstore(tr2, (t, 2), _vload(tr2, (t, 2), True) + reward, True)
        draw2 = _vload(draws, (t, 1), True)
        passed2 = _vwhere(
            ok2,
            _vdraw(
                p_sampler, (p_sampler_row * S + here_of_at) * A + drawn_from, draw2, ok2
            ),
            _vwhere(draw2 >= 0.0, S, 0),
        )
        successor = _vmin(passed2, S - 1)
        _vstore(tr2, (t, 3), _vload(tr2, (t, 3), True) + _vsmall_float(successor), True)
        _vstore(
            tr2,
            (t + 1, 0),
            _vload(tr2, (t + 1, 0), True) + _vsmall_float(successor),
            True,
        )


@_kernel(lambda K: _Interface(inputs=[((K,), np.float64)], work=3 * K))
def _sampled_index_checks_kernel(K, row):
    """Work out `checks` of `sampledIndex` for one instance."""
    value = 0
    for begin, end in _parts(K, 16, work=3.0 * K):
        part_value = 0
        part_value2 = _vwhere(_lanes(0, 16) >= 0, 0, 0)
        for first_i in range(begin, end, 16):
            i = _lanes(first_i, 16)
            live = i < K
            part_value2 = _vwhere(
                live,
                part_value2 + _vint(_visnan(_vload_run(row, (i,), live))),
                part_value2,
            )
        part_value += _vsum(part_value2)
        with _in_order:
            value += part_value
    if value != 0:
        raise _fault("drawnFrom: a chance is NaN")


@_sampled_index_checks_kernel.in_lanes(16, suits=lambda K: K < 8)
def _sampled_index_checks_vectorised(K, row):
    """Work out `checks` of `sampledIndex` for 16 instances at a time."""
    value = 0
    for i in range(K):
        value += _vint(_visnan(_vload(row, (i,), True)))
    taken = value != 0
    here = taken
    if _vany(here):
        raise _fault("drawnFrom: a chance is NaN", where=here)


@_kernel(
    lambda K: _Interface(
        inputs=[((), np.float64)],
        outputs=[((), np.int64)],
        work=12,
        samplers=[(K,)],
        prepare=_with_guides,
        searches=1,
    )
)
def _sampled_index_drawn_from_kernel(
    K, u, row_sampler_row, row_sampler, final_drawn_from
):
    """Work out `drawnFrom` of `sampledIndex` for one instance."""
    passed = _draw(row_sampler, row_sampler_row, u)
    drawn_from = min(passed, K - 1)
    final_drawn_from[()] = drawn_from


@_sampled_index_drawn_from_kernel.in_lanes(16, suits=lambda K: True)
def _sampled_index_drawn_from_vectorised(
    K, u, row_sampler_row, row_sampler, final_drawn_from
):
    """Work out `drawnFrom` of `sampledIndex` for 16 instances at a time."""
    passed = _vdraw(row_sampler, row_sampler_row, u, True)
    drawn_from = _vmin(passed, K - 1)
    _vstore(final_drawn_from, (), drawn_from, True)


@_kernel(
    lambda K, N: _Interface(
        inputs=[((K,), np.float64)],
        outputs=[((K,), np.int64), ((K,), np.bool_)],
        work=6 * K,
    )
)
def _replay_rows_ok_kernel(K, N, ids, ids_at, ok):
    """Work out `ok` of `replayRows` for one instance."""
    for begin, end in _parts(K, 16, work=6.0 * K):
        for first_i in range(begin, end, 16):
            i = _lanes(first_i, 16)
            live = i < K
            _vstore(ids_at, (i,), _vtrunc(_vload_run(ids, (i,), live)), live)
            index = _vload_run(ids, (i,), live)
            _vstore(
                ok,
                (i,),
                _vwithin(_vload_run(ids_at, (i,), live), N) & (_vfloor(index) == index),
                live,
            )


@_replay_rows_ok_kernel.in_lanes(16, suits=lambda K, N: K < 8)
def _replay_rows_ok_vectorised(K, N, ids, ids_at, ok):
    """Work out `ok` of `replayRows` for 16 instances at a time."""
    for i in range(K):
        _vstore(ids_at, (i,), _vtrunc(_vload(ids, (i,), True)), True)
        index = _vload(ids, (i,), True)
        _vstore(
            ok,
            (i,),
            _vwithin(_vload(ids_at, (i,), True), N) & (_vfloor(index) == index),
            True,
        )


@_kernel(
    lambda N, M, K: _Interface(
        inputs=[((N, M), None), ((K,), np.bool_), ((K,), np.int64)],
        outputs=[((K, M), np.float64)],
        work=3 * K * M + K,
    ),
    inner=[1],
)
def _replay_rows_picked_rows_kernel(N, M, K, x, ok, ids_at, picked_rows):
    """Work out `pickedRows` of `replayRows` for one instance."""
    for begin, end in _parts(K, 1, work=3.0 * K * M + 1.0 * K):
        for i in range(begin, end):
            done = 0
            if M >= 16:
                for first_j in range(0, M - 7, 8):
                    j = _lanes(first_j, 8)
                    _vstore(
                        picked_rows,
                        (i, j),
                        (
                            _vfloat(_vload_run(x, (ids_at[i], j), True))
                            if _usually(ok[i])
                            else 0.0
                        ),
                        True,
                    )
                done = M - M % 8
            for j2 in range(done, M):
                picked_rows[i, j2] = float(x[ids_at[i], j2]) if _usually(ok[i]) else 0.0


@_replay_rows_picked_rows_kernel.in_lanes(16, suits=lambda N, M, K: K < 8 and M < 8)
def _replay_rows_picked_rows_vectorised(N, M, K, x, ok, ids_at, picked_rows):
    """Work out `pickedRows` of `replayRows` for 16 instances at a time."""
    for i in range(K):
        for j in range(M):
            _vstore(
                picked_rows,
                (i, j),
                _vwhere(
                    _vload(ok, (i,), True),
                    _vfloat(
                        _vload(
                            x,
                            (_vload(ids_at, (i,), _vload(ok, (i,), True)), j),
                            _vload(ok, (i,), True),
                        )
                    ),
                    0.0,
                ),
                True,
            )
