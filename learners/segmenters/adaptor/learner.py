"""Runs the chains of an Adaptor Grammar, and decodes the second half of each."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field

from learners.contract import TRACES, Cost, Fit, Metrics, Schema
from learners.convergence import split_r_hat, trace_table
from learners.data.ragged import Array
from learners.data.utterances import Speech, Utterances
from learners.errors import UtteranceError
from learners.sampler import Sampler
from learners.segmenters.adaptor.chart import LONGEST_UNIT, Text
from learners.segmenters.adaptor.decoding import most_frequent
from learners.segmenters.adaptor.grammars import GRAMMARS, Grammar, numbered
from learners.segmenters.adaptor.sampler import Parser, new_parser
from learners.segmenters.segmenter import Segmentation, Segmenter
from learners.segmenters.substrings import substrings

SAMPLES_PER_CHAIN = 50
LONGEST_CLUSTER = LONGEST_UNIT // 2 - 1
SECONDS_PER_PHONE = {"U-T-Phon": 1.4e-7, "U-X-T-X-Phon": 5e-7, "U-X-T-X-X-Phon": 9e-7, "phonotactic": 3.6e-7}
DIAGNOSTICS = {
    "log_probability": "Mean log probability of the speech and its seating, after burn-in",
    "r_hat": "Split R-hat of the log probability; near 1 where the chains have mixed",
    "chain_agreement": "F of one chain's word boundaries against another's",
}


class _Data(NamedTuple):
    grammar: Grammar
    text: Text
    string_count: int
    learnt_count: int  # of the first utterances
    decoded_passes: frozenset[float]


class _State(NamedTuple):
    parser: Parser  # without its text, which is large and need not be saved
    traces: Array  # (2, passes): the log probability and the acceptance
    samples: list[Array]  # of word ends, packed


class AdaptorGrammar(Sampler, Segmenter):
    """Samples a Pitman-Yor Adaptor Grammar (Johnson, Griffiths & Goldwater 2007)."""

    name = "adaptor"
    version = 1
    sample_metrics: ClassVar[Mapping[str, str]] = {**Segmenter.sample_metrics, **DIAGNOSTICS}
    tables: ClassVar[Mapping[str, Schema]] = {
        **Segmenter.tables,
        "traces": TRACES,
        "convergence": dict.fromkeys(DIAGNOSTICS, float),
    }

    grammar: Literal["U-T-Phon", "U-X-T-X-Phon", "U-X-T-X-X-Phon", "phonotactic"] = Field(
        "U-T-Phon", description="The levels between utterance and phones; T is the word"
    )
    iterations: int = Field(500, ge=1, le=1_000_000, description="Passes of each chain; the first half is burn-in")
    chains: int = Field(2, ge=1, le=64, description="Independent chains, decoded together")

    @property
    def needs_vowels(self) -> bool:
        return self.grammar == "phonotactic"

    def check(self, corpus: Utterances) -> None:
        super().check(corpus)
        if self.needs_vowels and corpus.syllable_ends is None:
            _check_clusters(corpus.speech())

    def cost(self, volume: float) -> Cost:
        passes = self.chains * self.iterations
        return Cost(passes * (1e-4 + SECONDS_PER_PHONE[self.grammar] * volume), 1.5 * volume + 2_000 * self.chains)

    def prepare(self, sample: Speech, unseen: Speech | None = None) -> _Data:
        speech, learnt_count = sample.followed_by(unseen), len(sample.offsets) - 1
        strings, string_count = substrings(speech, LONGEST_UNIT)
        decoded = np.linspace(self.iterations - 1, self.iterations // 2, SAMPLES_PER_CHAIN).round()
        return _Data(
            grammar=numbered(GRAMMARS[self.grammar], speech.is_vowel),
            text=Text(speech.phones, speech.offsets, strings),
            string_count=string_count,
            learnt_count=learnt_count,
            decoded_passes=frozenset(decoded.tolist()),
        )

    def init(self, data: _Data, rng: np.random.Generator) -> _State:
        parser = new_parser(data.grammar, data.text, data.string_count, data.learnt_count, rng)
        return _State(parser.with_text(None), np.zeros((2, self.iterations)), [])

    def step(self, data: _Data, state: _State, iteration: int, rng: np.random.Generator) -> _State:
        parser = state.parser.with_text(data.text)
        state.traces[:, iteration] = parser.run_pass()
        if iteration in data.decoded_passes:
            state.samples.append(np.packbits(parser.word_ends()))
        return state

    def keep(self, data: _Data, state: _State) -> tuple[Array, Array]:
        return state.traces, np.array(state.samples)

    def finish(self, data: _Data, chains: Sequence[tuple[Array, Array]]) -> Segmentation:
        probabilities, acceptances = np.stack([traces for traces, _ in chains], axis=1)
        samples, settled = [samples for _, samples in chains], probabilities[:, self.iterations // 2 :]
        offsets = data.text.offsets
        summary = {
            "log_probability": [settled.mean()],
            "r_hat": [split_r_hat(settled)],
            "chain_agreement": [_agreement(samples, offsets[: data.learnt_count + 1])],
        }
        traces = trace_table({"log_probability": probabilities, "acceptance": acceptances})
        return Segmentation(most_frequent(np.concatenate(samples), offsets), {"traces": traces, "convergence": summary})

    def measure(self, sample: Utterances, fit: Fit) -> Metrics:
        diagnostics = {name: fit["convergence"][name][0] for name in DIAGNOSTICS}
        # One chain has no agreement, and a very short one no R-hat.
        defined = {name: None if np.isnan(value) else value for name, value in diagnostics.items()}
        return {**super().measure(sample, fit), **defined}


def _agreement(chains: list[Array], offsets: Array) -> float:
    inner = [np.delete(most_frequent(samples, offsets), offsets[1:] - 1) for samples in chains]
    scores = [
        2 * (one & other).sum() / total if (total := one.sum() + other.sum()) else 1.0
        for one, other in combinations(inner, 2)
    ]
    return float(np.mean(scores)) if scores else np.nan


def _check_clusters(speech: Speech) -> None:
    """A word must hold a vowel with the clusters on both sides of it."""
    is_vowel = speech.is_vowel[speech.phones]
    vowels = np.flatnonzero(is_vowel)
    breaks = np.unique(np.concatenate([vowels, vowels + 1, speech.offsets]))
    starts = breaks[:-1][np.diff(breaks) > LONGEST_CLUSTER]
    utterances = np.searchsorted(speech.offsets, starts, side="right") - 1
    has_vowel = np.logical_or.reduceat(is_vowel, speech.offsets[:-1])
    if len(refused := utterances[has_vowel[utterances]]):
        raise UtteranceError(
            f"the utterance has more than {LONGEST_CLUSTER} consonants in a row. Check that every vowel is declared.",
            int(refused[0]),
        )
