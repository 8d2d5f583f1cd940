"""`hilbertc explain`: what the compiler made of each doorway, and where it may be slow."""

import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from hilbertc import pipeline
from hilbertc.check.program import Definition, Program
from hilbertc.emit.docstrings import results_described
from hilbertc.ir import printer
from hilbertc.ir.nodes import Batching, Function, Node
from hilbertc.ir.signature import size_text
from hilbertc.optimise.driver import Report
from hilbertc.options import Options
from hilbertc.syntax.source import read_source
from hilbertc.targets.numpy.commits import Commit, before_commits, commits_of
from hilbertc.tools.explain import card, parallel, storage
from hilbertc.tools.explain.advice import slow_forms
from hilbertc.tools.explain.layout import Layout
from hilbertc.tools.explain.notes import growing_costs
from hilbertc.tools.explain.wording import Wording


def explain_file(path: Path, options: Options) -> str:
    program = pipeline.check(read_source(path), path.stem, path.parent, options)
    texts = pipeline.for_each_doorway(
        program, lambda each: "" if each.constructs else _explain(program, each, options)
    )
    return "\n".join(filter(None, texts))


def _explain(program: Program, doorway: Definition, options: Options) -> str:
    report = Report()
    planned = pipeline.plan(program, doorway, options, report)
    function = planned.function
    changes = commits_of(function, doorway)
    layout, words = Layout(before_commits(function, changes), options.back_end), Wording(function)
    launches = parallel.launches_of(layout, planned.plans)
    literal = pipeline.lower(program, doorway, replace(options, optimise=False))
    notes = [*growing_costs(layout, words), *slow_forms(layout, words)]
    if changes and not doorway.is_start:
        notes += _block_notes(changes, layout)
    if planned.assumed:
        tests = ", ".join(f"{size_text(a)} = {size_text(b)}" for a, b in planned.assumed.items())
        notes.append(
            f"this is the version for {tests}; other calls broadcast an axis, and are slow"
        )
    if report.exhausted_by:
        notes.append(f"rewriting ran out of budget at `{report.exhausted_by}`, and stopped there")
    running = {
        "vectorised": parallel.vectorised(layout, words, launches),
        "threaded": parallel.threaded(layout, words, launches),
    }
    if options.back_end.has_card:
        running = {
            "placed": card.placed(layout, words, launches),
            "copied": card.copied(layout, words, planned.plans, bool(changes)),
        }
    sections = {
        "shapes": list(_shapes(planned.general or function, doorway)),
        "stored": _distinct(storage.stored(layout, words)),
        "recomputed": _distinct(storage.recomputed(layout, words, literal)),
        **{title: _distinct(lines) for title, lines in running.items()},
        "rewrites": [f"{times} × {name}" for name, times in sorted(report.fired.items())],
        "IR": printer.show(function).split("\n"),
        "notes": _distinct(notes),
    }
    text = f"{doorway.title} from\n" if doorway.is_start else f"{doorway.title}\n"
    for title, lines in sections.items():
        text += f"  {title}:\n" + textwrap.indent("\n".join(lines or ["none"]), "    ") + "\n"
    return text


def _distinct(lines: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(lines))


def _shapes(function: Function, source: Definition) -> Iterator[str]:
    words = Wording(function)

    def shape_text(node: Node) -> str:
        return words.shape(node.shape) if node.rank else "scalar"

    for each in function.parameters:
        remarks = ["rank guessed, so shorter arguments broadcast"] * each.broadcasts
        if each in function.own_parameters and not source.assigns:
            remarks += [f"extra axes: {each.batching.value}"] * (each.batching is not Batching.FREE)
        yield f"{each.name}: {shape_text(each.node)}" + "".join(f" ({x})" for x in remarks)
    for weight, node in zip(source.assigned_paths, function.results, strict=False):
        yield f"assigns {weight} {shape_text(node)}"
    if not source.assigns:
        yield from (f"returns {each}" for each in results_described(function, shape_text))


def _block_notes(changes: list[Commit], layout: Layout) -> Iterator[str]:
    for each in changes:
        if each.updates is None and each.value.rank:
            yield f"`{each.weight}` is replaced whole, which costs its size on every call"
        elif each.updates:
            yield f"`{each.weight}` is updated in place"
            made = {x.node for x in layout.placed}
            if any(x.scatter in made for x in each.updates):
                yield f"an update of `{each.weight}` is also read, which costs the weight's size"
