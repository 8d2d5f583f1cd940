"""Writes stored/. Run it only with the release itself, as `python -m release.record 618bcc4`."""

import importlib
import json
import pickle
import sys
import tempfile
from pathlib import Path

import hilbertc
from hilbertc.cli import main
from release import surface
from release.calls import CALLS, CALLS_618BCC4, described

HERE = Path(__file__).parent
STORED = HERE / "stored"


def write_json(path, entries):
    """Write a line for each entry."""
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def write_pickle(name, module, protocol):
    table = module.Table(3, 2, 0.9)
    table.Train([1], [0], [10], [2], [True], 0.5)
    (STORED / f"{name}.pickle").write_bytes(pickle.dumps(table, protocol))


def write_names_and_results(folder, programs, calls):
    results = {x: described(call(hilbertc.load(programs / f"{x}.hb"))) for x, call in calls.items()}
    prelude = {x: surface.definitions(x) for x in surface.prelude_modules()}
    write_json(folder / "results.json", results)
    write_json(folder / "prelude.json", prelude)
    write_json(folder / "python.json", surface.python_names())
    write_json(folder / "flags.json", {x: surface.flags(x) for x in surface.COMMANDS})


def record_618bcc4():
    folder = STORED / "618bcc4"
    write_names_and_results(folder, folder, CALLS_618BCC4)
    planner = hilbertc.load(folder / "Planner.hb", target="numba").Planner(3, 0.5)
    planner.Train([4, 0, 2])
    (folder / "loaded_numba.pickle").write_bytes(pickle.dumps(planner))


def record_first():
    write_names_and_results(STORED, HERE / "examples", CALLS)
    source = str(STORED / "Stored.hb")
    for target, protocol in ("numpy", 2), ("numba", 5):
        main([source, "--target", target, "-o", str(STORED / f"stored_{target}.py")])
        write_pickle(f"loaded_{target}", hilbertc.load(source, target=target), protocol)
    with tempfile.TemporaryDirectory() as folder:
        main([source, "-o", folder])
        sys.path.insert(0, folder)
        for protocol in 2, 5:
            write_pickle(f"imported_{protocol}", importlib.import_module("stored"), protocol)


if __name__ == "__main__":
    {"0.1.0": record_first, "618bcc4": record_618bcc4}[sys.argv[1]]()
