"""Figures that are drawn from tables of results."""
