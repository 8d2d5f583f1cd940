"""The public names of the hilbertc that is imported, read as a user would find them."""

import contextlib
import importlib
import inspect
import io
import re

from hilbertc.cli import main

COMMANDS = ["", "explain", "doc"]
MODULES = ["hilbertc", "hilbertc.interop", "hilbertc.replay"]


def printed(*words):
    with contextlib.redirect_stdout(io.StringIO()) as output, contextlib.suppress(SystemExit):
        main(words)
    return output.getvalue()


def flags(command):
    return sorted(set(re.findall(r"(?<![\w-])--?[A-Za-z]+", printed(*command.split(), "--help"))))


def prelude_modules():
    return re.findall(r"^(Prelude\.\w+):", printed("doc"), re.MULTILINE)


def definitions(module):
    """Return the parameters of each definition. One that a clause fixes is named by another."""
    found = {}
    for name, head in re.findall(r"^def (\w+)(.*(?:\n {5,}\S.*)*)", printed("doc", module), re.M):
        head = re.sub(r"\[[^]]*\]|(?<=: )\([^)]*\)|≔ \w+\([^)]*\)", "", head).partition(")")[0]
        found[name] = re.findall(r"[(,]\s*(\w+)", head)
    return found


def parameters(function):
    """Return each parameter as it would be written with no annotation, and its kind."""
    return [
        [str(each.replace(annotation=each.empty)), each.kind.name]
        for each in inspect.signature(function).parameters.values()
    ]


def python_names():
    """Return the parameters of each public function, class and method, by its dotted name."""
    found = {}
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            found[path] = parameters(value) if callable(value) else []
            for member, method in inspect.getmembers(value, inspect.isfunction):
                if not member.startswith("_"):
                    found[f"{path}.{member}"] = parameters(method)
    return found
