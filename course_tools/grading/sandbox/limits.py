"""The limits on a student's code, and the meter that applies them."""

import errno
import os
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

SECONDS = 30
SECONDS_WITH_SAMPLING = 300  # compiling one PyMC model can take 20
OUTPUT_CHARACTERS = 20_000
FIGURES = 20  # in a notebook
FIGURE_BYTES = 1 << 20
MESSAGE_BYTES = 64 << 20
POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Limits:
    seconds: float = SECONDS  # for each cell, and each test
    memory_mb: int = 4096
    processes: int = 32
    disk_mb: int = 512


class Stopped(Exception):
    """A process broke a limit or died. The message completes 'Your code ...'."""


class Meter:
    """Measures one cell or test.

    It counts processor time and time asleep, but not time spent queuing for a processor, so a
    busy machine gives the same grades as an idle one.
    """

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.seconds = 0.0
        self.cpu: float | None = None
        self.due = time.monotonic() + POLL_SECONDS

    def poll(self, children: Iterable[tuple[int, Path]], *, waiting: bool) -> None:
        """Measure these processes and scratch folders. `waiting` means that they were silent."""
        cpu, runnable = 0.0, False
        for pid, scratch in children:
            group, memory, deleted = process_group(pid), 0, 0
            if len(group) > self.limits.processes:
                raise Stopped(f"started more than {self.limits.processes} processes")
            for process in group:
                with suppress(psutil.Error):
                    cpu += sum(process.cpu_times()[:4])
                    memory += process.memory_info().rss if len(group) == 1 else share(process)
                    deleted = max(deleted, deleted_bytes(process))
                    runnable = runnable or is_runnable(process)
            if memory > self.limits.memory_mb << 20:
                raise Stopped(f"used more than {self.limits.memory_mb} MB of memory")
            if holds_more_than(scratch, (self.limits.disk_mb << 20) - deleted):
                raise Stopped(f"wrote more than {self.limits.disk_mb} MB of files")
        if self.cpu is not None:
            asleep = waiting and not runnable and cpu == self.cpu
            self.seconds += POLL_SECONDS if asleep else max(cpu - self.cpu, 0)
        self.cpu, self.due = cpu, time.monotonic() + POLL_SECONDS
        if self.seconds > self.limits.seconds:
            raise Stopped(f"ran for more than {self.limits.seconds:g} seconds")


def process_group(leader: int) -> list[psutil.Process]:
    group = []
    if sys.platform == "win32":
        with suppress(psutil.Error):
            group = [psutil.Process(leader), *psutil.Process(leader).children(recursive=True)]
        return group
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            if os.getpgid(pid) == leader:
                group.append(psutil.Process(pid))
    return group


def share(process: psutil.Process) -> int:
    """Return the memory in use, without counting twice what forked processes have in common."""
    with suppress(psutil.AccessDenied, AttributeError):
        return process.memory_full_info().pss
    return process.memory_info().rss


def is_runnable(process: psutil.Process) -> bool:
    if sys.platform != "linux":  # which alone reports each thread's state
        return False
    states = {psutil.Process(thread.id).status() for thread in process.threads()}
    return bool(states & {psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP})


def deleted_bytes(process: psutil.Process) -> int:
    """Return the size of files that have lost their names, but that this process keeps open."""
    size = 0
    for handle in Path(f"/proc/{process.pid}/fd").glob("*"):
        with suppress(OSError):
            status = handle.stat()
            size += status.st_size if status.st_nlink == 0 else 0
    return size


def holds_more_than(folder: Path, size: int) -> bool:
    errors: list[OSError] = []
    for parent, folders, files in os.walk(folder, onerror=errors.append):
        for name in folders + files:
            with suppress(OSError):
                size -= max(os.lstat(os.path.join(parent, name)).st_size, 4096)
            if size < 0:
                return True
    # A folder that cannot be listed could hide any amount.
    return size < 0 or any(error.errno in (errno.EACCES, errno.ENAMETOOLONG) for error in errors)
