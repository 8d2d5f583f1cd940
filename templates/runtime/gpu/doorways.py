"""Entering and leaving a doorway whose arguments and results may be on a card."""

import contextvars
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import numpy as np

from ..calls import _ORIGIN, _Call, _joined, _Value
from ..models import _Block, _Model
from .card import _COPIES, _cupy, _is_on_card, _on_card, _on_host

_Doorway = TypeVar("_Doorway", bound=Callable[..., Any])

# DLPack's numbers for a card's own memory, and for managed memory.
_CARD_MEMORY = (2, 13)

# The calls that the doorway which is running has begun: one, or none yet.
_BEGUN = contextvars.ContextVar[list[Any]]("begun")

# In a part of a batch, the shape of the whole.
_WHOLE_BATCH = contextvars.ContextVar[tuple[int, ...]]("whole batch", default=())


class _CardCall(_Call):
    """One call of a doorway. Its results are on the card if any argument was."""

    def __init__(self, doorway: str, *more: Any) -> None:
        _cupy()
        _Call.__init__(self, doorway, *more)
        _BEGUN.get().append(self)

    def _numbers(self, name: str, value: Any, is_mask: bool) -> Any:
        if (card := _card_of(value)) is None:
            return _Call._numbers(self, name, value, is_mask)
        cupy, title = _cupy(), f"{self._doorway}: `{name}`"
        if card != (current := cupy.cuda.Device().id):
            raise ValueError(
                f"{title} is on card {card}, but card {current} is in use; make the call"
                f" under `with cupy.cuda.Device({card})`"
            )
        try:  # CuPy has its stream wait for the one that made the array
            array = value if _is_on_card(value) else cupy.from_dlpack(value)
        except (BufferError, RuntimeError, TypeError, ValueError) as failure:
            raise TypeError(
                f"{title} is a {type(value).__name__} that CuPy cannot read: {failure}"
            ) from None
        is_faulty = is_mask and array.dtype.kind == "f" and cupy.isnan(array).any()
        if is_faulty or array.dtype.kind not in "biuf":
            # The host's checks say what is wrong.
            _Call._numbers(self, name, _on_host(array), is_mask)
        return array

    def overall(self, x: _Value) -> float:
        """A part of a batch answers for the whole, so that it takes the same method."""
        whole = math.prod(_WHOLE_BATCH.get() or self.batch)
        return _Call.overall(self, x) * whole / max(math.prod(self.batch), 1)

    def _leaves_results_on_card(self) -> bool:
        return any(map(_is_on_card, self._given))

    def result(
        self, value: _Value, rank: int, dtype: Any, optional: Sequence[list[str]] = ()
    ) -> Any:
        if not self._leaves_results_on_card():
            return _Call.result(self, _on_host(value), rank, dtype, optional)
        array = _on_card(value)
        shape = self.batch + array.shape[array.ndim - rank :]
        others: Any = filter(_is_on_card, self._given + self._returned)
        is_shared = any(x.data.mem.ptr == array.data.mem.ptr for x in others)
        is_own = array.shape == shape and array.flags.c_contiguous and not is_shared
        if not (is_own and array.dtype == dtype):
            array = _cupy().broadcast_to(array, shape).astype(dtype, order="C")
        self._returned.append(array)
        return self._without_padding(array, rank, optional)

    def one_by_one(self, doorway: Callable[..., Any]) -> Any:
        arrays = self._for_every_instance()
        parts = [
            _in_part(at, (), doorway, [x[(*at, ...)] for x in arrays])
            for at in np.ndindex(self.batch)
        ]
        return _joined(parts, lambda x: np.stack(x).reshape(self.batch + x[0].shape))

    def in_halves(self, doorway: Callable[..., Any]) -> Any:
        """Run each half of the batch in turn, cut along its first long axis."""
        axis = next(at for at, length in enumerate(self.batch) if length > 1)
        origin = [*(_ORIGIN.get() or [0] * len(self.batch))]
        whole, middle = _WHOLE_BATCH.get() or self.batch, self.batch[axis] // 2
        batches = [own for _, own in self._shapes.arguments.values()]
        parts = []
        for half in slice(middle), slice(middle, None):
            arrays = []
            for x, own in zip(self._given, batches, strict=True):
                at = axis - len(self.batch) + len(own)
                is_cut = at >= 0 and own[at] > 1
                arrays.append(x[(slice(None),) * at + (half,)] if is_cut else x)
            parts.append(_in_part(tuple(origin), whole, doorway, arrays))
            origin[axis] += middle
        return _joined(parts, lambda x: np.concatenate(x, axis))


class _CardBlock(_Block, _CardCall):
    """One call of a block. A model's weights stay on the host."""

    def __init__(self, doorway: str, state: dict[str, _Value]) -> None:
        _CardCall.__init__(self, doorway)
        _Block.__init__(self, doorway, state)

    def _leaves_results_on_card(self) -> bool:
        return False


class _CardModel(_Model):
    """A model whose arguments and weights may be given on a card. It copies them."""

    __slots__ = ()

    def _construct(self, *given: Any) -> None:
        _Model._construct(self, *map(_off_card, given))

    def _assign(self, values: dict[str, Any]) -> None:
        _Model._assign(self, {name: _off_card(x) for name, x in values.items()})


def _card_of(value: Any) -> int | None:
    """Return the number of the card that an array of any library is on, if one."""
    try:
        kind, card = value.__dlpack_device__()
    except (AttributeError, BufferError, TypeError, ValueError):  # as Arrow's flags do
        return None
    return int(card) if kind in _CARD_MEMORY else None


def _off_card(value: Any) -> Any:
    return value if _card_of(value) is None else _cupy().from_dlpack(value).get()


def _in_part(origin: Any, whole: Any, doorway: Callable[..., Any], arrays: Any) -> Any:
    def run() -> Any:
        _ORIGIN.set(origin)
        _WHOLE_BATCH.set(whole)
        return doorway(*arrays)

    return contextvars.copy_context().run(run)


def _on_the_card(doorway: _Doorway) -> _Doorway:
    """Decorate a doorway, so that it runs in parts a batch that does not fit on the card."""

    def attempt(begun: list[Any], given: Any, named: Any) -> Any:
        _BEGUN.set(begun)
        _COPIES.set({})
        return doorway(*given, **named)

    @functools.wraps(doorway)
    def run(*given: Any, **named: Any) -> Any:
        begun: list[_CardCall] = []
        try:
            return contextvars.copy_context().run(attempt, begun, given, named)
        except MemoryError as failure:
            if not begun or max(begun[0].batch, default=1) < 2:
                raise MemoryError(
                    f"{doorway.__name__}: even one instance does not fit: {failure}"
                ) from None
        # By here the failure, and all the memory that it held, has gone.
        call, count = begun[0], doorway.__code__.co_argcount
        call._returned.clear()
        if "." not in doorway.__qualname__:
            return call.in_halves(run)
        # A method is given its model, in place of that one's fields.
        return call.in_halves(lambda *x: run(given[0], *x[len(x) - count + 1 :]))

    return cast(_Doorway, run)
