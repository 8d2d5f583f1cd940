"""A child that is forked while another thread is at work inherits no lock that is held."""

import os
import subprocess
import sys

import pytest
from harness import ROOT

FORKING = """
import os, signal, threading, warnings
import numpy as np
import hilbertc
from hilbertc.replay import Priorities
{setup}
warnings.simplefilter("ignore")
stop = threading.Event()
thread = threading.Thread(target=lambda: [work() is None for _ in iter(stop.is_set, True)])
thread.start()
try:
    for _ in range(30):
        stop.wait(0.002)
        if not (child := os.fork()):
            signal.alarm(10)
            work()
            os._exit(0)
        assert os.waitpid(child, 0)[1] == 0
finally:
    stop.set()
"""
WORK = {
    "chunks": """
f = hilbertc.loads("fn f(w: Tensor[N]) => [most(abs(w[i] - w[k]) for k < i + 1) for i < N]").f
work = lambda: f(np.arange(300.0))""",
    "priorities": """
tree = Priorities(4096, 0.5)
work = lambda: (tree.update(np.arange(4096), 1), tree.sample(np.zeros(500), 1))""",
}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
@pytest.mark.parametrize("name", WORK)
def test_the_child_can_do_the_same_work(name):
    subprocess.run([sys.executable, "-c", FORKING.format(setup=WORK[name])], check=True)


def test_the_runtime_has_no_cached_property():
    """In Python 3.11 each one has a lock, which all instances share."""
    for path in (ROOT / "templates" / "runtime").glob("*.py"):
        assert "functools.cached_property" not in path.read_text(encoding="utf-8")
