"""Learns the vowel categories and a lexicon together."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Annotated, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from learners.contract import ADDED, Cost, Fit, Metrics, Schema, Table, refuse_unused
from learners.data.ragged import Array, Ragged, spans
from learners.data.sounds import VOWEL_SLOT, Frame, Sounds
from learners.kernels.streams import stream_from
from learners.vowels.annealed import LARGEST_CONCENTRATION, AnnealedSampler
from learners.vowels.clusterer import by_size, category_tables
from learners.vowels.frames import CONCENTRATION, CONSONANT_SHARE, STOP_CHANCE, FrameModel
from learners.vowels.lexical.sampler import SlotWork, run_pass, slot_work
from learners.vowels.lexical.state import Lexicon, empty_lexicon
from learners.vowels.lexical.word_step import WordWork, word_work
from learners.vowels.words import WORD_METRICS, check_has_words, word_scores

LISTED_SPELLINGS = 10

AlphaBigram = Annotated[
    float,
    Field(ge=1e-6, le=LARGEST_CONCENTRATION, description="α for what follows a sound: larger learns it more slowly"),
]


class Seating(NamedTuple):
    lexicon: Lexicon
    for_words: WordWork
    for_slots: SlotWork


class LexicalDistributional(AnnealedSampler):
    """Finds vowel categories and words together (Feldman et al. 2013)."""

    name = "lexical"
    version = 1
    traced = ("log_probability", "categories", "words_found")
    sample_metrics: ClassVar[Mapping[str, str]] = {**AnnealedSampler.sample_metrics, **WORD_METRICS}
    tables: ClassVar[Mapping[str, Schema]] = {
        **AnnealedSampler.tables,
        "word_assignments": {"word_token": int, "lexical_item": int},
        "lexical_items": {"lexical_item": int, "form": str, "categories": list[int], "tokens": int, "spellings": str},
    }

    alpha_l: float = Field(10.0, gt=0, le=LARGEST_CONCENTRATION, description="α_L: larger favours more words")
    g: float = Field(STOP_CHANCE, gt=0, lt=1, description="The chance that a word ends after each sound")
    consonant_share: float = Field(
        CONSONANT_SHARE, gt=0, lt=1, description="Of a word's slots, in a corpus with consonants"
    )
    alpha_consonant: float = Field(CONCENTRATION, gt=0, le=LARGEST_CONCENTRATION, description="α for the consonants")
    phonotactics: Annotated[bool, ADDED] = Field(False, description="Learns which sound follows which in the lexicon")
    alpha_bigram: Annotated[AlphaBigram, ADDED] = CONCENTRATION

    @model_validator(mode="after")
    def _check_prior_applies(self) -> Self:
        refuse_unused(self, "alpha_consonant", unless="phonotactics", equals=False)
        refuse_unused(self, "alpha_bigram", unless="phonotactics", equals=True)
        return self

    def check(self, corpus: Sounds) -> None:
        super().check(corpus)
        check_has_words(corpus)

    def cost(self, volume: float) -> Cost:
        return Cost(self.iterations * (3e-5 + 3.5e-7 * volume), 6_000 + 6 * volume)

    def frame_model(self, sample: Sounds) -> FrameModel:
        alpha = self.alpha_bigram if self.phonotactics else self.alpha_consonant
        return FrameModel(self.phonotactics, alpha, self.g, self.consonant_share, sample.frames)

    def start(self, sample: Sounds, rng: np.random.Generator) -> Seating:
        values, gaussians = self.standardised(sample)
        model = self.frame_model(sample)
        lexicon = empty_lexicon(sample, values, gaussians, self.alpha_l, self.alpha_c, model, stream_from(rng))
        return Seating(lexicon, word_work(lexicon), slot_work(lexicon))

    def token_count(self, sample: Sounds) -> int:
        return len(sample)

    def run_pass(self, seating: Seating, heard: Array, heat: float) -> tuple[float, ...]:
        return run_pass(seating.lexicon._replace(heard=heard), seating.for_words, seating.for_slots, heat)

    def tables_of(self, sample: Sounds, seating: Seating) -> Fit:
        items, labels = assignments(seating.lexicon)
        items = by_size(items)
        fit = category_tables(sample, labels)
        return fit | {
            "word_assignments": {"word_token": np.arange(len(items)) + 1, "lexical_item": items},
            "lexical_items": _lexical_items(sample, items, fit["assignments"]["category"]),
        }

    def measure(self, sample: Sounds, fit: Fit) -> Metrics:
        forms = sample.forms(fit["assignments"]["category"])
        return {**super().measure(sample, fit), **word_scores(sample, fit["word_assignments"]["lexical_item"], forms)}


def assignments(lexicon: Lexicon) -> tuple[Array, Array]:
    """Returns the item of each word, and the category of each sound."""
    frames = lexicon.frames[lexicon.frame_of]
    items = frames["first_item"] + lexicon.item_of
    first_slots = frames["first_slot"] + lexicon.item_of * frames["vowels"]
    slot_of_sound = spans(first_slots, first_slots + frames["vowels"]).values
    return items, lexicon.slots[slot_of_sound]


def _form(frame: Frame, categories: Array) -> str:
    """Spells a frame with the number of a category in each vowel slot."""
    vowels = iter(categories)
    return " ".join(str(next(vowels)) if sound == VOWEL_SLOT else sound for sound in frame)


def _lexical_items(sample: Sounds, items: Array, categories: Array) -> Table:
    numbers, examples, tokens = np.unique(items, return_index=True, return_counts=True)
    slots = Ragged(categories, sample.offsets).take(examples)
    heard: dict[int, Counter[str]] = defaultdict(Counter)
    for item, spelling in zip(items.tolist(), sample.spelling_of.tolist(), strict=True):
        heard[item][sample.spellings[spelling]] += 1
    forms, spellings = [], []
    for row, (item, example) in enumerate(zip(numbers, examples, strict=True)):
        forms.append(_form(sample.frames[sample.frame_of[example]], slots.row(row)))
        commonest = heard[item].most_common(LISTED_SPELLINGS)
        spellings.append(", ".join(spelt for spelt, _ in commonest))
    return {"lexical_item": numbers, "form": forms, "categories": slots, "tokens": tokens, "spellings": spellings}
