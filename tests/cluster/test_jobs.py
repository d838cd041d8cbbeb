"""Detached runs over the Jobs API."""

import json
import os
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

import sweeps
from cluster.connect import ray_pool
from cluster.events import ClusterError
from cluster.jobs import LABEL
from storage.store.reader import Store
from tests.cluster.nodes import cluster
from tests.cluster.test_private_ray import unused_address
from tests.examples import SMALL_TOML, command, files_in, finish, snapshot, start, wait_until


@contextmanager
def mock_dashboard(store):
    """Gives the address of a Jobs API with one running job, and the list of the requests that it gets."""
    requests = []
    job = {"type": "SUBMISSION", "submission_id": "one", "entrypoint": "", "status": "RUNNING"}
    job["metadata"] = {LABEL: "earlier", "store": str(store)}
    replies = {
        "GET /api/jobs/": [job],
        "GET /api/jobs/one": job | {"status": "STOPPED"},
        "GET /api/jobs/one/logs": {"logs": "its log"},
        "POST /api/jobs/one/stop": {"stopped": True},
        "POST /api/jobs/": {"job_id": "two", "submission_id": "two"},
    }

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            request = f"{self.command} {self.path}"
            requests.append((request, self.headers["Authorization"]))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(replies.get(request, {"ray_version": "2.61.0"})).encode())

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()


@pytest.mark.parametrize("variable", ["RAY_ADDRESS", "RAY_API_SERVER_ADDRESS", "http_proxy", "ALL_PROXY"])
def test_a_job_and_its_token_go_only_to_the_given_address(variable, tmp_path, monkeypatch):
    (tmp_path / "small.toml").write_text(SMALL_TOML)
    commands = {
        "POST /api/jobs/": ["submit", tmp_path / "small.toml", "--store", tmp_path / "new"],
        "GET /api/jobs/one/logs": ["logs", "earlier"],
        "POST /api/jobs/one/stop": ["stop", "earlier"],
        "GET /api/jobs/": ["status", "earlier"],
    }
    with mock_dashboard(tmp_path / "a") as (address, received), mock_dashboard(tmp_path / "b") as (other, strayed):
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        monkeypatch.setenv("RAY_AUTH_TOKEN", "secret")
        monkeypatch.delenv("no_proxy", raising=False)
        monkeypatch.delenv("NO_PROXY", raising=False)
        monkeypatch.setenv(variable, other)
        for request, arguments in commands.items():
            received.clear()
            ended = command(*arguments, "--address", address)
            assert ended.status == 0, ended.err
            assert strayed == []
            assert (request, "Bearer secret") in received
    assert os.environ[variable] == other


@pytest.mark.parametrize("address", ["local", "ray://127.0.0.1:9"])
def test_a_run_takes_only_the_address_of_a_head(address):
    with pytest.raises(ClusterError, match="no address of a Ray cluster"), ray_pool(None, address, []):
        pytest.fail("a cluster was joined")


def test_a_cluster_that_the_caller_has_joined_does_not_stand_in_for_another(monkeypatch):
    import ray

    monkeypatch.setattr(ray, "is_initialized", lambda: True)
    monkeypatch.setattr(ray, "get_runtime_context", lambda: SimpleNamespace(gcs_address="127.0.0.1:8"))
    with pytest.raises(ClusterError, match="has joined"), ray_pool(None, "127.0.0.1:9", []):
        pytest.fail("the other cluster was used")


def test_submit_stop_and_resume(case, tmp_path):
    (case.folder / ".env").write_text("not for the cluster")
    with cluster(1, has_jobs=True) as nodes, unused_address() as other:
        token = nodes.environment["RAY_AUTH_TOKEN"]
        laptop = nodes.environment | {"XDG_CACHE_HOME": str(tmp_path / "cache"), "RAY_ADDRESS": other}

        def say(*arguments, **variables):
            ended = finish(start(*arguments, env=laptop | variables, cwd=case.folder))
            assert token not in ended.out + ended.err
            return ended

        attached = say("run", "spec.toml", "--address", nodes.address, "--store", tmp_path / "attached")
        assert (attached.status, len(case.workers()) > 0) == (0, True), attached.err

        submit = ("submit", "spec.toml", "--address", nodes.dashboard, "--store", case.store)
        refused = say(*submit, RAY_AUTH_TOKEN="wrong")
        assert (refused.status, "refused the token" in refused.err) == (3, True), refused.err
        case.signal("slow")
        assert (submitted := say(*submit)).status == 0, submitted.err
        wait_until(case.has_results)
        assert "Stopped unlucky" in say("stop", "unlucky").out
        status = say("status", "unlucky").out
        assert "stopped" in status
        assert "unfinished" in status

        case.signal("slow", False)
        assert say(*submit).status == 0
        (case.folder / "corpus.txt").unlink()  # the laptop is closed
        wait_until(lambda: Store(case.store).manifest.sweeps["unlucky"].finished)  # far cheaper than the command
        wait_until(lambda: "succeeded" in say("status", "unlucky").out)
        assert "60 done" in say("logs", "unlucky").out
        uploaded = {path.name for path in nodes.folder.glob("ray/session_2*/runtime_resources/working_dir_files/*/*")}
    assert uploaded == {"submission.pickle"}
    assert snapshot(results := sweeps.open(case.store)) == case.undisturbed
    assert token not in str(files_in(case.store)) + results.report(tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("address", "store", "message"),
    [
        ("http://127.0.0.1:9", "results", "would be lost"),
        ("127.0.0.1:9", "/results", "Give the dashboard's"),
        ("http://me:secret@127.0.0.1:9", "/results", "does not go in the address"),
    ],
)
def test_a_bad_submission_is_refused_at_once(address, store, message):
    ended = command("submit", "quickstart", "--address", address, "--store", store)
    assert (ended.status, message in ended.err, "secret" in ended.err) == (2, True, False)
