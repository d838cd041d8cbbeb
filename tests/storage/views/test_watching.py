"""A query's memory, progress and interruption."""

import io
import os
import signal
import sys

import duckdb
import pytest

import sweeps
from storage.views import watching
from tests.examples import command

ENDLESS = "SELECT max(hash(range)) FROM range(100_000_000_000_000)"


class Terminal(io.StringIO):
    """Its user presses Ctrl-C on seeing progress."""

    def isatty(self):
        return True

    def write(self, text):
        if "Querying" in text and not self.getvalue():
            os.kill(os.getpid(), signal.SIGINT)
        return super().write(text)


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(watching, "QUIET_SECONDS", 0)
    monkeypatch.setattr(watching, "TICK_SECONDS", 0.02)


@pytest.mark.parametrize(
    "read",
    [
        lambda relation: relation.fetchall(),
        lambda relation: relation.limit(1).to_arrow_table(),
        lambda relation: list(relation.to_arrow_reader()),
    ],
)
def test_a_long_query_shows_progress_and_stops_on_ctrl_c(mixed, impatient, monkeypatch, read):
    relation = mixed.sql(ENDLESS)
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    with pytest.raises(KeyboardInterrupt):
        read(relation)
    assert terminal.getvalue().endswith(" \r")
    assert signal.set_wakeup_fd(-1) == -1
    assert mixed.rows("SELECT 1 AS one") == [{"one": 1}]


def test_a_query_that_outgrows_the_machine_is_stopped(mixed, impatient, monkeypatch):
    relation = mixed.sql(ENDLESS)
    monkeypatch.setattr(watching._Growth, "is_excessive", lambda _: True)
    with pytest.raises(sweeps.InputError, match="half of the free memory") as raised:
        relation.fetchall()
    assert isinstance(raised.value, duckdb.Error)


def test_a_query_spills_under_the_cap_or_says_how_to_raise_it(mixed, monkeypatch):
    monkeypatch.setenv("SWEEPS_QUERY_MEMORY", "60MB")
    store = ["--store", mixed.store.folder.path]
    spilt = command("sql", "SELECT count(DISTINCT hash(range)) FROM range(4_000_000)", *store)
    assert spilt.out.split()[-1] == "4000000"
    refused = command("sql", "SELECT list(range)[1] FROM range(20_000_000)", *store)
    assert refused.status == 2
    assert "more than its 60 MB" in refused.err
    assert "SWEEPS_QUERY_MEMORY=" in refused.err
    monkeypatch.setenv("SWEEPS_QUERY_MEMORY", "lots")
    assert "such as 500MB" in command("sql", "SELECT 1", *store).err


def test_a_half_read_result_gives_way_to_the_next_query(mixed):
    reader = mixed.sql("FROM range(100_000_000)").to_arrow_reader(10)
    reader.read_next_batch()
    assert mixed.rows("SELECT 1 AS one") == [{"one": 1}]
    with pytest.raises(sweeps.InputError, match="Another query"):
        reader.read_next_batch()
