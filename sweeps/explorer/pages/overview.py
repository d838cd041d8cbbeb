"""The sweeps of the store, and how far each has come."""

from typing import Any

from flask import Blueprint, render_template

from sweeps.explorer.addresses import source, with_state
from sweeps.explorer.state import State
from sweeps.query.stored_sweep import StoredSweep

MAX_ERRORS = 10
page = Blueprint("overview", __name__)


@page.get("/")
def show() -> str:
    return with_state(_page)


def _page(state: State) -> str:
    sweeps = state.remembered(
        "overview", lambda: state.opening(lambda: list(map(_facts, state.snapshot.sound_sweeps())))
    )
    latest_first = sorted(sweeps, key=lambda sweep: -state.records[sweep["name"]].defined)
    return render_template("overview.html", sweeps=latest_first, harmed=state.snapshot.harmed, run=source().activity)


def _facts(sweep: StoredSweep) -> dict[str, Any]:
    trials = sweep.trial_counts
    return {
        "name": sweep.name,
        "learners": list(sweep.record.weights),
        "corpora": list(dict.fromkeys(sweep.corpus_title(corpus["name"]) for corpus in sweep.record.corpora)),
        "settings": sweep.setting_count,
        "trials": trials,
        "progress": sweep.progress(),
        "is_finished": sweep.record.finished is not None and trials["done"] == trials.total(),
        "errors": sweep.errors(MAX_ERRORS) if trials["failed"] else [],
        "query": sweep.query("*", "trials", "AND status = 'failed'"),
    }
