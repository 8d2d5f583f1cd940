"""Making small programs take the paths that only large ones would.

Each force is given a source of random choices. It returns what to replace in the compiler, by
dotted name, and in the generated module, by a function of the old value.
"""

import random
from contextlib import ExitStack, contextmanager
from unittest import mock


def lanes(choices):
    """Give lanes to loops at random, and to every batch. Few lanes make several blocks."""
    compiler = {
        "kernel.choosing.typical_cost": lambda *_: choices.random() ** 3 + 1e-9,
        "kernel.choosing._is_expensive": lambda _: choices.random() < 0.7,
        "kernel.choosing.pays": lambda *_: True,
        "kernel.choosing._LONG_REDUCTION": 3,
        "kernel.choosing._INNER_WIDTH": choices.choice([2, 4]),
        "kernel.vectorising.WIDEST": choices.choice([2, 4, 4, 16]),
    }

    def always(kind):
        kind.pays = lambda _, instances, *__: instances > 1
        return kind

    return compiler, {"_Vectorised": always}


def threads(_):
    """Cut all work into the smallest parts, and share them among three threads."""

    def many(parts):
        return lambda count, group, _, *rest: parts(count, group, 1e12, *rest)

    return {}, {"_HANDOVER": lambda _: 0.01, "_usable_threads": lambda _: lambda: 3, "_parts": many}


def hosted(_):
    """Leave in Python every loop that can be."""
    return {}, {"_has_large_iterations": lambda _: lambda *_: True}


def chunks(choices):
    """Take few values of an index at a time."""
    return {}, {
        "_CHUNK": lambda _: choices.choice([1, 2, 3, 6, 16, 50]),
        "_ENOUGH": lambda _: choices.choice([1, 4, 16]),
        "_SHORT": lambda _: choices.choice([1, 2, 16]),
    }


def tables(choices):
    """Make tables of cheap terms, under budgets that only some fit, and fuse any expansion."""
    compiler = {
        "plan.tables.BUDGET": choices.choice([2, 8, 1000]),
        "plan.tables.CACHED_ENTRIES": choices.choice([2, 8, 1000]),
        "plan.tables._MANY_CHEAP_STEPS": choices.choice([1, 2]),
        "plan.tables.held_shapes": lambda _: set(),
        "plan.expansions.held_shapes": lambda _: set(),
    }
    return compiler, {}


def chains(choices):
    """Fuse short chains of array operations, on small tensors."""
    return {"plan.chains._FEWEST_STEPS": 2, "plan.chains._LARGE": choices.choice([0, 3])}, {}


def blas(_):
    """Give BLAS every product that is not empty. This one needs kernels to be unjitted."""
    return {}, {"_suits_blas": lambda _: lambda routine, *lengths: routine and all(lengths)}


ALL = [lanes, threads, hosted, chunks, tables, chains, blas]


@contextmanager
def forced(forces, seed):
    """Change the compiler meanwhile, and yield a function that changes a module's globals."""
    changes = [force(random.Random(seed)) for force in forces]

    def change(names):
        for _, module in changes:
            names.update({name: new(names[name]) for name, new in module.items() if name in names})

    with ExitStack() as stack:
        for compiler, _ in changes:
            for name, new in compiler.items():
                stack.enter_context(mock.patch(f"hilbertc.{name}", new))
        yield change
