"""Have the samplers' chains converged? Any learner or front end that measures `r_hat` is asked."""

import json
from collections.abc import Iterator

from sweeps.query.rows import Row
from sweeps.query.stored_sweep import StoredSweep
from sweeps.wording import assignments

HIGH_R_HAT = 1.1  # Gelman et al. (2013)
R_HATS = "stored.uses JOIN (SELECT trial, value AS r_hat FROM stored.measurements WHERE metric = 'r_hat') USING (trial)"


def may_have_r_hat(sweep: StoredSweep) -> bool:
    tables = sweep.store.manifest.fit_tables
    return bool(sweep.record.learner_files) or any(tables[each][0] == "traces" for each in sweep.record.fit_tables)


def unmixed(sweep: StoredSweep) -> Iterator[Row]:
    """Each sampler, the worst first, with its number of fits, those whose R-hat is high, and the highest."""
    if not may_have_r_hat(sweep):
        return
    counts = f"count(DISTINCT trial) AS fits, count(DISTINCT trial) FILTER (r_hat > {HIGH_R_HAT}) AS high"
    rest = "AND r_hat NOT NULL GROUP BY ALL ORDER BY highest DESC, learner, parameters"
    rows = sweep.answer(sweep.query(f"learner, parameters, {counts}, max(r_hat) AS highest", R_HATS, rest))
    values = [json.loads(row["parameters"]) for row in rows]
    seen: dict[tuple[str, str], set] = {}
    for row, own in zip(rows, values, strict=True):
        for name, value in own.items():
            seen.setdefault((row["learner"], name), set()).add(value)
    for row, own in zip(rows, values, strict=True):
        telling = assignments({name: value for name, value in own.items() if len(seen[row["learner"], name]) > 1})
        yield row | {"name": f"{row['learner']} with {telling}" if telling else row["learner"]}
