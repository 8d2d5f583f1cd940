"""Fitting a kernel to a card: how its threads are arranged, and what memory they need."""

import dataclasses
import functools
import math
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from ..kernels.launch import _bound_of, _Interface
from ..kernels.values import _number
from ..kernels.walker import _Inlined, _Walker
from .card import _cupy
from .threads import _CardUnit, _Layout

# An instance whose work is so many times its span is given a team of threads.
_WORTH_A_TEAM = 16

# From this ratio on, its team may have several blocks.
_WORTH_A_GRID = 1024

# So many blocks keep a card busy.
_FILLS_A_CARD = 128

_WARP = 32

_LARGEST_BLOCK = 256

# Sizes up to this become constants in a team's kernel.
_LARGEST_FIXED = 128

# They do so too in any launch of so many operations.
_WORTH_FIXING = 10**7

_MOST_THREADS = 2**22

# Scratch of so many words or more, in a branch, is allocated only if the branch is taken.
_LARGE_ROOM = 2**20


def _layout_for(interface: _Interface, instances: int) -> _Layout:
    """Arrange threads by an instance's sizes alone, as the order of its sums follows.

    Only how many blocks make a team depends on the batch, which changes no sum.
    """
    parallelism = interface.work / max(interface.span or interface.work, 1)
    if parallelism < _WORTH_A_TEAM:
        return _Layout(_WARP * (1 if interface.has_tables else 4), False, False)
    wanted = int(min(max(interface.widths, default=1), 8 * parallelism, _LARGEST_BLOCK))
    block = max(1 << max(wanted - 1, 0).bit_length(), _WARP)
    return _Layout(
        block, True, parallelism >= _WORTH_A_GRID and instances < _FILLS_A_CARD
    )


def _known_on_card(sizes: Sequence[int], layout: _Layout, work: int) -> Any:
    """Return what a kernel is to know of each size: a bound, and whether it is exact."""
    most = _LARGEST_FIXED if layout.is_team or work >= _WORTH_FIXING else -1
    return tuple((x, True) if 0 <= x <= most else (_bound_of(x), False) for x in sizes)


@dataclasses.dataclass
class _Memory:
    """Where each room lies among a thread's or a team's words, or -1 if it must wait."""

    offsets: list[int]
    thread_words: int
    team_words: int


class _CardPlan(NamedTuple):
    """What a launch needs that depends only on shapes.

    `words` are on the card, and open with the offsets. Some of the rest are also
    `passed` by value.
    """

    function: Any
    unit: _CardUnit
    memory: _Memory
    teams: int
    blocks: int
    words: Any
    passed: list[Any]


def _memory_of(
    unit: _CardUnit, kernel: _Inlined, sizes: Sequence[int], needed: Collection[int]
) -> _Memory:
    """Lay out a kernel's scratch. Large rooms in branches wait until they are `needed`."""
    names = (each.arg for each in kernel.tree.args.args)
    walker = _Walker(
        kernel, [], dict(zip(names, map(_number, sizes), strict=False)), ()
    )
    offsets, used = [], {True: 0, False: unit.board_words}
    for at, room in enumerate(unit.rooms):
        words = math.prod(max(x.constant, 0) for x in walker.value(room.shape))
        is_large = words * (_LARGEST_BLOCK if room.is_private else 1) >= _LARGE_ROOM
        if room.may_wait and is_large and at not in needed:
            offsets.append(-1)
        else:
            offsets.append(used[room.is_private])
            used[room.is_private] += words + -words % 4  # so that each starts a sector
    return _Memory(offsets, used[True], used[False])


@functools.cache
def _card_size(device: int) -> tuple[int, int]:
    """Return how many multiprocessors a card has, and how many bytes."""
    card = _cupy().cuda.Device(device)
    return card.attributes["MultiProcessorCount"], card.mem_info[1]


def _grid_for(
    function: Any, unit: _CardUnit, memory: _Memory, instances: int, width: int
) -> tuple[int, int]:
    """Return how many teams to start, and the blocks in each. With no teams, a block is one.

    Scratch is kept to a quarter of the card, by starting fewer threads.
    """
    cupy, (block, is_team, is_grid) = _cupy(), unit.layout
    processors, capacity = _card_size(cupy.cuda.Device().id)
    most, blocks = _MOST_THREADS // block, 1
    if is_grid:  # blocks that wait for one another must all be running
        count = cupy.cuda.driver.occupancyMaxActiveBlocksPerMultiprocessor
        most = processors * count(function.kernel.ptr, block, 8 * unit.near_words)
    most = min(most, capacity // (32 * block * memory.thread_words + 1))
    teams = instances if is_team else -(-instances // block)
    teams = max(min(teams, most, capacity // (32 * memory.team_words + 1)), 1)
    if is_grid:
        teams = -(-instances // -(-instances // teams))  # so that none idles at the end
        blocks = max(min(most // teams, -(-width // block)), 1)
    return teams, blocks
