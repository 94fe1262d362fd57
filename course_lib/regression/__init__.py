"""Regressions on grouped data (chapters 1 to 5, and 9)."""
