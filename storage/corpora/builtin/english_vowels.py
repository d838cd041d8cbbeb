"""The American English vowels of Hillenbrand, Getty, Clark & Wheeler (1995), and the corpora made from them."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from learners.data.ragged import Ragged
from learners.data.sounds import SCATTER_PER_VARIANCE, VOWEL_SLOT, Dictionary, Sounds
from learners.data.utterances import Alphabet
from storage.corpora.corpus import Account
from storage.corpora.downloads import PublishedFile
from storage.corpora.generators import (
    Generator,
    InventedLexicon,
    Inventory,
    Vocabulary,
    VowelsByFrequency,
    WordsByFrequency,
    single_vowels,
)
from storage.corpora.readers.acoustics import numbered
from storage.corpora.readers.notations.arpabet import ARPABET
from storage.corpora.readers.notations.dictionary_files import cmu_entries
from storage.text import read_text

MEASUREMENTS = PublishedFile(
    "kleinschmidt/hdp-bayes-vowels/0787a1ab4007217f0ad2a756e0d1c4385f676fd2/hillenbrand-data/vowdata.dat",
    "05a4a69e2c6b0f444077245b1427d12bc86f8d7a32ae7a4b63f7e06e5712e4b1",
)
WORD_COUNTS = PublishedFile(
    "seantrott/systematicity/63f5abdcd9b14df42dd50c3e91bcb529a3bf19fb/data/raw/childes/parentfreq.txt",
    "98d376e9bcc95abd4452d17f8b0e30412f2580130230287002af0d6cff4d9863",
)
VOWELS = tuple("æɑɔɛeɝɪioʊʌu")
_CODES = ("ae", "ah", "aw", "eh", "ei", "er", "ih", "iy", "oa", "oo", "uh", "uw")
_SPLIT = {"AY": ("ɑ", "ɪ"), "AW": ("ɑ", "ʊ"), "OY": ("ɔ", "ɪ"), "ER": ("ɝ",)}
_DIMENSIONS = ("f1", "f2")
# The file's columns: at steady state, and then at 20, 50 and 80% of the vowel.
_MEASURED = ("duration", "f0", "f1", "f2", "f3", "f4", *(f"f{n}_{time}" for time in (20, 50, 80) for n in (1, 2, 3)))
_PRIOR_MEAN, _PRIOR_SCATTER = np.array([500.0, 1500.0]), np.ones(2)

# Table 1 of Feldman et al. (2013).
IN_TOKENS = np.array([80, 125, 38, 67, 39, 35, 177, 77, 61, 41, 176, 83])
IN_TYPES = np.array([68, 105, 35, 75, 48, 83, 169, 99, 41, 19, 229, 30])

# At steady state, in hertz: the means of F1 and F2, then var(F1), cov(F1, F2) and var(F2).
_SUMMARIES = {
    "all": [
        (662.5, 2257.4, 7509, 9671, 77530),
        (887.3, 1506.8, 18536, 18044, 41515),
        (762.9, 1170.8, 11224, 13903, 28171),
        (686.2, 2050.1, 10075, 12779, 56228),
        (526.0, 2425.5, 4388, 7486, 79394),
        (528.7, 1564.5, 3999, 6347, 32199),
        (476.1, 2322.6, 2370, 6799, 66436),
        (411.6, 2725.4, 3769, 14549, 120007),
        (549.5, 1027.9, 5694, 9102, 24702),
        (519.9, 1286.0, 3445, 8689, 46270),
        (708.3, 1379.3, 7675, 9986, 34200),
        (443.9, 1165.9, 3650, 8255, 83717),
    ],
    "men": [
        (591.4, 1930.2, 1720, -926, 17246),
        (756.5, 1308.9, 3793, 1713, 12050),
        (656.0, 1023.2, 1106, 386, 4197),
        (587.9, 1802.7, 1633, 1273, 13299),
        (476.1, 2089.9, 1641, -1481, 19054),
        (474.9, 1379.1, 815, 106, 5959),
        (429.4, 2033.9, 955, -350, 14535),
        (342.7, 2322.8, 779, 482, 18168),
        (497.7, 910.4, 1777, 2812, 9419),
        (469.3, 1122.8, 779, 477, 9261),
        (621.4, 1181.3, 882, -114, 7376),
        (379.7, 992.2, 1082, 1450, 12549),
    ],
}


class _DictionaryWords(WordsByFrequency):
    def draw(self, key: int, size: int) -> Sounds:
        vowels, frames, frame_of, _ = self.vocabulary
        return replace(super().draw(key, size), dictionary=Dictionary(frames, frame_of, vowels))


def inventory(talkers: str) -> Inventory:
    summary = np.array(_SUMMARIES[talkers])
    return Inventory(VOWELS, _DIMENSIONS, summary[:, :2], summary[:, [[2, 3], [3, 4]]], _PRIOR_MEAN, _PRIOR_SCATTER)


def vowel_tokens(talkers: str) -> Generator:
    return VowelsByFrequency("vowel-tokens 1", inventory(talkers), single_vowels(len(VOWELS)), IN_TOKENS)


def vowel_lexicon(talkers: str) -> Generator:
    return InventedLexicon("vowel-lexicon 1", inventory(talkers), IN_TYPES)


def vowel_words(talkers: str) -> WordsByFrequency:
    """The parental word counts, in the first pronunciation of the CMU dictionary, with diphthongs as two vowels."""
    entries = cmu_entries()
    counted = [line.split() for line in read_text(WORD_COUNTS.fetch()).splitlines()]
    known = [(int(count), word) for count, word in counted if word in entries and re.fullmatch(r"[a-z'-]+", word)]
    forms = [
        [sound for phone in entries[word] for sound in _SPLIT.get(phone[:2], [ARPABET[phone.rstrip("012")]])]
        for _, word in known
    ]
    vowels = Ragged.from_rows([[VOWELS.index(sound) for sound in form if sound in VOWELS] for form in forms], np.int64)
    frames = numbered([tuple(VOWEL_SLOT if sound in VOWELS else sound for sound in form) for form in forms])
    counts, spellings = zip(*known, strict=True)
    return _DictionaryWords(
        "vowel-words 1", inventory(talkers), Vocabulary(vowels, *frames, spellings), np.array(counts)
    )


def hillenbrand(talkers: str, account: Account, dimensions: Sequence[str] = ()) -> Sounds:
    """The measured tokens themselves, with F1, F2 and any other of the dimensions. A 0 could not be measured."""
    names = list(dict.fromkeys([*_DIMENSIONS, *(name.lower() for name in dimensions if name.lower() in _MEASURED)]))
    rows, people = [], []
    for number, line in enumerate(read_text(MEASUREMENTS.fetch()).splitlines(), 1):
        if re.match(r"m\d\d" if talkers == "men" else r"[mwbg]\d\d", line):
            token, *numbers = line.split()
            if all(values := [int(numbers[_MEASURED.index(name)]) for name in names]):
                rows.append((number, _CODES.index(token[3:]), *values))
                people.append(token[:3])
            else:
                account.skipped[number] = "a missing measurement", token
    table = np.array(rows)
    others = table[:, 2 + len(_DIMENSIONS) :]
    return Sounds(
        dimensions=tuple(names),
        values=table[:, 2:].astype(float),
        positions=table[:, 0],
        offsets=np.arange(len(rows) + 1),
        frames=((VOWEL_SLOT,),),
        frame_of=np.zeros(len(rows), int),
        spellings=(),
        spelling_of=np.zeros(len(rows), int),
        alphabet=Alphabet(VOWELS),
        labels=table[:, 1],
        prior_mean=np.append(_PRIOR_MEAN, others.mean(axis=0)),
        prior_scatter=np.append(_PRIOR_SCATTER, others.var(axis=0) * SCATTER_PER_VARIANCE),
        talkers=np.array(people),
    )
