"""The affix learner of Breiss, Hayes, Sundara & Johnson (2025), section 8.

A word is either unaffixed or a stem with one affix of up to five phones. Against the unaffixed parse,
the parse with affix y has the odds

    exp(−[w_mono + w_terminus·(ln(n/N) − 1) + w_reliability·(m/n − 1)])

where n/N is y's Terminus Frequency and m/n its Parse Reliability. An affix never seen has odds 0.
"""

import math
from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from learners.affixes.counts import AFFIX_COUNTS, count_affixes
from learners.affixes.probes import probes_of
from learners.contract import Cost, Fit, Learner, Metrics, Schema, Weight
from learners.data.items import MAX_AFFIX_PHONES, Allomorphs
from learners.data.utterances import Utterances
from learners.errors import InputError
from learners.lexicon import LEXICONS, check_has_words, lexicon_of


class AffixLearner(Learner):
    """Finds affixes by Terminus Frequency and Parse Reliability (Breiss et al. 2025, section 8)."""

    name = "affix"
    version = 1
    takes = Utterances
    item_kind = Allomorphs
    front_end = "words"
    _ignored_keys: ClassVar[tuple[str, ...]] = ("unit",)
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
        return Cost(0.00025 + 2.5e-8 * volume, 300 * math.sqrt(volume))

    def fit(self, sample: Utterances, rng: np.random.Generator) -> Fit:
        lexicon = lexicon_of(sample)
        weights = lexicon["tokens"] if self.count == "tokens" else np.ones_like(lexicon["tokens"])
        counts = count_affixes(lexicon["word"], weights, self.reliability == "bound")
        return {"affix_counts": counts, "lexicons": lexicon}

    def measure(self, sample: Utterances, fit: Fit) -> Metrics:
        return {"types": len(fit["lexicons"]["tokens"])}

    def measure_items(self, sample: Utterances, fit: Fit, items: Sequence[Allomorphs]) -> list[Metrics]:
        return probes_of(tuple(items), sample.alphabet).metrics(fit["affix_counts"])
