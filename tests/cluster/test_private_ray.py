"""Whole runs on the Ray that the command starts for itself."""

import ipaddress
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

import sweeps
from cluster.driver import join
from tests.cluster.conftest import TRIALS
from tests.cluster.nodes import assert_gone, family, is_gone, signal_all
from tests.examples import files_in, finish, fit_count, snapshot, wait_until


@contextmanager
def unused_address():
    """Gives an address that listens, and asserts that nothing has connected to it."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"127.0.0.1:{listener.getsockname()[1]}"
        waiting, _, _ = select.select([listener], [], [], 0)
        assert not waiting


@pytest.fixture
def other_cluster():
    """An environment that points Ray at a cluster which must hear nothing."""
    with unused_address() as address:
        addresses = dict.fromkeys(["RAY_ADDRESS", "RAY_REDIS_ADDRESS"], address)
        links = dict.fromkeys(["RAY_API_SERVER_ADDRESS", "http_proxy", "grpc_proxy"], f"http://{address}")
        yield os.environ | addresses | links | {"RAY_grpc_enable_http_proxy": "1"}


def test_a_run_stays_on_loopback_needs_a_token_and_leaves_nothing(case, other_cluster):
    for name in ("storage", "cluster", "learners"):
        (case.folder / f"{name}.py").write_text("raise SystemExit('shadowed')")
    process = case.start("--cpus", 2, cwd=case.folder, env=other_cluster)
    members, addresses, commands, tokens = set(), set(), set(), set()
    groups = {}

    def watch():
        with suppress(psutil.Error, ProcessLookupError):
            for member in family(psutil.Process(process.pid)):
                members.add(member)
                groups[member.pid] = os.getpgid(member.pid)
                commands.add(" ".join(member.cmdline()))
                if member.name() == "gcs_server" and member.environ().get("RAY_AUTH_MODE") == "token":
                    tokens.add(member.environ()["RAY_AUTH_TOKEN"])
                addresses.update(end.ip for link in member.net_connections() for end in (link.laddr, link.raddr) if end)
        return process.poll() is not None

    wait_until(watch)
    ended = finish(process)
    assert ended.status == 0, ended.err
    assert addresses
    assert all(ipaddress.ip_address(address.removeprefix("::ffff:")).is_loopback for address in addresses)
    # The dashboard's head is the process that would query cloud metadata.
    assert not [line for line in commands if "dashboard.py" in line]
    (token,) = tokens
    assert token not in ended.out + ended.err + "".join(commands) + str(files_in(case.store))
    assert all(groups.get(worker) != worker for worker in case.workers())  # none has left the janitor's group
    assert_gone(members)
    assert snapshot(sweeps.open(case.store)) == case.undisturbed


@pytest.mark.parametrize(
    ("how", "status"),
    [(signal.SIGKILL, -9), (signal.SIGINT, 130), pytest.param(signal.SIGTERM, 130, marks=pytest.mark.drill)],
)
def test_a_stopped_run_leaves_no_process_and_resumes(case, how, status):
    process = case.start_slowly("--cpus", 1)
    members = family(psutil.Process(process.pid))
    process.send_signal(how)
    ended = finish(process)
    assert (ended.status, "Traceback" in ended.err) == (status, False), ended.err
    assert_gone(members)
    assert 0 < fit_count(sweeps.open(case.store)) < TRIALS
    case.assert_resumes()


def processes_in(folder):
    """Those that work in the folder, as all of a run's do, even once they have lost their parent."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.cwd() == str(folder) and not is_gone(process):
                found.append(process)
    return found


def stop_while_starting(case, how, program, seconds_later=0.0):
    """Signals a run soon after it has started the program, and asserts that it leaves nothing and spares others."""
    bystander = subprocess.Popen([sys.executable, "-c", "open(0).read()"], stdin=subprocess.PIPE, process_group=0)
    with bystander, tempfile.TemporaryDirectory(dir="/tmp") as scratch:  # socket names must be short
        environment = os.environ | {"TMPDIR": scratch}
        driver = case.start("--cpus", 1, cwd=case.folder, env=environment, process_group=bystander.pid)

        def has_started():
            assert driver.poll() is None, driver.stderr.read()
            with suppress(psutil.Error):
                members = family(psutil.Process(driver.pid))
                return any(word.endswith(program) for member in members for word in member.cmdline()[:3])

        try:
            case.signal("slow")
            wait_until(has_started)
            time.sleep(seconds_later)
            driver.send_signal(how)
            ended = finish(driver)
            wait_until(lambda: not processes_in(case.folder), timeout=20)
        finally:
            signal_all(processes_in(case.folder), signal.SIGKILL)
        assert (ended.status, "Traceback" in ended.err) == (-9 if how == signal.SIGKILL else 130, False), ended.err
        assert [path.name for path in Path(scratch).glob("sweeps-*/session*")] == []
        assert bystander.poll() is None


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_a_run_stopped_while_ray_starts_leaves_no_process(case, how):
    stop_while_starting(case, how, "agent/main.py")


@pytest.mark.drill
@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
@pytest.mark.parametrize("program", ["janitor.py", "gcs_server", "raylet", "agent/main.py", "default_worker.py"])
@pytest.mark.parametrize("seconds_later", [0, 0.15, 0.5])
def test_no_moment_of_the_start_leaves_a_process(case, how, program, seconds_later):
    stop_while_starting(case, how, program, seconds_later)


def test_a_first_interrupt_waits_for_the_start_and_a_second_does_not(monkeypatch):
    import ray

    survived = []

    def start_under_interrupts(count, **_):
        for _ in range(count):
            signal.raise_signal(signal.SIGINT)
        survived.append(count)

    monkeypatch.setattr(ray, "init", start_under_interrupts)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        for count in (1, 2):
            with pytest.raises(KeyboardInterrupt):
                join(shares_disk=False, count=count)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert survived == [1]
