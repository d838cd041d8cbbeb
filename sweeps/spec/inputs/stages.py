"""The transforms that the values of a [data] table ask for. One that would change nothing is left out."""

from collections.abc import Iterator, Mapping
from typing import Any

from learners.transforms.acoustics import Normalisation, Scale
from learners.transforms.base import Annotation, Transform
from learners.transforms.noise import BoundaryNoise, PhoneNoise
from learners.transforms.rules import Rules, VariableRules
from learners.transforms.syllables import Syllables
from storage.corpora.corpus import Corpus
from storage.corpora.variants import NONE
from sweeps.models.model import Stage
from sweeps.spec.inputs.keys import Data
from sweeps.spec.inputs.shelf import Shelf
from sweeps.validation import located

CHANGING_INPUTS = ("rules", "rule_rate", "unit", "noise", "confusions", "boundary_noise", "scale", "normalize")


def stages_of(
    values: Mapping[str, Any], own: Stage | None, corpus: Corpus, data: Data, shelf: Shelf
) -> list[tuple[str, Stage]]:
    """Each with the key that asks for it. What is said comes before what is heard."""
    stages = []
    if "syllable_ends" in corpus.marks and values["unit"] == "syllable":
        stages.append(("unit", _stage(Annotation(marks=corpus.marks))))
    if "talkers" in corpus.marks and (own or values["normalize"] != NONE):
        stages.append(("normalize", _stage(Annotation(marks=corpus.marks))))
    if own:
        stages.append(("transform", own))
    built_in = _for_sounds(values) if "scale" in values else _for_speech(values, data, shelf)
    return stages + [(key, _stage(transform)) for key, transform in built_in]


def _stage(transform: Transform) -> Stage:
    return Stage(type(transform), transform)


def _for_speech(values: Mapping[str, Any], data: Data, shelf: Shelf) -> Iterator[tuple[str, Transform]]:
    if (rules := data.rules.get(values["rules"])) and (rate := values["rule_rate"]):
        yield "rules", Rules(rules=rules) if rate == 1 else VariableRules(rules=rules, rate=rate)
    if values["unit"] != "phone":
        yield "unit", Syllables(crosses_words=values["unit"] == "resyllabified", onsets=data.onsets)
    with located("confusions"):
        confusions = () if values["confusions"] == NONE else shelf.confusions(values["confusions"])
    if values["noise"]:
        yield "noise", PhoneNoise(rate=values["noise"], confusions=confusions)
    if values["boundary_noise"]:
        yield "boundary_noise", BoundaryNoise(rate=values["boundary_noise"])


def _for_sounds(values: Mapping[str, Any]) -> Iterator[tuple[str, Transform]]:
    scale, method = values["scale"], values["normalize"]
    if scale != "raw":
        yield "scale", Scale(scale=scale)
    elif method.startswith("nearey"):
        yield "normalize", Scale(scale="log")
    if method != NONE:
        yield "normalize", Normalisation(method=method)
