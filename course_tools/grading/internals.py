"""Every use that the grader makes of another package's private parts.

An upgrade may move any of them without warning, so each has a test that would then fail.
"""

import multiprocessing.heap
import sys
from pathlib import Path


def keep_shared_arrays_in_temp() -> None:
    """multiprocessing prefers /dev/shm, which confined code may not be allowed to write."""
    multiprocessing.heap.Arena._dir_candidates = []  # type: ignore[attr-defined]


def move_compiler_cache(folder: Path) -> None:
    """PyTensor fixed its cache's folder when it was imported, and each student needs their own."""
    if cache := sys.modules.get("pytensor.link.numba.cache"):
        folder.mkdir()
        cache.NUMBA_CACHE_PATH = folder  # type: ignore[attr-defined]


def gradebook_migrations() -> str:
    """The folder of nbgrader's migrations, the last of which names its gradebook's version."""
    from nbgrader.dbutil import ALEMBIC_DIR

    return ALEMBIC_DIR
