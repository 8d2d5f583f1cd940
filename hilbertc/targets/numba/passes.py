"""The passes that fit a plain kernel to a CPU: threads, lanes, polls and deferred arms."""

from dataclasses import dataclass, replace

from hilbertc.kernel import choosing, fusing, polling, tidying, vectorising, walk
from hilbertc.kernel.deferring import with_deferred_arms
from hilbertc.kernel.expressions import Variable
from hilbertc.kernel.regions import Region
from hilbertc.kernel.sharing import with_parts
from hilbertc.kernel.statements import Kernel
from hilbertc.kernel.validate import validate

# A longer kernel has no second form, as building that would seldom be repaid.
_MOST_STATEMENTS_IN_LANES = 1000


@dataclass(frozen=True)
class Forms:
    """A kernel for one instance at a time and, if that could pay, one for several in lanes."""

    single: Kernel
    vectorised: Kernel | None


def for_the_cpu(region: Region, is_batched: bool) -> Forms:
    single = region.kernel()
    single = replace(single, body=choosing.with_lanes(with_parts(single.body, single.lengths)))
    several = None
    length = sum(1 for _ in walk.statements_in(region.body))
    if (
        is_batched
        and length <= _MOST_STATEMENTS_IN_LANES
        and vectorising.can_vectorise(region.body)
    ):
        several = vectorising.instances(region.kernel(apart=choosing.swept_buffers(region.body)))
        several = _finished(several) if choosing.pays(several, single) else None
    given = [each for each in single.inputs.values() if isinstance(each, Variable)]
    single = _finished(single)
    return Forms(replace(single, body=with_deferred_arms(single.body, given)), several)


def _finished(kernel: Kernel) -> Kernel:
    body = fusing.flattened(tidying.without_unread(kernel.body, ()))
    kernel = replace(kernel, body=polling.with_polls(body, kernel.lengths))
    validate(kernel)
    return kernel
