"""The Python text of one doorway, before it is part of a module."""

from dataclasses import dataclass, field

from hilbertc.ir.nodes import Function


@dataclass
class Emitted:
    """The sources for one doorway. Its `functions` are methods if it belongs to a model.

    `own_names` are the user's names in them. A model's `constructor` is written with its class.
    """

    kernels: list[str] = field(default_factory=list)
    types: list[str] = field(default_factory=list)
    functions: list[str] = field(default_factory=list)
    own_names: list[str] = field(default_factory=list)
    constructor: Function | None = None
