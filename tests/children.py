"""Running scripts in processes of their own, which are killed if they hang."""

import os
import subprocess
import sys
import threading
from contextlib import contextmanager

import pytest

# Only a hang takes this many seconds.
PATIENCE = 90

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs `fork` and signals")


@contextmanager
def python(script, folder, status=0, **variables):
    """Start a script, which must end with a status."""
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    command = [sys.executable, "-u", "-c", script]
    with subprocess.Popen(
        command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True
    ) as process:
        watchdog = threading.Timer(PATIENCE, process.kill)
        watchdog.start()
        try:
            yield process
            assert process.wait() == status
        finally:
            watchdog.cancel()
            process.kill()


def printed(script, folder, **options):
    """Return the words that a script prints."""
    with python(script, folder, **options) as process:
        return process.stdout.read().split()
