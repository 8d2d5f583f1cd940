"""The folder in which `load` keeps what it compiled.

Nothing here is needed for a right answer. What cannot be written is not kept, and what does not
match its checksum is not used.
"""

import hashlib
import json
import os
import sys
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path

import platformdirs

import hilbertc
from hilbertc import resources
from hilbertc.output import write_atomically

MOST_ENTRIES = 1_000
_MOST_BYTES = 2**23  # more than any source that compiles

Places = dict[str, str | None]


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
    return _first_compiler() == _compiler()


def key_for(*request: object) -> str:
    """Name what this compiler makes of a request."""
    return digest(ascii((hilbertc.__version__, sys.version, _first_compiler(), request)).encode())


def fetch(key: str) -> Entry | None:
    """Return the entry under a key, if it is whole and its sources are as they were."""
    try:
        path = _folder() / f"{key}.entry"
        checksum, _, body = path.read_bytes().partition(b"\n")
    except OSError:
        return None
    if checksum != _checksum(key, body):
        return None
    with suppress(OSError):
        os.utime(path)
    entry = Entry(**json.loads(body))
    return entry if entry.is_fresh() else None


def keep(key: str, entry: Entry) -> None:
    """Store an entry, and drop those that have gone unused for longest."""
    body = json.dumps(asdict(entry)).encode()
    with suppress(OSError):
        _write(_folder() / f"{key}.entry", _checksum(key, body) + b"\n" + body)
        entries = list(_folder().glob("?" * len(key) + ".entry"))
        if len(entries) > MOST_ENTRIES:
            for path in sorted(entries, key=os.path.getmtime)[: len(entries) // 2]:
                path.unlink()


def as_file(name: str, text: str) -> Path | None:
    """Return a file that holds a module, since Numba keeps machine code only for real files."""
    try:
        path = _folder() / f"{name}.py"
        if not path.is_file() or path.read_bytes() != text.encode():
            _write(path, text.encode())
    except OSError:
        return None
    return path


def _folder() -> Path:
    if chosen := os.environ.get("HILBERT_CACHE"):
        return Path(chosen).absolute()
    folder = platformdirs.user_cache_path("hilbertc", appauthor=False)
    if not folder.is_absolute():
        raise OSError("there is no home folder")
    return folder


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_atomically(path, data)


def _checksum(key: str, body: bytes) -> bytes:
    return digest(key.encode() + body).encode()


def _compiler() -> str:
    """Return a digest of the compiler's files, which an editable install lets change."""
    package = Path(hilbertc.__file__).resolve().parent
    roots = {package, *map(resources.folder, ("prelude", "templates"))}
    files = {
        os.path.join(folder, name)
        for root in roots
        for folder, _, names in os.walk(root)
        for name in names
        if name.endswith((".py", ".lark", ".j2", ".hb"))
    }
    return digest(ascii([(file, fingerprint(file)) for file in sorted(files)]).encode())


_first_compiler = cache(_compiler)
