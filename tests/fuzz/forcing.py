"""Making small programs take the paths that only large ones would.

Each force is given a source of random choices. It returns what to replace in the compiler, by
dotted name, and in the runtime, by a function of the old value.
"""

import math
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
    return compiler, {"_Kernel": _always_in_lanes}


def _always_in_lanes(kind):
    kind._suits_lanes = lambda self, batch, *_: self._vectorised and math.prod(batch) > 1
    return kind


def threads(_):
    """Cut all work into the smallest parts, and share them among three threads."""
    least = dict.fromkeys(["_WORK_A_PART", "_WORK_A_SHARE", "_WORTH_WAKING"], lambda _: 1)
    runtime = {"_usable_threads": lambda _: lambda: 3, "_SPINS": lambda _: 20}
    return {"kernel.sharing._SMALLEST_WORK": 0}, least | runtime


def stages(choices):
    """Move the borders of stages and the work of libraries, and build short arms apart."""
    compiler = {
        "plan.stages._LIGHT_WORK": choices.choice([0, 400, 10**6]),
        "plan.host._FEW_STEPS": choices.choice([0, 4096]),
        "kernel.deferring._LARGE_ARM": choices.choice([1, 3, 8]),
    }
    return compiler, {}


def chunks(choices):
    """Take few values of an index at a time."""
    return {}, {
        "_CHUNK": lambda _: choices.choice([1, 2, 3, 6, 16, 50]),
        "_ENOUGH": lambda _: choices.choice([1, 4, 16]),
        "_SHORT": lambda _: choices.choice([1, 2, 16]),
    }


def tables(choices):
    """Make tables of cheap terms, under budgets that only some fit. Fuse and bisect any size."""
    compiler = {
        "plan.tables.BUDGET": choices.choice([2, 8, 1000]),
        "plan.tables.CACHED_ENTRIES": choices.choice([2, 8, 1000]),
        "plan.tables._MANY_CHEAP_STEPS": choices.choice([1, 2]),
        "plan.tables.held_shapes": lambda _: set(),
        "plan.expansions.held_shapes": lambda _: set(),
        "plan.bisection._SHORT": 1,
    }
    return compiler, {}


def blas(_):
    """Work out in tiles every product that is not empty, in several panels and parts."""
    least = dict.fromkeys(["_FEWEST_FOR_TILES", "_SHORTEST_DOT", "_PRODUCT_A_PART"], lambda _: 1)
    return {}, least | {"_PANEL_DEPTH": lambda _: 2}


def teams(choices):
    """Give every instance a team of small blocks, and leave out arms and scratch at first."""
    block, is_grid = choices.choice([1, 2, 4]), choices.random() < 0.7

    def in_teams(layout_for):
        team = {"block": block, "is_team": True, "is_grid": is_grid}
        return lambda x, n: layout_for(x, n)._replace(**team if x.widths else {})

    compiler = {
        "targets.cuda.passes._LONG_KERNEL": choices.choice([0, 600]),
        "kernel.deferring._LARGE_ARM": 8,
        "targets.cuda.jamming._rereads": lambda _, private: private and choices.random() < 0.5,
    }
    return compiler, {
        "_layout_for": in_teams,
        "_FEW_FOR_A_TEAM": lambda _: choices.choice([0, 0, 2]),
        "_TERMS_A_BARRIER": lambda _: choices.choice([1, 128]),
        "_TERMS_A_THREAD": lambda _: 1,
        "_ITERATIONS_AN_ENTRY": lambda _: choices.choice([0, 8]),
        "_ITERATIONS_BETWEEN_LOOKS": lambda _: 2,
        "_WORK_BETWEEN_LOOKS": lambda _: 20,
        "_LARGEST_FIXED": lambda _: choices.choice([0, 128]),
        "_FEWEST_REPACKED": lambda _: 0,
        "_WORK_AN_ENTRY": lambda _: choices.choice([1e-9, 1e9]),
        "_LARGE_ROOM": lambda _: choices.choice([1, 2**20]),
    }


def card_tables(_):
    """Make constants of a thread's sizes, so that its tables lie in its block's memory."""
    return {}, {"_WORTH_FIXING": lambda _: 0, "_FEW_ENTRIES": lambda _: 1}


ALL = [teams, card_tables, lanes, threads, stages, chunks, tables, blas]


@contextmanager
def forced(forces, seed):
    """Change the compiler meanwhile, and yield the changes to make in the runtime."""
    changes = [force(random.Random(seed)) for force in forces]
    with ExitStack() as stack:
        for compiler, _ in changes:
            for name, new in compiler.items():
                stack.enter_context(mock.patch(f"hilbertc.{name}", new))
        yield {name: new for _, runtime in changes for name, new in runtime.items()}
