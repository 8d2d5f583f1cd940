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
        # With no instances, there are only the results' shapes to find.
        return call.result(_spread(0, (N, Y)), 2, np.float64)

    table_rows = _Table(N, (Y,), np.float64)
    for i in _chunks(N, call.batch, entries=Y, inner=max(N, Y)):
        wealth_entry = i.read(wealth, i)
        table_rows2 = _Table(Y, (), np.float64)
        for j in _chunks(Y, i, inner=N, row=N):
            eaten_part = wealth_entry + j.read(income, j)
            most_terms = _Reduction(np.maximum, -np.inf)
            for k in _chunks(N, j):
                eaten = eaten_part - k.read(wealth, k)
                most_terms.add(
                    k, _where(eaten > 0, np.log(eaten) + k.read(later, j, k), -np.inf)
                )
            most = most_terms.result()
            table_rows2.add(j, most)
        table = table_rows2.result()
        table_rows.add(i, table)
    table2 = table_rows.result()
    return call.result(table2, 2, np.float64)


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
    first = call.take("first", first, "S")
    count = call.take("count", count, "S")
    column = call.take("column", column, "E")
    entry = call.take("entry", entry, "E")
    v = call.take("v", v, "S")
    S, E = call.begin("S", "E")
    if TYPE_CHECKING:  # checkers stop here, as the batch decides what is an array
        raise AssertionError

    if 0 in call.batch:
        # With no instances, there are only the results' shapes to find.
        return call.result(_spread(0, (S,)), 1, np.float64)

    table_rows = _Table(S, (), np.float64)
    for s in _chunks(S, call.batch):
        count_entry = s.read(count, s)
        count_entry_count = _natural(count_entry)
        _require(
            count_entry_count == count_entry,
            "multiplied: a bound is a whole number from 0 to 2^50, not {} (Comprehension.hb:10)",
            count_entry,
            within=s,
        )
        first_entry = s.read(first, s)
        total_terms = _Reduction(np.add, 0.0)
        for k in _ragged_chunks(count_entry_count, s):
            first_entry_here = k.of(first_entry)
            column_here = k.shared(column, 1)
            entry_here = k.shared(entry, 1)
            v_here = k.shared(v, 1)
            first_entry_plus_k = first_entry_here + k.index
            position = _integer(first_entry_plus_k)
            check_test = _inside(position, E) & (position == first_entry_plus_k)
            _require(
                check_test,
                "index {} is not a position of an axis of size {} (Comprehension.hb:10, where k = {}, where s = {}{instance})",
                first_entry_plus_k,
                E,
                k.index,
                k.indices[s],
                batch=call.batch,
                within=k,
            )
            column_entry = k.read(column_here, position)
            column_entry_at = _integer(column_entry)
            column_entry_ok = _inside(column_entry_at, S) & (
                column_entry_at == column_entry
            )
            _require(
                column_entry_ok,
                "index {} is not a position of an axis of size {} (Comprehension.hb:10, where k = {}, where s = {}{instance})",
                column_entry,
                S,
                k.index,
                k.indices[s],
                batch=call.batch,
                within=k,
            )
            total_terms.add(
                k, k.read(entry_here, position) * k.read(v_here, column_entry_at)
            )
        total = total_terms.result()
        table_rows.add(s, total)
    table = table_rows.result()
    return call.result(table, 1, np.float64)


class Comprehension:
    """The doorways of Comprehension.hb."""

    Backup = staticmethod(backup)
    Multiplied = staticmethod(multiplied)
