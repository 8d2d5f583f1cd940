"""Reading and writing memory for a thread's lanes, which on a card are just registers."""

from typing import Any

from ..kernels.memory import _EVERY_LANE, _Tensor
from ..kernels.values import _code, _Emitted, _number


def _cell_of(at: Any, lane: int) -> tuple[Any, ...]:
    return tuple(_number(each).lane(lane) for each in at)


def _vload(
    table: _Tensor, at: Any, mask: Any = _EVERY_LANE, is_usually_run: bool = False
) -> Any:
    """Read an entry for each lane, or just one if they all name the same."""

    def load(lane: int, is_live: Any) -> Any:
        return _code().choice(is_live, lambda: table[_cell_of(at, lane)], lambda: False)

    if not (width := max((_number(each).width for each in at), default=0)):
        return load(0, mask.packed() != 0)
    entries = [load(lane, mask.lane(lane)) for lane in range(width)]
    value = _Emitted(entries[0].kind, "poison", width)
    for lane, entry in enumerate(entries):
        value = value.with_lane(lane, entry)
    return value


def _vstore(table: _Tensor, at: Any, value: Any, mask: Any = _EVERY_LANE) -> None:
    """Write an entry for each lane."""

    def store(lane: int) -> None:
        table[_cell_of(at, lane)] = value.lane(lane)

    for lane in range(max(_number(each).width or 1 for each in (*at, mask))):
        _code().branch(mask.lane(lane), lambda lane=lane: store(lane))
