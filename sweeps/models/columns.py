"""The setting columns: one for each parameter of each learner."""

from collections.abc import Iterable
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from learners.contract import Learner
from learners.registry import LEARNERS
from storage.store.fits import FitTable

DATA_COLUMNS = {"learner": "str", "corpus": "str", "talkers": "str", "scheme": "str", "seed": "int"}
GROUPING = ("learner", "corpus", "talkers", "scheme")
"""The columns by which settings are grouped. Each group has a reference setting, and a verdict of its own."""


def choices_of(learner: type[Learner], parameter: str) -> tuple[Any, ...]:
    annotation = learner.model_fields[parameter].annotation
    return get_args(annotation) if get_origin(annotation) is Literal else ()


def kind_of(learner: type[Learner], parameter: str) -> str:
    """One of "weight", "float", "int", "bool" and "str"."""
    if parameter in learner.weight_names():
        return "weight"
    annotation: Any = learner.model_fields[parameter].annotation
    if get_origin(annotation) in (Union, UnionType):
        annotation = next(option for option in get_args(annotation) if option is not NoneType)
    choices = choices_of(learner, parameter)
    return getattr(type(choices[0]) if choices else annotation, "__name__", "unknown")


def can_precede(front_end: type[Learner], learner: type[Learner]) -> bool:
    return front_end.takes is learner.takes and front_end.apply is not Learner.apply


def setting_columns(learners: Iterable[type[Learner]] = ()) -> dict[str, str]:
    """The kind of each column, for the built-in learners and these."""
    everyone = list(dict.fromkeys([*LEARNERS.values(), *learners]))
    columns = dict(DATA_COLUMNS)
    for learner in everyone:
        columns |= {name: kind_of(learner, name) for name in learner.model_fields}
        for front_end in everyone:
            if learner.front_end and can_precede(front_end, learner):
                columns |= {f"{learner.front_end}_{name}": kind_of(front_end, name) for name in front_end.model_fields}
    return columns


def fit_tables(learners: Iterable[type[Learner]]) -> list[FitTable]:
    return [table for learner in learners for table in FitTable.declared(learner.tables)]
