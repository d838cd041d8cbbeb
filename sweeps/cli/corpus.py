"""Commands that take a corpus: how it is read, and one segmentation of it."""

import inspect
import json
import sys
from collections.abc import Callable, Mapping
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from learners.errors import InputError
from storage.corpora.reading import OPTIONS, Kind
from storage.corpora.variants import INPUTS, TALKERS
from storage.paths import user_path
from sweeps.wording import printable

if TYPE_CHECKING:
    from storage.corpora.corpus import Corpus
    from sweeps.spec.inputs.tables import DataTable

app = typer.Typer()
CorpusName = Annotated[str, Argument(metavar="CORPUS", help="A name from `sweeps list`, or a file, folder or zip.")]
Seed = Annotated[int, Option(min=0, help="For noise, and for whatever else is drawn at random.")]

_COLUMN_TYPES = {"str": str, "float": float}
_REPEATABLE = (Kind.SYMBOLS, Kind.NAMES, Kind.PATHS)
_TYPES: dict[Kind, Any] = {Kind.FLAG: bool, Kind.MONTHS: float} | dict.fromkeys(_REPEATABLE, list[str])


def _parameter(key: str, value_type: Any, help: str) -> inspect.Parameter:
    annotation = Annotated[value_type | None, Option(help=help)]
    return inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _reading_parameters() -> list[inspect.Parameter]:
    parameters = []
    for key, option in OPTIONS.items():
        help = f"One of {', '.join(option.choices)}. {option.help}" if option.choices else option.help
        if option.kind in _REPEATABLE:
            help += " May be repeated."
        parameters.append(_parameter(key, _TYPES.get(option.kind, str), help))
    parameters.append(_parameter("talkers", str, f"One of {', '.join(TALKERS)}, for the built-in English vowels."))
    for key, swept in INPUTS.items():
        if key not in OPTIONS:
            help = f"One of {', '.join(swept.choices)}. {swept.help}" if swept.choices else swept.help
            parameters.append(_parameter(key, list[str] if key == "rules" else _COLUMN_TYPES[swept.kind], help))
    return [
        *parameters,
        _parameter("onsets", str, 'The clusters that may begin a syllable, as in "p t pr". Default: those of words.'),
        _parameter("transform_set", list[str], "A field of the transform, as in strength=2. May be repeated."),
    ]


def _with_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the keys of [data] as options, gathered in its argument `keys`."""
    added = _reading_parameters()

    @wraps(command)
    def gathering(**arguments: Any) -> None:
        keys = {}
        for parameter in added:
            key, value = parameter.name, arguments.pop(parameter.name)
            if value not in (None, []):
                keys[key] = " ".join(value) if key in OPTIONS and OPTIONS[key].kind is Kind.SYMBOLS else value
        command(keys=keys, **arguments)

    parameters = [each for each in inspect.signature(command).parameters.values() if each.name != "keys"] + added
    gathering.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    gathering.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return gathering


def _table_of(names: list[str], keys: dict[str, Any]) -> "DataTable":
    """The options as a [data] table would give them."""
    from sweeps.models.plugins import Finder
    from sweeps.spec.expectations import Expect
    from sweeps.spec.inputs.tables import read_tables
    from sweeps.validation import check_plain

    if settings := keys.pop("transform_set", None):
        if "transform" not in keys:
            raise InputError("--transform-set needs --transform. Add it.")
        keys["transform"] = _learner_table(keys["transform"], settings)
    check_plain(keys)
    (table,) = read_tables({"corpus": names} | keys, "", Finder(Path()), {}, Expect())
    if len(table.transforms) > 1:
        raise InputError("Give each field of the transform one value. For several, run a sweep.")
    return table


@app.command()
@_with_reading_options
def corpus(
    name: CorpusName,
    keys: dict[str, Any],
    everything: Annotated[bool, Option("--all", help="List every utterance, skipped line and unknown word.")] = False,
    seed: Seed = 1,
) -> None:
    """Show how a corpus is read, and how it is heard."""
    from storage.corpora.population import Population
    from sweeps.cli.printing.corpus_facts import print_corpus
    from sweeps.plan.rehearsal import Rehearsal
    from sweeps.spec.inputs.shelf import Shelf
    from sweeps.spec.inputs.variants import variants_of

    for number, variant in enumerate(variants_of([_table_of([name], keys)], Shelf(Path()))):
        heard = Rehearsal(seed).hear(variant, variant.transforms_for())
        held_out = Population.of(variant.corpus, variant.values["held_out"]).held_out_count
        if number:
            print()
        print_corpus(variant.corpus, everything, heard.data, heard.notes, held_out)


@app.command()
@_with_reading_options
def segment(
    name: CorpusName,
    keys: dict[str, Any],
    learner: Annotated[str, Option(help="A segmenter's name, or your own Python file.")],
    settings: Annotated[list[str] | None, Option("--set", help="A parameter, as in d=1.64. May be repeated.")] = None,
    train: Annotated[str | None, Option(help="Learn from this corpus instead, and only segment CORPUS.")] = None,
    seed: Seed = 1,
    output: Annotated[str | None, Option(metavar="PATH", help="Default: standard output.")] = None,
) -> None:
    """Segment a corpus once, a line out for each line in."""
    from storage.export import replacing
    from sweeps.engine.segmenting import corpora_to_segment, segmented_lines, segmenter_of

    segmenter = segmenter_of(_learner_table(learner, settings or []))
    names = [name, train] if train else [name]
    table = _table_of(names, keys)
    target = user_path(output) if output else None
    read = [*names, *table.data.unswept_reading.dictionary, *table.data.confusions]
    read += [file.name for file in segmenter.files.values()]
    if target and any(target.resolve() == user_path(each).resolve() for each in read):
        raise InputError(f"{output} is the corpus itself, or another file that is read. Give --output another name.")
    variant, corpus, training = corpora_to_segment(table, name, train)
    lines, scores = segmented_lines(segmenter, variant, corpus, training, seed)
    text = "".join(f"{line}\n" for line in lines)
    if target:
        with replacing(target) as partial:
            partial.write_text(text, encoding="utf-8")
    else:
        sys.stdout.write(text)
    _print_remarks(corpus, training, scores)


def _learner_table(learner: str, settings: list[str]) -> dict[str, Any]:
    """The learner as a table of [[learners]] would give it."""
    table: dict[str, Any] = {"file" if learner.endswith(".py") else "name": learner}
    for setting in settings:
        key, equals, value = setting.partition("=")
        if not equals:
            raise InputError(f'--set: "{setting}" has no value. Write it as in d=1.64.')
        try:
            table[key] = json.loads(value.lower())
        except (ValueError, RecursionError):
            table[key] = value
    return table


def _print_remarks(corpus: "Corpus", training: "Corpus | None", scores: Mapping[str, float | None]) -> None:
    remarks = corpus.account.summary()
    if training:
        remarks += [f"{training.name}: {remark}" for remark in training.account.summary()]
    shown = [f"{metric} {value:.4f}" for metric, value in scores.items() if metric.endswith("_f") and value is not None]
    if shown:
        remarks.append(f"Against the corpus's own words: {', '.join(shown)}")
    for remark in remarks:
        print(printable(remark), file=sys.stderr)
