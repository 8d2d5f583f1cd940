"""`python -m hilbertc`."""

import sys

from hilbertc.cli import main

sys.exit(main())
