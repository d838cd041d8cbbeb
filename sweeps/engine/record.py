"""A plan as the store records it: what the sweep's views are to show."""

import json
import time
from shlex import quote
from typing import Any

import numpy as np
import pyarrow as pa

from learners.data.ragged import offsets_of
from storage.corpora.corpus import Corpus
from storage.corpora.variants import option_columns
from storage.keys import key_of
from storage.store.manifest import Parameter, SweepRecord
from storage.store.schemas import COLUMN_TYPES, FIT_SETTINGS, ITEMS, SETTINGS, USES
from storage.store.writer import Writer
from storage.upkeep.history import are_related
from sweeps.engine.worker.software import versions
from sweeps.models.columns import DATA_COLUMNS, all_parameters, fit_tables
from sweeps.plan.plan import FitSetting, Plan


def define(plan: Plan, asked_key: int, references: list[int], writer: Writer) -> str | None:
    """Makes the sweep's name mean this plan. Returns what the user should know of it, if anything.

    `asked_key` is that of the plan as the spec gave it, before the store had a say in its keys.
    """
    name, record = plan.spec.name, _sweep_record(plan, asked_key, references)
    previous = writer.manifest.sweeps.get(name)
    if previous and previous.files and previous.layout_key == record.layout_key:
        if record.origin and previous.origin != record.origin:  # the spec has moved
            previous.origin = record.origin
            writer.publish()
        return None
    if previous and previous.key == record.key:
        record.started = previous.started
    tables = {table.id: (table.name, table.columns) for table in fit_tables(plan.learners)}
    writer.define(name, record, _sweep_tables(plan, references), tables)
    if previous is None or previous.key == record.key:
        return None
    if not are_related(previous, record):
        return (
            f'Replaced an unrelated sweep "{name}". To have both, run: '
            f"sweeps restore {quote(name)} --as {quote(name + '-earlier')}"
        )
    changed = [key for key in previous.spec | record.spec if previous.spec.get(key) != record.spec.get(key)]
    what = ", ".join(changed) or "the contents of its corpus or learner"
    return f'Replaced the earlier "{name}", which differed in: {what}. `sweeps restore` brings it back.'


def _sweep_record(plan: Plan, asked_key: int, references: list[int]) -> SweepRecord:
    learners = {f"learner {learner.name}": str(learner.version) for learner in plan.learners}
    return SweepRecord(
        key=f"{asked_key:016x}",
        layout_key=f"{key_of(plan.key, references):016x}",
        origin=plan.spec.origin,
        spec=plan.spec.written,
        corpora=[_corpus_record(corpus) for corpus in plan.spec.corpora],
        learner_files=_learner_files(plan),
        columns=DATA_COLUMNS,
        parameters=_parameters(plan),
        weights={model.learner.name: [weight.name for weight in model.weights] for model in plan.models},
        learners={learner.name: learner.summary() for learner in plan.learners},
        fit_tables=[table.id for table in fit_tables(plan.learners)],
        versions=versions() | learners,
        started=time.time(),
    )


def _parameters(plan: Plan) -> list[Parameter]:
    return all_parameters(dict.fromkeys(model.learners for model in plan.models))


def _learner_files(plan: Plan) -> dict[str, str]:
    """The text of each of the user's files, and of the modules that it imports."""
    texts = {}
    for name, code in plan.spec.finder.files.items():
        texts[name] = code.source.text
        for module, path in code.mentions.own_modules.items():
            texts[f"{name}: import {module}"] = code.imports.content(path).decode(errors="replace")
    return texts


def _corpus_record(corpus: Corpus) -> dict[str, Any]:
    return corpus.credit._asdict() | {
        "name": corpus.name,
        **option_columns(corpus.options),
        "hash": f"{corpus.key:016x}",
        "unit": corpus.example.unit,
        "phones": corpus.example.alphabet.symbols,
        "dimensions": getattr(corpus.example, "dimensions", ()),
        "notes": corpus.account.summary(),
    }


def _sweep_tables(plan: Plan, references: list[int]) -> dict[str, pa.Table]:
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
        each.data_columns
        | {parameter.stored_as: value for parameter, value in each.model.parameters.items()}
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
    kinds = DATA_COLUMNS | {each.stored_as: each.kind for each in _parameters(plan) if each.kind != "weight"}
    columns = pa.schema({name: COLUMN_TYPES[kind] for name, kind in kinds.items()})
    return pa.Table.from_pylist(rows, pa.unify_schemas([FIT_SETTINGS, columns]))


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
    for column in dict.fromkeys(each.stored_as for each in _parameters(plan) if each.kind == "weight"):
        values = np.concatenate([_weight(each, column) for each in everyone])
        table = table.append_column(column, pa.array(values, from_pandas=True))
    return table


def _weight(fit_setting: FitSetting, column: str) -> Any:
    columns = [weight.stored_as for weight in fit_setting.model.weights]
    if column not in columns:
        return np.full(len(fit_setting.weights), np.nan)
    return fit_setting.weights[:, columns.index(column)]


def _uses(sweep: str, fit_setting: FitSetting) -> pa.Table:
    samples, model = fit_setting.samples, fit_setting.model
    places = {
        "fraction": [each.size.fraction for each in samples],
        "size": [each.size.size for each in samples],
        "replicate": [each.number for each in samples],
    }
    parts = []
    for step, trials in zip(model.steps, fit_setting.trial_keys_by_stage, strict=True):
        # Where two stages make a table of one name, the setting shows the later one's.
        later = {table for learner in model.learners[len(step.stages) :] for table in learner.tables}
        constants = {
            "sweep": sweep,
            "_fit_setting": fit_setting.key,
            "is_front_end": step is not model,
            "learner": step.learner.name,
            "parameters": json.dumps(step.values, ensure_ascii=False),
            "tables": [name for name in step.learner.tables if name not in later],
        }
        columns = {name: [value] * len(samples) for name, value in constants.items()}
        parts.append(pa.table(columns | places | {"trial": trials}, USES))
    return pa.concat_tables(parts)
