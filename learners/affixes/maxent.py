"""The affix learner of Breiss, Hayes, Sundara & Johnson (2025), section 8.

A word is either unaffixed or a stem with one affix of up to five phones. Against the unaffixed parse,
the parse with affix y has the odds

    exp(−[w_mono + w_terminus·(ln(n/N) − 1) + w_reliability·(m/n − 1)])

where n/N is y's Terminus Frequency and m/n its Parse Reliability. An affix never seen has odds 0.
"""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from importlib.resources import files
from itertools import pairwise
from statistics import fmean
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from learners.affixes.counts import AFFIX_COUNTS, count_affixes
from learners.contract import Cost, Fit, Learner, Metrics, Schema, Table, Tableaux, Weight
from learners.data.items import MAX_AFFIX_PHONES, Affix, Allomorphs
from learners.data.utterances import PHONE_TYPE, Alphabet, Phones, Utterances
from learners.errors import InputError
from learners.lexicon import LEXICONS, check_has_words, lexicon_of

Violations = tuple[float, ...]
UNAFFIXED: Violations = (0.0, 0.0, 0.0)

_VOICED, _VOICELESS = ("bæb", "kɛl"), ("dɑp", "tip")
NONCE_STEMS = {"-z": _VOICED, "-d": _VOICED, "-s": _VOICELESS, "-t": _VOICELESS}


class AffixLearner(Learner):
    """Finds affixes by Terminus Frequency and Parse Reliability (Breiss et al. 2025, section 8)."""

    name = "affix"
    version = 1
    takes = Utterances
    item_kind = Allomorphs
    front_end = "words"
    item_metrics: ClassVar[Mapping[str, str]] = {
        "score": "Probability of the affix against no affix",
        "nonce": "Probability of the right parse of a new word, among all its parses",
        "terminus_frequency": "Share of words that have the affix's phones at that edge",
        "parse_reliability": "Share of those that leave a word when it is stripped",
    }
    sample_metrics: ClassVar[Mapping[str, str]] = {"types": "Words in the proto-lexicon"}
    tables: ClassVar[Mapping[str, Schema]] = {"affix_counts": AFFIX_COUNTS, "lexicons": LEXICONS}
    views: ClassVar[str] = files(__package__).joinpath("views.sql").read_text(encoding="utf-8")

    words: Literal["gold"] = Field("gold", description="Where words come from: gold, or a segmenter")
    w_mono: Weight = Field(-28.0, description="Weight on having an affix at all")
    w_terminus: Weight = Field(-5.0, description="Weight on Terminus Frequency")
    w_reliability: Weight = Field(-13.0, description="Weight on Parse Reliability")
    count: Literal["types", "tokens"] = Field("types", description="Count each word once, or by frequency")
    reliability: Literal["free", "bound"] = Field(
        "free", description="A stem must be a word by itself, or may be the base of other words"
    )

    def check(self, corpus: Utterances) -> None:
        check_has_words(corpus)

    def check_items(self, corpus: Utterances, items: Sequence[Allomorphs]) -> None:
        for item in items:
            for text, affix in zip(item.affixes, item.read(corpus.alphabet), strict=True):
                if len(affix.phones) > MAX_AFFIX_PHONES:
                    raise InputError(
                        f'"{text}" has {len(affix.phones)} phones. Give an affix of at most {MAX_AFFIX_PHONES}.'
                    )

    def cost(self, volume: float) -> Cost:
        return Cost(0.004 + 1.2e-7 * volume, 300 * math.sqrt(volume))

    def fit(self, sample: Utterances, rng: np.random.Generator) -> Fit:
        lexicon = lexicon_of(sample)
        weights = lexicon["tokens"] if self.count == "tokens" else np.ones_like(lexicon["tokens"])
        counts = count_affixes(lexicon["word"], weights, self.reliability == "bound")
        return {"affix_counts": counts, "lexicons": lexicon}

    def measure(self, sample: Utterances, fit: Fit) -> Metrics:
        return {"types": len(fit["lexicons"]["tokens"])}

    def measure_items(self, sample: Utterances, fit: Fit, items: Sequence[Allomorphs]) -> list[Metrics]:
        cues = Cues(fit["affix_counts"])
        return [_item_metrics(cues, item, sample.alphabet) for item in items]


class Cues:
    """Looks affixes up in a sample's counts."""

    def __init__(self, counts: Table) -> None:
        self._counts = counts
        phones, offsets = counts["affix"]
        text, edges = phones.tobytes(), (offsets * phones.itemsize).tolist()
        spellings = [text[start:end] for start, end in pairwise(edges)]
        keys = zip(counts["is_suffix"].tolist(), spellings, strict=True)
        self._rows = dict(zip(keys, range(len(spellings)), strict=True))

    def frequency_and_reliability(self, affix: Affix) -> tuple[float, float]:
        row = self._rows.get((affix.is_suffix, np.array(affix.phones, PHONE_TYPE).tobytes()))
        if row is None:
            return 0.0, 0.0
        n = int(self._counts["n"][row])
        return n / int(self._counts["total"][row]), int(self._counts["m"][row]) / n

    def violations(self, affix: Affix) -> Violations | None:
        frequency, reliability = self.frequency_and_reliability(affix)
        return (1.0, math.log(frequency) - 1, reliability - 1) if frequency else None

    def tableau(self, answer: Affix, rivals: Sequence[Affix]) -> list[Violations] | None:
        """The answer against the unaffixed parse and the rivals."""
        if (own := self.violations(answer)) is None:
            return None
        others = [UNAFFIXED, *filter(None, (self.violations(rival) for rival in rivals if rival != answer))]
        return [tuple(theirs - ours for theirs, ours in zip(other, own, strict=True)) for other in others]


def candidate_affixes(word: Phones) -> list[Affix]:
    lengths = range(1, min(len(word), MAX_AFFIX_PHONES) + 1)
    return [Affix(False, word[:k]) for k in lengths] + [Affix(True, word[-k:]) for k in lengths]


def _item_metrics(cues: Cues, item: Allomorphs, alphabet: Alphabet) -> Metrics:
    affixes = item.read(alphabet)
    frequencies, reliabilities = zip(*map(cues.frequency_and_reliability, affixes), strict=True)
    nonce_words = [_nonce_words(affix, item.stems, alphabet) for affix in affixes]
    nonce = None
    if all(nonce_words):
        # Repeats keep each allomorph's share of the mean equal when their stems differ in number.
        each = math.lcm(*map(len, nonce_words))
        nonce = Tableaux(
            [
                cues.tableau(affix, candidate_affixes(word))
                for affix, words in zip(affixes, nonce_words, strict=True)
                for word in words * (each // len(words))
            ]
        )
    return {
        "score": Tableaux([cues.tableau(affix, []) for affix in affixes]),
        "nonce": nonce,
        "terminus_frequency": fmean(frequencies),
        "parse_reliability": fmean(reliabilities),
    }


@lru_cache(maxsize=1024)
def _nonce_words(affix: Affix, stems: tuple[str, ...] | None, alphabet: Alphabet) -> tuple[Phones, ...]:
    """The affix on each stem that the corpus can spell."""
    if stems is None:
        label = "-" + alphabet.spell(affix.phones) if affix.is_suffix else ""
        stems = NONCE_STEMS.get(label, _VOICED + _VOICELESS)
    words = []
    for text in stems:
        with suppress(InputError):
            stem = alphabet.read(text)
            words.append(stem + affix.phones if affix.is_suffix else affix.phones + stem)
    return tuple(words)
