"""The learners and transforms of a sweep in sentences: what each is, and each value that it ran with."""

import json
import re
from collections.abc import Iterator
from typing import Any

from learners.registry import LEARNERS
from storage.store.manifest import Description, SweepRecord
from storage.views.names import PREFIX, identifier, literal
from sweeps.provenance.learners import descriptions_of, file_of, is_built_in, learner_named
from sweeps.provenance.values import exact, in_words
from sweeps.provenance.written import Table, lowered
from sweeps.query.stored_sweep import StoredSweep
from sweeps.spec.axes import as_list
from sweeps.spec.designs import Design
from sweeps.wording import listed, listed_few

MAX_NAMED_VALUES = 8

# What a reader should know of a built-in learner, or of one value of a parameter, beyond its summary.
_REMARKS = {
    "adaptor": "Its grammars U-T-Phon, U-X-T-X-Phon, U-X-T-X-X-Phon and phonotactic are reconstructions of those of "
    "Breiss et al. (2025).",
    "jpsd": "It is a reconstruction, with a stop term and damping tuned to the scores of Breiss et al. (2025).",
    "puddle": "Its options are those of wordseg (Bernard et al. 2020).",
    "tp": "It uses transitional probabilities (Saffran, Aslin & Newport 1996), with the options of wordseg "
    "(Bernard et al. 2020).",
}
_SOURCES = {("preset", "wordseg"): "Bernard et al. 2020", ("inference", "particles"): "Sanborn et al. 2010"}


class Models:
    def __init__(self, sweep: StoredSweep) -> None:
        self._record = record = sweep.record
        self._descriptions = descriptions_of(record)
        self._stored = {
            name: _stored_values(sweep, name) for name in record.learners if name not in record.descriptions
        }
        for name, values in self._stored.items():
            self._descriptions[name] = _as_stored(record, name, self._descriptions[name], values)

    def introduction(self, name: str) -> Iterator[str]:
        description, record = self._descriptions[name], self._record
        origin = f"version {description.version}"
        if not is_built_in(record, name):
            source = file_of(record, name) or f"the package {description.source or 'that provides it'}"
            origin = f"our own, from {source}, {origin}"
        yield f"The {'learner' if name in record.learners else 'transform'} {name} ({origin}) {_predicate(description)}"
        if is_built_in(record, name) and name in _REMARKS:
            yield _REMARKS[name]
        if entries := [f"{key} ({self._about(name, key)})" for key in description.parameters]:
            yield f"Its parameter{'s are' if len(entries) > 1 else ' is'} {listed(entries)}."

    def _about(self, name: str, key: str) -> str:
        defaults, meaning = self._descriptions[name].defaults, _unstopped(self._descriptions[name].parameters[key])
        if key not in defaults:
            values = listed_few(sorted(map(exact, self._stored[name][key])), MAX_NAMED_VALUES)
            default = f"its default was not recorded, and its trials had {values}"
        else:
            default = (
                "" if defaults[key] is None and "default" in meaning.lower() else f"default {exact(defaults[key])}"
            )
        return "; ".join(filter(None, [meaning, default]))

    def run(self, table: Table) -> Iterator[str]:
        """One table of [[learners]], and then the front ends in it."""
        label = self._own_keys(table).get("label")
        opening = f"For the model “{label}”, we ran" if label else "We ran"
        yield from self._sentences(opening, table)

    def transform(self, choice: Any) -> Iterator[str]:
        table = {"file" if choice.endswith(".py") else "name": choice} if isinstance(choice, str) else lowered(choice)
        yield from self._sentences("The corpus passed through", table)

    def _parameter_keys(self, name: str, table: Table) -> dict[str, str]:
        """The key under which the table would give each parameter."""
        return {
            parameter: prefixed
            if (prefixed := PREFIX + parameter.lower()) in table or parameter == "file"
            else parameter.lower()
            for parameter in self._descriptions[name].parameters
        }

    def _own_keys(self, table: Table) -> Table:
        name = learner_named(self._record, table)
        taken = self._parameter_keys(name, table).values() if name else ()
        return {key: value for key, value in table.items() if key not in taken}

    def _sentences(self, opening: str, table: Table) -> Iterator[str]:
        if not (name := learner_named(self._record, table)):  # `where` has cut all its points
            return
        keys, given, front_ends = self._parameter_keys(name, table), [], []
        for parameter, key in keys.items():
            if key in table and parameter == self._descriptions[name].front_end:
                choices = [lowered(each) if isinstance(each, dict) else {"name": each} for each in as_list(table[key])]
                names = [learner_named(self._record, each) or exact(each.get("name")) for each in choices]
                given.append(f"{parameter} from {listed(list(dict.fromkeys(names)))}")
                front_ends += choices
            elif key in table:
                given.append(f"{parameter} = {in_words(table[key])}{self._source(name, parameter, table[key])}")
        if len(given) < len(keys):
            given.append("the defaults otherwise" if given else "its defaults")
        yield f"{opening} {name}" + (f" with {'; '.join(given)}." if given else ".")
        yield from _arrangement(self._own_keys(table))
        for front_end in front_ends:
            yield from self._sentences(f"As a front end of {name}, we ran", front_end)

    def _source(self, name: str, parameter: str, given: Any) -> str:
        keys = [(parameter, str(value).lower()) for value in as_list(given)] if is_built_in(self._record, name) else []
        return "".join(
            f" ({value}: {_SOURCES[parameter, value]})" for parameter, value in keys if (parameter, value) in _SOURCES
        )


def _stored_values(sweep: StoredSweep, name: str) -> dict[str, set]:
    """Each parameter's values in the learner's trials and settings."""
    of_front_ends = {each.name for each in sweep.record.parameters if each.front_end}
    values: dict[str, set] = {}
    for row in sweep.rows("DISTINCT parameters", "stored.uses", f"AND learner = {literal(name)}"):
        for key, value in json.loads(row["parameters"]).items():
            if key not in of_front_ends:
                values.setdefault(key, set()).add(value)
    for key in sweep.record.weights.get(name, ()):
        column = identifier(sweep.column_of(key, "weight"))
        rows = sweep.rows(f"DISTINCT {column} AS value", "settings", f"AND learner = {literal(name)}")
        values[key] = {row["value"] for row in rows}
    return values


def _as_stored(record: SweepRecord, name: str, today: Description, values: dict[str, set]) -> Description:
    """Without a description in the record, the stored values show which parameters there were, and most defaults."""
    written, defaults = json.dumps(record.spec, ensure_ascii=False).lower(), {}
    for key, found in values.items():
        if len(found) == 1 and f'{key.lower()}":' not in written:
            defaults[key] = next(iter(found))
        elif key in today.defaults and (today.defaults[key] in found or today.version == str(LEARNERS[name].version)):
            defaults[key] = today.defaults[key]
    meanings = {key: today.parameters.get(key, "") for key in [*today.parameters, *values] if key in values}
    return today.model_copy(update={"defaults": defaults, "parameters": meanings})


def _arrangement(own: Table) -> Iterator[str]:
    if design := lowered(own.get("design") or {}):
        yield (
            f"Its real ranges were sampled by a Saltelli design (Saltelli et al. 2010) on {design['sobol']} Sobol "
            f"points, with the seed {design.get('seed', Design.model_fields['seed'].default)}."
        )
    yield from side_by_side(own)
    if own.get("where"):
        yield f"Only the points with {own['where']} were kept."
    if own.get("timeout"):
        yield f"A trial was allowed {exact(own['timeout'])} seconds."


def side_by_side(table: Table) -> Iterator[str]:
    if groups := table.get("together"):
        for group in groups if isinstance(groups[0], list) else [groups]:
            yield f"The values of {listed(group)} varied side by side, in that order."


def _unstopped(meaning: str) -> str:
    """Without its capital and its full stop, to stand in a sentence."""
    return re.sub(r"^[A-Z](?=[a-z]*[ ,;]|[a-z]+$)(?!ibbs)", lambda first: first[0].lower(), meaning).rstrip(".")


def _predicate(description: Description) -> str:
    """A summary is usually a predicate, such as "Finds affixes", or a noun phrase."""
    summary = description.summary.strip().rstrip(".")
    if not summary:
        return "has no description."
    if re.match(r"(An?|The) ", summary):
        return f"is {_unstopped(summary)}."
    is_verb = description.source is None and re.match(r"[A-Z][a-z]+s ", summary)
    return f"{_unstopped(summary)}." if is_verb else f"is described as: “{summary}.”"
