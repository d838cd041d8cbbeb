"""Prints what a sweep found."""

from collections.abc import Sequence

from learners.errors import InputError
from storage.views.connect import identifier, literal
from sweeps.cli.printing.tables import print_rows
from sweeps.models.columns import GROUPING
from sweeps.query.snapshot import Row, StoredSweep, among, rows_of, without_empty_columns
from sweeps.results import Results
from sweeps.wording import Share, assignments, cell, plural

MAX_LISTED = 30
MAX_SCORED = 120
MAX_ORDERINGS = 8
MAX_AFFIXES = 12
MAX_DETAILED = 4
MAX_ERRORS = 10
MAX_ERROR_CHARACTERS = 300


def print_status(sweep: StoredSweep) -> None:
    corpora = ", ".join(dict.fromkeys(sweep.corpus_title(corpus["name"]) for corpus in sweep.record.corpora))
    print(cell(f"{sweep.name}: {plural(sweep.setting_count, 'setting')} on {corpora}. Trials: {sweep.progress()}."))
    if sweep.trial_counts["failed"]:
        for row in sweep.errors(MAX_ERRORS):
            error = row["error"]
            if len(error) > MAX_ERROR_CHARACTERS:  # its end has the place
                error = f"{error[: MAX_ERROR_CHARACTERS - 60]} ... {error[-55:]}"
            print(cell(f"  {plural(row['trials'], 'trial')} of {row['learner']}: {error}"))
        print("The `trials` view has every error. To try them again, run with --retry-failed.")
    if sweep.trial_counts["missing"]:
        print("The sweep is unfinished. Unless it is running now, run it again to resume.")


def print_result(sweep: StoredSweep) -> None:
    print_status(sweep)
    if not sweep.items:
        _print_scores(sweep)
        _print_best_affixes(sweep)
        return
    if sweep.setting_count > MAX_LISTED:
        _print_shares(sweep)
    elif sweep.setting_count > 1:
        print()
        orders = sweep.rows(_varying_and(sweep, "ordering, verdict, fits_findings"), "orders", "ORDER BY ALL")
        print_rows(without_empty_columns(orders))
    for reference in sweep.references[:MAX_DETAILED]:
        _print_setting(sweep, reference)
    if len(sweep.references) > MAX_DETAILED:
        print("\nThe `onsets` view has the other settings.")


def _varying_and(sweep: StoredSweep, columns: str) -> str:
    return ", ".join([*map(identifier, sweep.varying), columns])


def _print_scores(sweep: StoredSweep) -> None:
    is_large = sweep.setting_count > MAX_SCORED
    chosen = f"AND {among('setting', (row['setting'] for row in sweep.references))}" * is_large
    largest = f"{chosen} QUALIFY size = max(size) OVER (PARTITION BY setting) ORDER BY ALL"
    by_setting: dict[str, Row] = {}
    for row in sweep.rows(_varying_and(sweep, "setting, size, n, metric, mean"), "curves", largest):
        metric, mean = row.pop("metric"), row.pop("mean")
        if not metric.endswith(("_precision", "_recall", "_merged", "_rand")):
            by_setting.setdefault(row.pop("setting"), row)[metric] = mean and round(mean, 4)
    if by_setting:
        columns = dict.fromkeys(name for row in by_setting.values() for name in row)
        print(f"\nMeans over the n largest samples{', at the reference settings' * is_large}. `curves` has more.\n")
        print_rows(without_empty_columns([columns | row for row in by_setting.values()]))


def _print_best_affixes(sweep: StoredSweep) -> None:
    chosen = among("setting", (row["setting"] for row in sweep.references))
    largest = sweep.query(
        "*", "affix_counts", f"AND replicate = 0 AND {chosen if sweep.setting_count > MAX_LISTED else 'true'}"
    )
    best = f"array_to_string(list(affix ORDER BY score DESC, n DESC, affix)[:{MAX_AFFIXES}], ' ') AS best"
    columns = _varying_and(sweep, f"count(*) FILTER (score > 0.5) AS above_half, {best}")
    view = f"({largest} QUALIFY size = max(size) OVER (PARTITION BY setting))"
    if rows := [row for row in sweep.rows(columns, view, "GROUP BY ALL ORDER BY ALL") if row["best"]]:
        print("\nCandidate affixes by score, in the largest sample. `affix_counts` has them all.\n")
        print_rows(rows)


def _print_shares(sweep: StoredSweep) -> None:
    groups = "".join(f"{name}, " for name in GROUPING if name in sweep.varying)
    verdicts = ", ".join(
        f"avg((verdict = '{verdict}')::INT) AS {verdict}"
        for verdict in ("holds", "tied", "unresolved", "reversed", "incomplete")
    )
    fits = "sum(fits_findings::INT) / count(*) AS fits_findings"
    shares = sweep.rows(f"{groups}count(*) AS settings, {verdicts}, {fits}", "orders", "GROUP BY ALL ORDER BY ALL")
    print("\nShare of settings:\n")
    print_rows(without_empty_columns([_with_shares(row) for row in shares]))
    counts = f"count(*) AS settings, count(*) / {sweep.setting_count} AS share"
    census = sweep.rows(
        f"coalesce(ordering, 'incomplete') AS ordering, {counts}", "orders", "GROUP BY 1 ORDER BY 2 DESC, 1"
    )
    print(f"\nThe commonest of {plural(len(census), 'ordering')}:\n")
    print_rows([_with_shares(row) for row in census[:MAX_ORDERINGS]])


def _with_shares(row: Row) -> Row:
    return {name: Share(value) if isinstance(value, float) else value for name, value in row.items()}


def _print_setting(sweep: StoredSweep, setting: Row) -> None:
    where = f"AND setting = {literal(setting['setting'])}"
    order = sweep.rows("*", "orders", where)[0]
    if order["metric"] is None:
        return
    print(f"\n{'Reference setting' if sweep.setting_count > 1 else 'Setting'}: {_describe(sweep, setting)}")
    criterion = f"mean {order['metric']} passes {order['threshold']:g} ({order['crossing']} crossing)"
    print(f"Onset: the number of {sweep.corpus(setting['corpus'])['unit']} at which {cell(criterion)}\n")
    rank = "CASE status WHEN 'early' THEN 0 WHEN 'crossed' THEN 1 ELSE 2 END"
    columns = "item, status, round(onset, 1) AS onset, lower, upper"
    print_rows(sweep.rows(columns, "onsets", f"{where} ORDER BY {rank}, 3, item"))
    print(f"\nPredicted order: {cell(order['ordering'] or 'unknown, because values are missing')}")
    if order["verdict"]:
        print(f"Verdict on the expected order: {order['verdict']}")
    if order["fits_findings"] is not None:
        print(f"Fits the infant findings: {'yes' if order['fits_findings'] else 'no'}")


def _describe(sweep: StoredSweep, setting: Row) -> str:
    return cell(assignments({name: setting[name] for name in sweep.record.columns if setting[name] is not None}))


def print_parses(results: Results, name: str | None, words: Sequence[str], setting: str | None) -> None:
    sweep, found = results.snapshot().sweep(name), False
    parses = results.parses(words, name)
    for each in sweep.rows("*", "settings", f"AND setting = {literal(setting)}") if setting else sweep.references:
        chosen = f"setting = {literal(each['setting'])}"
        largest = sweep.rows("max(size) AS size", "scores", f"AND {chosen}")[0]["size"]
        means = parses.filter(f"{chosen} AND size = {largest or 0}").aggregate(
            "word, stem, affix, avg(probability) AS probability"
        )
        if rows := rows_of(means.order("word, probability DESC, affix")):
            print(f"{chr(10) * found}{_describe(sweep, each)}, size = {largest}\n")
            print_rows(rows)
            found = True
    if not found:
        raise InputError(
            f"{sweep.name} has no affix counts for that setting. Run an affix learner, or check --setting."
        )
