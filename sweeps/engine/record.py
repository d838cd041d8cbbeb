"""A plan as the store records it: what the sweep's views are to show."""

import json
import platform
import time
from importlib.metadata import version
from typing import Any

import numpy as np
import pyarrow as pa

from learners.data.ragged import offsets_of
from storage.corpora.corpus import Corpus
from storage.keys import key_of
from storage.store.manifest import SweepRecord
from storage.store.schemas import COLUMN_TYPES, FIT_SETTINGS, ITEMS, SETTINGS, USES
from sweeps._version import __version__
from sweeps.models.columns import fit_tables, setting_columns
from sweeps.plan.plan import FitSetting, Plan

PACKAGES = ("duckdb", "numba", "numpy", "pyarrow", "ray", "scipy")


def sweep_record(plan: Plan) -> SweepRecord:
    software = {"acquisition-sweeps": __version__, "python": platform.python_version()}
    learners = {f"learner {learner.name}": str(learner.version) for learner in plan.learners}
    # The first analysis key of each fit setting stands for its trials, items and expectations.
    contents = [(each.key, int(each.analysis_keys[0])) for each in plan.fit_settings]
    return SweepRecord(
        key=f"{key_of(plan.spec.written, contents):016x}",
        spec=plan.spec.written,
        corpora=[_corpus_record(corpus) for corpus in plan.spec.corpora],
        learner_files={name: file.text for name, file in plan.spec.files.items()},
        columns=setting_columns(plan.learners),
        weights={learner.name: learner.weight_names() for learner in plan.learners},
        learners={learner.name: learner.summary() for learner in plan.learners},
        fit_tables=[table.id for table in fit_tables(plan.learners)],
        versions=software | {name: version(name) for name in PACKAGES} | learners,
        started=time.time(),
    )


def _corpus_record(corpus: Corpus) -> dict[str, Any]:
    return corpus.credit._asdict() | {
        "name": corpus.name,
        "talkers": corpus.talkers,
        "hash": f"{corpus.key:016x}",
        "unit": corpus.example.unit,
        "phones": corpus.example.alphabet.symbols,
        "dimensions": getattr(corpus.example, "dimensions", ()),
        "notes": corpus.account.summary(),
    }


def sweep_tables(plan: Plan, references: list[int]) -> dict[str, pa.Table]:
    sweep = plan.spec.name
    items = [
        {"sweep": sweep, "key": key_of(item), "item": label, "position": position}
        for position, (label, item) in enumerate(plan.spec.items.items(), 1)
    ]
    return {
        "fit_settings": _fit_settings(plan),
        "settings": _settings(plan, references),
        "uses": pa.concat_tables(_uses(sweep, each) for each in plan.fit_settings),
        "items": pa.Table.from_pylist(items, ITEMS),
    }


def _fit_settings(plan: Plan) -> pa.Table:
    expect = plan.spec.expect
    rows: list[dict[str, Any]] = [
        each.columns
        | {
            "sweep": plan.spec.name,
            "_fit_setting": each.key,
            "_sizes": each.sizes,
            "_metric": each.metric,
            "_threshold": expect.threshold,
            "_crossing": expect.crossing,
            "_expects_order": bool(expect.order and each.metric),
        }
        for each in plan.fit_settings
    ]
    used = {name for row in rows for name in row}
    columns = {name: COLUMN_TYPES[kind] for name, kind in setting_columns(plan.learners).items() if name in used}
    return pa.Table.from_pylist(rows, pa.unify_schemas([FIT_SETTINGS, pa.schema(columns)]))


def _settings(plan: Plan, references: list[int]) -> pa.Table:
    everyone = plan.fit_settings
    counts = [len(each.weights) for each in everyone]
    keys = np.concatenate([each.setting_keys() for each in everyone])
    weights = pa.ListArray.from_arrays(
        offsets_of(np.repeat([each.weights.shape[1] for each in everyone], counts)),
        np.concatenate([each.weights.ravel() for each in everyone]),
    )
    table = pa.table(
        {
            "sweep": pa.repeat(plan.spec.name, len(keys)),
            "_fit_setting": np.repeat(np.array([each.key for each in everyone], np.uint64), counts),
            "_setting": keys,
            "_point": np.concatenate([each.point_keys() for each in everyone]),
            "_analysis": np.concatenate([each.analysis_keys for each in everyone]),
            "_is_reference": np.isin(keys, np.array(references, np.uint64)),
            "_design_row": np.concatenate([each.design_rows for each in everyone]),
            "_weights": weights,
        },
        SETTINGS,
    )
    for name in dict.fromkeys(name for learner in plan.learners for name in learner.weight_names()):
        values = np.concatenate([_weight(each, name) for each in everyone])
        table = table.append_column(name, pa.array(values, from_pandas=True))
    return table


def _weight(fit_setting: FitSetting, name: str) -> Any:
    names = fit_setting.model.learner.weight_names()
    return fit_setting.weights[:, names.index(name)] if name in names else np.full(len(fit_setting.weights), np.nan)


def _uses(sweep: str, fit_setting: FitSetting) -> pa.Table:
    samples, own = fit_setting.samples, fit_setting.model
    places = {
        "fraction": [each.size.fraction for each in samples],
        "size": [each.size.size for each in samples],
        "replicate": [each.number for each in samples],
    }
    parts = []
    for stage, trials in zip(own.stages, fit_setting.stages, strict=True):
        constants = {
            "sweep": sweep,
            "_fit_setting": fit_setting.key,
            "is_front_end": stage is not own,
            "learner": stage.learner.name,
            "parameters": json.dumps(stage.parameters, ensure_ascii=False),
            "tables": [name for name in stage.learner.tables if stage is own or name not in own.learner.tables],
        }
        columns = {name: [value] * len(samples) for name, value in constants.items()}
        parts.append(pa.table(columns | places | {"trial": trials}, USES))
    return pa.concat_tables(parts)
