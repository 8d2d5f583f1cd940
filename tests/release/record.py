"""Writes stored/. Run it only with the release itself, as `python -m release.record`."""

import importlib
import json
import pickle
import sys
import tempfile
from pathlib import Path

import hilbertc
from hilbertc.cli import main
from release import surface
from release.calls import CALLS, described

HERE = Path(__file__).parent
STORED = HERE / "stored"


def write_json(name, entries):
    """Write a line for each entry."""
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items())
    (STORED / name).write_text("{\n" + ",\n".join(lines) + "\n}\n")


def write_pickle(name, module, protocol):
    table = module.Table(3, 2, 0.9)
    table.Train([1], [0], [10], [2], [True], 0.5)
    (STORED / f"{name}.pickle").write_bytes(pickle.dumps(table, protocol))


def record():
    modules = {name: hilbertc.load(HERE / "examples" / f"{name}.hb") for name in CALLS}
    write_json("results.json", {x: described(call(modules[x])) for x, call in CALLS.items()})
    write_json("prelude.json", {x: surface.definitions(x) for x in surface.prelude_modules()})
    write_json("python.json", surface.python_names())
    write_json("flags.json", {x: surface.flags(x) for x in surface.COMMANDS})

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
    record()
