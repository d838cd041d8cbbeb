"""Prints what a sweep found."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from learners.errors import InputError
from storage.views import identifier, literal
from sweeps.cli.tables import cell, print_rows
from sweeps.results import Results, Row
from sweeps.wording import plural

MAX_LISTED = 30
MAX_ORDERINGS = 8
MAX_DETAILED = 4
MAX_ERRORS = 10
GROUPING = ("learner", "corpus", "talkers", "scheme")


class Summary:
    def __init__(self, results: Results, sweep: str) -> None:
        self._results, self._sweep = results, sweep
        self._record = results.store.manifest.sweeps[sweep]

    def _rows(self, columns: str, view: str, rest: str = "") -> list[Row]:
        return self._results.rows(f"SELECT {columns} FROM {view} WHERE sweep = {literal(self._sweep)} {rest}")

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter({row["status"]: row["n"] for row in self._rows("status, count(*) AS n", "trials", "GROUP BY 1")})

    @cached_property
    def _setting_count(self) -> int:
        return self._rows("count(*) AS n", "settings")[0]["n"]

    @cached_property
    def _varying(self) -> list[str]:
        """The setting columns that tell this sweep's settings apart."""
        tests = [f"min({name}) <> max({name}) AS {name}" for name in map(identifier, self._record.columns)]
        return [name for name, varies in self._rows(", ".join(tests), "settings")[0].items() if varies]

    def _select(self, *columns: str) -> str:
        return ", ".join([*map(identifier, self._varying), *columns])

    def print_status(self) -> None:
        counts = ", ".join(f"{self.counts[status]:,} {status}" for status in ("done", "failed", "missing"))
        corpora = ", ".join(c["name"] + " (synthetic)" * c["synthetic"] for c in self._record.corpora)
        print(f"{cell(self._sweep)}: {plural(self._setting_count, 'setting')} on {cell(corpora)}. Trials: {counts}.")
        if self.counts["failed"]:
            print()
            rest = f"AND status = 'failed' GROUP BY ALL ORDER BY trials DESC, error LIMIT {MAX_ERRORS}"
            print_rows(self._rows("count(*) AS trials, learner, error", "trials", rest))
            print("\nThe `trials` view has every error. To try them again, run with --retry-failed.")
        if self.counts["missing"]:
            print("The sweep is unfinished. Unless it is running now, run it again to resume.")

    def print_result(self) -> None:
        self.print_status()
        if not self._rows("1", "stored.items", "LIMIT 1"):
            self._print_scores()
            return
        if self._setting_count > MAX_LISTED:
            self._print_shares()
        elif self._setting_count > 1:
            print()
            print_rows(
                _without_empty_columns(
                    self._rows(self._select("ordering, verdict, fits_findings"), "orders", "ORDER BY ALL")
                )
            )
        references = self._rows("*", "reference_settings", f"ORDER BY {self._select('setting')}")
        for reference in references[:MAX_DETAILED]:
            self._print_setting(reference)
        if len(references) > MAX_DETAILED:
            print("\nThe `onsets` view has the other settings.")

    def _print_scores(self) -> None:
        largest = "QUALIFY size = max(size) OVER (PARTITION BY setting)"
        rows = self._rows(
            self._select("setting, size, n, metric, mean"),
            "curves",
            f"{self._few_settings()} {largest} ORDER BY ALL",
        )
        by_setting: dict[str, Row] = {}
        for row in rows:
            metric, mean = row.pop("metric"), row.pop("mean")
            # A precision and a recall stand behind each F; the `curves` view has them.
            if not metric.endswith(("_precision", "_recall")):
                by_setting.setdefault(row.pop("setting"), row)[metric] = mean and round(mean, 4)
        if by_setting:
            columns = dict.fromkeys(name for row in by_setting.values() for name in row)
            scope = "" if self._setting_count <= 4 * MAX_LISTED else ", for the reference settings"
            print(f"\nMeans over the n largest samples{scope}:\n")
            print_rows(_without_empty_columns([columns | row for row in by_setting.values()]))

    def _few_settings(self) -> str:
        if self._setting_count <= 4 * MAX_LISTED:
            return ""
        return f"AND setting IN ({', '.join(literal(row['setting']) for row in self._rows('setting', 'reference_settings'))})"

    def _print_shares(self) -> None:
        groups = "".join(f"{name}, " for name in GROUPING if name in self._varying)
        verdicts = ", ".join(
            f"avg((verdict = '{verdict}')::INT) AS {verdict}"
            for verdict in ("holds", "tied", "unresolved", "reversed", "incomplete")
        )
        fits = "avg(fits_findings::INT) AS fits_findings"
        shares = self._rows(f"{groups}count(*) AS settings, {verdicts}, {fits}", "orders", "GROUP BY ALL ORDER BY ALL")
        print("\nShare of settings:\n")
        print_rows(_without_empty_columns([_percentages(row) for row in shares]))
        columns = f"coalesce(ordering, 'incomplete') AS ordering, count(*) AS settings, count(*) / {self._setting_count} AS share"
        census = self._rows(columns, "orders", "GROUP BY 1 ORDER BY 2 DESC, 1")
        print(f"\nThe commonest of {plural(len(census), 'ordering')}:\n")
        print_rows([_percentages(row) for row in census[:MAX_ORDERINGS]])

    def _print_setting(self, setting: Row) -> None:
        where = f"AND setting = {literal(setting['setting'])}"
        order = self._rows("*", "orders", where)[0]
        print(f"\n{'Reference setting' if self._setting_count > 1 else 'Setting'}: {self._describe(setting)}")
        print(
            f"Onset: the size at which mean {order['metric']} passes {order['threshold']:g} ({order['crossing']} crossing)\n"
        )
        rank = "CASE status WHEN 'early' THEN 0 WHEN 'crossed' THEN 1 ELSE 2 END"
        print_rows(
            self._rows(
                "item, status, round(onset, 1) AS onset, lower, upper",
                "onsets",
                f"{where} ORDER BY {rank}, 3, item",
            )
        )
        print(f"\nPredicted order: {cell(order['ordering'] or 'unknown, because values are missing')}")
        if order["verdict"]:
            print(f"Verdict on the expected order: {order['verdict']}")
        if order["fits_findings"] is not None:
            print(f"Fits the infant findings: {'yes' if order['fits_findings'] else 'no'}")

    def _describe(self, setting: Row) -> str:
        shown = [name for name in self._record.columns if setting[name] is not None]
        return ", ".join(f"{name} = {cell(setting[name])}" for name in shown)

    def print_parses(self, words: Sequence[str], setting: str | None) -> None:
        chosen = (
            self._rows("*", "settings", f"AND setting = {literal(setting)}")
            if setting
            else self._rows("*", "reference_settings", "ORDER BY ALL")
        )
        parses = self._results.parses(words, self._sweep)
        found = False
        for each in chosen:
            largest = self._rows("max(size) AS size", "scores", f"AND setting = {literal(each['setting'])}")[0]["size"]
            rows = (
                parses.filter(f"setting = {literal(each['setting'])} AND size = {largest or 0}")
                .aggregate("word, stem, affix, avg(probability) AS probability")
                .order("word, probability DESC, affix")
                .fetchall()
            )
            if rows:
                print(f"{chr(10) * found}{self._describe(each)}, size = {largest}\n")
                print_rows([dict(zip(("word", "stem", "affix", "probability"), row, strict=True)) for row in rows])
                found = True
        if not found:
            raise InputError(
                f"{self._sweep} has no affix counts for that setting. Run an affix learner, or check --setting."
            )


def _percentages(row: Row) -> Row:
    return {name: f"{value:6.1%}" if isinstance(value, float) else value for name, value in row.items()}


def _without_empty_columns(rows: list[Row]) -> list[dict[str, Any]]:
    used = {name for row in rows for name, value in row.items() if value is not None}
    return [{name: value for name, value in row.items() if name in used} for row in rows]
