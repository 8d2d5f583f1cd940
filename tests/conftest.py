import gc
import os

# Kernels raise on an index out of bounds, rather than read past an array.
os.environ.setdefault("HILBERT_BOUNDSCHECK", "1")
# Each worker has one core, and BLAS's idle threads would spin on the others'.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# The compilers make many small objects, and looking for cycles among them took a fifth of the time.
gc.set_threshold(500_000)

import card  # noqa: E402
import pytest  # noqa: E402


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    """Keep what `load` stores out of the user's own cache."""
    os.environ["HILBERT_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True, scope="session")
def plugged_in_card(tmp_path_factory):
    """Give the cuda target a card, or its stand-in."""
    with card.plugged_in(tmp_path_factory.mktemp("card")):
        yield


@pytest.fixture
def unchecked_indices(monkeypatch, tmp_path):
    """Let a read of no position give zeros, as a dropped one does, to test the guards on reads."""
    monkeypatch.setattr("hilbertc.expand.indexing._is_trusted", lambda _: True)
    monkeypatch.setenv("HILBERT_CACHE", str(tmp_path))
