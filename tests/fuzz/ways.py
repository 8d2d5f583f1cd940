"""Running a generated program in every way, and holding each to the reference."""

import random
import traceback
import warnings
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from unittest import mock

import card
import numpy as np

from fuzz import forcing
from fuzz.arguments import calls
from fuzz.reference import Raises
from fuzz.running import built_kernels, run_module, runtime
from hilbertc import pipeline
from hilbertc.emit.naming import snake_case
from hilbertc.expand import indexing
from hilbertc.ir.interpret import interpret
from hilbertc.options import Options
from hilbertc.syntax.source import make_source


@dataclass(frozen=True)
class Way:
    options: Options
    forces: tuple = ()


_NUMBA, _CUDA = Options(target="numba"), Options(target="cuda")
WAYS = {
    "interpreter": Way(Options(optimise=False)),
    "optimised interpreter": Way(Options()),
    "literal": Way(Options(optimise=False, unroll=1)),
    "default": Way(Options()),
    "chunks": Way(Options(), (forcing.chunks,)),
    "tables": Way(Options(), (forcing.tables, forcing.chunks)),
    "pinned": Way(Options()),
    "checked": Way(Options(checked=True, unroll=3)),
    "kernels": Way(_NUMBA),
    "literal kernels": Way(replace(_NUMBA, optimise=False, unroll=2), (forcing.lanes,)),
    "checked kernels": Way(replace(_NUMBA, checked=True), (forcing.lanes,)),
    "pinned kernels": Way(_NUMBA, (forcing.blas, forcing.stages)),
    "tabled kernels": Way(_NUMBA, (forcing.tables, forcing.blas, forcing.threads)),
    "vectorised kernels": Way(_NUMBA, (forcing.lanes,)),
    "threaded kernels": Way(_NUMBA, (forcing.threads, forcing.stages)),
    "threaded lanes": Way(_NUMBA, (forcing.lanes, forcing.threads)),
    "card": Way(_CUDA, (forcing.card_tables,)),
    "teams on a card": Way(_CUDA, (forcing.teams,)),
}


class Disagreement(AssertionError):
    """One way of running a program does not give what the language promises."""

    def __init__(self, way, failure, program, call):
        place = traceback.extract_tb(failure.__traceback__)[-1]
        where = f"{Path(place.filename).name}:{place.lineno} in {place.name}"
        super().__init__(f"{way}: {failure!r} at {where}\n{program.text}\n{call}")
        self.way = way


def check(program, ways=tuple(WAYS), most_calls=None):
    """Count the calls compared and the modules that built a kernel, or raise `Disagreement`."""
    # The ways share their first stages, which take half the time.
    with (
        mock.patch.object(indexing, "_is_trusted", lambda _: _reads_zeros(program)),
        mock.patch.object(pipeline, "check", _once(pipeline.check, lambda *_: None)),
        mock.patch.object(pipeline, "expand", _once(pipeline.expand, lambda *x: repr(x[2:]))),
        mock.patch.object(pipeline, "slips_of", lambda _: []),  # a slip has a meaning too
        mock.patch.object(indexing, "refuse_selecting", lambda *_: None),
        mock.patch("hilbertc.expand.doorway.column_checks", lambda *_: []),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("error", category=RuntimeWarning)
        warnings.filterwarnings("ignore", category=UserWarning)  # of what is legal but unusual
        return _check(program, ways, most_calls)


def _reads_zeros(program):
    """Most programs go without index checks, or so many calls would raise that few were compared.

    A read of no position then gives zeros, as a dropped one does.
    """
    return program.seed % 3 > 0


def _once(stage, key):
    done = {}

    def remembered(*arguments):
        if key(*arguments) not in done:
            done[key(*arguments)] = stage(*arguments)
        return done[key(*arguments)]

    return remembered


def _check(program, ways, most_calls):
    calls_for, compared = cache(partial(calls, program)), Counter()
    raised = {}
    for name in ways:
        way = WAYS[name]
        is_strict = way.options.checked or not _reads_zeros(program)
        tried = calls_for(name in ("default", "threaded lanes"))
        if "interpreter" in name:
            tried = [call for call in tried if not call.batch]
        elif "pinned" in name:
            tried = [call for call in tried if call.sizes is tried[-1].sizes]
        if most_calls and len(tried) > most_calls:
            tried = random.Random(program.seed).sample(tried, most_calls)
        if not tried:
            continue
        call = None
        try:
            doorway, names = _doorway(program, name, tried[0])
            for call in tried:
                raises = _compare(doorway, call, is_strict and call.misses, program.is_smooth)
                first = raised.setdefault((id(call), is_strict, "pinned" in name), raises)
                assert raises == first, "one way excuses an index, and another does not"
                if forcing.threads in way.forces:
                    _compare_machines(doorway, call, partial(_with_threads, runtime(name)[0]))
                if forcing.teams in way.forces and not card.IS_REAL:
                    _compare_machines(doorway, call, partial(_with_processors, names))
        except Exception as failure:
            raise Disagreement(name, failure, program, call) from failure
        compared.update(calls=len(tried), built=int(bool(built_kernels(names))))
        compared.update(values=sum(not isinstance(call.expected, Raises) for call in tried))
    return compared


def _doorway(program, name, call):
    """Return the function to call, and its module's globals."""
    source, way = make_source(program.text, "Fuzz.hb"), WAYS[name]
    options = way.options
    if "interpreter" in name:
        checked = pipeline.check(source, "Fuzz", None, options)
        return partial(interpret, pipeline.lower(checked, checked.doorways[0], options)), {}
    if "pinned" in name:
        pairs = list(zip(program.parameters, call.arguments, strict=True))[:: 1 + program.seed % 2]
        shapes = tuple((x.text, y.shape[y.ndim - len(x.shape) :]) for x, y in pairs)
        options = replace(options, shapes=shapes)
    with forcing.forced(way.forces, program.seed) as changes:
        text = pipeline.compile_module(source, "Fuzz", None, options, tidy=False)
    names = run_module(text, name if way.forces else "", changes)
    return names[snake_case(program.name)], names


def _with_threads(names, count):
    return mock.patch.dict(names, _usable_threads=lambda: count)


@contextmanager
def _with_processors(names, count):
    def forget_the_card():
        names["_card_size"].cache_clear()
        for each in names.values():  # the runtime has kernels of its own too
            if isinstance(each, names["_CardKernel"]):
                each._plans.clear()

    with card.changed(processors=count, blocks_each=1):
        forget_the_card()
        yield
    forget_the_card()


def _compare_machines(doorway, call, having):
    """Sums that round must round alike on one thread, so give the values many more bits."""
    arguments = [x * 1.1 if x.ndim > len(call.batch) else x for x in call.arguments]

    def outcome(threads):
        with having(threads):
            try:
                results = doorway(*arguments)
            except ValueError as failure:
                return str(failure)
        return [x.tobytes() for x in (results if isinstance(results, tuple) else (results,))]

    assert outcome(1) == outcome(3), "the number of threads matters"


def _compare(doorway, call, may_refuse, is_smooth):
    """Hold a call to the reference, and return whether it raised."""
    before = [each.tobytes() for each in call.arguments]
    try:
        results = doorway(*call.arguments)
    except ValueError as failure:
        if may_refuse and str(failure).startswith("index "):
            return True
        if not isinstance(call.expected, Raises) or not _is_deliberate(failure):
            raise
        messages = () if is_smooth else call.expected.args
        assert not messages or str(failure) in messages, f"{failure} is not {messages}"
        results = ()
    else:
        assert not isinstance(call.expected, Raises), "it does not raise"
        results = results if isinstance(results, tuple) else (results,)
        for result, expected in zip(results, call.expected, strict=True):
            assert result.shape == expected.shape, f"{result.shape} is not {expected.shape}"
            tolerance = 1e-5 if is_smooth else 0
            is_right = np.allclose(result, expected, tolerance, tolerance, equal_nan=True)
            assert is_right, f"{result} is not {expected}"
    assert before == [each.tobytes() for each in call.arguments], "an argument has changed"
    for at, result in enumerate(results):
        others = [*call.arguments, *results[:at]]
        assert not any(np.shares_memory(result, each) for each in others), "a result is shared"
    return not results


def _is_deliberate(failure):
    """Tell the program's own errors from NumPy's."""
    return str(failure).startswith(("check ", "f: ", "index "))
