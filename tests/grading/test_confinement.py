"""What a student's code can reach. Every target is a file, socket or process made here."""

import os
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest
from classroom import NAME, SECRET, needs_confinement

from course_tools import cli
from course_tools.grading.execution.runner import run_cells
from course_tools.grading.notebook.assignment import Assignment, Cell
from course_tools.grading.sandbox import confine, processes
from course_tools.grading.sandbox.limits import Limits
from course_tools.grading.sandbox.processes import Launcher

pytestmark = needs_confinement


@pytest.fixture(scope="module")
def launcher():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("INSTRUCTORS_TOKEN", "private")
        limits = Limits(seconds=20, memory_mb=600, processes=6, disk_mb=8)
        with Launcher([], limits, confined=True) as launcher:
            yield launcher


def run(launcher, *sources):
    cells = [Cell("scratch", "import os, pathlib, shutil, socket, subprocess, sys, time")]
    cells += [Cell("scratch", source) for source in sources]
    return run_cells(launcher, Assignment([], []), cells)[1:]


def assert_denied(launcher, *sources):
    for source, outcome in zip(sources, run(launcher, *sources), strict=True):
        assert "PermissionError" in outcome.error, (source, outcome)


@contextmanager
def bystander():
    program = "import sys; sys.stdin.read()"
    with subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE) as process:
        yield process


def test_a_submission_cannot_read_the_course_or_the_class(room):
    room.hand_in("other", room.work())
    room.grade()
    targets = [room.solution, room.inbox / "other.ipynb", room.out / "gradebook.db"]
    work = room.work()
    for target in [*targets, room.out / "submitted" / "other" / NAME / f"{NAME}.ipynb"]:
        assert target.exists()
        work.add(f"print(open({str(target)!r}, 'rb').read())", "setup")
    room.hand_in("curious", work)
    room.grade()
    assert room.feedback("curious").count("raised PermissionError") == 4
    assert SECRET not in room.feedback("curious")


def test_files_outside_the_scratch_folder_are_out_of_reach(launcher, tmp_path):
    file = tmp_path / "file"
    file.write_text("kept")
    before = file.stat()
    assert_denied(
        launcher,
        f"open('{file}')",
        f"os.listdir('{tmp_path}')",
        f"open('{tmp_path}/new', 'w')",
        f"os.truncate('{file}', 0)",
        f"os.remove('{file}')",
        f"os.symlink('{file}', 'link'); open('link')",
    )
    *_, by_shell = run(
        launcher, f"os.chmod('{file}', 0); os.utime('{file}', (0, 0))", f"!cat {file}"
    )
    assert "Permission denied" in by_shell.output
    assert (file.stat().st_mode, file.stat().st_mtime) == (before.st_mode, before.st_mtime)
    assert file.read_text() == "kept"


def test_the_readable_environment_is_read_only(launcher):
    (link_folder,) = launcher.root.glob("packages")
    (link_folder / "module.py").write_text("")
    assert not run(launcher, f"open('{link_folder}/module.py')")[0].error
    assert_denied(launcher, f"open('{link_folder}/module.py', 'a')", f"os.mkdir('{link_folder}/a')")


def test_each_run_has_its_own_scratch_folder(launcher):
    (first,) = run(launcher, "open('a', 'w').close(); shutil.copy2('a', 'b'); print(os.getcwd())")
    assert not first.error and not Path(first.output.strip()).exists()
    assert run(launcher, "print(os.listdir())")[0].output == "[]\n"


def test_shared_memory_is_not_shared(launcher):
    with tempfile.NamedTemporaryFile(dir="/dev/shm") as file:
        assert run(launcher, f"open('{file.name}')")[0].error


def test_no_network(launcher, tmp_path):
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as local,
    ):
        udp.bind(("127.0.0.1", 0))
        local.bind(str(tmp_path / "s"))
        assert_denied(
            launcher,
            f"socket.socket().connect({tcp.getsockname()})",
            f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {udp.getsockname()})",
            f"socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', '{tmp_path}/s')",
        )


def test_other_processes_are_out_of_reach(launcher):
    with bystander() as process:
        assert_denied(
            launcher,
            f"os.kill({process.pid}, 15)",
            f"open('/proc/{process.pid}/environ').read()",
            f"open('/proc/{process.pid}/mem', 'rb')",
            f"import resource; resource.prlimit({process.pid}, resource.RLIMIT_NOFILE, (9, 9))",
        )
        assert process.poll() is None


MASKS = {
    "Linux 6.2 to 6.11": "confine.landlock_version = lambda: 3",
    "RHEL 9": "real = confine.new_ruleset\n"
    "confine.new_ruleset = lambda scopes: real(1 << 30 if scopes else 0)  # which is refused",
}
SIGNAL_ATTEMPTS = """
here, _ = socket.socketpair()
for attempt in [
    lambda: os.kill(other, 15),
    lambda: fcntl.fcntl(here, fcntl.F_SETOWN, other),
    lambda: fcntl.fcntl(here, 15, struct.pack("ii", 1, other)),
    lambda: fcntl.ioctl(here, 0x8901, struct.pack("i", other)),
    lambda: fcntl.ioctl(here, 0x8902, struct.pack("i", other)),
    lambda: open(private),
]:
    try:
        attempt()
    except PermissionError:
        print("denied")
"""


@pytest.mark.parametrize("kernel", MASKS)
def test_other_processes_are_out_of_reach_where_landlock_cannot_scope_signals(kernel, tmp_path):
    (tmp_path / "private").touch()
    (tmp_path / "scratch").mkdir()
    with bystander() as process:
        program = [
            "import fcntl, os, pathlib, socket, struct",
            "from course_tools.grading.sandbox import confine, limits",
            MASKS[kernel],
            f"other, private = {process.pid}, '{tmp_path}/private'",
            f"scratch = pathlib.Path('{tmp_path}/scratch')",
            "confine.confine(scratch, confine.readable_paths(), limits.Limits())",
            SIGNAL_ATTEMPTS,
        ]
        done = subprocess.run([sys.executable, "-c", "\n".join(program)], capture_output=True)
        assert done.stdout.split() == [b"denied"] * 6, done.stderr
        assert process.poll() is None


def test_other_programs_shared_files_are_not_readable(tmp_path, monkeypatch):
    exchange, fonts = tmp_path / "share" / "nbgrader" / "exchange", tmp_path / "share" / "fonts"
    exchange.mkdir(parents=True)
    fonts.mkdir()
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    assert [path for path in confine.readable_paths() if path.is_relative_to(tmp_path)] == [fonts]


def test_none_of_the_instructors_variables(launcher):
    (outcome,) = run(launcher, "print(dict(os.environ), open('/proc/self/environ').read())")
    assert "PATH" in outcome.output and "private" not in outcome.output


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("held = b'x' * (700 << 20); time.sleep(5)", "600 MB of memory"),
        ("ps = [subprocess.Popen(['sleep', '9']) for _ in range(8)]; time.sleep(5)", "6 processes"),
        ("for n in 'abc': pathlib.Path(n).write_bytes(bytes(4 << 20))\ntime.sleep(5)", "8 MB of"),
        (
            "from tempfile import TemporaryFile as T\nheld = [T(), T(), T()]\n"
            "for file in held: file.write(bytes(4 << 20))\ntime.sleep(5)",
            "8 MB of files",
        ),
        ("pathlib.Path('a').write_bytes(bytes(9 << 20))", "8 MB of files|File too large"),
    ],
)
def test_a_limit_costs_only_that_cell(launcher, source, message):
    _, broken, after = run(launcher, "kept = 1", source, "!rm -f a\nprint(kept)")
    assert any(part in broken.error for part in message.split("|"))
    assert after.output.strip() == "1" or "File too large" in broken.error


def test_no_process_outlives_its_run(launcher):
    (started,) = run(launcher, "print(subprocess.Popen(['sleep', '20']).pid)")
    assert_denied(launcher, "subprocess.Popen(['true'], start_new_session=True)")
    pid = int(started.output)
    assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


def test_time_spent_waiting_for_a_processor_is_not_counted():
    spin = "t = time.process_time()\nwhile time.process_time() < t + 0.4: pass"
    with Launcher([], Limits(seconds=0.8), confined=True) as launcher:
        core = {min(os.sched_getaffinity(0))}
        os.sched_setaffinity(launcher.server.pid, core)
        rivals = [
            subprocess.Popen([sys.executable, "-c", "while 1: 0"], start_new_session=True)
            for _ in range(3)
        ]
        try:
            for rival in rivals:
                os.sched_setaffinity(rival.pid, core)
            (outcome,) = run(launcher, f"began = time.time()\n{spin}\nprint(time.time() - began)")
        finally:
            for rival in rivals:
                rival.kill()
                rival.wait()
    assert not outcome.error and float(outcome.output) > 0.8


def test_joblib_matplotlib_and_pyfixest_work():
    sources = [
        "import joblib, course_lib as cl\n"
        "print(joblib.Parallel(2)(joblib.delayed(cl.load)('ajr') for _ in 'ab')[1].shape[0])",
        "import matplotlib.pyplot as plt; plt.plot([1, 2]); plt.show()",
        "import pyfixest as pf; pf.feols('lwage ~ union | nr', cl.load('wagepan'))",
    ]
    with Launcher(["matplotlib.pyplot", "pyfixest"], Limits(), confined=True) as launcher:
        parallel, plot, fit = run(launcher, *sources)
    assert parallel.output.endswith("64\n") and len(plot.figures) == 1 and not fit.error


def test_students_who_sample_share_no_cache_and_no_memory():
    sample = (
        "import course_lib as cl, pymc as pm\n"
        "with pm.Model() as model: pm.Normal('y', pm.Normal('m'), observed=[2.0, 4.0])\n"
        "fit = cl.bayes.sample(model, seed=1)\n"
        "import arviz; arviz.summary(fit); pm.sample_posterior_predictive(fit, model)\n"
        "assert abs(fit.posterior['m'].mean() - 2) < 0.1 and os.listdir('.numba')"
    )
    with Launcher(["nutpie"], Limits(seconds=300), confined=True) as launcher:
        assert run(launcher, sample)[0].error == ""
        assert run(launcher, "print(os.listdir('.numba'))")[0].output == "[]\n"
        assert_denied(launcher, f"os.listdir('{launcher.root}/.pytensor/numba')")
        # A shared mapping, such as a lock, or an open file would be common to every child.
        warm = psutil.Process(launcher.server.pid)
        assert not [each for each in warm.memory_maps(grouped=False) if each.perms == "rw-s"]
        assert not [each for each in warm.open_files() if each.fd > 2]


def test_grading_refuses_where_it_cannot_confine(room, monkeypatch, capsys):
    room.hand_in("ann", room.work())
    command = room.command("grade", NAME, room.inbox)
    monkeypatch.setattr(confine, "landlock_version", lambda: 0)
    monkeypatch.setattr(processes, "CAN_FORK", False)  # as on macOS and Windows
    assert cli.main(command) == 1
    assert "--unconfined" in capsys.readouterr().err and not room.out.exists()
    assert cli.main([*command, "--unconfined"]) == 0
    assert room.grades()["ann"]["auto_score"] == "7"


def test_a_course_inside_a_readable_folder_is_refused():
    assert "must be able to read" in confine.obstacle([Path(sys.prefix, "lib", "course")])
