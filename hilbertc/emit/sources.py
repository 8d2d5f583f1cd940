"""The sources and options that the module of an environment holds, for `to_gymnasium`.

Only an environment knows the shapes of its state and its actions. Where the compiler has had to
guess their ranks, `to_gymnasium` compiles the program again, however its module was imported.
"""

from dataclasses import asdict

from hilbertc.check.program import Program
from hilbertc.options import Options
from hilbertc.targets import rendering


def kept_sources(program: Program, file: str, options: Options) -> str:
    """Return the statements that hold them, or nothing if the program is no environment."""
    if not {"reset", "step"} <= {each.name for each in program.doorways}:
        return ""
    opened = [each for each in program.main.opened if not each.is_prelude]
    sources = {file: program.main.source}
    sources |= {f"./{each.name.replace('.', '/')}.hb": each.source for each in opened}
    lines = {
        repr(path): [repr(line) for line in source.text.splitlines(keepends=True) or [""]]
        for path, source in sources.items()
    }
    chosen = {name: value for name, value in asdict(options).items() if name != "include"}
    return rendering.render("sources", sources=lines, options=repr(chosen))
