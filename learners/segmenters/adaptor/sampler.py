"""One chain. A pass resamples every utterance, then every table's label, then each a and b."""

from typing import Any, NamedTuple

import numpy as np

from learners.data.ragged import Array
from learners.kernels.compiler import inlined, kernel, subroutine
from learners.kernels.streams import shuffle, stream_from
from learners.segmenters.adaptor.chart import Text
from learners.segmenters.adaptor.grammars import ADAPTED, Grammar
from learners.segmenters.adaptor.moves import Chain, count_label, move, new_chain, release
from learners.segmenters.adaptor.pitman_yor import (
    TableSizes,
    count_sizes,
    empty_sizes,
    log_probability,
    resample_parameters,
)
from learners.segmenters.adaptor.seating import NONE, empty_seating


class Parser(NamedTuple):
    """Learns from the first utterances of its chain's text, and only parses the rest."""

    chain: Chain
    order: Array  # of the utterances that it learns from
    table_numbers: Array
    sizes: TableSizes

    def run_pass(self, resamples_parameters: bool = True) -> tuple[float, float]:
        """Resamples everything once. Returns the log probability, and the share of proposals that were taken."""
        results = _run_pass(self.chain, self.order, self.table_numbers, self.sizes, resamples_parameters)
        self.order[:] = np.arange(len(self.order))  # only the first pass depends on order, and this suits the cache
        return results

    def word_ends(self) -> Array:
        """Says of each phone whether it ends a word."""
        ends = np.zeros(self.chain.text.offsets[-1], bool)
        _mark_words(self.chain, len(self.order), ends)
        return ends

    def with_text(self, text: Any) -> "Parser":
        return self._replace(chain=self.chain._replace(text=text))


def new_parser(grammar: Grammar, text: Text, string_count: int, learnt_count: int, rng: np.random.Generator) -> Parser:
    seating = empty_seating(grammar, text.offsets, string_count)
    return Parser(
        chain=new_chain(grammar, text, seating, stream_from(rng)),
        order=rng.permutation(learnt_count),
        table_numbers=np.zeros(len(text.phones), np.int32),
        sizes=empty_sizes(len(seating.restaurants), len(text.phones)),
    )


@kernel
def _run_pass(
    chain: Chain, order: Array, table_numbers: Array, sizes: TableSizes, resamples_parameters: bool
) -> tuple[float, float]:
    grammar, seating, offsets = chain.grammar, chain.seating, chain.text.offsets
    rejected = 0
    for utterance in order:
        old = seating.labels[utterance]
        origin, end = offsets[utterance], offsets[utterance + 1]
        seating.labels[utterance] = move(chain, old, len(grammar.symbols) - 1, origin, end - origin)
        if old != NONE and seating.labels[utterance] == old:
            rejected += 1
    for number in range(len(grammar.symbols) - 1, -1, -1):
        if grammar.symbols[number].kind == ADAPTED and grammar.symbols[number].is_ambiguous:
            _relabel_tables(chain, number, table_numbers)
    count_sizes(sizes, seating, grammar)
    if resamples_parameters:
        for room, restaurant in enumerate(seating.restaurants):
            resample_parameters(restaurant, sizes, room, chain.stream)
    return log_probability(sizes, seating, grammar), 1 - rejected / len(order)


@inlined
def _relabel_tables(chain: Chain, symbol: int, numbers: Array) -> None:
    """Visits the tables in random order: a table's number says something about its label, which would bias a sweep."""
    tables = chain.seating.tables
    count = 0
    for number in range(1, chain.seating.pool[0].last_table + 1):
        if tables[number].customers and tables[number].symbol == symbol:
            numbers[count] = number
            count += 1
    shuffle(numbers[:count], chain.stream)
    body = chain.grammar.symbols[symbol].body
    for number in numbers[:count]:
        table = tables[number]
        # With 32-bit arguments, `move` would be compiled a second time.
        origin = int(np.int64(table.start))
        length = int(np.int64(table.length))
        table.label = move(chain, table.label, body, origin, length)


@kernel
def _mark_words(chain: Chain, training_count: int, ends: Array) -> None:
    offsets = chain.text.offsets
    for utterance in range(len(offsets) - 1):
        origin, end = offsets[utterance], offsets[utterance + 1]
        label = chain.seating.labels[utterance]
        if utterance < training_count:
            _mark_label(chain, label, end, ends)
        else:
            label = move(chain, label, len(chain.grammar.symbols) - 1, origin, end - origin)
            _mark_label(chain, label, end, ends)
            _, closed = count_label(chain, label, end - origin, -1)
            release(chain, label, closed)


@subroutine
def _mark_label(chain: Chain, label: int, end: int, ends: Array) -> None:
    """Marks the word ends of an utterance, whose units are words or phrases of words.

    An utterance with no parse has no label, and is one word.
    """
    steps, tables = chain.seating.steps, chain.seating.tables
    ends[end - 1] = True
    while label != NONE:
        unit = tables[steps[label].child]
        ends[end - 1] = True
        if unit.symbol != chain.grammar.word:
            step, position = unit.label, end
            while step != NONE:
                ends[position - 1] = True
                position -= tables[steps[step].child].length
                step = steps[step].next
        end -= unit.length
        label = steps[label].next
