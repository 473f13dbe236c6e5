"""The command line. Each command imports what it needs when it runs, so that the window and `info` start quickly."""

import os

# numpy's matrices are small here, and its spare threads would spin on the cores that torch needs.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
