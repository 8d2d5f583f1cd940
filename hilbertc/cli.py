"""The command line."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from hilbertc import __version__
from hilbertc.diagnostics import CompileError, error
from hilbertc.options import TARGETS, Options, read_options
from hilbertc.output import write_atomically


def main(argv: Sequence[str] | None = None) -> int:
    """Return 0 on success and 1 for an error in a program. Bad usage exits with 2."""
    words = list(sys.argv[1:] if argv is None else argv)
    explaining = words[:1] == ["explain"]
    parser = _parser(explaining)
    given = parser.parse_intermixed_args(words[explaining:])
    try:
        options = read_options(
            given.target, given.unroll, given.shape, given.level > 0, given.checked, given.include
        )
    except ValueError as failure:
        parser.error(str(failure))
    if not explaining and given.output == "-" and given.check:
        parser.error("--check compares with a file, so it cannot be used with -o -")
    if not explaining and len(given.sources) > 1 and given.output and not _is_folder(given.output):
        parser.error("with several sources, -o must name a folder")
    try:
        return _explain(given.sources, options) if explaining else _compile(given, options)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1


def _parser(explaining: bool) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="hilbertc explain" if explaining else "hilbertc",
        description=(
            "Show each doorway's shapes, the rewrites that fired, its IR, and what may be slow."
            if explaining
            else "Compile Hilbert files into standalone Python modules."
        ),
        epilog=None if explaining else "`hilbertc explain FILE.hb` shows what the optimiser did.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("sources", nargs="+", type=Path, metavar="FILE.hb")
    add("--target", choices=TARGETS, default="numpy", help="numba runs loops as machine code")
    add("--unroll", metavar="N|full", help="straight-line turns for each trip of a counted loop")
    add("--shape", action="append", default=[], metavar="NAME=AxB", help="pin a parameter's shape")
    add("-O", dest="level", type=int, choices=(0, 1), default=1, help="-O0 translates literally")
    add("--checked", action="store_true", help="raise on a bad index, draw or distribution")
    add(
        "-I",
        dest="include",
        action="append",
        default=[],
        metavar="DIR",
        help="look here for modules",
    )
    if not explaining:
        add("-o", dest="output", metavar="PATH", help="a file, a folder, or - for standard output")
        add("--check", action="store_true", help="write nothing; exit 1 if missing or stale")
        add("--force", action="store_true", help="overwrite a file that hilbertc did not generate")
        add("--version", action="version", version=f"hilbertc {__version__}")
    return parser


def _explain(sources: Sequence[Path], options: Options) -> int:
    from hilbertc.explain import explain_file

    status = 0
    for path in sources:
        try:
            _print(explain_file(path, options))
        except CompileError as failure:
            status = _report(failure)
    return status


def _compile(given: argparse.Namespace, options: Options) -> int:
    from hilbertc.pipeline import compile_module
    from hilbertc.syntax.source import read_source

    status = 0
    claimed: dict[str, Path] = {}
    for path in given.sources:
        try:
            text = compile_module(read_source(path), path.stem, path.parent, options)
            if given.output == "-":
                _print(text)
                continue
            output = _output_for(path, given.output)
            other = claimed.setdefault(os.path.realpath(output), path)
            if not other.samefile(path):
                raise error("H603", f"{other} and {path} would both be written to {output}")
            _deliver(output, text, given)
        except CompileError as failure:
            status = _report(failure)
    return status


def _is_folder(output: str) -> bool:
    return output.endswith(("/", os.sep)) or os.path.isdir(output)


def _output_for(source: Path, output: str | None) -> Path:
    from hilbertc.emit.naming import snake_case

    if output and not _is_folder(output):
        return Path(output)
    return (Path(output) if output else source.parent) / f"{snake_case(source.stem)}.py"


def _deliver(output: Path, text: str, given: argparse.Namespace) -> None:
    from hilbertc.emit.module import HEADER

    try:
        if output.exists() and not output.is_file():
            raise error(
                "H603", f"{output} is not a regular file", hint="-o - writes to standard output"
            )
        old = output.read_bytes().replace(b"\r\n", b"\n") if output.exists() else None
        if given.check:
            if old != text.encode():
                state = "missing" if old is None else "stale"
                raise error("H604", f"{output} is {state}", hint="run hilbertc without --check")
            return
        is_source = old is not None and any(
            x.exists() and x.samefile(output) for x in given.sources
        )
        if is_source or Path(os.path.realpath(output)).suffix == ".hb":
            raise error("H603", f"{output} is Hilbert source, which is never overwritten")
        if old and not old.startswith(HEADER.partition(".")[0].encode()) and not given.force:
            title = f"{output} was not generated by hilbertc"
            raise error(
                "H603", title, hint="choose another name with -o, or overwrite it with --force"
            )
        if old != text.encode():  # an unchanged file keeps its date, and so its cached machine code
            output.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(output, text.encode())
    except OSError as failure:
        raise error("H605", f"cannot write {output}: {failure.strerror}") from None
    _print(f"{output}\n")


def _print(text: str) -> None:
    """Write UTF-8 whatever the locale, since that is what a Python module is read as."""
    if hasattr(sys.stdout, "buffer"):
        sys.stdout.flush()
        sys.stdout.buffer.write(text.encode("utf-8", "surrogateescape"))
    else:
        sys.stdout.write(text)
    sys.stdout.flush()


def _report(failure: CompileError) -> int:
    print(failure, file=sys.stderr)
    return 1
