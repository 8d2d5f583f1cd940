"""The releases' prelude names, Python names and flags are all still there."""

import json
from pathlib import Path

import pytest

import hilbertc
from release import surface

STORED = Path(__file__).parent / "stored"


def recorded(name):
    """Return what either release had. Where both had an entry, the later one's holds more."""
    first, later = (json.loads((x / name).read_text()) for x in (STORED, STORED / "618bcc4"))
    return {
        key: first.get(key, {}) | value if isinstance(value, dict) else value
        for key, value in (first | later).items()
    }


PRELUDE, PYTHON, FLAGS = map(recorded, ("prelude.json", "python.json", "flags.json"))


def using(modules):
    """Return a program that opens modules, and calls all that they defined."""
    lines = [f"open {module}" for module in modules]
    for module in modules:
        for name, parameters in PRELUDE[module].items():
            call = f"{name}({', '.join('x' for _ in parameters)})" if parameters else name
            lines.append(f"def use{len(lines)}(x) ≔ {call}")
    return "\n".join([*lines, "fn same(x) ↦ x"])


@pytest.mark.parametrize("module", PRELUDE)
def test_a_prelude_module_keeps_its_definitions(module):
    assert hilbertc.loads(using([module])).same(1) == 1
    # A definition may have moved to a module that this one opens.
    now = surface.definitions(module)
    for name, parameters in PRELUDE[module].items():
        found = now[name] if name in now else surface.definitions(name)[name]
        assert found[: len(parameters)] == parameters, name


def test_no_prelude_name_has_become_ambiguous():
    assert hilbertc.loads(using(PRELUDE)).same(1) == 1


@pytest.mark.parametrize("name", PYTHON)
def test_a_python_name_takes_the_same_arguments(name):
    now, released = surface.python_names()[name], PYTHON[name]
    positional = [each for each in released if each[1] != "KEYWORD_ONLY"]
    assert now[: len(positional)] == positional
    assert all(each in now for each in released)
    assert all("=" in written for written, kind in now if [written, kind] not in released)


@pytest.mark.parametrize("command", FLAGS)
def test_a_command_keeps_its_flags(command):
    assert set(FLAGS[command]) <= set(surface.flags(command))


def test_the_version_and_the_cell_magic_are_where_they_were():
    assert surface.printed("--version") == f"hilbertc {hilbertc.__version__}\n"
    assert callable(hilbertc.load_ipython_extension)
