"""A store on S3 through a proxy that loses, delays and refuses requests."""

import random
import signal
import time
from types import SimpleNamespace

import pytest

import sweeps
from learners.errors import InputError
from storage.store import writer
from storage.store.manifest import MANIFEST
from storage.store.places import bucket, lease
from storage.store.places.folder import WRITER_NOTE, StoreError, TakenOver
from storage.store.reader import Store
from storage.store.writer import Writer
from storage.upkeep.repair import mend
from tests.cluster.nodes import free_port
from tests.examples import SMALL_TOML, command, finish, fit_count, run, small_spec, snapshot, start, wait_until
from tests.storage.store.proxy import FAULTS, Proxy


@pytest.fixture
def proxy(server, url, monkeypatch):
    proxy = Proxy(server.meta.endpoint_url)
    monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.address)
    monkeypatch.setattr(bucket, "FIRST_PAUSE_SECONDS", 0.002)
    monkeypatch.setattr(bucket, "LONGEST_PAUSE_SECONDS", 0.02)
    yield proxy
    proxy.close()


def in_turn(name, *fates):
    """These fates meet the next writes of the object. One that is a function is called for its fate."""
    remaining = iter(fates)

    def fate(request):
        chosen = next(remaining, None) if (request.method, request.name) == ("PUT", name) else None
        return chosen() if callable(chosen) else chosen

    return fate


def at_random(proxy, seed, share):
    rng = random.Random(seed)

    def fate(_):
        if rng.random() < 0.3:
            proxy.land()
        return rng.choice(FAULTS) if rng.random() < share else None

    return fate


def press_ctrl_c(*_):
    raise KeyboardInterrupt


def note_writes(proxy, since=0):
    return [fate for request, fate in proxy.log[since:] if (request.method, request.name) == ("PUT", WRITER_NOTE)]


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.drill) for seed in range(1, 12))])
def test_a_run_through_random_faults_has_the_same_rows(proxy, url, store, monkeypatch, seed):
    expected = snapshot(run(small_spec(), store))
    monkeypatch.setattr(writer, "FLUSH_SECONDS", 0)
    proxy.fate = at_random(proxy, seed, share=0.35)
    results = run(small_spec(), url)
    proxy.land()
    assert (snapshot(results), fit_count(results)) == (expected, 9)
    assert command("check", "--store", url).status == 0
    assert len({fate for _, fate in proxy.log}) > 4


def test_a_writer_knows_its_own_manifest_and_lease_whatever_befalls_them(proxy, url, monkeypatch):
    with Writer(url).writing() as own:
        for fates in [["lose reply"], [409, 503], ["delay", proxy.land], ["delay"]]:
            proxy.fate = in_turn(MANIFEST, *fates)
            own.publish()
        own.publish()
        proxy.land()
        assert Store(url).manifest.revision == own.manifest.revision == 6

        monkeypatch.setattr(bucket, "BRIEF_SECONDS", 0)  # a renewal is given up, and lands during the next
        proxy.fate, since = in_turn(WRITER_NOTE, "lose reply", 409, "delay", 503, proxy.land), len(proxy.log)
        wait_until(lambda: len(note_writes(proxy, since)) > 8)
        with pytest.raises(InputError, match="being written"), Writer(url).writing():
            pass


def test_a_write_that_was_interrupted_and_lands_late_is_no_takeover(proxy, url, monkeypatch):
    with Writer(url).writing() as own:
        proxy.fate = in_turn(MANIFEST, "delay")
        with monkeypatch.context() as patch:
            patch.setattr(bucket, "time", SimpleNamespace(monotonic=time.monotonic, sleep=press_ctrl_c))
            with pytest.raises(KeyboardInterrupt):
                own.publish()
        proxy.land()
        own.publish()
    assert Store(url).manifest.revision == 3


def test_a_successors_manifest_is_not_mistaken_for_an_equal_one_of_ours(proxy, url, monkeypatch):
    monkeypatch.setattr(lease, "LEASE_SECONDS", 0.1)
    monkeypatch.setattr(bucket._Note, "renew", lambda *_: True)

    def take_over():
        with Writer(url).writing():
            return "lose request"

    with Writer(url).writing() as first:
        proxy.fate = in_turn(MANIFEST, take_over)
        with pytest.raises(TakenOver):
            first.publish()
    assert Store(url).manifest == first.manifest


def test_an_outage_is_mentioned_once_and_the_lease_is_renewed_meanwhile(proxy, url, monkeypatch, capsys):
    monkeypatch.setattr(bucket, "BRIEF_SECONDS", 0.05)
    with Writer(url).writing() as own:
        since = len(proxy.log)
        proxy.fate = lambda request: 503 if request.name == MANIFEST and len(note_writes(proxy, since)) < 4 else None
        own.publish()
    said = capsys.readouterr().err
    assert (said.count("Waiting up to 10 minutes"), said.count("answers again")) == (1, 1)
    assert Store(url).manifest.revision == 2


def test_an_outage_that_lasts_ends_the_run_and_ctrl_c_ends_it_sooner(proxy, url, monkeypatch):
    monkeypatch.setattr(bucket, "BRIEF_SECONDS", 0.02)

    def fail(action, url):
        proxy.fate = lambda _: None
        with Writer(url).writing() as own:
            proxy.fate = lambda _: "lose request"
            try:
                action()
            finally:
                own.publish()

    with pytest.raises(KeyboardInterrupt):
        fail(press_ctrl_c, url)
    monkeypatch.setattr(bucket, "OUTAGE_SECONDS", 0.1)
    with pytest.raises(StoreError, match="Gave up after"):
        fail(lambda: None, f"{url}-2")


def test_a_wrong_endpoint_is_not_waited_for(url, monkeypatch):
    monkeypatch.setattr(bucket, "BRIEF_SECONDS", 0)
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
    ended = command("run", "quickstart", "--store", url, "--inline")
    assert (ended.status, "Check AWS_ENDPOINT_URL" in ended.err, "Waiting" in ended.err) == (3, True, False)


@pytest.mark.drill
@pytest.mark.parametrize("server", ["seaweed"], indirect=True)
@pytest.mark.parametrize("variable", ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"])
def test_a_wrong_key_is_not_waited_for(url, monkeypatch, variable):
    monkeypatch.setenv(variable, "wrong")
    ended = command("run", "quickstart", "--store", url, "--inline")
    assert (ended.status, "the keys" in ended.err, "Waiting" in ended.err) == (2, True, False)


def test_a_missing_permission_is_named(proxy, url):
    proxy.fate = lambda _: 403
    with pytest.raises(InputError, match="s3:ListBucket"):
        Store(url)
    # Keys that may list only their own prefix are refused a missing object too.
    proxy.fate = lambda request: None if request.name == "results" else 403
    with pytest.raises(InputError, match="s3:PutObject"), Writer(url).writing():
        pass


@pytest.mark.parametrize("server", ["moto"], indirect=True)
def test_no_file_is_downloaded_for_having_an_etag_that_is_no_checksum(proxy, url):
    proxy.disguises_etags = True
    run(small_spec(), url)
    proxy.log.clear()
    with Writer(url).writing() as own:
        assert mend(own) == ([], 0)
    assert not [request.name for request, _ in proxy.log if request.name.endswith(".parquet")]


@pytest.mark.drill
@pytest.mark.parametrize("server", ["seaweed"], indirect=True)
@pytest.mark.parametrize("outage", ["hang", "lose request"])
def test_one_ctrl_c_stops_a_run_that_waits(proxy, url, tmp_path, outage):
    (spec := tmp_path / "spec.toml").write_text(SMALL_TOML)
    proxy.fate = lambda _: outage if any("measurements" in each.name for each, _ in proxy.log) else None
    running = start("run", spec, "--store", url, "--inline")
    next(line for line in running.stderr if "Waiting up to" in line)
    running.send_signal(signal.SIGINT)
    assert finish(running, timeout=20).status == 130


@pytest.mark.drill
@pytest.mark.parametrize("server", ["seaweed"], indirect=True)
def test_a_run_on_ray_rides_out_five_minutes(proxy, url, store, tmp_path):
    (spec := tmp_path / "spec.toml").write_text("seed = { from = 1, to = 300 }\n" + SMALL_TOML)
    running = start("run", spec, "--store", url, "--cpus", 2)
    try:
        wait_until(lambda: any(request.name.startswith("outcomes") for request, _ in proxy.log))
        for outage in ("lose request", "hang", 503, "delay", 409):
            proxy.fate = lambda _, outage=outage: outage
            time.sleep(61)
            assert running.poll() is None
        since = len(proxy.log)
        proxy.land()
        proxy.fate = at_random(proxy, 0, share=0.1)
    finally:
        ended = finish(running, timeout=300)
    assert ended.status == 0, ended.err
    assert any(request.name.startswith("outcomes") for request, _ in proxy.log[since:])
    assert "Waiting up to 10 minutes" in ended.err
    print(ended.err)
    results = sweeps.open(url)
    assert (snapshot(results), fit_count(results)) == (snapshot(run(spec, store)), 2_700)
    assert command("check", "--store", url).status == 0
