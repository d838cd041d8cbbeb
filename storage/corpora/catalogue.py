"""The corpora that can be named in a spec, and the way to any other."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from learners.errors import InputError, suggest
from learners.ragged import Array
from learners.utterances import Utterances
from storage.corpora import childes
from storage.corpora.nursery import nursery
from storage.corpora.transcripts import Notation, Transcript, read_transcript
from storage.keys import key_of

TALKBANK = "CC BY-NC-SA (CHILDES, TalkBank); citation required"
_PHILLIPS_PEARL = "Phillips & Pearl (2014), from CHILDES"


class Credit(NamedTuple):
    description: str
    citation: str = ""
    licence: str = ""
    synthetic: bool = False


CATALOGUE: dict[str, tuple[Credit, Callable[[], Transcript]]] = {
    "nursery": (Credit("Synthetic English from a built-in generator; no download", synthetic=True), nursery),
    "pearl-brent": (
        Credit(
            "English child-directed speech with suffix marks",
            "Brent & Siskind (2001); Pearl, Goldwater & Steyvers (2010); suffix marks by Canaan Breiss (AGME)",
            TALKBANK,
        ),
        childes.pearl_brent,
    ),
    "bernstein-ratner": (
        Credit("English child-directed speech", "Bernstein-Ratner (1987); Brent & Cartwright (1996)", TALKBANK),
        childes.bernstein_ratner,
    ),
    "german": (Credit("German child-directed speech", _PHILLIPS_PEARL, TALKBANK), childes.german),
    "italian": (Credit("Italian child-directed speech", _PHILLIPS_PEARL, TALKBANK), childes.italian),
    "spanish": (Credit("Spanish child-directed speech", _PHILLIPS_PEARL, TALKBANK), childes.spanish),
}


@dataclass(frozen=True, eq=False)
class Corpus:
    name: str
    credit: Credit
    data: Utterances
    lines: Array
    line_count: int

    @cached_property
    def key(self) -> int:
        """Of the data as parsed, so that every reading option counts and the file's name does not."""
        return key_of(self.data)

    @property
    def title(self) -> str:
        return f"{self.name} (synthetic)" if self.credit.synthetic else self.name


def load_corpus(name: str, folder: Path, notation: Notation) -> Corpus:
    """A corpus of the catalogue, or else a file relative to the folder."""
    if name.lower() in CATALOGUE:
        credit, read = CATALOGUE[name.lower()]
        return Corpus(name.lower(), credit, *read())
    path = folder / Path(name).expanduser()
    if not path.exists():
        raise InputError(
            f'corpus "{name}" is not in the catalogue, and there is no file {path}. {suggest(name, CATALOGUE)}'
        )
    return Corpus(name, Credit("Your own transcript"), *read_transcript(path, notation))
