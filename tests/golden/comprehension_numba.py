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
    wealth = call.take("wealth", wealth, "N", dtype=None)
    income = call.take("income", income, "Y", dtype=None)
    later = call.take("later", later, "Y, N", dtype=None)
    N, Y = call.begin("N", "Y")
    if TYPE_CHECKING:  # checkers stop here, as the batch decides what is an array
        raise AssertionError

    if 0 in call.batch:
        # With no instances, there are only the results' shapes to find.
        return call.result(_spread(0, (N, Y)), 2, np.float64)

    (table,) = _backup_table_kernel(call.batch, (N, Y), wealth, income, later)
    return table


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
    first = call.take("first", first, "S", dtype=None)
    count = call.take("count", count, "S", dtype=None)
    column = call.take("column", column, "E", dtype=None)
    entry = call.take("entry", entry, "E", dtype=None)
    v = call.take("v", v, "S", dtype=None)
    S, E = call.begin("S", "E")
    if TYPE_CHECKING:  # checkers stop here, as the batch decides what is an array
        raise AssertionError

    if 0 in call.batch:
        # With no instances, there are only the results' shapes to find.
        return call.result(_spread(0, (S,)), 1, np.float64)

    (table,) = _multiplied_table_kernel(
        call.batch, (S, E), count, first, column, entry, v
    )
    return table


class Comprehension:
    """The doorways of Comprehension.hb."""

    Backup = staticmethod(backup)
    Multiplied = staticmethod(multiplied)


def _backup_table_kernel(N, Y, wealth, income, later, table):
    """Work out `table` of `backup` for one instance."""
    i_lanes, i_lanes2, k_lanes = _lanes_for(16, (N, 4.4), (Y, 2.39), (N, 2.92))
    for begin, end, begin2, end2 in _parts(
        N, i_lanes, Y, i_lanes2, work=20.0 * N * Y * N + float(N) * Y + float(N)
    ):
        for first_i in range(begin, end, i_lanes):
            _report(first_i, N)
            _poll(21)
            i = _vmin(_lanes(first_i, i_lanes), N - 1)
            wealth_entry = _vload_run(wealth, (i,))
            for first_i2 in range(begin2, end2, i_lanes2):
                _poll(32 + 47 * N)
                i2 = _vmin(_lanes(first_i2, i_lanes2), Y - 1)
                income_entry = _vload_run(income, (i2,))
                eaten_part = wealth_entry + income_entry
                most = -np.inf
                most_lanes = _vrepeat(-np.inf, k_lanes)
                for first_k in range(0, N, k_lanes):
                    k = _lanes(first_k, k_lanes)
                    live = k < N
                    wealth_entry2 = _vload_run(wealth, (k,), live)
                    eaten = eaten_part - wealth_entry2
                    choice = -np.inf
                    taken = eaten > 0
                    here = live & taken
                    if _vany(here):
                        ln_eaten = _vlog(eaten)
                        later_entry = _vload_run(later, (i2, k), here)
                        choice = _vwhere(taken, ln_eaten + later_entry, choice)
                    most_lanes = _vwhere(live, _vmax(choice, most_lanes), most_lanes)
                if k_lanes == 1:
                    most = _vmax(most_lanes, most)
                else:
                    most = _vmax(_vmost(most_lanes), most)
                _vstore(table, (i, i2), most)


def _multiplied_table_kernel(S, E, count, first, column, entry, v, table):
    """Work out `table` of `multiplied` for one instance."""
    for begin, end in _parts(S, 1, work=816.0 * S):
        for s in range(begin, end):
            _report(s, S)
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
                total_lanes = _vrepeat(0.0, 8)
                for first_k in range(0, count_entry_count - 7, 8):
                    _poll(75)
                    k = _lanes(first_k, 8)
                    first_entry_plus_k = first_entry + k
                    first_entry_plus_k2 = first_entry2 + _vsmall_float(k)
                    position = _vtrunc(first_entry_plus_k)
                    check_test = _vwithin(position, E) & (
                        _vfloor(first_entry_plus_k) == first_entry_plus_k
                    )
                    fails = _vnot(check_test)
                    if _vany(fails):
                        raise _fault(
                            "index {} is not a position of an axis of size {} (Comprehension.hb:10, where k = {}, where s = {}{instance})",
                            first_entry_plus_k2,
                            E,
                            k,
                            s,
                            where=fails,
                        )
                    column_entry = _vload_run(column, (position,))
                    column_entry2 = _vfloat(column_entry)
                    column_entry_at = _vtrunc(column_entry)
                    column_entry_ok = _vwithin(column_entry_at, S) & (
                        _vfloor(column_entry) == column_entry
                    )
                    fails2 = _vnot(column_entry_ok)
                    if _vany(fails2):
                        raise _fault(
                            "index {} is not a position of an axis of size {} (Comprehension.hb:10, where k = {}, where s = {}{instance})",
                            column_entry2,
                            S,
                            k,
                            s,
                            where=fails2,
                        )
                    entry_entry = _vload_run(entry, (position,))
                    v_entry = _vload(v, (column_entry_at,))
                    total_lanes += entry_entry * v_entry
                total += _vsum(total_lanes)
                done = count_entry_count - count_entry_count % 8
            for k in range(done, count_entry_count):
                first_entry_plus_k = first_entry + k
                first_entry_plus_k2 = first_entry2 + float(k)
                position = _trunc(first_entry_plus_k)
                check_test = _vwithin(position, E) & (
                    _vfloor(first_entry_plus_k) == first_entry_plus_k
                )
                if not check_test:
                    raise _fault(
                        "index {} is not a position of an axis of size {} (Comprehension.hb:10, where k = {}, where s = {}{instance})",
                        first_entry_plus_k2,
                        E,
                        k,
                        s,
                    )
                column_entry = column[position]
                column_entry2 = float(column_entry)
                column_entry_at = _trunc(column_entry)
                column_entry_ok = _vwithin(column_entry_at, S) & (
                    _vfloor(column_entry) == column_entry
                )
                if not column_entry_ok:
                    raise _fault(
                        "index {} is not a position of an axis of size {} (Comprehension.hb:10, where k = {}, where s = {}{instance})",
                        column_entry2,
                        S,
                        k,
                        s,
                    )
                entry_entry = entry[position]
                v_entry = v[column_entry_at]
                total += entry_entry * v_entry
            table[s] = total


if not TYPE_CHECKING:
    _backup_table_kernel = _kernel(
        lambda N, Y: _Interface(
            inputs=[((N,), float), ((Y,), float), ((Y, N), float)],
            outputs=[((N, Y), np.float64)],
            work=20 * N * Y * N + N * Y + N,
        ),
        inner=[0, 1],
    )(_backup_table_kernel)
    _multiplied_table_kernel = _kernel(
        lambda S, E: _Interface(
            inputs=[
                ((S,), None),
                ((S,), None),
                ((E,), None),
                ((E,), float),
                ((S,), float),
            ],
            outputs=[((S,), np.float64)],
            work=51 * S,
            is_guessed=True,
        )
    )(_multiplied_table_kernel)
