"""S3 servers on loopback: moto, and in the drills SeaweedFS."""

import json
import shutil
import subprocess
import sys
import uuid

import boto3
import pytest
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from storage.store import checksums
from storage.store.places import bucket, lease
from tests.cluster.nodes import free_port
from tests.examples import wait_until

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


@pytest.fixture(scope="package", params=["moto", pytest.param("seaweed", marks=pytest.mark.drill)])
def server(request, tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("s3"), free_port()
    moto = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    line = moto if request.param == "moto" else seaweed(folder, port)
    client = boto3.Session(KEY, SECRET, region_name="us-east-1").client(
        "s3", endpoint_url=f"http://127.0.0.1:{port}", config=Config(retries={"total_max_attempts": 1})
    )

    def is_up():
        try:
            return client.create_bucket(Bucket="results")
        except (BotoCoreError, ClientError):
            return False

    with subprocess.Popen(line, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(is_up)
            yield client
        finally:
            process.kill()


@pytest.fixture
def url(server, monkeypatch, tmp_path):
    variables = {
        "AWS_ENDPOINT_URL": server.meta.endpoint_url,
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(lease, "RENEWAL_SECONDS", 0.1)
    monkeypatch.setattr(lease, "LEASE_SECONDS", 2)
    monkeypatch.setattr(bucket, "_WORKING", set())
    for module in (bucket, checksums):
        monkeypatch.setattr(module, "cache_path", lambda *parts: tmp_path.joinpath("cache", *parts))
    return f"s3://results/it's [a] seed=7/{uuid.uuid4().hex}"
