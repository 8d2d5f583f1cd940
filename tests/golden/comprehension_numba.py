@np.errstate(all="ignore")
def backup(
    wealth: ArrayLike, income: ArrayLike, later: ArrayLike
) -> NDArray[np.float64]:
    """The best of what is eaten now and what is kept, for each wealth and income.

    Args (axes before these are batch axes):
        wealth: [N]
        income: [Y]
        later: [Y, N]

    Returns:
        float64 [N, Y]

    Hilbert:
        fn backup(wealth: Tensor[N], income: Tensor[Y], later: Tensor[Y, N]) ↦
            [most(let eaten ≔ wealth[i] + income[j] − wealth[k] in if eaten > 0 then
            ln(eaten) + later[j, k] else −inf for k < N) for i < N, j < Y]
    """
    call = _Call("backup")
    wealth = call.take("wealth", wealth, "N")
    income = call.take("income", income, "Y")
    later = call.take("later", later, "Y, N")
    N, Y = call.begin("N", "Y")
    if TYPE_CHECKING:  # checkers stop here, as the batch decides what is an array
        raise AssertionError

    if 0 in call.batch:
        return call.result(_spread(0, (N, Y)), 2, np.float64)

    (table,) = _backup_table_kernel(call.batch, (N, Y), wealth, income, later)
    return call.result(table, 2, np.float64)


@np.errstate(all="ignore")
def multiplied(
    first: ArrayLike,
    count: ArrayLike,
    column: ArrayLike,
    entry: ArrayLike,
    v: ArrayLike,
) -> NDArray[np.float64]:
    """A sparse matrix, in compressed rows, times a vector.

    Args (axes before these are batch axes):
        first: [S]
        count: [S]
        column: [E]
        entry: [E]
        v: [S]

    Returns:
        float64 [S]

    Hilbert:
        fn multiplied(first: Index[S], count: Index[S], column: Index[E], entry:
            Tensor[E], v: Tensor[S]) ↦ [sum(entry[first[s] + k] · v[column[first[s]
            + k]] for k < count[s]) for s < S]
    """
    call = _Call("multiplied")
    first = call.take("first", first, "S", keeps=(np.int64, np.int32))
    count = call.take("count", count, "S", keeps=(np.int64, np.int32))
    column = call.take("column", column, "E", keeps=(np.int64, np.int32))
    entry = call.take("entry", entry, "E")
    v = call.take("v", v, "S")
    S, E = call.begin("S", "E")
    if TYPE_CHECKING:  # checkers stop here, as the batch decides what is an array
        raise AssertionError

    if 0 in call.batch:
        return call.result(_spread(0, (S,)), 1, np.float64)

    (table,) = _multiplied_table_kernel(
        call.batch, (S, E), count, first, column, entry, v
    )
    return call.result(table, 1, np.float64)


class Comprehension:
    """The doorways of Comprehension.hb."""

    Backup = staticmethod(backup)
    Multiplied = staticmethod(multiplied)


@_kernel(
    lambda N, Y: _Interface(
        inputs=[((N,), np.float64), ((Y,), np.float64), ((Y, N), np.float64)],
        outputs=[((N, Y), np.float64)],
        work=20 * N * Y * N + N * Y + N,
    ),
    inner=[0, 1],
)
def _backup_table_kernel(N, Y, wealth, income, later, table):
    """Work out `table` of `backup` for one instance."""
    for begin, end in _parts(N, 16, work=20.0 * N * Y * N + 1.0 * N * Y + 1.0 * N):
        for first_i in range(begin, end, 16):
            _poll(21)
            i = _vmin(_lanes(first_i, 16), N - 1)
            wealth_entry = _vload_run(wealth, (i,), True)
            for i2 in range(Y):
                _poll(22 + 45 * N)
                income_entry = income[i2]
                value = wealth_entry + income_entry
                most = -np.inf
                for k in range(N):
                    wealth_entry2 = wealth[k]
                    eaten = value - wealth_entry2
                    value2 = -np.inf
                    taken = eaten > 0
                    here = taken
                    if _vany(here):
                        value3 = _vlog(eaten)
                        later_entry = later[i2, k]
                        value2 = _vwhere(taken, value3 + later_entry, value2)
                    most = _vmax(value2, most)
                _vstore(table, (i, i2), most, True)


@_kernel(
    lambda S, E: _Interface(
        inputs=[
            ((S,), None),
            ((S,), None),
            ((E,), None),
            ((E,), np.float64),
            ((S,), np.float64),
        ],
        outputs=[((S,), np.float64)],
        work=51 * S,
        is_guessed=True,
    )
)
def _multiplied_table_kernel(S, E, count, first, column, entry, v, table):
    """Work out `table` of `multiplied` for one instance."""
    for begin, end in _parts(S, 1, work=816.0 * S):
        for s in range(begin, end):
            _poll(41)
            count_entry = count[s]
            count_entry2 = float(count_entry)
            count_entry_count = _vcount(count_entry)
            if count_entry_count != count_entry:
                raise _fault(
                    "multiplied: a bound is a whole number from 0 to 2^50, not {} (Comprehension.hb:10)",
                    count_entry2,
                )
            first_entry = first[s]
            first_entry2 = float(first_entry)
            total = 0.0
            done = 0
            if count_entry_count >= 32:
                total2 = _vwhere(_lanes(0, 8) >= 0, 0.0, 0.0)
                for first_k in range(0, count_entry_count - 7, 8):
                    _poll(75)
                    k = _lanes(first_k, 8)
                    value = first_entry + k
                    value2 = first_entry2 + _vsmall_float(k)
                    position = _vtrunc(value)
                    ok = _vwithin(position, E) & (_vfloor(value) == value)
                    taken = _vnot(ok)
                    here = taken
                    if _vany(here):
                        raise _fault(
                            "index {} is not a position of an axis of size {} (Comprehension.hb:10, where k = {}, where s = {}{instance})",
                            value2,
                            E,
                            k,
                            s,
                            where=here,
                        )
                    column_entry = _vload_run(column, (position,), True)
                    column_entry2 = _vfloat(column_entry)
                    column_entry_at = _vtrunc(column_entry)
                    ok2 = _vwithin(column_entry_at, S) & (
                        _vfloor(column_entry) == column_entry
                    )
                    taken2 = _vnot(ok2)
                    here2 = taken2
                    if _vany(here2):
                        raise _fault(
                            "index {} is not a position of an axis of size {} (Comprehension.hb:10, where k = {}, where s = {}{instance})",
                            column_entry2,
                            S,
                            k,
                            s,
                            where=here2,
                        )
                    entry_entry = _vload_run(entry, (position,), True)
                    v_entry = _vload(v, (column_entry_at,), True)
                    total2 += entry_entry * v_entry
                total += _vsum(total2)
                done = count_entry_count - count_entry_count % 8
            for k2 in range(done, count_entry_count):
                value3 = first_entry + k2
                value4 = first_entry2 + float(k2)
                position2 = _trunc(value3)
                ok3 = _vwithin(position2, E) & (_vfloor(value3) == value3)
                if not ok3:
                    raise _fault(
                        "index {} is not a position of an axis of size {} (Comprehension.hb:10, where k = {}, where s = {}{instance})",
                        value4,
                        E,
                        k2,
                        s,
                    )
                column_entry3 = column[position2]
                column_entry4 = float(column_entry3)
                column_entry_at2 = _trunc(column_entry3)
                ok4 = _vwithin(column_entry_at2, S) & (
                    _vfloor(column_entry3) == column_entry3
                )
                if not ok4:
                    raise _fault(
                        "index {} is not a position of an axis of size {} (Comprehension.hb:10, where k = {}, where s = {}{instance})",
                        column_entry4,
                        S,
                        k2,
                        s,
                    )
                entry_entry2 = entry[position2]
                v_entry2 = v[column_entry_at2]
                total += entry_entry2 * v_entry2
            table[s] = total
