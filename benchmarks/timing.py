"""Time ours and a peer's in the same run, and print the ratio."""

import timeit
from collections.abc import Callable

import pandas as pd


def best_time(call: Callable[[], object], repeats: int = 3) -> float:
    """Return the shortest of several runs in seconds, after one to warm up imports and caches."""
    call()
    return min(timeit.repeat(call, number=1, repeat=repeats))


def report(job: str, ours: float, peer_name: str, peer: float) -> None:
    print(f"| {job} | {ours:.3g} s | {peer_name} | {peer:.3g} s | {peer / ours:.1f}× |", flush=True)


def compare(
    job: str,
    ours: Callable[[], object],
    peer_name: str,
    peer: Callable[[], object],
    repeats: int = 3,
) -> None:
    """Print one row of a Markdown table: the job, both times, and how much faster ours is."""
    report(job, best_time(ours, repeats), peer_name, best_time(peer, repeats))


def print_table(heading: str, columns: dict[str, dict[str, str]], missing: str = "refused") -> None:
    """Print a Markdown table, given each column's entries by row."""
    table = pd.DataFrame(columns).fillna(missing)
    print(f"| {heading} |", " | ".join(table.columns), "|\n|---" + "|---" * table.shape[1] + "|")
    for name, row in table.iterrows():
        print(f"| {name} |", " | ".join(row), "|")
    print(flush=True)
