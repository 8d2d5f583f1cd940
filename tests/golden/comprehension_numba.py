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

    (table,) = _launch(
        _backup_table_kernel,
        call.batch,
        work=20 * N * Y * N + 1 * N * Y + 1 * N,
        count=N,
        group=16,
        inner=[N, Y],
        inputs=[
            (wealth, 1, np.float64),
            (income, 1, np.float64),
            (later, 2, np.float64),
        ],
        outputs=[((N, Y), np.float64)],
    )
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

    (table,) = _launch(
        _multiplied_table_kernel,
        call.batch,
        work=51 * S,
        guessed=True,
        count=S,
        sizes=[S, E],
        inputs=[
            (count, 1, None),
            (entry, 1, np.float64),
            (first, 1, None),
            (v, 1, np.float64),
            (column, 1, None),
        ],
        outputs=[((S,), np.float64)],
        messages=[
            (
                "multiplied: a bound is a whole number from 0 to 2^50, not ",
                0,
                " (Comprehension.hb:10)",
            )
        ],
    )
    return call.result(table, 1, np.float64)


class Comprehension:
    """The doorways of Comprehension.hb."""

    Backup = staticmethod(backup)
    Multiplied = staticmethod(multiplied)


@_kernel
def _backup_table_kernel(
    first,
    last,
    layout,
    at,
    watch,
    fault,
    parts,
    N,
    Y,
    all_wealth,
    all_income,
    all_later,
    all_table,
):
    """Work out `table` of `backup`, for parts `first` up to `last`."""
    until_poll = _WORK_BETWEEN_POLLS
    N = _length(N)
    Y = _length(Y)
    for unit in range(first, last):
        instance = unit // parts
        _locate(layout, instance, at)
        wealth = all_wealth[_uint(at[0])]
        income = all_income[_uint(at[1])]
        later = _shaped(all_later[_uint(at[2])], (Y, N))
        table = _shaped(all_table[_uint(instance)], (N, Y))
        begin, end = _part_of(N, parts, unit % parts, 16)
        for first_i in range(begin, end, 16):
            until_poll -= 21
            if not _usually(until_poll > 0):
                until_poll = _poll(watch, first)
                if not until_poll:
                    return
            i = _vmin(_lanes(first_i, 16), end - 1)
            wealth_entry = _vload_run(wealth, (i,), True)
            for i2 in range(Y):
                until_poll -= 22 + 44 * N
                if not _usually(until_poll > 0):
                    until_poll = _poll(watch, first)
                    if not until_poll:
                        return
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


@_kernel
def _multiplied_table_kernel(
    first,
    last,
    layout,
    at,
    watch,
    fault,
    parts,
    S,
    E,
    all_count,
    all_entry,
    all_first2,
    all_v,
    all_column,
    all_table,
):
    """Work out `table` of `multiplied`, for parts `first` up to `last`."""
    until_poll = _WORK_BETWEEN_POLLS
    for unit in range(first, last):
        instance = unit // parts
        _locate(layout, instance, at)
        count = all_count[_uint(at[0])]
        entry = all_entry[_uint(at[1])]
        first2 = all_first2[_uint(at[2])]
        v = all_v[_uint(at[3])]
        column = all_column[_uint(at[4])]
        table = all_table[_uint(instance)]
        begin, end = _part_of(S, parts, unit % parts, 1)
        for s in range(begin, end):
            until_poll -= 3
            if not _usually(until_poll > 0):
                until_poll = _poll(watch, first)
                if not until_poll:
                    return
            count_entry = count[_uint(s)]
            count_entry2 = float(count_entry)
            count_entry_count = _vcount(count_entry)
            if count_entry_count != count_entry:
                fault[0], fault[1], fault[2] = 1, instance, count_entry2
                return
            first_entry = first2[_uint(s)]
            total = 0.0
            for k in range(count_entry_count):
                until_poll -= 6
                if not _usually(until_poll > 0):
                    until_poll = _poll(watch, first)
                    if not until_poll:
                        return
                value = first_entry + k
                position = _trunc(value)
                ok = _vwithin(position, E) & (_vfloor(value) == value)
                entry_entry = entry[_uint(position)] if _usually(ok) else 0.0
                column_entry = column[_uint(position)] if _usually(ok) else 0
                column_entry_at = _trunc(column_entry)
                v_entry = (
                    v[_uint(column_entry_at)]
                    if _usually(
                        _vwithin(column_entry_at, S)
                        & (_vfloor(column_entry) == column_entry)
                    )
                    else 0.0
                )
                total += entry_entry * v_entry
            table[_uint(s)] = total
