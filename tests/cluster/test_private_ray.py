"""Whole runs on the Ray that the command starts for itself."""

import ipaddress
import signal
from contextlib import suppress

import psutil
import pytest

import sweeps
from tests.cluster.conftest import TRIALS
from tests.cluster.nodes import assert_gone, family
from tests.examples import files_in, finish, fit_count, snapshot, wait_until


def test_a_run_stays_on_loopback_needs_a_token_and_leaves_nothing(case):
    for name in ("storage", "cluster", "learners"):
        (case.folder / f"{name}.py").write_text("raise SystemExit('shadowed')")
    process = case.start("--cpus", 2, cwd=case.folder)
    members, addresses, commands, tokens = set(), set(), set(), set()

    def watch():
        with suppress(psutil.Error):
            for member in family(psutil.Process(process.pid)):
                members.add(member)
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
    assert_gone(members)
    assert snapshot(sweeps.open(case.store)) == case.undisturbed


@pytest.mark.parametrize(("how", "status"), [(signal.SIGKILL, -9), (signal.SIGTERM, 130), (signal.SIGINT, 130)])
def test_a_stopped_run_leaves_no_process_and_resumes(case, how, status):
    process = case.start_slowly("--cpus", 1)
    members = family(psutil.Process(process.pid))
    process.send_signal(how)
    ended = finish(process)
    assert (ended.status, "Traceback" in ended.err) == (status, False), ended.err
    assert_gone(members)
    assert 0 < fit_count(sweeps.open(case.store)) < TRIALS
    case.assert_resumes()
