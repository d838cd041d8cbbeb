"""The keys of [data] that are swept. Each becomes the setting column `data_KEY`, and a factor like any parameter.

The spec, the commands and the views all derive theirs from `INPUTS`. `sweeps --help` imports this module.
"""

from enum import Flag, auto
from typing import Any, NamedTuple

COLUMN_PREFIX = "data_"
TALKERS = ("all", "men")
EVERY_CHILD, EACH_CHILD, NONE = "all", "each", "none"


class Medium(Flag):
    SPEECH = auto()
    SOUNDS = auto()
    ANY = SPEECH | SOUNDS


class Input(NamedTuple):
    medium: Medium
    kind: str  # of its column
    default: Any
    help: str = ""  # one that is also a reading option has its help there
    choices: tuple[str, ...] = ()

    @property
    def limits(self) -> tuple[float, ...]:
        """The values beyond which there are none. A number that has a default is a probability."""
        return (0, 1) if isinstance(self.default, float) else ()


INPUTS = {
    "child": Input(Medium.SPEECH, "str", EVERY_CHILD, "The child whose input is read, by name; or each."),
    "speakers": Input(Medium.SPEECH, "str", "adults"),
    "min_months": Input(Medium.SPEECH, "float", None),
    "max_months": Input(Medium.SPEECH, "float", None),
    "dimensions": Input(Medium.SOUNDS, "str", None),
    "held_out": Input(Medium.ANY, "float", 0.0, "The share, at the end, that is kept out of every sample."),
    "transform": Input(Medium.ANY, "str", NONE, "A Python file with a Transform of your own."),
    "rules": Input(Medium.SPEECH, "str", NONE, 'A context rewrite, as in "t -> ɾ / V _ V". May be repeated.'),
    "rule_rate": Input(Medium.SPEECH, "float", 1.0, "The probability that a rule applies where it can."),
    "unit": Input(Medium.SPEECH, "str", "phone", "What segmenters hear.", ("phone", "syllable", "resyllabified")),
    "noise": Input(Medium.SPEECH, "float", 0.0, "The probability that a phone is misheard."),
    "confusions": Input(Medium.SPEECH, "str", NONE, "For noise: a table of phone, heard and weight."),
    "boundary_noise": Input(Medium.SPEECH, "float", 0.0, "The probability that a word boundary is missed."),
    "scale": Input(Medium.SOUNDS, "str", "raw", "Of the measurements.", ("raw", "log", "bark", "mel")),
    "normalize": Input(Medium.SOUNDS, "str", NONE, "By talker.", (NONE, "lobanov", "nearey", "nearey-shared")),
}
