"""Run answers and tests in two processes, which share only plain data."""
