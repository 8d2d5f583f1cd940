"""From the bytes of a file to the text that the parser reads."""

import codecs
import re
import unicodedata
from pathlib import Path

from hilbertc.diagnostics import CompileError, Source, Span, error

MOST_CHARACTERS = 1_000_000

# UTF-32 comes first, because its little-endian mark begins with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "UTF-32-LE",
    codecs.BOM_UTF32_BE: "UTF-32-BE",
    codecs.BOM_UTF16_LE: "UTF-16-LE",
    codecs.BOM_UTF16_BE: "UTF-16-BE",
}
_INVISIBLE = re.compile("[\u200b-\u200f\u2060\ufeff]")
_SPACES = re.compile("[\u00a0\u1680\u2000-\u200a\u202f\u205f\u3000]")
_LIGATURES = re.compile("[\ufb00-\ufb06]")


def read_source(path: Path, shown_as: str | None = None) -> Source:
    """Read a `.hb` file."""
    name, most = shown_as or str(path), 4 * (MOST_CHARACTERS + 1)
    try:
        with open(path, "rb") as file:
            data = file.read(most + 1)
    except (OSError, ValueError) as failure:
        reason = getattr(failure, "strerror", None) or failure
        raise error("H601", f"cannot read {name}: {reason}") from None
    if len(data) > most:
        raise _too_long(name)
    encoding = next((each for mark, each in _MARKS.items() if data.startswith(mark)), "UTF-8")
    try:
        return make_source(data.decode(encoding), name)
    except UnicodeDecodeError as failure:
        source = Source(name, normalised(data.decode(encoding, "replace")))
        at = len(normalised(data[: failure.start].decode(encoding)))
        raise error(
            "H101",
            f"the file is not {encoding} text: byte 0x{data[failure.start]:02X} cannot be read",
            Span(source, at, at + 1),
            hint="save it as UTF-8",
        ) from None


def make_source(text: str, name: str) -> Source:
    """Return text as a source, rid of the differences that its author cannot see."""
    if len(text) > MOST_CHARACTERS:
        raise _too_long(name)
    source = Source(name, normalised(text))
    if (at := source.text.find("\0")) in (0, 1):
        title = "the file is not UTF-8 text: it has zero bytes, as UTF-16 without its mark does"
        raise error("H101", title, Span(source, at, at + 1), hint="save it as UTF-8")
    return source


def normalised(text: str) -> str:
    """Return text with one kind of line end and of space, and nothing invisible."""
    text = text.removesuffix("\x1a").replace("\r\r\n", "\n").replace("\r\n", "\n")
    text = text.replace("\r", "\n")
    if "\n" not in text:  # otherwise one of these inside a comment would turn the rest into code
        text = re.sub("[\x85\u2028\u2029]", "\n", text)
    text = _SPACES.sub(" ", _INVISIBLE.sub("", text))
    text = _LIGATURES.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    return unicodedata.normalize("NFC", text)  # NFKC would turn `x²` into `x2`


def _too_long(name: str) -> CompileError:
    return error(
        "H505",
        f"{name} is longer than {MOST_CHARACTERS:,} characters",
        hint="pass large tables as arguments, and move definitions into files that you `open`",
    )
