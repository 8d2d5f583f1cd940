"""Prints the oldest version that pyproject.toml allows of each package that the tests need."""

import re
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path

PROJECT = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())["project"]


def floors(requirements: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Yield each package with its lower bound, following the project's own extras."""
    for requirement in requirements:
        if own := re.fullmatch(rf"{PROJECT['name']}\[(.+)\]", requirement):
            for extra in own[1].split(","):
                yield from floors(PROJECT["optional-dependencies"][extra.strip()])
        elif bounded := re.fullmatch(r"(.+?)[>~=]=([\d.]+)(,.+)?", requirement):
            yield bounded[1], bounded[2]
        else:
            raise SystemExit(f"pyproject.toml: give `{requirement}` a lower bound")


if __name__ == "__main__":
    # What users must have comes last, and so wins over what the tests would rather have.
    oldest = dict(floors([f"{PROJECT['name']}[test]", *PROJECT["dependencies"]]))
    print(*(f"{package}=={version}" for package, version in oldest.items()), sep="\n")
