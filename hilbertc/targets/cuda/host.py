"""The Python around a card's kernels."""

from hilbertc.kernel.regions import Region
from hilbertc.kernel.statements import Kernel
from hilbertc.target import CUDA
from hilbertc.targets.cuda.kernels import card_source
from hilbertc.targets.cuda.terms import CardTerms
from hilbertc.targets.numba.host import HostLowering


class CardLowering(HostLowering):
    target, Terms = CUDA, CardTerms

    def _add_kernel(self, name: str, region: Region, is_batched: bool) -> Kernel:
        kernel, source = card_source(f"{name}_kernel", self.function.name, region)
        self.kernels.append(source)
        return kernel
