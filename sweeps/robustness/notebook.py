"""What a notebook shows of a store, a robustness analysis and a comparison."""

from collections.abc import Iterable

from sweeps.markup.rendering import rendered
from sweeps.query.rows import Row
from sweeps.query.snapshot import Snapshot
from sweeps.robustness.answers import Robustness
from sweeps.robustness.digest import comparison_digests, digests
from sweeps.robustness.evidence.comparison import Comparison
from sweeps.wording import plural


def _html(paragraphs: list[str], tables: Iterable[tuple[str, list[Row], str]]) -> str:
    return rendered("notebook.html", paragraphs=paragraphs, tables=[table for table in tables if table[1]])


def store_html(snapshot: Snapshot) -> str:
    rows = [
        {
            "sweep": sweep.name,
            "learners": ", ".join(sweep.record.learners),
            "corpora": ", ".join(dict.fromkeys(sweep.corpus_title(each["name"]) for each in sweep.record.corpora)),
            "settings": sweep.setting_count,
        }
        | {f"trials_{status}": sweep.trial_counts[status] for status in ("done", "failed", "missing")}
        for sweep in snapshot.sound_sweeps()
    ]
    title = f"{plural(len(rows), 'sweep')} in {snapshot.store.folder}"
    hint = "Ask it with .sql(), .robustness(), .compare(), .figure() and .methods()."
    return _html([*snapshot.harmed.values(), *([] if rows else [title])], [(title, rows, hint)])


def robustness_html(robustness: Robustness) -> str:
    tables = (
        (f"{title} (view: {view})", rows, f"The view has {omitted:,} more." if omitted else "")
        for view, title, rows, omitted in digests(robustness)
    )
    return _html(robustness.verdict, tables)


def comparison_html(comparison: Comparison) -> str:
    if comparison.obstacle:
        return _html([comparison.lead], [])
    return _html(comparison.verdict, ((title, rows, "") for title, rows in comparison_digests(comparison)))
