"""Confine a process with Linux's own mechanisms. None needs privilege, and none can be undone.

Landlock limits which files it can open and which processes it can inspect or signal. Seccomp
closes what Landlock leaves open, the network above all. Both bind root too, and both work where
user namespaces are forbidden, as in Docker.
"""

import ctypes
import errno
import os
import site
import socket
import struct
import sys
from collections.abc import Iterable
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

from course_tools.errors import CourseError
from course_tools.grading.internals import keep_shared_arrays_in_temp
from course_tools.grading.sandbox.limits import Limits

PACKAGES = [Path(str(files(name))).resolve() for name in ("course_lib", "course_tools")]
SYSTEM_FILES = """/proc /sys/devices/system /sys/fs/cgroup /dev/urandom /dev/random /dev/zero
    /etc/ld.so.cache /etc/localtime /etc/fonts /etc/mime.types /etc/os-release"""
# Not all of share/, where other programs keep their users' files, as nbgrader does submissions.
SHARED_FILES = "fonts fontconfig locale matplotlib python3 terminfo zoneinfo"

# From linux/landlock.h. These calls have the same numbers on every processor.
CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
EXECUTE, WRITE_FILE, READ_FILE, READ_DIR, TRUNCATE = 1, 2, 4, 8, 1 << 14
EVERY_ACCESS = (1 << 15) - 1
OLDEST_LANDLOCK = 3  # Linux 6.2, the first to stop a file from being truncated
LANDLOCK_WITH_SIGNALS, SIGNALS_AND_SOCKETS = 6, 3

# The network; leaving the process group; and state that is shared with other processes.
REFUSED_CALLS = """socket connect io_uring_setup setsid setpgid unshare setns bpf perf_event_open
    add_key keyctl request_key shmget shmat shmctl msgget msgsnd msgrcv msgctl semget semop semctl
    semtimedop mq_open mq_unlink memfd_create setpriority ioprio_set"""
SIGNAL_CALLS = "kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo pidfd_send_signal"
# A file's owner gets a signal when it is ready. These are F_SETOWN and F_SETOWN_EX, for fcntl,
# and FIOSETOWN and SIOCSPGRP, for ioctl.
SET_OWNER = {"fcntl": (8, 15), "ioctl": (0x8901, 0x8902)}
OWN_PROCESS_CALLS = "prlimit64 sched_setaffinity sched_setscheduler sched_setparam sched_setattr"
# Landlock does not guard a file's mode, owner or dates. These calls do nothing but report success,
# so that copying a file within the scratch folder still works. Numbers stand for the newest ones.
IGNORED_CALLS = """chmod fchmod fchmodat chown fchown lchown fchownat utime utimes utimensat
    futimesat setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr 452 463 466 469"""


def readable_paths() -> list[Path]:
    """Return the system's programs and libraries, Python's, and the course's two packages."""
    prefixes = {"/", "/usr", "/usr/local", sys.prefix, sys.base_prefix}
    parts = ["bin", "lib", "lib64", "libexec", "include", "pyvenv.cfg"]
    parts += [f"share/{name}" for name in SHARED_FILES.split()]
    paths = [Path(prefix, part) for prefix in prefixes for part in parts]
    paths += map(Path, [*SYSTEM_FILES.split(), *site.getsitepackages(), site.getusersitepackages()])
    # An environment may borrow another's packages, as `uv run --with` does.
    paths += [Path(entry) for entry in sys.path if entry.endswith("site-packages")]
    return sorted({path.resolve() for path in [*paths, *PACKAGES] if os.path.exists(path)})


def obstacle(private: Iterable[Path] = ()) -> str | None:
    """Say why code cannot be kept from the network and these paths, or None if it can."""
    if sys.platform != "linux":
        return "that needs Linux"
    if landlock_version() < OLDEST_LANDLOCK:
        return "that needs Linux 6.2 or later, with Landlock enabled"
    try:
        ctypes.CDLL("libseccomp.so.2")
    except OSError:
        return "that needs the system's libseccomp2 package"
    for path in private:
        for folder in readable_paths():
            if path.resolve().is_relative_to(folder):
                return f"{path} lies inside {folder}, which Python must be able to read"
    return None


def require_confinement(private: Iterable[Path]) -> None:
    if cause := obstacle(private):
        raise CourseError(
            f"Students' code cannot be confined here: {cause}. To let it run with all your own "
            "access to files and the network, pass --unconfined."
        )


def confine(scratch: Path, readable: list[Path], limits: Limits) -> None:
    import resource

    writable = [scratch, Path(os.devnull), *private_shared_memory(limits)]
    tasks = int(Path("/proc/loadavg").read_text().split()[3].partition("/")[2])
    # The meter applies the stated limits ten times a second. These hold in between.
    for limit, value in {
        resource.RLIMIT_DATA: (2 * limits.memory_mb + 1024) << 20,
        resource.RLIMIT_FSIZE: limits.disk_mb << 20,
        resource.RLIMIT_NPROC: tasks + 16 * limits.processes,  # all of this user's threads count
        resource.RLIMIT_CORE: 0,
    }.items():
        with suppress(ValueError):  # it is lower already
            resource.setrlimit(limit, (value, value))
    give_up_privileges()
    restrict_files(readable, writable)
    restrict_calls()


def libc(function: str, *args: int | bytes | None) -> int:
    wide = [ctypes.c_long(arg) if isinstance(arg, int) else arg for arg in args]
    result = getattr(ctypes.CDLL(None, use_errno=True), function)(*wide)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")
    return result


def landlock_version() -> int:
    with suppress(OSError):
        return libc("syscall", CREATE_RULESET, None, 0, 1)
    return 0


def private_shared_memory(limits: Limits) -> list[Path]:
    """Mount an empty /dev/shm, which process pools need, if the system allows namespaces.

    Otherwise the shared one stays out of reach, and joblib works in a single process.
    """
    keep_shared_arrays_in_temp()
    user, group = os.getuid(), os.getgid()
    with suppress(OSError):
        os.unshare(os.CLONE_NEWNS | (os.CLONE_NEWUSER if user else 0))
        if user:
            Path("/proc/self/setgroups").write_text("deny")
            Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
            Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
        recursive_and_private = 0x4000 | 0x40000
        libc("mount", None, b"/", None, recursive_and_private, None)
        libc("mount", b"tmpfs", b"/dev/shm", b"tmpfs", 0, f"size={limits.disk_mb}m".encode())
        return [Path("/dev/shm")]
    return []


def give_up_privileges() -> None:
    """Root becomes a spare user, since the limit on processes does not apply to root.

    It keeps only the right to pass file permissions, because its Python may lie in its home.
    Landlock still decides which files it can open.
    """
    set_securebits, keep_on_setuid, ambient, add, no_new_privileges = 28, 4, 47, 2, 38
    dac_override, kept = 1, 0

    def keep_only(capabilities: int) -> None:
        libc("capset", struct.pack("Ii", 0x20080522, 0), struct.pack("3I12x", *[capabilities] * 3))

    if os.getuid() == 0:
        with suppress(OSError):  # a container may have no other user
            libc("prctl", set_securebits, keep_on_setuid, 0, 0, 0)
            keep_only(1 << dac_override | 1 << 7)  # and the right to change user
            os.setuid(61_000 + os.getpid() % 4000)
            kept = 1 << dac_override
    keep_only(kept)
    if kept:
        libc("prctl", ambient, add, dac_override, 0, 0)  # for the programs that it starts
        libc("prctl", 4, 1, 0, 0, 0)  # PR_SET_DUMPABLE, so that it can read /proc/self again
    libc("prctl", no_new_privileges, 1, 0, 0, 0)


def new_ruleset(scopes: int) -> int:
    handled = struct.pack("QQQ", EVERY_ACCESS, 0, scopes)
    return libc("syscall", CREATE_RULESET, handled, len(handled), 0)


def can_scope_signals() -> bool:
    """Try it, since RHEL 9 reports a version that can, and then refuses."""
    if landlock_version() >= LANDLOCK_WITH_SIGNALS:
        with suppress(OSError):
            os.close(new_ruleset(SIGNALS_AND_SOCKETS))
            return True
    return False


def restrict_files(readable: list[Path], writable: list[Path]) -> None:
    ruleset = new_ruleset(SIGNALS_AND_SOCKETS if can_scope_signals() else 0)
    for paths, access in [(readable, EXECUTE | READ_FILE | READ_DIR), (writable, EVERY_ACCESS)]:
        for path in paths:
            applies = EVERY_ACCESS if path.is_dir() else EXECUTE | READ_FILE | WRITE_FILE | TRUNCATE
            handle = os.open(path, os.O_PATH)
            libc("syscall", ADD_RULE, ruleset, 1, struct.pack("=Qi", access & applies, handle), 0)
            os.close(handle)
    libc("syscall", RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def restrict_calls() -> None:
    seccomp = ctypes.CDLL("libseccomp.so.2")
    seccomp.seccomp_init.restype = ctypes.c_void_p
    allow, fail_with, differs, masked_equals = 0x7FFF0000, 0x50000, 1, 7
    rules = ctypes.c_void_p(seccomp.seccomp_init(allow))

    def refuse(calls: str, code: int = errno.EPERM, when: tuple[int, ...] = ()) -> None:
        """`when` is an argument's position, a comparison, and its two operands."""
        condition = struct.pack("IIQQ", *when) if when else None
        for call in calls.split():
            known = seccomp.seccomp_syscall_resolve_name(call.encode())
            number = int(call) if call.isdigit() else known
            if seccomp.seccomp_rule_add_array(
                rules, fail_with | code, number, bool(when), condition
            ):
                raise OSError(f"seccomp cannot refuse {call}")

    refuse(REFUSED_CALLS)
    refuse(IGNORED_CALLS, code=0)
    refuse("fallocate", code=errno.EOPNOTSUPP)  # it can reserve space that no file's size shows
    refuse(OWN_PROCESS_CALLS, when=(0, differs, 0, 0))
    # One of a pair of datagram sockets could still write to a socket that has a name.
    refuse("socketpair", when=(1, masked_equals, socket.SOCK_DGRAM, socket.SOCK_DGRAM))
    if not can_scope_signals():
        refuse(SIGNAL_CALLS)
        for call, commands in SET_OWNER.items():
            for command in commands:  # of which the kernel reads only the low 32 bits
                refuse(call, when=(1, masked_equals, 0xFFFFFFFF, command))
    if seccomp.seccomp_load(rules):
        raise OSError("seccomp is not available")
