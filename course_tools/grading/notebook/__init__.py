"""Read a notebook, and copy its answers into the instructor's."""
