"""The long run: `python -m fuzz --programs 20000`. A seed names one program."""

import argparse
import gc
import os
import random
import signal
import sys
import tempfile
import time
from collections import Counter

os.environ.setdefault("HILBERT_BOUNDSCHECK", "1")

import card  # noqa: E402

from fuzz.programs import generate  # noqa: E402
from fuzz.ways import WAYS, Disagreement, check  # noqa: E402

_PATIENCE = 20  # seconds for one way of running a program
_MOST_PRUNINGS = 40


def main():
    options = _options()
    gc.set_threshold(50_000)  # as in conftest.py
    signal.signal(signal.SIGVTALRM, _give_up)
    counts, seed, end = Counter(), options.first, time.monotonic() + 60 * options.minutes
    while counts["programs"] < options.programs and time.monotonic() < end:
        program = _program(seed)
        if len(program.text) <= options.longest * (1 + _is_long(seed)):
            counts["programs"] += 1
            ways = options.way or list(WAYS)
            ways = random.Random(seed).sample(ways, min(options.each, len(ways)))
            try:
                counts += _in_time(program, ways, options.calls)
            except Disagreement as failure:
                counts["faults"] += 1
                shown = _shrunk(seed, failure) if options.shrink else failure
                print(f"\nFAULT at seed {seed}, {shown}\n", flush=True)
            if not counts["programs"] % 100:
                print(f"up to seed {seed}: {dict(counts)}", flush=True)
        seed += options.step
    last, spent = seed - options.step, time.process_time()
    print(f"seeds {options.first} to {last}: {dict(counts)} in {spent:.0f} s")
    return bool(counts["faults"])


def _options():
    parser = argparse.ArgumentParser(prog="fuzz", description=__doc__)
    parser.add_argument("--programs", type=int, default=20_000)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument(
        "--step",
        type=int,
        default=1,
        help="5 tries only derivatives; from 1, long programs; from 2, tables",
    )
    parser.add_argument("--minutes", type=float, default=float("inf"), help="stop after so long")
    parser.add_argument("--longest", type=int, default=1800, help="skip a longer text")
    parser.add_argument("--way", action="append", choices=WAYS, help="try only these ways")
    parser.add_argument("--each", type=int, default=len(WAYS), help="ways for each program")
    parser.add_argument("--calls", type=int, help="make at most so many calls in each way")
    parser.add_argument("--shrink", action="store_true", help="make a failing program smaller")
    return parser.parse_args()


def _program(seed, pruned=()):
    kind = {"with_loop": seed % 2 == 1, "is_smooth": seed % 5 == 0, "is_long": _is_long(seed)}
    return generate(random.Random(seed), has_tables=seed % 5 == 2, pruned=pruned, **kind)


def _is_long(seed):
    return seed % 5 == 1


def _in_time(program, ways, most_calls=None):
    signal.setitimer(signal.ITIMER_VIRTUAL, _PATIENCE * len(ways))
    try:
        return check(program, ways, most_calls)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def _give_up(*_):
    raise TimeoutError("it does not end")


def _shrunk(seed, failure):
    """Prune expressions, the longest first, for as long as the program fails as it did."""
    program, pruned, tried = _program(seed), set(), set()
    for _ in range(_MOST_PRUNINGS):
        left = [at for at, x in enumerate(program.parts) if x and x in program.text]
        if not (left := [at for at in left if at not in tried]):
            break
        tried.add(number := max(left, key=lambda at: len(program.parts[at])))
        smaller = _program(seed, pruned | {number})
        try:
            _in_time(smaller, [failure.way])
        except Disagreement as again:
            if type(again.__cause__) is type(failure.__cause__):
                program, pruned, failure = smaller, pruned | {number}, again
    return failure


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, card.plugged_in(folder):
        sys.exit(main())
