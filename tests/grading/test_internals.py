"""The private parts of other packages are still where the grader expects them."""

import multiprocessing.heap
from pathlib import Path

from alembic.script import ScriptDirectory

from course_tools.grading import internals


def test_multiprocessing_still_chooses_its_folder_from_a_list(monkeypatch, tmp_path):
    arena = multiprocessing.heap.Arena
    monkeypatch.setattr(arena, "_dir_candidates", [str(tmp_path)])  # which fails if it has gone
    assert arena._choose_dir(arena, 1) == str(tmp_path)
    internals.keep_shared_arrays_in_temp()
    assert arena._choose_dir(arena, 1) != str(tmp_path)


def test_pytensor_still_keeps_its_cache_folder_in_one_variable(monkeypatch, tmp_path):
    from pytensor.link.numba import cache

    monkeypatch.setattr(cache, "NUMBA_CACHE_PATH", Path())  # which fails if it has gone
    internals.move_compiler_cache(tmp_path / "cache")
    assert tmp_path / "cache" == cache.NUMBA_CACHE_PATH


def test_nbgraders_migrations_are_found():
    assert ScriptDirectory(internals.gradebook_migrations()).get_current_head()
