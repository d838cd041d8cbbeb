"""Stores on S3, against servers on loopback: moto, and in the drills SeaweedFS."""

import pytest

import sweeps
from learners.errors import InputError
from storage.store.places import bucket, lease
from storage.store.places.folder import StoreError
from storage.store.writer import Writer
from tests.examples import command, fit_count, run, small_spec, snapshot
from tests.storage.store.conftest import KEY, SECRET


def keys_of(server, url):
    listed = server.list_objects_v2(Bucket="results", Prefix=url.removeprefix("s3://results/"))
    return [entry["Key"] for entry in listed["Contents"]]


def test_a_bucket_holds_the_same_rows_and_no_key(server, url, store, tmp_path):
    results = run(small_spec(), url)
    assert snapshot(results) == snapshot(run(small_spec(), store))
    assert fit_count(run(small_spec(seed=[1, 2]), url)) == 18
    printed = command("sql", "SELECT count(*) AS n FROM orders", "--store", url, "--format", "csv")
    assert printed.out.split() == ["n", "2"]
    stored = [server.get_object(Bucket="results", Key=key)["Body"].read() for key in keys_of(server, url)]
    written = str(stored) + results.report(tmp_path / "report.html").read_text()
    assert KEY not in written
    assert SECRET not in written


def test_a_second_writer_is_told_of_the_first(url):
    with Writer(url).writing(), pytest.raises(InputError, match=r"being written by process \d+"):
        run(small_spec(), url)


def test_a_silent_writer_is_replaced_and_can_publish_nothing_more(url, monkeypatch):
    monkeypatch.setattr(lease, "LEASE_SECONDS", 0.2)
    monkeypatch.setattr(bucket._Note, "renew", lambda *_: True)
    with (silent := Writer(url)).writing():
        with Writer(url).writing() as successor:
            successor.publish()
        assert not silent.faulty_manifests()  # reading the successor's manifest gives no right to replace it
        with pytest.raises(StoreError, match="taken over"):
            silent.publish()
    assert sweeps.open(url).store.manifest.revision == successor.manifest.revision


def test_check_names_a_lost_object_and_a_run_restores_it(server, url):
    expected = snapshot(run(small_spec(), url))
    lost = next(key for key in keys_of(server, url) if "measurements" in key)
    server.delete_object(Bucket="results", Key=lost)
    assert f"{lost.rpartition('/')[2]}: missing" in command("check", "--store", url).out
    assert snapshot(run(small_spec(), url)) == expected
    assert command("delete", "small", "--store", url).status == 0
    assert not [key for key in keys_of(server, url) if key.endswith(".parquet")]


@pytest.mark.parametrize(
    ("store", "message"), [("s3://absent/x", "NoSuchBucket"), (f"s3://a:{SECRET}@b/c", "Keys do not")]
)
def test_a_bad_address_gets_a_message(url, store, message):
    ended = command("run", "quickstart", "--store", store, "--inline")
    assert (ended.status, message in ended.err, SECRET in ended.err) == (2, True, False)
