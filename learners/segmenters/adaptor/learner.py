"""Runs the chains of an Adaptor Grammar, and decodes their samples."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from learners.contract import TRACES, Cost, Fit, Metrics, Schema, TextFile
from learners.convergence import CONVERGENCE, convergence_metrics, convergence_table, trace_table
from learners.data.ragged import Array
from learners.data.utterances import Speech, Utterances
from learners.kernels.streams import Stream, stream_from
from learners.sampler import Sampler
from learners.segmenters.adaptor.decoding import most_frequent
from learners.segmenters.adaptor.grammars.compiling import Compiled, adapted_categories, compiled
from learners.segmenters.adaptor.grammars.reading import BuiltIn, Rules, built_in_rules, normal_symbol, read_rules
from learners.segmenters.adaptor.inventory import GRAMMAR_UNITS, units_of, units_table
from learners.segmenters.adaptor.learnt import Learnt, learnt_of, word_end_chances
from learners.segmenters.adaptor.parser import Parser, Problem, problem_of
from learners.segmenters.adaptor.presets import PRESETS
from learners.segmenters.adaptor.sampling.seating import Seating, empty_seating
from learners.segmenters.adaptor.suitability import check_clusters, check_lengths, check_symbols
from learners.segmenters.segmenter import TRAINED, Segmentation, Segmenter
from learners.segmenters.units import speech_of, spelt_out

SAMPLES_PER_CHAIN = 50
MOST_FRESH_SAMPLES = 2_000  # of a chain
SECONDS_PER_PHONE_AND_CATEGORY = 8e-8
TYPE_MOVE_COST = 3  # in passes, at type_moves = 1


class _Data(NamedTuple):
    speech: Speech
    problem: Problem
    decoded_passes: frozenset[float]


class _State(NamedTuple):
    seating: Seating
    stream: Stream
    traces: Array  # (2, passes): the log probability and the acceptance
    samples: list[Array]  # of word ends, packed


class _Kept(NamedTuple):
    traces: Array
    samples: Array
    units: Array  # of the last pass
    unparsed_count: int
    learnt: Learnt


class AdaptorGrammar(Sampler, Segmenter):
    """Samples a Pitman-Yor Adaptor Grammar (Johnson, Griffiths & Goldwater 2007)."""

    name = "adaptor"
    version = 2
    sample_metrics: ClassVar[Mapping[str, str]] = {**Segmenter.sample_metrics, **CONVERGENCE}
    tables: ClassVar[Mapping[str, Schema]] = {
        **Segmenter.tables,
        "traces": TRACES,
        "convergence": dict.fromkeys(CONVERGENCE, float),
        "grammar_units": GRAMMAR_UNITS,
    }
    _measures_fresh_fits: ClassVar[bool] = True

    grammar: BuiltIn | TextFile = Field("U-T-Phon", description="A built-in grammar, or a file in py-cfg's format")
    category: str = Field("Word", description="The category that is scored as a word")
    preset: Literal["default", "wordseg"] = Field("default", description="wordseg follows the command wordseg-ag")
    iterations: int = Field(500, ge=1, le=1_000_000, description="Passes of each chain; the first half is burn-in")
    chains: int = Field(2, ge=1, le=64, description="Independent chains, decoded together")
    type_moves: float = Field(
        0.0, ge=0, le=100, description="How often a pass tries to split or join all the tokens of each string at once"
    )

    @model_validator(mode="after")
    def _check_grammar(self) -> Self:
        self._rules.check_scored(normal_symbol(self.category))
        return self

    @property
    def _rules(self) -> Rules:
        if isinstance(self.grammar, TextFile):
            return read_rules(self.grammar.name, self.grammar.text)
        return built_in_rules(self.grammar)

    def _compiled(self, speech: Speech) -> Compiled:
        return compiled(self._rules, normal_symbol(self.category), PRESETS[self.preset], speech)

    @property
    def needs_vowels(self) -> bool:
        return self._rules.needs_vowels

    def check(self, corpus: Utterances) -> None:
        super().check(corpus)
        (speech,), unit = speech_of([corpus]), "phone" if corpus.syllable_ends is None else "syllable"
        check_symbols(self._rules, speech, unit)
        check_lengths(self._rules, self._compiled(speech), speech, unit)
        if self.needs_vowels and not isinstance(self.grammar, TextFile):
            check_clusters(speech)

    def cost(self, volume: float) -> Cost:
        categories = len(adapted_categories(self._rules, PRESETS[self.preset]))
        seconds_a_phone = SECONDS_PER_PHONE_AND_CATEGORY * max(categories, 1) * (1 + TYPE_MOVE_COST * self.type_moves)
        unit_bytes = 20 * categories * volume**0.7
        seconds = self.chains * self.iterations * (2e-4 + seconds_a_phone * volume)
        return Cost(seconds, 1.5 * volume + (2_000 + unit_bytes) * self.chains)

    def prepare(self, sample: Speech, unseen: Speech | None = None) -> _Data:
        speech, preset = sample.followed_by(unseen), PRESETS[self.preset]
        earliest, count = (0, MOST_FRESH_SAMPLES) if preset.votes_afresh else (self.iterations // 2, SAMPLES_PER_CHAIN)
        decoded = np.linspace(self.iterations - 1, earliest, count).round()
        problem = problem_of(self._compiled(speech), preset, speech, len(sample.offsets) - 1, self.type_moves)
        return _Data(speech, problem, frozenset(decoded.tolist()))

    def init(self, data: _Data, rng: np.random.Generator) -> _State:
        seating = empty_seating(data.problem.compiled, data.problem.text)
        return _State(seating, stream_from(rng), np.zeros((2, self.iterations)), [])

    def step(self, data: _Data, state: _State, iteration: int, rng: np.random.Generator) -> _State:
        parser = Parser(data.problem, state.seating, state.stream)
        state.traces[:, iteration] = parser.run_pass(iteration, rng)
        if iteration in data.decoded_passes:
            state.samples.append(np.packbits(parser.word_ends()))
        return state._replace(seating=parser.seating)

    def keep(self, data: _Data, state: _State) -> _Kept:
        parser = Parser(data.problem, state.seating, state.stream)
        units = units_of(state.seating.tables, parser.table_tokens(), data.problem.compiled.grammar)
        learnt = learnt_of(state.seating, data.problem.compiled.grammar, state.stream)
        return _Kept(state.traces, np.array(state.samples), units, parser.unparsed_count, learnt)

    def finish(self, data: _Data, chains: Sequence[_Kept]) -> Segmentation:
        probabilities, acceptances = np.stack([chain.traces for chain in chains], axis=1)
        samples, settled = [chain.samples for chain in chains], probabilities[:, self.iterations // 2 :]
        offsets, learnt_count = data.problem.text.offsets, data.problem.learnt_count
        learnt = offsets[: learnt_count + 1]
        word_ends = [most_frequent(each, learnt) for each in samples]
        summary = convergence_table(settled, word_ends, learnt, chains[0].unparsed_count / learnt_count)
        categories = [category.name for category in data.problem.compiled.categories]
        tables = {
            "traces": trace_table({"log_probability": probabilities, "acceptance": acceptances}),
            "convergence": summary,
            "grammar_units": units_table([chain.units for chain in chains], categories),
            TRAINED: partial(word_end_chances, data.problem, data.speech, [chain.learnt for chain in chains]),
        }
        return Segmentation(most_frequent(np.concatenate(samples), offsets), tables)

    def _fit_from_answer(self, sample: Utterances, answer: Segmentation) -> Fit:
        fit = super()._fit_from_answer(sample, answer)
        return fit | {"grammar_units": spelt_out(fit["grammar_units"], "string", sample)}

    def measure(self, sample: Utterances, fit: Fit) -> Metrics:
        return {**super().measure(sample, fit), **convergence_metrics(fit["convergence"])}
