"""Inside probabilities of a stretch of speech, with the counts frozen: the proposal of a move.

    class     inside(i, 1) = p(phone i)
    state     inside(i, n) = Σ_rules p(rule) · Σ_k inside_child(i, k) · inside_next(i + k, n − k)
    category  inside(i, n) = (customers − a·tables of the string + (b + a·m) · inside_body(i, n)) / (N + b)

No adapted unit is longer than LONGEST_UNIT. That keeps inside probabilities above underflow and makes the
work linear in the length of an utterance, whose own sum over units is rescaled at every phone.
"""

from typing import NamedTuple

import numpy as np

from learners.data.ragged import Array, Ragged
from learners.kernels.compiler import inlined, subroutine
from learners.segmenters.adaptor.grammars import END, PHONES, STATE, Grammar
from learners.segmenters.adaptor.seating import Seating, new_table_weight, old_table_weight, total_weight

LONGEST_UNIT = 40


class Text(NamedTuple):
    phones: Array
    offsets: Array
    strings: Ragged  # row p: the ids of the strings that start at phone p


class Chart(NamedTuple):
    inside: Array  # (positions, symbols, LONGEST_UNIT): by start, symbol and length − 1
    reach: Array  # (positions, symbols): inside is 0 past this length, whatever the array holds
    rule_probabilities: Array
    is_parsable: Array  # (positions,) 1 if the rest of the utterance is a sequence of units, else 0
    scale: Array  # (positions,) the probability of the rest from the next phone, over that from this one


def empty_chart(grammar: Grammar, longest: int) -> Chart:
    shape = (longest + 1, len(grammar.symbols))
    return Chart(
        inside=np.zeros((*shape, LONGEST_UNIT)),
        reach=np.zeros(shape, np.int64),
        rule_probabilities=np.zeros(len(grammar.rules)),
        is_parsable=np.zeros(longest + 1),
        scale=np.zeros(longest + 1),
    )


@subroutine
def fill(chart: Chart, seating: Seating, grammar: Grammar, text: Text, origin: int, length: int, root: int) -> None:
    """Fills the chart for the symbols up to the root, over the phones from the origin."""
    is_utterance = root == len(grammar.symbols) - 1
    symbols_in_chart = root if is_utterance else root + 1  # the utterance has a sum of its own
    for number in range(root + 1):
        symbol = grammar.symbols[number]
        chart.reach[length, number] = 0
        if symbol.kind == STATE:
            for rule in range(symbol.first_rule, symbol.first_rule + symbol.rule_count):
                chart.rule_probabilities[rule] = seating.rule_counts[rule] / seating.symbol_counts[number]
    for start in range(length - 1, -1, -1):
        phone = text.phones[origin + start]
        for number in range(symbols_in_chart):
            symbol = grammar.symbols[number]
            if symbol.kind == PHONES:
                chart.reach[start, number] = 1 if grammar.rules[phone].parent == number else 0
                chart.inside[start, number, 0] = seating.rule_counts[phone] / seating.symbol_counts[number]
            elif symbol.kind == STATE:
                _fill_state(chart, grammar, number, start, min(length - start, LONGEST_UNIT))
            else:
                strings = text.strings.values[text.strings.offsets[origin + start] :]
                _fill_category(chart, seating, symbol, number, start, strings)
        if is_utterance:
            _fill_utterance(chart, grammar, start, length)


@inlined
def _fill_state(chart: Chart, grammar: Grammar, number: int, start: int, width: int) -> None:
    symbol = grammar.symbols[number]
    row = chart.inside[start, number]
    reach = 0
    for extra in range(width):
        row[extra] = 0
    for rule in range(symbol.first_rule, symbol.first_rule + symbol.rule_count):
        child, next_state = grammar.rules[rule].child, grammar.rules[rule].next
        first, first_reach = chart.inside[start, child], chart.reach[start, child]
        probability = chart.rule_probabilities[rule]
        if next_state == END:
            _add_scaled(row, first, probability, first_reach)
            reach = max(reach, first_reach)
            continue
        for taken in range(1, min(first_reach + 1, width)):
            count = min(chart.reach[start + taken, next_state], width - taken)
            if count:
                rest = chart.inside[start + taken, next_state]
                _add_scaled(row[taken:], rest, probability * first[taken - 1], count)
                reach = max(reach, taken + count)
    chart.reach[start, number] = reach


@inlined
def _add_scaled(sums: Array, terms: Array, factor: float, count: int) -> None:
    for index in range(count):
        sums[index] += factor * terms[index]


@inlined
def _fill_category(chart: Chart, seating: Seating, symbol: np.record, number: int, start: int, strings: Array) -> None:
    restaurant, dishes = seating.restaurants[symbol.restaurant], seating.dishes[symbol.restaurant]
    row, body = chart.inside[start, number], chart.inside[start, symbol.body]
    fresh = new_table_weight(restaurant)
    share = 1 / total_weight(restaurant)
    reach = chart.reach[start, symbol.body]
    chart.reach[start, number] = reach
    for extra in range(reach):
        remembered = old_table_weight(restaurant, dishes[np.uint32(strings[extra])])
        row[extra] = remembered * share + fresh * share * body[extra]


@inlined
def _fill_utterance(chart: Chart, grammar: Grammar, start: int, length: int) -> None:
    ending_rule = grammar.symbols[-1].first_rule
    going_on_rule = ending_rule + 1
    unit = grammar.rules[ending_rule].child
    if start == length - 1:
        # The last unit takes the rule that ends, where the others take the rule that goes on.
        chart.is_parsable[length] = chart.rule_probabilities[ending_rule] / chart.rule_probabilities[going_on_rule]
        chart.scale[length] = 1
    row = chart.inside[start, unit]
    parsable = chart.is_parsable[start + 1 :]
    scale = chart.scale[start + 1 :]
    total = 0.0
    for extra in range(chart.reach[start, unit] - 1, -1, -1):
        at = np.uint64(extra)  # an unsigned index needs no test for wrapping around
        total = row[at] * parsable[at] + scale[at] * total
    total *= chart.rule_probabilities[going_on_rule]
    chart.is_parsable[start] = total > 0
    chart.scale[start] = 1 / total if total > 0 else 1
