"""`hilbertc explain`: what the compiler made of each doorway, and where it may be slow."""

import textwrap
from collections.abc import Iterator
from pathlib import Path

from hilbertc import pipeline
from hilbertc.check.program import Definition, Program
from hilbertc.ir import printer, walk
from hilbertc.ir.hints import hint_for
from hilbertc.ir.nodes import Batching, Function, Loop, Node
from hilbertc.ir.operations import Op
from hilbertc.ir.signature import shape_text, size_text
from hilbertc.nesting import leaves
from hilbertc.optimise.driver import Report
from hilbertc.optimise.onehots import hot_index
from hilbertc.options import Options
from hilbertc.plan.array_policy import ArrayPolicy
from hilbertc.plan.schedule import schedule
from hilbertc.plan.steps import Block, Branch, Compute, Repeat, nested
from hilbertc.syntax.source import read_source
from hilbertc.targets.numba.host import host_policy
from hilbertc.targets.numpy.commits import Commit, before_commits, commits_of


def explain_file(path: Path, options: Options) -> str:
    program = pipeline.check(read_source(path), path.stem, path.parent, options)
    return "\n".join(pipeline.for_each_doorway(program, lambda x: _explain(program, x, options)))


def _explain(program: Program, doorway: Definition, options: Options) -> str:
    report = Report()
    planned = pipeline.plan(program, doorway, options, report)
    function = planned.function
    changes = commits_of(function, doorway)
    needed = before_commits(function, changes)
    steps = schedule(
        needed.roots, (host_policy if options.target == "numba" else ArrayPolicy)(needed)
    )
    notes = list(dict.fromkeys(_notes(function, steps)))
    if changes and not doorway.is_start:
        notes += _block_notes(changes, steps)
    if planned.assumed:
        tests = ", ".join(f"{size_text(a)} = {size_text(b)}" for a, b in planned.assumed.items())
        notes.append(
            f"this is the version for {tests}; other calls stretch a one-hot, and are slow"
        )
    if report.exhausted_by:
        notes.append(f"rewriting ran out of budget at `{report.exhausted_by}`, and stopped there")
    sections = {
        "shapes": list(_shapes(planned.general or function, doorway)),
        "rewrites": [f"{times} × {name}" for name, times in sorted(report.fired.items())],
        "IR": printer.show(function).split("\n"),
        "notes": notes,
    }
    text = f"{doorway.title}{' from' * doorway.is_start}\n"
    for title, lines in sections.items():
        text += f"  {title}:\n" + textwrap.indent("\n".join(lines or ["none"]), "    ") + "\n"
    return text


def _shapes(function: Function, source: Definition) -> Iterator[str]:
    for each in function.parameters:
        remarks = ["rank guessed, so shorter arguments broadcast"] * each.broadcasts
        if each.name in source.parameters and not source.assigns:
            remarks += [f"extra axes: {each.batching.value}"] * (each.batching is not Batching.FREE)
        yield f"{each.name}: {shape_text(each.node)}" + "".join(f" ({x})" for x in remarks)
    verbs = [f"assigns {x.name}" for x in source.assigns]
    verbs = verbs or [f"returns {dtype}" for dtype in leaves(function.dtypes)]
    for verb, node in zip(verbs, function.results, strict=True):
        yield f"{verb} {shape_text(node)}"


def _block_notes(changes: list[Commit], steps: Block) -> Iterator[str]:
    for each in changes:
        if each.updates is None and each.value.rank:
            yield f"`{each.weight}` is replaced whole, which costs its size on every call"
        elif each.updates:
            yield f"`{each.weight}` is updated in place"
            made = {x.node for x in nested(steps) if isinstance(x, Compute)}
            if any(x.scatter in made for x in each.updates):
                yield f"an update of `{each.weight}` is also read, which costs the weight's size"


def _notes(function: Function, steps: Block) -> Iterator[str]:
    for step in nested(steps):
        if isinstance(step, Repeat):
            span = function.loop_spans[step.node.attr.id]
            place = f"in the loop `{step.node.attr.name}` ({span.source.path}:{span.line})"
            yield from (f"{place}: {note}" for note in _slow_spots(function, step))


def _slow_spots(function: Function, repeat: Repeat) -> Iterator[str]:
    def named(node: Node) -> str:
        return f"`{hint_for(function, node)}` {shape_text(node)}"

    loop = Loop.of(repeat.node)
    for node in walk.ordered(loop.turn):
        if max(node.loops, default=None) == loop.id and hot_index(node):
            yield f"a one-hot of shape {shape_text(node)} survives, and costs its size every turn"
    work = repeat.test + repeat.body
    for step in work:
        if isinstance(step, Branch):
            work += step.arms[0] + step.arms[1]
        elif isinstance(step, Compute) and step.node.op == Op.SCATTER and not step.donor:
            table = step.node.args[0]
            if table.op in (Op.CARRIED, Op.SCATTER, Op.RESULT) or loop.id not in table.loops:
                yield f"a copy of {named(table)} is made for an update: its old value is needed too"
        elif isinstance(step, Repeat):
            for first in Loop.of(step.node).firsts:
                if first.rank and first.op in (Op.CARRIED, Op.SCATTER) and first not in step.donors:
                    yield f"a copy of {named(first)} may be made for `{step.node.attr.name}`"
    for variable, following in zip(loop.variables, loop.nexts, strict=True):
        if variable.rank and following.op == Op.CARRIED:
            yield f"a copy of {named(following)} is made to be the next {named(variable)}"
