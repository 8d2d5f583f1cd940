"""Checksums for the machine code that Numba keeps on disk, which it would run damaged or not."""

from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from hilbertc.loading.cache import fingerprint
from hilbertc.output import write_atomically


def guard_kernels(module: ModuleType) -> None:
    """Make a module's kernels compile afresh unless their files are as they were written."""
    for kernel in list(vars(module).values()):
        if hasattr(kernel, "py_func") and hasattr(kernel, "_cache") and kernel.stats.cache_path:
            stem = kernel.py_func.__qualname__  # from which Numba names its files
            kernel._cache = _Guarded(kernel._cache, Path(kernel.stats.cache_path), stem)


class _Guarded:
    """Stands in for one kernel's cache."""

    def __init__(self, inner: Any, folder: Path, stem: str) -> None:
        self._inner, self._folder, self._stem = inner, folder, stem
        self._seal = folder / f"{stem}.seal"

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)

    def load_overload(self, *arguments: Any) -> Any:
        with suppress(OSError):
            if self._is_sealed():
                return self._inner.load_overload(*arguments)
        return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(OSError):
            for path in [] if self._is_sealed() else self._files():
                path.unlink(missing_ok=True)
            self._inner.save_overload(*arguments)
            write_atomically(self._seal, self._checksums())

    def _is_sealed(self) -> bool:
        return self._seal.is_file() and self._seal.read_bytes() == self._checksums()

    def _files(self) -> list[Path]:
        return sorted(self._folder.glob(f"*{self._stem}-*.nb[ic]"))

    def _checksums(self) -> bytes:
        files = [(path.name, fingerprint(path)) for path in self._files()]
        # The modules of release 0.1.0, which pickles carry, leave SciPy out of their own keys.
        return ascii((files, find_spec("scipy") is not None)).encode()
