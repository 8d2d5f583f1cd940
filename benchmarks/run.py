"""Run benchmark suites and print their tables.

A suite is a file in suites/ whose `run()` returns Markdown, and whose docstring opens with its
title. With --write, that Markdown replaces the text between `<!-- bench:NAME -->` and
`<!-- /bench -->` in benchmarks/README.md. A suite that has no markers gets a section at the end.
"""

import argparse
import importlib
import multiprocessing
import sys
import traceback
from concurrent.futures import ProcessPoolExecutor

import measure
import summary

PAGE = measure.ROOT / "benchmarks" / "README.md"
SUITES = sorted(path.stem for path in (measure.ROOT / "benchmarks" / "suites").glob("[!_]*.py"))


def run_suite(name: str, writing: bool) -> tuple[str, str]:
    """Return a suite's title and its Markdown."""
    sys.path.append(str(measure.EXAMPLES))
    suite = importlib.import_module(f"suites.{name}")
    measure.pictures = PAGE.parent if writing else measure.ROOT / "build"
    return (suite.__doc__ or name).splitlines()[0].rstrip("."), suite.run()


def write(name: str, title: str, text: str) -> None:
    if f"<!-- bench:{name} -->" not in (page := PAGE.read_text(encoding="utf-8")):
        section = f"\n## {title}\n\n<!-- bench:{name} -->\n<!-- /bench -->\n"
        PAGE.write_text(page + section, encoding="utf-8")
    measure.fill(PAGE, name, text)


def main() -> int:
    parser = argparse.ArgumentParser(description="Run benchmark suites and print their tables.")
    parser.add_argument(
        "suites", nargs="*", help=f"any of {', '.join(SUITES)}; all but gpu by default"
    )
    parser.add_argument(
        "--write", action="store_true", help="update benchmarks/README.md, and its summaries"
    )
    given = parser.parse_args()
    if unknown := set(given.suites) - set(SUITES):
        parser.error(f"there is no suite {min(unknown)!r}; there are {', '.join(SUITES)}")
    machine, status = measure.machine(), 0
    print(machine, flush=True)
    if given.write:
        write("machine", "Machine", machine)
    for name in given.suites or [each for each in SUITES if each != "gpu"]:
        # A process each, so that no suite inherits another's threads or heap.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            try:
                title, text = process.submit(run_suite, name, given.write).result()
            except Exception:
                traceback.print_exc()
                status = 1
                continue
        print(f"\n## {title}\n\n{text}", flush=True)
        if given.write:
            write(name, title, text)
    if given.write:
        summary.write(PAGE.read_text(encoding="utf-8"))
    return status


if __name__ == "__main__":
    sys.exit(main())
