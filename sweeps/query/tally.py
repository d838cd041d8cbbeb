"""Counts the settings, trials and errors of some sweeps, in queries whose number does not grow with theirs."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

from storage.views.connect import Views
from sweeps.query.rows import among

TRIALS_PER_PASS = 3_500_000
KEY_COUNT = 2**64


class Tally:
    def __init__(self, views: Views, names: Sequence[str]) -> None:
        self._views, self._is_ours = views, among("sweep", names)
        self._errors: dict[int, dict[str, list[Any]]] = {}

    @cached_property
    def settings(self) -> Counter[str]:
        query = f"SELECT sweep, count(*) FROM stored.settings WHERE {self._is_ours} GROUP BY ALL"
        return Counter(dict(self._views.sql(query).fetchall()))

    @cached_property
    def trials(self) -> dict[str, Counter[str]]:
        """By sweep and status. Keys are spread evenly, so passes over ranges of them keep the memory low."""
        sizes = f"SELECT count(*) FILTER ({self._is_ours}), count(*) FROM stored.uses"
        ((own_count, all_count),) = self._views.sql(sizes).fetchall()
        # Leaving out the outcomes of others pays only if they are many. IS TRUE keeps the join this way round.
        is_wanted = "(trial IN (SELECT trial FROM own)) IS TRUE" if own_count < all_count / 2 else "true"
        passes = 1 + own_count // TRIALS_PER_PASS
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for low, high in pairwise(KEY_COUNT * number // passes for number in range(passes + 1)):
            is_in_pass = f"trial BETWEEN {low}::UBIGINT AND {high - 1}::UBIGINT"
            query = f"""
                WITH own AS NOT MATERIALIZED (FROM stored.uses WHERE {is_in_pass} AND {self._is_ours}),
                     outcomes AS NOT MATERIALIZED (FROM stored.outcomes WHERE {is_in_pass} AND ({is_wanted}))
                SELECT sweep, status, count(*) FROM stored.progress('own', 'outcomes') GROUP BY ALL
            """
            for sweep, status, count in self._views.sql(query).fetchall():
                counts[sweep][status] += count
        return counts

    def errors(self, most: int) -> dict[str, list[Any]]:
        """The commonest of each sweep, as: trials, learner, error, items, least and greatest size, models, a model."""
        if most not in self._errors:
            query = f"""
                SELECT sweep, count(DISTINCT trial) AS trials, learner, error,
                       list_sort(list(DISTINCT label) FILTER (label NOT NULL)),
                       min(size), max(size), count(DISTINCT parameters), min(parameters)
                FROM stored.failures JOIN stored.uses USING (sweep, trial)
                WHERE {self._is_ours} GROUP BY sweep, learner, error
                QUALIFY row_number() OVER (PARTITION BY sweep ORDER BY trials DESC, error, learner) <= {most}
                ORDER BY trials DESC, error, learner
            """
            found = defaultdict(list)
            for sweep, *error in self._views.sql(query).fetchall():
                found[sweep].append(error)
            self._errors[most] = found
        return self._errors[most]
