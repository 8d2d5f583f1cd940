"""What to suggest for an unknown name: first by what it means, and only then by its spelling."""

import difflib
import re
import tomllib
import unicodedata
from collections.abc import Collection
from functools import cache
from pathlib import Path

from hilbertc.check.prelude import prelude_names, read_prelude

TABLE = Path(__file__).with_name("hints.toml")


def suggestion(name: str, visible: Collection[str]) -> str | None:
    """Advise on a name that is none of those `visible`, which come nearest first."""
    homes = {known: home for known, home in prelude_homes().items() if known not in visible}
    if name in homes:
        return f"add `open {homes[name]}`"
    plain = _plain(name)
    near = [each for each in (*visible, *homes) if _plain(each) == plain]
    if not near and plain in _meanings():
        return _with_openings(_meanings()[plain], homes)
    # One letter is close to any pair that holds it, but `n` is no slip for `ln`.
    alike = [each for each in visible if len(name) > 1 or each.startswith(name)]
    near = near or difflib.get_close_matches(name, alike, 1)
    # There are many names in modules that are not opened, so one of them must be closer.
    near = near or difflib.get_close_matches(name, homes, 1, 0.8)
    return _with_openings(f"did you mean `{near[0]}`?", homes) if near else None


@cache
def prelude_homes() -> dict[str, str]:
    """Return the module of each public name in the prelude."""
    return {name: module for module in prelude_names() for name in public_names(module)}


def public_names(module: str) -> list[str]:
    """Return what a module of the prelude defines for others, without the cost of parsing it."""
    return re.findall(r"^def +([^\W_]\w*)", read_prelude(module).text, re.MULTILINE)


def spelled_out(letter: str) -> str:
    """Return `gamma` for γ and `Gamma` for Γ, and any other character as it is."""
    greek = re.fullmatch(r"GREEK \w+ LETTER (\w+)", unicodedata.name(letter, ""))
    if not greek:
        return letter
    name = greek[1].replace("LAMDA", "LAMBDA")
    return name.capitalize() if letter.isupper() else name.lower()


@cache
def _meanings() -> dict[str, str]:
    table = tomllib.loads(TABLE.read_text(encoding="utf-8"))
    return {name: advice for names, advice in table.items() for name in names.split()}


def _plain(name: str) -> str:
    """Drop the differences between one style of naming and another. `S` is not `s`, though."""
    spelled = "".join(map(spelled_out, name))
    return spelled.replace("_", "").lower() if len(spelled) > 1 else spelled


def _with_openings(advice: str, homes: dict[str, str]) -> str:
    code = " ".join(re.findall(r"`([^`]*)`", advice))
    needed = dict.fromkeys(homes[word] for word in re.findall(r"\w+", code) if word in homes)
    listed = " and ".join(f"`open {module}`" for module in needed)
    return f"{advice}\nthat needs {listed}" if needed else advice
