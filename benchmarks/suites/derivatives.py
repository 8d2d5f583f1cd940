"""Derivatives against adjoints by hand, JAX, and the value alone."""

from collections.abc import Iterator
from functools import cache, partial
from importlib.util import find_spec
from types import ModuleType
from typing import Any

import numpy as np
from measure import (
    PROGRAMS,
    Function,
    Row,
    assert_same,
    best_seconds,
    faster,
    peak_bytes,
    race,
    size,
    table,
    within,
)
from peers import jobs

import hilbertc
from suites.jobs import ours

TIMES_JAX = {"Choices": 30, "Hidden": 3}
RTOL = 1e-8


@cache
def slopes(target: str = "numba") -> ModuleType:
    return hilbertc.load(PROGRAMS / "Slopes.hb", target=target)


def against_peers() -> Iterator[Row]:
    for job, times_jax in TIMES_JAX.items():
        functions = {"hand": jobs.JOBS[job][1], "ours": ours(job)}
        if find_spec("jax"):
            from peers import gradients

            functions["JAX"] = gradients.JOBS[job]
        best = race(functions, *jobs.arguments(job), rtol=RTOL)
        yield faster(f"{job}.hb", "the adjoint by hand", best["ours"], best["hand"], 0.5)
        if "JAX" in best:
            yield faster(f"{job}.hb", "JAX", best["ours"], best["JAX"], times_jax)


def world(gamma: float) -> tuple[Any, ...]:
    rng, shape = np.random.default_rng(0), (1000, 4)
    return (
        rng.random(shape),
        rng.dirichlet(np.ones(3), shape),
        rng.integers(0, shape[0], (*shape, 3)),
        gamma,
    )


def layers(rows: int, width: int) -> list[Any]:
    rng = np.random.default_rng(0)
    weights = [(32, width), (width, width), (width, 8)]
    data = [rng.normal(size=(rows, columns)) for columns in (32, 8)]
    return [*(rng.normal(size=shape) / np.sqrt(shape[0]) for shape in weights), *data]


def beside_value(case: str, sloped: Function, value: Function, *args: Any) -> Row:
    assert_same(sloped(*args)[0], value(*args), case, RTOL)
    best = best_seconds({"sloped": sloped, "value": value}, *args)
    return within(case, "the value alone", best["sloped"], best["value"], 5)


def against_values() -> Iterator[Row]:
    module, choices, hidden = slopes(), jobs.arguments("Choices"), jobs.arguments("Hidden")
    yield beside_value("Choices.hb", ours("Choices"), module.surprise, *choices)
    yield beside_value("Choices.hb, by q0", module.surprise_sloped, module.surprise, *choices)
    yield beside_value("Hidden.hb", ours("Hidden"), module.likelihood, *hidden)
    yield beside_value("soft values", module.soft_sloped, module.soft, *world(0.95))
    record = np.random.default_rng(0).random((4, 100_000))
    pair = module.advantages_sloped, module.advantages
    yield beside_value("advantages", *pair, *record[:3], record[3] < 0.01)
    yield beside_value("network", module.network_sloped, module.network, *layers(256, 256))


def tapes() -> Iterator[Row]:
    rate, sharpness, q0, *record = jobs.arguments("Choices")
    peak = partial(peak_bytes, slopes().surprise_sloped, rate, sharpness)
    halved = [each[: len(each) // 2] for each in record]
    small, large = (peak(q, *record) - peak(q, *halved) for q in (q0, np.tile(q0, (1000, 1))))
    case = f"tape of {len(halved[0]):,} more turns, 1,000 times the table"
    yield within(case, "the table as it was", large, small, 1.1, size)
    few, many = (peak_bytes(slopes().soft_sloped, *world(gamma)) for gamma in (0.5, 0.99))
    yield within("memory, `fixedPoint` at γ = 0.99", "at γ = 0.5", many, few, 1.1, size)


def networks() -> Iterator[Row]:
    if not find_spec("jax"):
        return
    from peers import gradients

    for rows, width in (32, 32), (256, 256), (4096, 256):
        functions = {target: slopes(target).network_sloped for target in ("numpy", "numba")}
        best = race({"JAX": gradients.network, **functions}, *layers(rows, width), rtol=RTOL)
        for target in functions:
            case = f"network, {rows} rows, {width} wide, {target}"
            yield faster(case, "JAX", best[target], best["JAX"])


def run() -> str:
    return table([*against_peers(), *against_values(), *tapes(), *networks()])
