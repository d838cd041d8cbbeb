"""The parameters of the joint learner, its schedule and its vote."""

from collections.abc import Mapping, Sequence
from typing import Annotated, ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from learners.contract import TRACES, Cost, Fit, Metrics, Schema
from learners.convergence import CONVERGENCE, convergence_metrics, convergence_table, trace_table
from learners.data.ragged import Array, Ragged
from learners.data.utterances import Speech, Utterances
from learners.kernels.streams import Stream, stream_from
from learners.sampler import Sampler
from learners.segmenters.joint.customers import Chain, new_chain
from learners.segmenters.joint.lattice import Lattice, lattice_for
from learners.segmenters.joint.learnt import Learnt, learnt_of, word_end_chances
from learners.segmenters.joint.model import SUFFIX, Model, Prior, empty_model, log_probability
from learners.segmenters.joint.moves import NO_CUT, UTTERANCE_EDGE, move_labels, move_utterances, room_for_tokens
from learners.segmenters.joint.suffixes import JOINT_SUFFIXES, suffix_table, suffixes_of
from learners.segmenters.joint.text import Strings, Text, occurrences_in, text_of
from learners.segmenters.joint.type_moves import move_types, room_for_sites
from learners.segmenters.nonce import all_at_once
from learners.segmenters.seating.restaurants import RESTAURANT
from learners.segmenters.segmenter import TRAINED, Segmentation, Segmenter
from learners.segmenters.units import spelt_out

SECONDS_PER_PHONE_AND_PASS = 3.5e-7
TYPE_MOVE_COST = 3  # in passes, at type_moves = 1
TRACED = ("log_probability", "acceptance", "words", "split_tables")

# The bounds keep the probability of the longest word within the range of a float.
Stop = Annotated[float, Field(ge=0.01, le=0.99)]
Length = Annotated[int, Field(ge=1, le=24)]
Discount = Annotated[float, Field(ge=0, lt=1)]
Concentration = Annotated[float, Field(ge=1e-6, le=1e9)]


class _Data(NamedTuple):
    speech: Speech
    unseen: Speech | None
    text: Text
    strings: Strings
    occurrences: Ragged | None  # for type-level moves


class _State(NamedTuple):
    model: Model
    cuts: Array  # (P + 1,) int8
    stream: Stream
    traces: Array  # (metrics, passes)
    votes: Array  # (P,) in how many passes a word has ended with each unit


class _Kept(NamedTuple):
    traces: Array
    word_ends: Array  # (P,) the share of the votes for each
    suffixes: Array
    learnt: Learnt


class Joint(Sampler, Segmenter):
    """Learns words and their suffixes together, in a bigram model (for Breiss et al. 2025, section 12.3)."""

    name = "joint"
    version = 1
    sample_metrics: ClassVar[Mapping[str, str]] = {**Segmenter.sample_metrics, **CONVERGENCE}
    tables: ClassVar[Mapping[str, Schema]] = {
        **Segmenter.tables,
        "traces": TRACES,
        "convergence": dict.fromkeys(CONVERGENCE, float),
        "joint_suffixes": JOINT_SUFFIXES,
    }
    _measures_fresh_fits: ClassVar[bool] = True

    suffix_share: float = Field(0.5, ge=0, le=0.999, description="λ: the chance that a new word is a stem and a suffix")
    edge_share: Stop = Field(0.2, description="Chance that a new table of the lexicon is the utterance's edge")
    bigram_discount: Discount = Field(0.5, description="Discount of the words that follow one word")
    bigram_concentration: Concentration = Field(100.0, description="Their concentration")
    word_discount: Discount = Field(0.2, description="Discount of the lexicon")
    word_concentration: Concentration = Field(1_000.0, description="Its concentration")
    suffix_discount: Discount = Field(0.2, description="Discount of the suffixes")
    suffix_concentration: Concentration = Field(1.0, description="Their concentration")
    word_stop: Stop = Field(0.5, description="Chance that a new, unsplit word ends after each phone or syllable")
    suffix_stop: Stop = Field(0.5, description="The same for a new suffix")
    longest_word: Length = Field(12, description="Most phones or syllables in a word")
    longest_suffix: Length = Field(2, description="Most phones or syllables in a suffix")
    iterations: int = Field(40, ge=1, le=1_000_000, description="Passes of each chain, after the first seating")
    chains: int = Field(1, ge=1, le=64, description="Independent chains, which vote together")
    start_factor: float = Field(
        0.1, ge=1e-6, le=1, description="κ: it multiplies each word's probability at first, and goes to 1 in warm-up"
    )
    warm_up: float = Field(0.5, ge=0, lt=1, description="Share of the passes that have κ, and skip the exact test")
    burn_in: float = Field(0.5, ge=0, lt=1, description="Share of the passes that do not vote; warm-up never does")
    cut_above: float = Field(0.5, ge=0, lt=1, description="A boundary is kept if its share of the votes exceeds this")
    type_moves: float = Field(
        0.0, ge=0, le=100, description="How often a pass tries to split or join all the tokens of each string at once"
    )

    @property
    def _warm_up_passes(self) -> int:
        return self._passes(self.warm_up)

    @property
    def _first_vote(self) -> int:
        return self._passes(max(self.warm_up, self.burn_in))

    def _passes(self, share: float) -> int:
        return min(round(share * self.iterations), self.iterations - 1)

    def cost(self, volume: float) -> Cost:
        seconds_a_phone = SECONDS_PER_PHONE_AND_PASS * (1 + TYPE_MOVE_COST * self.type_moves)
        seconds = self.chains * (self.iterations + 1) * (2e-4 + seconds_a_phone * volume)
        return Cost(seconds, 1.5 * volume + 4_000 * self.chains)

    def prepare(self, sample: Speech, unseen: Speech | None = None) -> _Data:
        text, strings = text_of(sample, self.longest_word)
        return _Data(sample, unseen, text, strings, occurrences_in(text) if self.type_moves else None)

    def _empty_model(self, data: _Data) -> Model:
        words, share = 1 - self.edge_share, self.suffix_share
        longest_suffix = min(self.longest_suffix, self.longest_word - 1) if share else 0
        prior = Prior(
            self.edge_share, words * (1 - share), words * share, self.word_stop, self.suffix_stop, longest_suffix
        )
        restaurants = [
            (0, 0, self.bigram_discount, self.bigram_concentration),
            (0, 0, self.word_discount, self.word_concentration),
            (0, 0, self.suffix_discount, self.suffix_concentration),
        ]
        most_tokens = len(data.speech.phones) + len(data.speech.offsets)
        return empty_model(prior, np.array(restaurants, RESTAURANT), len(data.strings.starts), most_tokens)

    def _workspace(self, data: _Data, state: _State) -> tuple[Chain, Lattice, Array]:
        lattice = lattice_for(data.text.offsets, self.longest_word, state.model.prior.longest_suffix)
        return new_chain(state.model, data.text, state.stream, self.longest_word), lattice, room_for_tokens(lattice)

    def init(self, data: _Data, rng: np.random.Generator) -> _State:
        cuts = np.full(len(data.speech.phones) + 1, NO_CUT, np.int8)
        cuts[data.text.offsets] = UTTERANCE_EDGE
        traces, votes = np.zeros((len(TRACED), self.iterations)), np.zeros(len(data.speech.phones), np.int32)
        state = _State(self._empty_model(data), cuts, stream_from(rng), traces, votes)
        chain, lattice, tokens = self._workspace(data, state)
        is_seated = is_exact = False
        move_utterances(chain, lattice, cuts, tokens, self.start_factor, is_seated, is_exact)
        return state

    def step(self, data: _Data, state: _State, iteration: int, rng: np.random.Generator) -> _State:
        is_seated, is_exact = True, iteration >= self._warm_up_passes
        factor = 1.0 if is_exact else self.start_factor ** (1 - iteration / self._warm_up_passes)
        chain, lattice, tokens = self._workspace(data, state)
        kept = move_utterances(chain, lattice, state.cuts, tokens, factor, is_seated, is_exact)
        if data.occurrences:
            move_types(chain, data.occurrences, state.cuts, room_for_sites(data.occurrences), self.type_moves, factor)
        if self.suffix_share:
            move_labels(chain, data.strings)
        word_ends = state.cuts[1:] != NO_CUT
        state.traces[:, iteration] = (
            log_probability(state.model, data.text, data.strings),
            kept / (len(data.text.offsets) - 1),
            np.count_nonzero(word_ends),
            state.model.restaurants[SUFFIX]["customers"],
        )
        if iteration >= self._first_vote:
            np.add(state.votes, word_ends, out=state.votes)
        return state

    def keep(self, data: _Data, state: _State) -> _Kept:
        shares = state.votes / (self.iterations - self._first_vote)
        return _Kept(state.traces, shares, suffixes_of(state.model, data.text, data.strings), learnt_of(state.model))

    def finish(self, data: _Data, chains: Sequence[_Kept]) -> Segmentation:
        def segment(text: Speech) -> Array:
            return self._elected(
                [word_end_chances(chain.learnt, data.speech, data.strings, text, self.longest_word) for chain in chains]
            )

        traces = dict(zip(TRACED, np.stack([chain.traces for chain in chains], axis=1), strict=True))
        settled = traces["log_probability"][:, self._first_vote :]
        of_each_chain = [self._elected([chain.word_ends]) for chain in chains]
        tables = {
            "traces": trace_table(traces),
            "convergence": convergence_table(settled, of_each_chain, data.text.offsets),
            "joint_suffixes": suffix_table([chain.suffixes for chain in chains]),
            TRAINED: all_at_once(segment),
        }
        word_ends = self._elected([chain.word_ends for chain in chains])
        return Segmentation(np.append(word_ends, segment(data.unseen)) if data.unseen else word_ends, tables)

    def _elected(self, shares: Sequence[Array]) -> Array:
        """Rounding keeps a tied vote from being decided by the error of the sum."""
        return np.mean(shares, axis=0).round(12) > self.cut_above

    def _fit_from_answer(self, sample: Utterances, answer: Segmentation) -> Fit:
        fit = super()._fit_from_answer(sample, answer)
        return fit | {"joint_suffixes": spelt_out(fit["joint_suffixes"], "suffix", sample)}

    def measure(self, sample: Utterances, fit: Fit) -> Metrics:
        return {**super().measure(sample, fit), **convergence_metrics(fit["convergence"])}
