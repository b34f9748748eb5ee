"""Running a model over many files: what belongs together, on all cores, into the log."""

import os

# Read as numpy loads, here and in the workers. BLAS's threads would fight with other workers', and
# could round differently.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
