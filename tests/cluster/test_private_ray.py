"""Whole runs on the Ray that the command starts for itself."""

import ipaddress
import signal
from contextlib import suppress

import psutil
import pytest

import sweeps
from storage.store import Store
from tests.examples import SMALL_TOML, finish, fit_count, run, snapshot, start, wait_until

LONGER_TOML = "seed = { from = 1, to = 60 }\n" + SMALL_TOML


@pytest.fixture(scope="module")
def spec(tmp_path_factory):
    path = tmp_path_factory.mktemp("spec") / "longer.toml"
    path.write_text(LONGER_TOML)
    return path


@pytest.fixture(scope="module")
def undisturbed(spec):
    return snapshot(run(spec, spec.parent / "store"))


def has_results(store):
    return (store / "manifest.json").exists() and Store(store).manifest.segments


def assert_gone(processes):
    def is_gone(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(lambda: all(map(is_gone, processes)))


def test_a_run_stays_on_loopback_needs_a_token_and_leaves_nothing(spec, undisturbed, tmp_path, store):
    for name in ("storage", "cluster", "learners"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('shadowed')")
    process = start("run", spec, "--store", store, "--cpus", 2, cwd=tmp_path)
    family, addresses, commands, tokens = set(), set(), set(), set()

    def watch():
        with suppress(psutil.Error):
            for member in [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]:
                family.add(member)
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
    assert token not in ended.out + ended.err + "".join(commands) + (store / "manifest.json").read_text()
    assert_gone(family)
    assert snapshot(sweeps.open(store)) == undisturbed


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_stopped_run_resumes_to_the_same_rows(spec, undisturbed, store, how):
    process = start("run", spec, "--store", store, "--cpus", 1)
    wait_until(lambda: has_results(store))
    family = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(how)
    ended = finish(process)
    assert ended.status != 0
    assert "Traceback" not in ended.err
    assert_gone(family)
    assert 0 < fit_count(sweeps.open(store)) < 540
    resumed = run(spec, store)
    assert fit_count(resumed) == 540
    assert snapshot(resumed) == undisturbed
