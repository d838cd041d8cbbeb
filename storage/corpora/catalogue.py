"""The corpora that can be named in a spec, and the way to any other."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from learners.data.sounds import Sounds
from learners.data.utterances import SCRIPT_G, Alphabet, with_plain_g
from learners.errors import InputError, suggest
from storage.corpora.builtin import childes, english_vowels
from storage.corpora.builtin.nursery import nursery
from storage.corpora.children import Children
from storage.corpora.corpus import Account, Corpus, Credit, first_few
from storage.corpora.generators import Generator, toy
from storage.corpora.readers.own import read_own_corpus
from storage.corpora.readers.transcripts import Transcript, with_declared_vowels
from storage.corpora.reading import OPTIONS, Reading, Scope
from storage.corpora.variants import TALKERS
from storage.paths import user_path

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
_WITH_TALKERS: dict[str, tuple[Credit, Callable[[str, Account, Sequence[str]], Sounds | Generator]]] = {
    "vowel-tokens": (
        Credit("Synthetic English vowels (Simulation 1); no download", f"{_FELDMAN}; {_HILLENBRAND}", synthetic=True),
        lambda talkers, *_: english_vowels.vowel_tokens(talkers),
    ),
    "vowel-lexicon": (
        Credit("Synthetic words of vowels (Simulation 2); no download", f"{_FELDMAN}; {_HILLENBRAND}", synthetic=True),
        lambda talkers, *_: english_vowels.vowel_lexicon(talkers),
    ),
    "vowel-words": (
        Credit(
            "English words with synthetic vowels (Simulations 3 and 4)",
            f"{_FELDMAN}; {_HILLENBRAND}; Li & Shirai (2000), from CHILDES; the CMU Pronouncing Dictionary 0.6d",
            TALKBANK,
            synthetic=True,
        ),
        lambda talkers, *_: english_vowels.vowel_words(talkers),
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


def load_corpus(name: str, folder: Path, reading: Reading) -> Corpus:
    """A corpus of the catalogue, or else a path relative to the folder."""
    return load_corpora([name], folder, reading)[0]


def load_corpora(names: Sequence[str], folder: Path, reading: Reading, talkers: Sequence[str] = ()) -> list[Corpus]:
    """Corpora that share one reading. Each of its options must apply to at least one."""
    has_own = any(name.lower() not in CATALOGUE for name in names)
    corpora = [
        _load(name, folder, reading, has_own, group)
        for name in names
        for group in (talkers if talkers and has_talkers(name) else TALKERS[:1])
    ]
    _account_for_options(corpora, reading)
    return corpora


def load_with_training(name: str, training_name: str, folder: Path, reading: Reading) -> tuple[Corpus, Corpus]:
    """A corpus to segment, split into the phones of the corpus to learn from; and that corpus."""
    has_own = any(each.lower() not in CATALOGUE for each in (name, training_name))
    training = _load(training_name, folder, reading, has_own)
    heard = training.example.alphabet
    long_phones = [phone for phone in heard.symbols if len(phone) > 1]
    # Either shape of g may be written in the other corpus.
    long_phones += [phone.replace("g", SCRIPT_G) for phone in long_phones] + list(map(with_plain_g, long_phones))
    corpus = _load(name, folder, replace(reading, phones=(*reading.phones, *long_phones)), has_own)
    _account_for_options([corpus, training], reading)
    if unheard := heard.lacking(corpus.example.alphabet):
        corpus.account.notes.append(f"Phones that {training.name} lacks: {first_few(unheard, ' ')}")
    return corpus, training


def _account_for_options(corpora: Sequence[Corpus], reading: Reading) -> None:
    """Refuses an option that applied to none of the corpora, and notes it for each that it passed over."""
    for key in reading.given:
        scope = OPTIONS[key].scope
        if not any(scope in corpus.account.scopes for corpus in corpora):
            names = " or ".join(dict.fromkeys(corpus.name for corpus in corpora))
            raise InputError(f"{key} cannot apply to {names}. It applies to {scope.value}. Leave it out.")
    for corpus in corpora:
        if unapplied := [key for key in reading.given if OPTIONS[key].scope not in corpus.account.scopes]:
            corpus.account.notes.append(f"Not applied to {corpus.name}: {', '.join(unapplied)}.")


def _load(name: str, folder: Path, reading: Reading, has_own: bool, talkers: str = TALKERS[0]) -> Corpus:
    corpus = _read(name, talkers, folder, reading, has_own)
    corpus = corpus.with_data(corpus.data)
    if corpus.account.visits and corpus.lines is not None:
        corpus = replace(corpus, children=Children.of(corpus.account.visits, corpus.lines))
    return corpus


def _read(name: str, talkers: str, folder: Path, reading: Reading, has_own: bool) -> Corpus:
    """`has_own` says whether the reading also serves a corpus of the user's, for which it may have been meant."""
    listed, account = name.lower(), Account()
    if listed in _TRANSCRIPTS:
        utterances, lines, line_count = _TRANSCRIPTS[listed][1]()
        if reading.vowels and _takes_vowels(utterances.alphabet, reading.vowels, has_own):
            utterances = with_declared_vowels(utterances, reading, account)
            account.notes.append(f"Vowels, as given: {' '.join(utterances.alphabet.vowels or ())}")
        return Corpus(listed, CATALOGUE[listed], utterances, lines, line_count, account)
    if listed in _WITH_TALKERS:
        data = _along(_WITH_TALKERS[listed][1](talkers, account, reading.dimensions), reading.dimensions, account)
        return Corpus(listed, CATALOGUE[listed], data, account=account, talkers=talkers)
    if listed in _TOYS:
        data = _along(toy(*_TOYS[listed]), reading.dimensions, account)
        return Corpus(listed, CATALOGUE[listed], data, account=account)
    if not (path := user_path(name, folder)).exists():
        raise InputError(
            f'corpus "{name}" is not in the catalogue, and there is no file {path}. {suggest(name, CATALOGUE)}'
        )
    return read_own_corpus(name, folder, reading)


def _takes_vowels(alphabet: Alphabet, vowels: Sequence[str], has_own: bool) -> bool:
    """Beside a user's corpus, vowels that this alphabet lacks show that the list was written for that one."""
    are_known = [vowel in alphabet.symbols for vowel in vowels]
    return alphabet.vowels is None and (all(are_known) if has_own else any(are_known))


def _along(data: Sounds | Generator, dimensions: Sequence[str], account: Account) -> Sounds | Generator:
    """The same sounds in the chosen dimensions, if they have them all."""
    available = data.inventory.dimensions if isinstance(data, Generator) else data.dimensions
    chosen = tuple(dict.fromkeys(name.lower() for name in dimensions))
    if not chosen or not set(chosen) <= set(available):
        return data
    account.scopes.add(Scope.MEASUREMENTS)
    account.notes.append(f"Dimensions: {', '.join(chosen)}.")
    axes = [available.index(name) for name in chosen]
    if isinstance(data, Generator):
        return replace(data, inventory=data.inventory.along(axes))
    return replace(
        data,
        dimensions=chosen,
        values=np.ascontiguousarray(data.values[:, axes]),
        prior_mean=data.prior_mean[axes],
        prior_scatter=data.prior_scatter[axes],
    )
