"""`python -m hilbertc`."""

import os
import sys

# Python puts the working folder first, where a `random.py` of the user's would run in our place.
if not sys.flags.safe_path and sys.path[0] == os.getcwd():
    del sys.path[0]

from hilbertc.cli import main

sys.exit(main())
