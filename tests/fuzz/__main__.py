"""The long run: `python -m fuzz --programs 20000 --jitted 1000`. A seed names one program."""

import argparse
import os
import random
import signal
import sys
import time
from collections import Counter

os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")

from fuzz.programs import generate  # noqa: E402
from fuzz.ways import UNJITTED, WAYS, Disagreement, check  # noqa: E402

_LONGEST_TEXT = 1800
_PATIENCE = 60


def main():
    parser = argparse.ArgumentParser(prog="fuzz", description=__doc__)
    parser.add_argument("--programs", type=int, default=20_000)
    parser.add_argument("--jitted", type=int, default=1_000, help="how many also run in Numba")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--minutes", type=float, default=float("inf"), help="stop after so long")
    options = parser.parse_args()
    signal.signal(signal.SIGVTALRM, _give_up)
    counts, seed, end = Counter(), options.first, time.monotonic() + 60 * options.minutes
    while counts["programs"] < options.programs and time.monotonic() < end:
        program = generate(random.Random(seed), with_loop=seed % 2 == 1)
        if len(program.text) <= _LONGEST_TEXT:
            is_due = counts["jitted"] * options.programs < options.jitted * (counts["programs"] + 1)
            counts["programs"] += 1
            signal.setitimer(signal.ITIMER_VIRTUAL, _PATIENCE)
            try:
                counts += check(program, WAYS if is_due else UNJITTED)
            except Disagreement as failure:
                counts["faults"] += 1
                print(f"\nFAULT at seed {seed}, {failure}\n")
            if not counts["programs"] % 100:
                print(f"up to seed {seed}: {dict(counts)}", flush=True)
        seed += 1
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    print(f"seeds {options.first} to {seed - 1}: {dict(counts)}")
    return bool(counts["faults"])


def _give_up(*_):
    raise TimeoutError("it does not end")


if __name__ == "__main__":
    sys.exit(main())
