"""The passes that fit a plain kernel to a CPU: threads, lanes, polls and deferred arms."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from hilbertc.kernel import choosing, fusing, polling, tidying, vectorising, walk
from hilbertc.kernel.deferring import with_deferred_arms
from hilbertc.kernel.exits import with_early_exits
from hilbertc.kernel.expressions import Constant, Variable
from hilbertc.kernel.regions import Region
from hilbertc.kernel.reporting import Bound, reported, with_reports
from hilbertc.kernel.sharing import with_parts
from hilbertc.kernel.short_axes import with_lanes
from hilbertc.kernel.statements import For, Kernel
from hilbertc.kernel.validate import validate

# A longer kernel has no second form, as building that would seldom be repaid.
_MOST_STATEMENTS_OF_A_LOOP, _MOST_OTHER_STATEMENTS = 1000, 100
# An axis of so many entries fills the lanes by itself.
LONG_AXIS = 8


@dataclass(frozen=True)
class Forms:
    """A kernel for one instance at a time and, if that could pay, one for several in lanes."""

    single: Kernel
    vectorised: Kernel | None


def for_the_cpu(region: Region, is_batched: bool) -> Forms:
    single = region.kernel()
    body = with_parts(with_early_exits(single.body), single)
    choices = choosing.Choices(body)
    single = replace(single, body=with_lanes(body, choices, single.sizes.values()))
    several = None
    if is_batched and _may_gain_from_lanes(region):
        several = vectorising.instances(region.kernel(apart=choosing.swept_buffers(region.body)))
        several = _finished(several, {}) if choosing.pays(several, choices.code) else None
    return Forms(with_deferred_arms(_finished(single, region.bounds)), several)


def _may_gain_from_lanes(region: Region) -> bool:
    length = walk.length(region.body)
    if region.has_loop:
        is_small = length <= _MOST_STATEMENTS_OF_A_LOOP
    else:
        stops = (each.stop for each in walk.all_of(For, region.body))
        is_long = any(isinstance(x, Constant) and x.value >= LONG_AXIS for x in stops)
        is_small = length <= _MOST_OTHER_STATEMENTS and not is_long
    return is_small and vectorising.can_vectorise(region.body)


def _finished(kernel: Kernel, bounds: Mapping[Variable, Bound]) -> Kernel:
    body = fusing.flattened(tidying.without_unread(kernel.body, reported(bounds)))
    kernel = replace(kernel, body=with_reports(polling.with_polls(body, kernel.lengths), bounds))
    validate(kernel)
    return kernel
