"""Choosing settings first changes no result."""

import json
from collections import Counter

import pyarrow.compute as pc
import pytest

from storage.views import connect
from storage.views.derived import KEY

REFERENCES = "reference_settings"
FEW = "(SELECT * FROM orders WHERE sweep = 'grid' ORDER BY setting LIMIT 2)"

NARROWED = [
    "FROM scores WHERE w_mono = -20 AND value > 0.5",
    f"FROM curves SEMI JOIN {REFERENCES} USING (sweep, setting) WHERE metric = 'score'",
    f"FROM affix_counts JOIN {FEW} USING (setting) WHERE n > 20",
    f"FROM peripheral_affixes WHERE setting IN (SELECT setting FROM {REFERENCES})",
    f"FROM lexicons AS l, {FEW} AS f WHERE l.setting = f.setting AND tokens > 9",
    f"FROM parses('b æ b z') NATURAL JOIN (SELECT sweep, setting FROM {FEW})",
    f"FROM {FEW} AS f LEFT JOIN curves AS c ON c.setting = f.setting AND mean > 1e9 WHERE c.w_mono IS NULL",
    f"FROM {FEW} AS f ANTI JOIN scores AS s ON s.setting = f.setting AND value < 0",
    f"FROM curves RIGHT JOIN {FEW} USING (setting)",
    f"FROM curves LEFT JOIN {REFERENCES} AS r USING (sweep, setting) WHERE r.seed IS NULL",
    "FROM curves AS c JOIN onsets AS o USING (sweep, setting, item) WHERE status = 'crossed' AND size = upper",
    "FROM curves AS a JOIN curves AS b USING (size, item, metric) WHERE a.w_mono = -5 AND b.w_mono = a.w_mono - 4",
    "FROM curves WHERE setting IN (SELECT setting FROM scores WHERE value = 0.25)",
    f"FROM scores AS s WHERE EXISTS (FROM {REFERENCES} AS r WHERE r.setting = s.setting)",
    f"SELECT setting, (SELECT max(value) FROM scores AS s WHERE s.setting = f.setting) FROM {FEW} AS f",
    f"FROM {FEW} AS f, LATERAL (SELECT max(mean) FROM curves WHERE setting = f.setting)",
    f"WITH c AS (SELECT setting, max(mean) FROM curves GROUP BY ALL) FROM c JOIN {FEW} USING (setting)",
    f"WITH curves AS (FROM curves WHERE n > 1), f(id) AS (SELECT setting FROM {FEW}) FROM curves, f WHERE setting = id",
    "FROM scores JOIN (SELECT setting FROM curves GROUP BY ALL HAVING min(n) = 0) USING (setting)",
    "SELECT max(value) FROM scores WHERE w0 = 2 UNION ALL SELECT max(mean) FROM main.Curves WHERE seed = 2",
]
# In each, a condition seems to pick settings, but the others count too.
TRAPS = [
    "FROM people WHERE user = 'a'",
    f"FROM curves AS c ANTI JOIN {REFERENCES} AS r ON r.setting = c.setting AND mean > 0.5",
    "FROM curves AS c LEFT JOIN onsets AS o ON o.setting = c.setting AND size = upper WHERE o.seed IS NULL",
    "FROM (VALUES (0.25)) AS t(value) LEFT JOIN scores USING (value) WHERE seed IS NULL",
    f"FROM curves FULL JOIN {FEW} AS f USING (setting) WHERE curves.seed IS NULL",
    "FROM curves WHERE w_mono = -5 OR mean > 0.99",
    "FROM (SELECT setting, rank() OVER (ORDER BY setting) FROM curves) WHERE setting > '8'",
    "FROM (FROM curves ORDER BY ALL LIMIT 50) WHERE w_mono = -28",
    "FROM (SELECT DISTINCT ON (item) item, setting FROM curves ORDER BY setting) WHERE setting > '8'",
    "FROM (SELECT seed, count(*) FROM curves GROUP BY ROLLUP (seed)) WHERE seed IS NULL",
    "FROM (SELECT n AS seed, * FROM curves) WHERE seed = 2",
    "FROM (SELECT * REPLACE (n AS seed) FROM curves) WHERE seed = 2",
    "FROM (SELECT n AS seed FROM curves) WHERE seed = 2",
    "FROM curves AS c(learner) WHERE learner = 'grid'",
    "FROM curves AS c WHERE c::VARCHAR LIKE '%ragged%'",
    "FROM curves WHERE greatest(*COLUMNS('^(seed|n)$')) = 2",
    "FROM curves, (SELECT count(*) FROM scores WHERE seed = 99) WHERE n = 0",
    "WITH curves AS (FROM curves WHERE n = 0) FROM query_table('curves'), scores WHERE scores.w0 = 2 AND value > 0.9",
    f"SELECT (SELECT count(*) FROM scores WHERE seed = curves.seed) FROM {FEW} AS curves",
    f"SELECT (SELECT count(*) FROM curves WHERE n = seed + 1) FROM {FEW} AS f",
]


def contents(relation):
    """Without the columns that are empty here, for speed. A sum may be taken in another order, and so is rounded."""
    table = relation.to_arrow_table()
    columns = [
        (pc.round(column, 9) if column.type == "double" else column).to_pylist()
        for column in table.columns
        if column.null_count < len(column)
    ]
    return table.schema, Counter(map(repr, zip(*columns, strict=True)))


@pytest.mark.parametrize("query", NARROWED + TRAPS)
def test_the_rows_are_those_of_the_query_as_it_was_written(mixed, query, monkeypatch):
    monkeypatch.setattr(connect, "FEW_TRIALS_BYTES", 0)
    relation = mixed.sql(query)
    schema, rows = contents(mixed.snapshot().connection.table_function("query", [query]))
    assert contents(relation) == (schema, rows)
    assert query in TRAPS or (rows and KEY in relation.sql_query())


@pytest.mark.parametrize(
    "choice",
    [
        "WHERE setting IN (FROM ids ORDER BY random() LIMIT 3)",
        "SEMI JOIN ids TABLESAMPLE (3 ROWS) USING (setting)",
        "SEMI JOIN (FROM ids USING SAMPLE 3) USING (setting)",
        "JOIN drawn USING (setting) WHERE setting IN (FROM drawn)",
    ],
)
def test_a_random_choice_is_made_once(mixed, choice):
    tables = "WITH ids AS (SELECT DISTINCT setting FROM settings), drawn AS (FROM ids ORDER BY random() LIMIT 3)"
    assert mixed.sql(f"{tables} SELECT count(DISTINCT setting) FROM scores {choice}").fetchall() == [(3,)]


@pytest.mark.parametrize("view", ["scores", "curves", "affix_counts", "lexicons", "peripheral_affixes", "parses('a')"])
def test_settings_are_never_held_in_memory_once_for_each_trial(mixed, view):
    def held(step):
        """The sides of joins that are not streamed."""
        if step["name"].strip() == "HASH_JOIN":
            yield json.dumps(step["children"][1])
        for child in step["children"]:
            yield from held(child)

    ((_, plan),) = mixed.snapshot().connection.execute(f"EXPLAIN (FORMAT json) FROM {view}").fetchall()
    with_settings = [side for side in held(json.loads(plan)[0]) if '"_point"' in side]
    assert with_settings
    assert not any('"replicate"' in side for side in with_settings)
