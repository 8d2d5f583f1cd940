"""The choices that the command line and `load` share."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from hilbertc.target import TARGETS, Target

Unroll = int | Literal["full"] | None
Shapes = Mapping[str, str | int | Sequence[int]] | Iterable[str] | str

NAN_CHOICES = ("propagate", "raise")


@dataclass(frozen=True)
class Options:
    """How to compile. `shapes` pairs `parameter` or `doorway.parameter` with its sizes."""

    target: str = "numpy"
    unroll: Unroll = None
    shapes: tuple[tuple[str, tuple[int, ...]], ...] = ()
    optimise: bool = True
    checked: bool = False
    include: tuple[Path, ...] = ()
    nan: str = "propagate"

    def __post_init__(self) -> None:
        if self.target not in TARGETS:
            raise ValueError(f"the target is {' or '.join(TARGETS)}, not {self.target!r}")
        if self.nan not in NAN_CHOICES:
            raise ValueError(f"nan is {' or '.join(map(repr, NAN_CHOICES))}, not {self.nan!r}")

    @property
    def back_end(self) -> Target:
        return TARGETS[self.target]

    def flags(self) -> list[str]:
        """Return the flags that decide a module's text, as they would be typed."""
        flags = ["--target", self.target]
        if self.unroll is not None:
            flags += ["--unroll", str(self.unroll)]
        for name, sizes in self.shapes:
            flags += ["--shape", f"{name}={'x'.join(map(str, sizes))}"]
        flags += ["--nan", "raise"] * (self.nan == "raise")
        return flags + ["-O0"] * (not self.optimise) + ["--checked"] * self.checked


def read_unroll(value: int | str | None) -> Unroll:
    """Read `4`, `"4"` or `"full"`."""
    if value is None:
        return None
    if value == "full":
        return "full"
    if not re.fullmatch("[0-9]{1,18}", str(value)) or int(value) < 1:
        raise ValueError(f"unroll is a whole number from 1 up, or `full`, not {value!r}")
    return int(value)


def read_shapes(shapes: Shapes) -> tuple[tuple[str, tuple[int, ...]], ...]:
    """Read `"tr=201x4"`, several of those, or `{"tr": (201, 4)}`."""
    if isinstance(shapes, str):
        shapes = [shapes]
    elif isinstance(shapes, Mapping):
        shapes = [
            f"{name}={sizes if isinstance(sizes, str | int) else 'x'.join(map(str, sizes))}"
            for name, sizes in shapes.items()
        ]
    pinned: dict[str, tuple[int, ...]] = {}
    for text in shapes:
        match = re.fullmatch(r"([^=\s]+)=((?:[0-9]{1,12}(?:[x×][0-9]{1,12})*)?)", text)
        if not match:
            raise ValueError(f"a shape is written like tr=201x4, not {text!r}")
        sizes = tuple(int(size) for size in re.findall("[0-9]+", match[2]))
        if pinned.setdefault(match[1], sizes) != sizes:
            raise ValueError(f"two different shapes are given for {match[1]!r}")
    return tuple(sorted(pinned.items()))


def read_options(
    target: str,
    unroll: int | str | None,
    shape: Shapes,
    optimise: bool,
    checked: bool,
    include: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    nan: str = "propagate",
) -> Options:
    """Read options as a user gives them, or raise `ValueError`."""
    folders = [include] if isinstance(include, str | os.PathLike) else include
    shapes = read_shapes(shape or ())
    return Options(
        target,
        read_unroll(unroll),
        shapes,
        bool(optimise),
        bool(checked),
        tuple(map(Path, folders)),
        nan,
    )
