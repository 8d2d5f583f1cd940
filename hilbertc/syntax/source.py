"""From the bytes of a file to the text that the parser reads."""

import unicodedata
from pathlib import Path

from hilbertc.diagnostics import Source, Span, error


def read_source(path: Path, shown_as: str | None = None) -> Source:
    """Read a `.hb` file."""
    name = shown_as or str(path)
    try:
        data = path.read_bytes()
    except OSError as failure:
        raise error("H601", f"cannot read {name}: {failure.strerror}") from None
    try:
        return make_source(data.decode("utf-8"), name)
    except UnicodeDecodeError as failure:
        source = make_source(data.decode("utf-8", "replace"), name)
        at = len(make_source(data[: failure.start].decode("utf-8"), name).text)
        raise error(
            "H101",
            f"the file is not UTF-8 text: byte 0x{data[failure.start]:02X} cannot be read",
            Span(source, at, at + 1),
            hint="save it as UTF-8",
        ) from None


def make_source(text: str, name: str) -> Source:
    """Normalise text. NFKC would be wrong here: it turns `x²` into `x2`."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    return Source(name, unicodedata.normalize("NFC", text))
