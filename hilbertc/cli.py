"""The command line."""

import argparse
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from hilbertc import __version__
from hilbertc.collecting import seldom_collecting
from hilbertc.diagnostics import CompileError, Diagnostic, diagnostics_of, error, render, warning
from hilbertc.extras import needing
from hilbertc.flags import add_flags, add_folders, keywords_of
from hilbertc.options import Options, read_options
from hilbertc.output import deliver, require_fresh, shadowed_by

_INTERNAL_FAULT = 70  # EX_SOFTWARE
_OTHER_COMMANDS = (
    "`hilbertc explain FILE.hb` shows what the optimiser did, `hilbertc doc [Module | name]`"
    " shows signatures, shapes and comments, and `hilbertc lsp` serves an editor."
)


def main(argv: Sequence[str] | None = None) -> int:
    """Return 0 on success, 1 for an error and 70 for a fault of ours. Bad usage exits with 2."""
    words = list(sys.argv[1:] if argv is None else argv)
    if words[:1] == ["doc"]:
        return _doc(words[1:])
    if words[:1] == ["lsp"]:
        return _lsp(words[1:])
    explaining = words[:1] == ["explain"]
    parser = _parser(explaining)
    given = parser.parse_intermixed_args(words[explaining:])
    try:
        options = read_options(**keywords_of(given))
    except ValueError as failure:
        parser.error(str(failure))
    if not explaining and given.output == "-" and given.check:
        parser.error("--check compares with a file, so it cannot be used with -o -")
    if not explaining and len(given.sources) > 1 and given.output and not _is_folder(given.output):
        parser.error("with several sources, -o must name a folder")
    if explaining:
        action = partial(_explain, options=options)
    else:
        action = partial(_compile, given=given, options=options, claimed={})
    try:
        with seldom_collecting():
            return _for_each(given.sources, action)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        return 1


def _parser(explaining: bool) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="hilbertc explain" if explaining else "hilbertc",
        description=(
            "Show each doorway's shapes, the rewrites that fired, its IR, and what may be slow."
            if explaining
            else "Compile Hilbert files into standalone Python modules."
        ),
        epilog=None if explaining else _OTHER_COMMANDS,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("sources", nargs="+", type=Path, metavar="FILE.hb")
    add_flags(parser)
    if not explaining:
        add("-o", dest="output", metavar="PATH", help="a file, a folder, or - for standard output")
        add("--check", action="store_true", help="write nothing; exit 1 if missing or stale")
        add("--force", action="store_true", help="overwrite a file that hilbertc did not generate")
        add("--version", action="version", version=f"hilbertc {__version__}")
    return parser


def _for_each(sources: Sequence[Path], action: Callable[[Path], None]) -> int:
    """Act on every source whatever becomes of the others, and return the exit status."""
    status = 0
    for path in sources:
        try:
            action(path)
        except CompileError as failure:
            _report(*diagnostics_of(failure))
            status = max(status, 1)
        except BrokenPipeError:
            raise
        except Exception as failure:
            if os.environ.get("HILBERT_TRACEBACK"):
                raise
            title = f"internal fault in hilbertc {__version__} on {path}: {failure!r:.200}"
            hint = "this is a bug in hilbertc, not in your program; please report it with the file"
            _report(
                Diagnostic("H900", title, hint=f"{hint}\nHILBERT_TRACEBACK=1 shows where it is")
            )
            status = _INTERNAL_FAULT
    return status


def _doc(words: list[str]) -> int:
    from hilbertc.tools.doc import describe

    parser = argparse.ArgumentParser(
        prog="hilbertc doc",
        description="Show signatures, shapes and comments. With no topic, list the prelude.",
        allow_abbrev=False,
    )
    parser.add_argument("topic", nargs="?", help="a module, a FILE.hb, a name, or Module.name")
    add_folders(parser)
    given = parser.parse_args(words)
    try:
        return _for_each(
            [Path(given.topic or "")], lambda _: _print(describe(given.topic, given.I))
        )
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        return 1


def _lsp(words: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="hilbertc lsp",
        description="Run the language server, for an editor, on standard input and output.",
        allow_abbrev=False,
    )
    add_folders(parser)
    parser.add_argument("--stdio", action="store_true", help="does nothing; some editors pass it")
    given = parser.parse_args(words)
    try:
        with needing("lsp", "`hilbertc lsp`", "pygls", "lsprotocol"):
            from hilbertc.tools.lsp.server import serve
        return serve(given.I)
    except ModuleNotFoundError as failure:
        print(failure, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def _explain(path: Path, options: Options) -> None:
    from hilbertc.tools.explain import explain_file

    _print(explain_file(path, options))


def _compile(
    path: Path, given: argparse.Namespace, options: Options, claimed: dict[str, Path]
) -> None:
    from hilbertc.emit.module import HEADER
    from hilbertc.pipeline import compile_module
    from hilbertc.syntax.source import read_source

    text = compile_module(read_source(path), path.stem, path.parent, options, warn=_report)
    if given.output == "-":
        _print(text)
        return
    output = _output_for(path, given.output)
    other = claimed.setdefault(os.path.realpath(output), path)
    if os.path.realpath(other) != os.path.realpath(path):
        title = f"{other} and {path} would both be written to {output}"
        raise error("H603", title, hint="rename one of them")
    if given.check:
        require_fresh(output, text)
        return
    deliver(output, text, HEADER.partition(".")[0], given.sources, given.force)
    if hidden := shadowed_by(output):
        title = f"{output} has the name of {hidden}, so one will hide the other"
        hint = "rename the source, or choose another name with -o"
        _report(warning("H701", title, hint=hint))
    _print(f"{output}\n")


def _is_folder(output: str) -> bool:
    return output.endswith(("/", os.sep)) or os.path.isdir(output)


def _output_for(source: Path, output: str | None) -> Path:
    from hilbertc.emit.naming import snake_case

    if output and not _is_folder(output):
        return Path(output)
    return (Path(output) if output else source.parent) / f"{snake_case(source.stem)}.py"


def _print(text: str) -> None:
    """Write UTF-8 whatever the locale, since that is what a Python module is read as."""
    try:
        if hasattr(sys.stdout, "buffer"):
            sys.stdout.flush()
            data = text.encode("utf-8", "surrogateescape")
            while data:  # an unbuffered stream may take only part, and say nothing
                data = data[sys.stdout.buffer.write(data) :]
            sys.stdout.flush()
        else:
            print(text, end="", flush=True)
    except OSError as failure:
        # Python flushes once more as it exits, and would report the same failure.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(failure, BrokenPipeError):
            raise
        raise error("H605", f"cannot write standard output: {failure.strerror}") from None


def _report(*diagnostics: Diagnostic) -> None:
    if sys.stderr is None:
        return
    colour = sys.stderr.isatty() and not os.environ.get("NO_COLOR")
    colour = colour and os.environ.get("TERM") != "dumb"
    with suppress(OSError):
        print("\n\n".join(render(each, colour) for each in diagnostics), file=sys.stderr)
