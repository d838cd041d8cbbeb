"""Stores on S3, against servers on loopback: moto, and in the drills SeaweedFS."""

import json
import shutil
import subprocess
import sys
import time
import uuid

import boto3
import pytest
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

import sweeps
from learners.errors import InputError
from storage.store import bucket
from storage.store.folder import StoreError
from storage.store.writer import Writer
from tests.cluster.nodes import free_port
from tests.examples import command, fit_count, run, small_spec, snapshot, wait_until

KEY, SECRET = "TESTACCESSKEY", "test-secret-key"


def seaweed(folder, port):
    if not shutil.which("weed"):
        pytest.skip("needs SeaweedFS's `weed`")
    keys = {"name": "test", "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]}
    (folder / "keys.json").write_text(json.dumps({"identities": [keys]}))
    ports = [f"-{part}.port{kind}={free_port()}" for part in ("master", "volume", "filer") for kind in ("", ".grpc")]
    s3 = ["-s3", f"-s3.port={port}", f"-s3.port.grpc={free_port()}", f"-s3.config={folder}/keys.json"]
    small = ["-master.volumeSizeLimitMB=16", "-master.telemetry=false", "-s3.port.iceberg=0"]
    return ["weed", "server", f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", *ports, *s3, *small]


@pytest.fixture(scope="module", params=["moto", pytest.param("seaweed", marks=pytest.mark.drill)])
def server(request, tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("s3"), free_port()
    moto = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    line = moto if request.param == "moto" else seaweed(folder, port)
    variables = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with pytest.MonkeyPatch.context() as patch, subprocess.Popen(line, cwd=folder, **quiet) as process:
        for name, value in variables.items():
            patch.setenv(name, value)
        client = boto3.Session().client("s3", config=Config(retries={"total_max_attempts": 1}))

        def is_up():
            try:
                return client.create_bucket(Bucket="results")
            except (BotoCoreError, ClientError):
                return False

        try:
            wait_until(is_up)
            yield client
        finally:
            process.kill()


@pytest.fixture
def url(server, monkeypatch, tmp_path):
    monkeypatch.setattr(bucket, "RENEWAL_SECONDS", 0.1)
    monkeypatch.setattr(bucket, "LEASE_SECONDS", 2)
    monkeypatch.setattr(bucket, "cache_path", lambda *parts: tmp_path.joinpath("cache", *parts))
    return f"s3://results/it's [a] seed=7/{uuid.uuid4().hex}"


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
    with (silent := Writer(url)).writing():
        monkeypatch.setattr(silent.folder, "_renew", lambda: None)
        time.sleep(0.5)  # for a renewal under way
        with Writer(url).writing() as successor:
            successor.publish()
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
def test_a_bad_address_gets_a_message(server, store, message):
    ended = command("run", "quickstart", "--store", store, "--inline")
    assert (ended.status, message in ended.err, SECRET in ended.err) == (2, True, False)
