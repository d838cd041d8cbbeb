"""The corpora that can be named in a spec, and the way to any other."""

from collections.abc import Callable
from pathlib import Path

from learners.data.sounds import Sounds
from learners.errors import InputError, suggest
from storage.corpora.builtin import childes, english_vowels
from storage.corpora.builtin.nursery import nursery
from storage.corpora.corpus import Account, Corpus, Credit
from storage.corpora.generators import Generator, toy
from storage.corpora.readers.own import read_own_corpus
from storage.corpora.readers.transcripts import Transcript
from storage.corpora.reading import TALKERS, Reading

TALKBANK = "CC BY-NC-SA (CHILDES, TalkBank); citation required"
_PHILLIPS_PEARL = "Phillips & Pearl (2014), from CHILDES"
_FELDMAN = "Feldman, Griffiths, Goldwater & Morgan (2013)"
_HILLENBRAND = "Hillenbrand, Getty, Clark & Wheeler (1995)"

_TRANSCRIPTS: dict[str, tuple[Credit, Callable[[], Transcript]]] = {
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
_WITH_TALKERS: dict[str, tuple[Credit, Callable[[str, Account], Sounds | Generator]]] = {
    "vowel-tokens": (
        Credit("Synthetic English vowels (Simulation 1); no download", f"{_FELDMAN}; {_HILLENBRAND}", synthetic=True),
        lambda talkers, _: english_vowels.vowel_tokens(talkers),
    ),
    "vowel-lexicon": (
        Credit("Synthetic words of vowels (Simulation 2); no download", f"{_FELDMAN}; {_HILLENBRAND}", synthetic=True),
        lambda talkers, _: english_vowels.vowel_lexicon(talkers),
    ),
    "vowel-words": (
        Credit(
            "English words with synthetic vowels (Simulations 3 and 4)",
            f"{_FELDMAN}; {_HILLENBRAND}; Li & Shirai (2000), from CHILDES; the CMU Pronouncing Dictionary 0.6d",
            TALKBANK,
            synthetic=True,
        ),
        lambda talkers, _: english_vowels.vowel_words(talkers),
    ),
    "hillenbrand": (Credit("Measured English vowels", _HILLENBRAND), english_vowels.hillenbrand),
}
_TOYS = {"minimal-pairs": ("AB", "AC", "DB", "DC"), "informative-pairs": ("AB", "DC")}

CATALOGUE = {name: credit for name, (credit, _) in [*_TRANSCRIPTS.items(), *_WITH_TALKERS.items()]} | {
    name: Credit(f"Synthetic toy with the words {', '.join(words)}; no download", _FELDMAN, synthetic=True)
    for name, words in _TOYS.items()
}


def has_talkers(name: str) -> bool:
    return name.lower() in _WITH_TALKERS


def load_corpus(name: str, folder: Path, reading: Reading, talkers: str = TALKERS[0]) -> Corpus:
    """A corpus of the catalogue, or else a path relative to the folder."""
    listed = name.lower()
    if listed in _TRANSCRIPTS:
        return Corpus(listed, CATALOGUE[listed], *_TRANSCRIPTS[listed][1]())
    if listed in _WITH_TALKERS:
        data = _WITH_TALKERS[listed][1](talkers, account := Account())
        return Corpus(listed, CATALOGUE[listed], data, account=account, talkers=talkers)
    if listed in _TOYS:
        return Corpus(listed, CATALOGUE[listed], toy(*_TOYS[listed]))
    if not (path := folder / Path(name).expanduser()).exists():
        raise InputError(
            f'corpus "{name}" is not in the catalogue, and there is no file {path}. {suggest(name, CATALOGUE)}'
        )
    return read_own_corpus(name, folder, reading)
