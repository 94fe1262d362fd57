"""Whose notebook is this? From a download and a roster to a file for each student."""
