"""The same program under every order of its indices.

Each has three indices whose lengths are arguments: d < 2, j < 5, and a long i. Its table is laid
out in the order of the indices, as a user's would be.
"""

import os
import re
from collections.abc import Iterator
from functools import partial
from itertools import permutations
from typing import Any

import numpy as np
from measure import Function, Row, assert_same, best_seconds, table, within

import hilbertc
from suites.cores import on_threads

SLACK = 1.5
BOUNDS = {"d": "d < D", "j": "j < Z", "i": "i < N"}
HEAD = """open Prelude.Tensors
def cash(a, z, d) ≔ 1.03 · a + z · (1 + d)
fn f(w: Tensor[D], z: Tensor[Z], a: Tensor[N], v: Tensor⟨D, Z, N⟩) ↦
  """
# Each has its long length. `…` stands for the indices, and `⟨⟩` for brackets in their order.
PROGRAMS = {
    "a search of a grid": (
        400,
        """[most(let c ≔ cash(a[i], z[j], d) − a[k] in
                 if c > 0 then v⟨d, j, k⟩ − 1 / c else −inf for k < N) for …]""",
    ),
    "a ternary search that interpolates": (
        400,
        """[let total ≔ cash(a[i], z[j], d) in
            let worth(c) ≔ ln(c) + interpolated(a, v⟨d, j, :⟩, total − c) in
            let (low, high) ≔ loop low ≔ 0, high ≔ total for n < 20 do
               let (left, right) ≔ ((2 · low + high) / 3, (low + 2 · high) / 3) in
               if worth(left) > worth(right) then (low, right) else (left, high)
             in low
            for …]""",
    ),
    "Newton's method for each entry": (
        10_000,
        """[loop x ≔ 1 for n < 8 do x − (exp(x) + x − v⟨d, j, i⟩ − z[j]) / (exp(x) + 1) for …]""",
    ),
    "sweeps of a queue": (
        1000,
        """loop v ≔ v for t < 50 do
             [a[i] + 0.4 · v⟨d, j, min(i + 1, N − 1)⟩
              + 0.5 · min(v⟨0, j, max(i − 1, 0)⟩ + w[d], v⟨d, max(j − 1, 0), i⟩) for …]""",
    ),
    "an expectation": (
        1000,
        """loop v ≔ v for t < 50 do
             [max(a[i], sum(z[k] · v⟨d, k, i⟩ for k < Z) / (5 + j)) for …]""",
    ),
    "a logit for each entry": (
        50_000,
        "[1 / (1 + exp(w[d] · a[i] − z[j] · v⟨d, j, i⟩)) for …]",
    ),
    "a sum of logarithms": (50_000, "sum(ln(cash(a[i], z[j], w[d]) + v⟨d, j, i⟩) for …)"),
}


def in_order(body: str, order: str) -> Function:
    """Return a program, compiled with its indices in some order."""

    def bracketed(found: re.Match[str]) -> str:
        positions = dict(zip(BOUNDS, re.split(r", (?![^(]*\))", found[1]), strict=True))
        return f"[{', '.join(positions[index] for index in order)}]"

    text = re.sub("⟨(.*?)⟩", bracketed, HEAD + body)
    text = text.replace("…", ", ".join(BOUNDS[index] for index in order))
    f: Function = hilbertc.loads(text, "Orders", target="numba").f
    return f


def calls(body: str, length: int) -> dict[str, Function]:
    """Return a call for each order, once all have given the same."""
    w, z, a = np.array([0.5, 1]), np.linspace(0.5, 1.5, 5), np.linspace(0, 20, length)
    v = np.log1p(w[:, None, None] * z[:, None] * a)
    found, results = dict[str, Function](), list[Any]()
    for order in map("".join, permutations(BOUNDS)):
        axes = [list(BOUNDS).index(index) for index in order]
        found[order] = partial(in_order(body, order), w, z, a, v.transpose(axes).copy())
        result = found[order]()
        results.append(result.transpose(np.argsort(axes)) if result.ndim else result)
        assert_same(results[-1], results[0], order, 1e-12)
    return found


def spreads(name: str, orders: dict[str, Function]) -> Iterator[Row]:
    for threads in sorted({1, os.cpu_count() or 1}):
        best = best_seconds({x: partial(on_threads, threads, f) for x, f in orders.items()})
        quickest, *_, slowest = sorted(best, key=lambda order: best[order])
        case = f"{name}, {threads} core{'s' * (threads > 1)}, as `{', '.join(slowest)}`"
        yield within(case, f"`{', '.join(quickest)}`", best[slowest], best[quickest], SLACK)


def run() -> str:
    orders = {name: calls(body, length) for name, (length, body) in PROGRAMS.items()}
    return table(row for name in orders for row in spreads(name, orders[name]))
