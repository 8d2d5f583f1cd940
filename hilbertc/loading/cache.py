"""The folder in which `load` keeps what it compiled.

Nothing here is needed for a right answer. What cannot be written is not kept, and what does not
match its checksum is not used.
"""

import fnmatch
import hashlib
import json
import os
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any

import hilbertc
from hilbertc import resources
from hilbertc.output import write_atomically

MOST_ENTRIES = 1_000
_MOST_BYTES = 2**23  # more than any source that compiles
_COMPILER_SUFFIXES = (".py", ".lark", ".j2", ".hb", ".toml")

Places = dict[str, str | None]
_Dates = dict[str, tuple[int, int, int]]  # each file's size, and when it was last changed


@dataclass(frozen=True)
class Entry:
    """A compiled module, its warnings, and the `fingerprint` of each place where a source was
    looked for.
    """

    stem: str
    text: str
    places: Places
    warnings: list[str]

    def is_fresh(self) -> bool:
        return all(fingerprint(place) == found for place, found in self.places.items())


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def fingerprint(path: str | Path) -> str | None:
    """Return the digest of a regular file, or None if there is none."""
    if not os.path.isfile(path):
        return None
    try:
        with open(path, "rb") as file:
            return digest(file.read(_MOST_BYTES))
    except OSError:
        return "unreadable"


def is_current() -> bool:
    """Say whether the compiler's files are unchanged. If not, this process runs a mixture."""
    dates, contents = _first_compiler()
    return dates == (now := _compiler_files()) or contents == _digest_of(now)


def key_for(*request: object) -> str:
    """Name what this compiler makes of a request."""
    compiler = hilbertc.__version__, sys.version, _first_compiler()[1]
    return digest(ascii((compiler, request)).encode())


def fetch(key: str) -> Entry | None:
    """Return the entry under a key, if it is whole and its sources are as they were."""
    if (fields := read(f"{key}.entry")) is None:
        return None
    entry = Entry(**fields)
    return entry if entry.is_fresh() else None


def keep(key: str, entry: Entry) -> None:
    write({f"{key}.entry": asdict(entry)}, MOST_ENTRIES)


def read(name: str) -> Any:
    """Return what was written under a name, or None if it is missing or damaged."""
    try:
        path = _folder() / name
        checksum, _, body = path.read_bytes().partition(b"\n")
    except OSError:
        return None
    if checksum != _checksum(name, body):
        return None
    with suppress(OSError):
        os.utime(path)
    return json.loads(body)


def write(values: Mapping[str, object], most: int) -> None:
    """Store JSON values under names of one pattern, a key and a suffix.

    Past the `most` that are kept of that pattern, drop those that have gone unused for longest.
    """
    with suppress(OSError):
        for name, value in values.items():
            body = json.dumps(value).encode()
            _write(_folder() / name, _checksum(name, body) + b"\n" + body, has_checksum=True)
        for pattern in {"?" * len(x.stem) + x.suffix for x in map(Path, values)}:
            if len(names := fnmatch.filter(os.listdir(_folder()), pattern)) > most:
                paths = sorted((_folder() / name for name in names), key=os.path.getmtime)
                for path in paths[: len(paths) // 2]:
                    path.unlink(missing_ok=True)


def machine_code_folder() -> Path | None:
    """Return where loaded modules keep their kernels' machine code, if they can."""
    try:
        _folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError:
        return None
    return _folder() / "kernels"


def _folder() -> Path:
    if chosen := os.environ.get("HILBERT_CACHE"):
        return Path(chosen).absolute()
    import platformdirs

    folder = platformdirs.user_cache_path("hilbertc", appauthor=False)
    if not folder.is_absolute():
        raise OSError("there is no home folder")
    return folder


def _write(path: Path, data: bytes, has_checksum: bool = False) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_atomically(path, data, has_checksum)


def _checksum(name: str, body: bytes) -> bytes:
    return digest(name.encode() + body).encode()


@cache
def _first_compiler() -> tuple[_Dates, str]:
    """Return the dates and a digest of the compiler's files, which editable installs let change."""
    dates = _compiler_files()
    return dates, _digest_of(dates)


def _compiler_files() -> _Dates:
    package = Path(hilbertc.__file__).resolve().parent
    folders = list({str(x) for x in (package, *map(resources.folder, ("prelude", "templates")))})
    found: _Dates = {}
    for folder in folders:
        with suppress(OSError), os.scandir(folder) as entries:
            for each in entries:
                if each.name.endswith(_COMPILER_SUFFIXES):
                    with suppress(OSError):
                        status = each.stat()
                        found[each.path] = (status.st_size, status.st_mtime_ns, status.st_ctime_ns)
                elif each.name != "__pycache__" and each.is_dir(follow_symlinks=False):
                    folders.append(each.path)
    return found


def _digest_of(files: Iterable[str]) -> str:
    return digest(ascii([(file, fingerprint(file)) for file in sorted(files)]).encode())
