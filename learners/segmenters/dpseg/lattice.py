"""Segments whole utterances under the counts so far: the best way, or by a draw (Pearl et al. 2010)."""

from typing import NamedTuple

import numpy as np

from learners.data.ragged import Array, Ragged
from learners.kernels.compiler import inlined, kernel
from learners.kernels.streams import Stream, choose
from learners.kernels.trie import ROOT, Trie, add_child, find_child
from learners.segmenters.dpseg.chain import CUT, Chain
from learners.segmenters.dpseg.model import (
    EDGE,
    Model,
    continuation,
    end_weight,
    pair_count,
    seat,
    set_token,
    symbol_scale,
    unit_weight,
)

UNKNOWN = -1  # as an index, the last id, which no word has
TIE = 1 - 1e-9  # weights whose ratio is above this differ only by rounding
LARGEST_GAIN = 1e200  # short of overflow, which a known word of hundreds of phones would reach
_OPEN_WORD = np.dtype([("start", np.int64), ("node", np.int64), ("gain", np.float64), ("base", np.float64)])


class Lexicon(NamedTuple):
    trie: Trie
    ids: Array  # of the word at each node, or UNKNOWN


class Chart(NamedTuple):
    """The two tables are by the end and the start of a word. Each row has a scale of its own, against underflow."""

    words: Array
    scores: Array  # of all up to the word's end, times the share that it leaves to P₁ of the next word
    as_new: Array  # by start: the score that the string up to the present end would have as a new word
    open_words: Array  # the strings that a known word may still grow from
    weights: Array  # room to work in


def chart_for(offsets: Array) -> Chart:
    size = int(np.diff(offsets).max()) + 1
    words, scores = np.zeros((size, size), np.int32), np.zeros((size, size))
    words[0, 0], scores[0, 0] = EDGE, 1
    return Chart(words, scores, np.zeros(size), np.zeros(size, _OPEN_WORD), np.zeros(size))


@kernel
def read(chain: Chain, lexicon: Lexicon, speech: Ragged, chart: Chart, samples: bool, learns: bool) -> None:
    """Cuts each utterance and, if it learns, adds its words. Each node of the lexicon must then be its own id."""
    for utterance in range(len(speech.offsets) - 1):
        start, end = speech.offsets[utterance], speech.offsets[utterance + 1]
        _fill(chain.model, lexicon, speech.values[start:end], chart, samples)
        _trace_back(chain.model, speech.values[start:end], chart, chain.cuts[start:end], samples, chain.stream)
        if learns:
            _learn(chain, lexicon.trie, speech.values, start, end)


@inlined
def _fill(model: Model, lexicon: Lexicon, phones: Array, chart: Chart, samples: bool) -> None:
    prior, scale, customers = model.prior, symbol_scale(model), model.totals[0].customers
    per_customer = (1.0 if prior.is_bigram else continuation(model, customers)) / (customers + prior.b1)
    opening = prior.b1 * end_weight(model, False) * scale
    open_count, total = 0, 1.0
    for end in range(1, len(phones) + 1):
        phone, scores, words = phones[end - 1], chart.scores[end], chart.words[end]
        unit, rescale = unit_weight(model, phone) * scale, 1 / total
        chart.as_new[end - 1] = total * opening * per_customer
        for start in range(end):
            chart.as_new[start] *= unit * rescale
            scores[start], words[start] = chart.as_new[start], UNKNOWN

        newest = chart.open_words[open_count]
        newest.start, newest.node, newest.gain, newest.base = end - 1, ROOT, 1.0 if prior.is_bigram else total, opening
        open_count, candidates = 0, open_count + 1
        for index in range(candidates):
            each = chart.open_words[index]
            node = find_child(lexicon.trie, each.node, phone)
            if node == ROOT:
                continue
            start, gain, base = each.start, min(each.gain * rescale, LARGEST_GAIN), each.base * unit
            kept = chart.open_words[open_count]
            kept.start, kept.node, kept.gain, kept.base = start, node, gain, base
            open_count += 1
            word = lexicon.ids[node]
            probability = (model.words[word].customers + base) * per_customer
            if prior.is_bigram:
                count = _weigh_contexts(model, chart, start, word, probability)
                probability *= _total(chart.weights[:count], samples) * prior.b2
                probability /= model.words[word].followers + prior.b2
            scores[start], words[start] = gain * probability, word
        total = _total(scores[:end], samples)


@inlined
def _trace_back(model: Model, phones: Array, chart: Chart, cuts: Array, samples: bool, stream: Stream) -> None:
    start = end = len(phones)
    word = EDGE
    while start:
        weights = chart.scores[start, :start]
        if model.prior.is_bigram:
            base = model.prior.b1 * end_weight(model, word == EDGE) * symbol_scale(model)
            for position in range(start, end):
                base *= unit_weight(model, phones[position]) * symbol_scale(model)
            probability = (model.words[word].customers + base) / (model.totals[0].customers + model.prior.b1)
            weights = chart.weights[: _weigh_contexts(model, chart, start, word, probability)]
        start, end = _pick(weights, samples, stream), start
        word = chart.words[end, start]
        if start:
            cuts[start] = CUT


@inlined
def _weigh_contexts(model: Model, chart: Chart, start: int, word: int, probability: float) -> int:
    """Weighs each word that ends at the start: its score, with what their pair adds to P₁. Returns how many."""
    count = max(start, 1)
    for index in range(count):
        chart.weights[index] = chart.scores[start, index]
        context = chart.words[start, index]
        if model.words[context].customers and model.words[word].customers:
            chart.weights[index] *= 1 + pair_count(model, context, word) / (model.prior.b2 * probability)
    return count


@inlined
def _total(weights: Array, sums: bool) -> float:
    total = 0.0
    for index in range(len(weights)):
        total = total + weights[index] if sums else max(total, weights[index])
    return total


@inlined
def _pick(weights: Array, samples: bool, stream: Stream) -> int:
    """Of equal best weights, the first wins, which is that of the longest word."""
    total = _total(weights, samples)
    if samples:
        return choose(weights, total, stream)
    index = 0
    while weights[index] < total * TIE:
        index += 1
    return index


@inlined
def _learn(chain: Chain, trie: Trie, phones: Array, start: int, limit: int) -> None:
    model, token, context = chain.model, chain.tokens[0], EDGE
    while start < limit or (model.prior.is_bigram and context != EDGE):
        end, word = start, ROOT  # which at the limit is EDGE
        while end < limit and (end == start or not chain.cuts[end]):
            word = add_child(trie, word, phones[end])
            end += 1
        set_token(token, context, word, start, end)
        seat(model, phones, token, chain.stream)
        context, start = word, end
    model.totals[0].utterances += 1
