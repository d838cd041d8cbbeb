"""Detached runs over the Jobs API."""

import pytest

import sweeps
from tests.cluster.nodes import cluster
from tests.examples import command, files_in, finish, snapshot, start, wait_until


def test_submit_stop_and_resume(case, tmp_path):
    (case.folder / ".env").write_text("not for the cluster")
    with cluster(1, has_jobs=True) as nodes:
        token = nodes.environment["RAY_AUTH_TOKEN"]
        laptop = nodes.environment | {"XDG_CACHE_HOME": str(tmp_path / "cache")}

        def say(*arguments, **variables):
            ended = finish(start(*arguments, env=laptop | variables, cwd=case.folder))
            assert token not in ended.out + ended.err
            return ended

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
        wait_until(lambda: "succeeded" in say("status", "unlucky").out)
        assert "60 done" in say("logs", "unlucky").out
        uploaded = {path.name for path in nodes.folder.glob("ray/session_2*/runtime_resources/working_dir_files/*/*")}
    assert uploaded == {"order.pickle"}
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
