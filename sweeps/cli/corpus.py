"""Commands that take a corpus: how it is read, and one segmentation of it."""

import inspect
import json
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from learners.errors import InputError

if TYPE_CHECKING:
    from storage.corpora.corpus import Corpus

app = typer.Typer()
CorpusName = Annotated[str, Argument(metavar="CORPUS", help="A name from `sweeps list`, or a file, folder or zip.")]

_READING_OPTIONS: dict[str, tuple[Any, str]] = {
    "format": (str, "text, tagged, prepared, table or chat. Default: what the file shows."),
    "notation": (str, "ipa (or any one-character alphabet), arpabet, klattese, spelling or letters."),
    "phones": (str, 'Phones of several characters, as in "tʃ aɪ".'),
    "vowels": (str, 'As in "a e i o u".'),
    "suffix_mark": (str, "The character before a suffix."),
    "ignore": (str, 'Marks to drop, as in ". +".'),
    "word_separator": (str, "What stands between words, if not white space."),
    "segmented": (bool, "Whether the text has word boundaries."),
    "dictionary": (list[str], "Pronunciations: a file, or cmu. May be repeated."),
    "column": (str, "The column of a table that has the utterances."),
    "speakers": (str, 'CHAT codes or roles, as in "MOT Father"; or adults, children, all.'),
    "min_months": (float, "The child's least age, in CHAT files."),
    "max_months": (float, "The child's greatest age."),
    "dimensions": (list[str], "A column of measurements. May be repeated."),
    "talkers": (str, "all or men, for the built-in English vowels."),
}


def _with_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the keys of [data] as options, gathered in its argument `reading`."""

    @wraps(command)
    def gathering(**arguments: Any) -> None:
        given = {name: arguments.pop(name) for name in _READING_OPTIONS}
        command(reading={name: value for name, value in given.items() if value not in (None, [])}, **arguments)

    parameters = [each for each in inspect.signature(command).parameters.values() if each.name != "reading"]
    for name, (kind, text) in _READING_OPTIONS.items():
        annotation = Annotated[kind | None, Option(help=text)]  # type: ignore[valid-type]
        parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation))
    gathering.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    gathering.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return gathering


def _load(name: str, reading: dict[str, Any]) -> "Corpus":
    from sweeps.spec.data import Data
    from sweeps.validation import validated

    return validated(Data, {"corpus": name} | reading).load(Path())[0]


@app.command()
@_with_reading_options
def corpus(
    name: CorpusName,
    reading: dict[str, Any],
    everything: Annotated[bool, Option("--all", help="List every utterance, skipped line and unknown word.")] = False,
) -> None:
    """Show how a corpus is read."""
    from sweeps.cli.printing.corpus_facts import print_corpus

    print_corpus(_load(name, reading), everything)


@app.command()
@_with_reading_options
def segment(
    name: CorpusName,
    reading: dict[str, Any],
    learner: Annotated[str, Option(help="A segmenter's name, or your own Python file.")],
    settings: Annotated[list[str] | None, Option("--set", help="A parameter, as in d=1.64. May be repeated.")] = None,
    train: Annotated[str | None, Option(help="Learn from this corpus instead, and only segment CORPUS.")] = None,
    seed: Annotated[int, Option(min=0, help="For a stochastic segmenter.")] = 1,
    output: Annotated[Path | None, Option(help="Default: standard output.")] = None,
) -> None:
    """Segment a corpus once, a line out for each line in."""
    from storage.export import replacing
    from sweeps.engine.segmenting import segmented_lines, segmenter_of

    table: dict[str, Any] = {"file" if learner.endswith(".py") else "name": learner}
    for setting in settings or []:
        key, equals, table[key] = setting.partition("=")
        if not equals:
            raise InputError(f'--set: "{setting}" has no value. Write it as in d=1.64.')
        with suppress(ValueError):
            table[key] = json.loads(table[key].lower())
    segmenter = segmenter_of(table)
    if output and any(output.resolve() == Path(each).resolve() for each in (name, train or name)):
        raise InputError(f"{output} is the corpus itself. Give --output another name.")
    training = _load(train, reading) if train else None
    if training and training.example.alphabet.symbols and "phones" not in reading:
        reading = reading | {"phones": training.example.alphabet.symbols}
    corpus = _load(name, reading)
    lines, scores = segmented_lines(segmenter, corpus, training, seed)
    text = "".join(f"{line}\n" for line in lines)
    if output:
        with replacing(output) as partial:
            partial.write_text(text, encoding="utf-8")
    else:
        sys.stdout.write(text)
    shown = [f"{metric} {value:.4f}" for metric, value in scores.items() if metric.endswith("_f") and value is not None]
    for remark in [*corpus.account.summary(), *[f"Against the corpus's own words: {', '.join(shown)}"] * bool(shown)]:
        print(remark, file=sys.stderr)
