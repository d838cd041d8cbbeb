"""Segments whole utterances under the counts so far: the best way, or by a draw (Pearl et al. 2010).

All weights are logarithms, since a long utterance would underflow.
"""

import math
from typing import NamedTuple

import numpy as np

from learners.data.ragged import Array, Ragged
from learners.kernels.compiler import inlined, kernel, subroutine
from learners.kernels.streams import Stream, choose
from learners.kernels.trie import ROOT, Trie, add_child, find_child
from learners.segmenters.dpseg.gibbs import CUT, Chain
from learners.segmenters.dpseg.model import (
    EDGE,
    Model,
    continuation,
    end_weight,
    find_pair,
    seat,
    set_token,
    symbol_scale,
    unit_weight,
)

UNKNOWN = -1
TIE = 1e-9  # weights that differ by less differ only by rounding
NEGLIGIBLE = -25.0  # beside a weight of 0


class Lexicon(NamedTuple):
    trie: Trie
    ids: Array  # of the word at each node, or UNKNOWN


class Chart(NamedTuple):
    """The tables are by the end and the start of a word."""

    words: Array
    scores: Array  # of all up to the word's end, times the share that it leaves to P₁ of the next word
    totals: Array  # of the scores at each end
    bases: Array  # P₀ of the units up to each end
    shares: Array  # P₀ of each unit, and no logarithm
    weights: Array  # room to work in


def chart_for(offsets: Array) -> Chart:
    size = int(np.diff(offsets).max()) + 1
    return Chart(np.zeros((size, size), np.int32), np.zeros((size, size)), *(np.zeros(size) for _ in range(4)))


@kernel
def read(chain: Chain, lexicon: Lexicon, speech: Ragged, chart: Chart, samples: bool, learns: bool) -> None:
    """Cuts each utterance and, if it learns, adds its words. Each node of the lexicon must then be its own id."""
    for utterance in range(len(speech.offsets) - 1):
        start, end = speech.offsets[utterance], speech.offsets[utterance + 1]
        _fill(chain.model, lexicon, speech.values[start:end], chart, samples)
        _trace_back(chain.model, chart, chain.cuts[start:end], samples, chain.stream)
        if learns:
            _learn(chain, lexicon.trie, speech.values, start, end)


@inlined
def _fill(model: Model, lexicon: Lexicon, phones: Array, chart: Chart, samples: bool) -> None:
    prior, length, scale = model.prior, len(phones), symbol_scale(model)
    for position in range(length):
        chart.shares[position] = unit_weight(model, phones[position]) * scale
        chart.bases[position + 1] = chart.bases[position] + math.log(chart.shares[position])
    customers = model.totals[0].customers
    per_customer = (1.0 if prior.is_bigram else continuation(model, customers)) / (customers + prior.b1)
    opening = prior.b1 * end_weight(model, False) * scale
    new_word = math.log(opening * per_customer)
    chart.words[0, 0] = EDGE
    for start in range(length):
        chart.totals[start] = _total(chart.scores[start, :start], samples) if start else 0.0
        entry = chart.totals[start] + new_word - chart.bases[start]
        for end in range(start + 1, length + 1):
            chart.words[end, start] = UNKNOWN
            chart.scores[end, start] = entry + chart.bases[end]
        node, base = ROOT, opening
        for end in range(start + 1, length + 1):
            node = find_child(lexicon.trie, node, phones[end - 1])
            if node == ROOT:
                break
            base *= chart.shares[end - 1]
            word = lexicon.ids[node]
            if word == UNKNOWN or not model.words[word].customers:
                continue
            probability, before = (model.words[word].customers + base) * per_customer, chart.totals[start]
            if prior.is_bigram:
                count = _weigh_contexts(model, chart, start, word, probability)
                before = _total(chart.weights[:count], samples)
                probability *= prior.b2 / (model.words[word].followers + prior.b2)
            chart.words[end, start] = word
            chart.scores[end, start] = before + math.log(probability)


@inlined
def _trace_back(model: Model, chart: Chart, cuts: Array, samples: bool, stream: Stream) -> None:
    end, word, base = len(cuts), EDGE, end_weight(model, True) * symbol_scale(model)
    while end:
        probability = (model.words[word].customers + model.prior.b1 * base) / (
            model.totals[0].customers + model.prior.b1
        )
        count = _weigh_contexts(model, chart, end, word, probability)
        start = _pick(chart.weights[:count], samples, stream)
        if start:
            cuts[start] = CUT
        word = chart.words[end, start]
        base = math.exp(chart.bases[end] - chart.bases[start]) * end_weight(model, False) * symbol_scale(model)
        end = start


@inlined
def _weigh_contexts(model: Model, chart: Chart, start: int, word: int, probability: float) -> int:
    """Weighs each word that ends at the start: its score, with what their pair adds to P₁. Returns how many."""
    weights = chart.weights[: max(start, 1)]
    for index in range(len(weights)):
        weights[index], context = chart.scores[start, index], chart.words[start, index]
        if model.prior.is_bigram and context != UNKNOWN and word != UNKNOWN:
            customers = model.pairs.records[find_pair(model, context, word)].customers
            if customers:
                weights[index] += math.log(1 + customers / (model.prior.b2 * probability))
    return len(weights)


@inlined
def _largest(weights: Array) -> float:
    largest = -math.inf
    for index in range(len(weights)):
        largest = weights[index] if weights[index] > largest else largest
    return largest


@inlined
def _total(weights: Array, sums: bool) -> float:
    largest = _largest(weights)
    if not sums:
        return largest
    total = 0.0
    for index in range(len(weights)):
        if weights[index] - largest > NEGLIGIBLE:
            total += math.exp(weights[index] - largest)
    return largest + math.log(total)


@inlined
def _pick(weights: Array, samples: bool, stream: Stream) -> int:
    """Of equal best weights, the first wins, which is that of the longest word."""
    largest, total = _largest(weights), 0.0
    for index in range(len(weights)):
        if samples:
            weights[index] = math.exp(weights[index] - largest)
            total += weights[index]
        elif weights[index] > largest - TIE:
            return index
    return choose(weights, total, stream)


@subroutine
def _learn(chain: Chain, trie: Trie, phones: Array, start: int, limit: int) -> None:
    model, token, context, word = chain.model, chain.tokens[:1], EDGE, ROOT
    for end in range(start + 1, limit + 1):
        word = add_child(trie, word, phones[end - 1])
        if chain.cuts[end]:
            set_token(token[0], context, word, start, end)
            seat(model, phones, token, chain.stream)
            context, word, start = word, ROOT, end
    if model.prior.is_bigram:
        set_token(token[0], context, EDGE, limit, limit)
        seat(model, phones, token, chain.stream)
    model.totals[0].utterances += 1
