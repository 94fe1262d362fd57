"""Start, talk to and end the processes that run students' code and tests."""

import json
import os
import site
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import IO, Any, Self

import psutil

from course_tools.errors import CourseError
from course_tools.grading.execution.wire import Message
from course_tools.grading.sandbox import confine
from course_tools.grading.sandbox.limits import MESSAGE_BYTES, Limits, process_group

CAN_FORK = sys.platform == "linux"  # macOS's numerical libraries do not survive a fork
ENVIRONMENT = {
    "LANG": "C.UTF-8",
    "USER": "student",
    "TERM": "dumb",
    "MPLBACKEND": "module://course_tools.grading.execution.backend",
    "PIP_NO_INDEX": "1",
    "PYTHONUTF8": "1",
    "PYTHONDONTWRITEBYTECODE": "1",
    # The rest make results the same from run to run, whatever the number of processors.
    "PYTHONHASHSEED": "0",
    "PYTENSOR_FLAGS": "numba__fastmath=False,cxx=",  # and numba is the only compiler
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "NUMBA_NUM_THREADS": "1",
    "RAYON_NUM_THREADS": "4",
    "LOKY_MAX_CPU_COUNT": "2",
}
# Unconfined code keeps its user's caches, and what Windows needs to start Python at all.
INHERITED = ["HOME", "PATH", "PYTHONPATH", "SYSTEMROOT", "USERPROFILE", "LOCALAPPDATA", "APPDATA"]


class Child:
    def __init__(
        self, pid: int, to: IO[bytes], back: IO[bytes], scratch: Path, end: Callable[[], object]
    ) -> None:
        self.pid, self.to, self.back, self.scratch, self.end = pid, to, back, scratch, end
        self.courier = ThreadPoolExecutor(1)  # so that a deaf child cannot block the runner

    def send(self, line: bytes) -> Future[bytes]:
        """Promise the reply, which is empty if the child has gone."""

        def exchange() -> bytes:
            with suppress(OSError):
                self.to.write(line)
                self.to.flush()
                reply = self.back.readline(MESSAGE_BYTES)
                return reply if reply.endswith(b"\n") else b""
            return b""

        return self.courier.submit(exchange)

    def has_died(self) -> bool:
        with suppress(psutil.NoSuchProcess):
            return psutil.Process(self.pid).status() == psutil.STATUS_ZOMBIE
        return True

    def close(self) -> None:
        self.end()
        for pipe in (self.to, self.back):
            self.courier.submit(pipe.close)
        self.courier.shutdown(wait=False)


class Launcher:
    """Starts children that have `imports` loaded already. Several threads may share one."""

    def __init__(self, imports: Sequence[str], limits: Limits, *, confined: bool) -> None:
        self.limits = limits
        self.folder = tempfile.TemporaryDirectory(prefix="course-", ignore_cleanup_errors=True)
        self.root = Path(self.folder.name)
        self.environment = ENVIRONMENT | {
            "IPYTHONDIR": str(self.root / "ipython"),
            "PYTHONUSERBASE": site.getuserbase(),
        }
        readable = []
        if confined:
            # An editable install is found by listing the course's folder, which is denied.
            links = self.root / "packages"
            links.mkdir()
            for package in confine.PACKAGES:
                (links / package.name).symlink_to(package)
            readable = [str(path) for path in [links, *confine.readable_paths()]]
            self.environment |= {
                "HOME": str(self.root),
                "PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin",
                "PYTHONPATH": str(links),
            }
        else:
            self.environment |= {name: os.environ[name] for name in INHERITED if name in os.environ}
        self.settings = {
            "imports": list(imports),
            "limits": asdict(limits),
            "readable": readable,
            "root": str(self.root),
        }
        self.lock = threading.Lock()
        self.server = None
        self.closed = False
        if CAN_FORK:
            self.control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
            with theirs:
                self.server = self.python({}, stdin=theirs, stdout=subprocess.DEVNULL)

    def python(self, request: Message, **streams: Any) -> subprocess.Popen[bytes]:
        program = "from course_tools.grading.sandbox.forkserver import main; main()"
        return subprocess.Popen(
            [sys.executable, "-P", "-c", program, json.dumps(self.settings | request)],
            cwd=self.root,
            env=self.environment,
            start_new_session=True,
            **streams,
        )

    def start(self, role: str) -> Child:
        if self.closed:
            raise CourseError("The run was interrupted.")
        folder = tempfile.TemporaryDirectory(dir=self.root, ignore_cleanup_errors=True)
        request = {"role": role, "scratch": folder.name}
        pid, to, back, kill = self.fork(request) if self.server else self.spawn(request)

        def end() -> None:
            kill()
            with suppress(RecursionError):  # folders nested without end
                folder.cleanup()

        child = Child(pid, to, back, Path(folder.name), end)
        greeting = json.loads(child.send(b"").result() or b"{}")
        if "ready" not in greeting:
            child.close()
            cause = greeting.get("failed", "it ended at once")
            raise CourseError(f"The process that runs notebooks could not start: {cause}.")
        return child

    def fork(self, request: Message) -> tuple[int, IO[bytes], IO[bytes], Callable[[], object]]:
        (their_in, to), (back, their_out) = os.pipe(), os.pipe()
        try:
            pid = self.tell_server(request, [their_in, their_out])
        finally:
            os.close(their_in)
            os.close(their_out)
        return pid, open(to, "wb"), open(back, "rb"), lambda: self.tell_server({"end": pid}, [])

    def tell_server(self, request: Message, pipes: list[int]) -> int:
        with self.lock, suppress(OSError, ValueError):
            socket.send_fds(self.control, [json.dumps(request).encode()], pipes)
            return int(self.control.recv(32))
        raise CourseError("The process that runs notebooks has ended. Run the command again.")

    def spawn(self, request: Message) -> tuple[int, IO[bytes], IO[bytes], Callable[[], object]]:
        process = self.python(request, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert process.stdin and process.stdout

        def kill() -> None:
            for member in process_group(process.pid):
                with suppress(psutil.Error):
                    member.kill()
            process.wait()

        return process.pid, process.stdin, process.stdout, kill

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.closed = True
        if self.server:
            with self.lock:
                self.control.close()
            self.server.wait()
        self.folder.cleanup()
