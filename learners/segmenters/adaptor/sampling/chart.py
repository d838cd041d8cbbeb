"""Inside probabilities of a stretch of speech, with the counts frozen: the proposal of a move.

A place is counted by the phones that follow it, so a span goes from its `top` down to its `bottom`:

    class     inside(t, t − 1) = p(the phone there)
    state     inside(t, b) = Σ_rules p(rule) · Σ_m inside_child(t, m) · inside_next(m, b)
    category  inside(t, b) = (customers − a·tables of the string + (b + a·m) · inside_body(t, b)) / (N + b)

The spans with one top are a row. A state's row is a sum of lower rows, so it is filled a block of lanes at a time: the
highest bottoms first, and within a block from the lowest top up. Only under left recursion does a row depend on itself,
and then it is filled cell by cell. The sum over the units of a root list is kept apart, and rescaled against underflow.
"""

import math
from typing import NamedTuple

import numpy as np

from learners.data.ragged import Array
from learners.kernels.compiler import inlined, rolled
from learners.kernels.streams import Stream, uniform
from learners.segmenters.adaptor.grammars.records import ADAPTED, CLASS, END, LIST, RUN, STATE, UTTERANCE, Grammar
from learners.segmenters.adaptor.sampling.lanes import (
    LANES,
    Lanes,
    aligned_floats,
    gather_backwards,
    load,
    plus_scaled,
    scaled,
    store,
    where_positive,
    zeros,
)
from learners.segmenters.adaptor.sampling.seating import Seating, record_number, rule_weight, symbol_weight
from learners.segmenters.adaptor.sampling.text import Text
from learners.segmenters.seating.restaurants import new_table_weight, old_table_weight, total_weight
from learners.segmenters.seating.tables import signed, unsigned

RESCALING = 1e50
_ONE_LANE = np.eye(2 * LANES)[LANES].copy()  # from LANES − k on, it has a 1 in lane k


class Chart(NamedTuple):
    inside: Array  # by symbol, top and bottom. A row has only the blocks within the text's width of its top
    reach: Array  # (symbols, tops): no longer span has any probability. Of a class, no other cell is written
    rule_probabilities: Array
    rest: Array  # (tops,) the probability that a root list yields all from there on, times RESCALING ** power
    powers: Array
    sheet_size: int
    row_size: int


def empty_chart(grammar: Grammar, text: Text) -> Chart:
    # A row may overhang its width by a block at each end. An odd number of blocks spreads the rows over the cache.
    row_size = ((math.ceil(text.width / LANES) + 2) | 1) * LANES
    sheet_size = (text.longest + 1) * (row_size + LANES)
    return Chart(
        inside=aligned_floats(len(grammar.symbols) * sheet_size),
        reach=np.zeros((len(grammar.symbols), text.longest + 1), np.int64),
        rule_probabilities=np.zeros(len(grammar.rules)),
        rest=np.zeros(text.longest + 1),
        powers=np.zeros(text.longest + 1, np.int64),
        sheet_size=sheet_size,
        row_size=row_size,
    )


@inlined
def _row(chart: Chart, sheet: int, top: int) -> int:
    return sheet * chart.sheet_size + top * chart.row_size


@inlined
def inside(chart: Chart, sheet: int, top: int, bottom: int) -> float:
    return chart.inside[unsigned(_row(chart, sheet, top) + bottom)]


@inlined
def _first_block(text: Text, top: int) -> int:
    return max(top - text.width, 0) & -LANES


@inlined
def string_at(text: Text, start: int, length: int) -> int:
    place = unsigned(text.first_strings[unsigned(start)] + length - 1)
    string = text.repeated_strings[place]  # the chart has brought it into the cache
    return string if string < text.repeated_count else text.strings[place]


@rolled
@inlined
def fill(chart: Chart, seating: Seating, grammar: Grammar, text: Text, root: int, end: int, length: int) -> bool:
    """Fills the chart for the root and all below it, over the phones before the end. Says whether they have a parse."""
    first = 1
    while first <= root:
        group = grammar.symbols[unsigned(first)]
        if grammar.reaches[root, unsigned(first)]:
            _fill_group(chart, seating, grammar, text, first, end, length)
        first = signed(group.group_end)
    if grammar.symbols[root].kind == UTTERANCE:
        return chart.rest[length] > 0
    return inside(chart, grammar.symbols[root].sheet, length, 0) > 0


@rolled
@inlined
def _fill_group(
    chart: Chart, seating: Seating, grammar: Grammar, text: Text, first: int, end: int, length: int
) -> None:
    group = grammar.symbols[unsigned(first)]
    numbers = range(unsigned(first), unsigned(group.group_end))
    for number in numbers:
        symbol = grammar.symbols[number]
        if symbol.kind >= STATE:
            for rule in range(symbol.first_rule, symbol.rule_end):
                share = rule_weight(seating, grammar, rule) / symbol_weight(seating, grammar, number)
                chart.rule_probabilities[rule] = share
    if group.kind == CLASS:
        _fill_class(chart, seating, grammar, text, group, end, length)
    elif group.kind == UTTERANCE:
        _fill_utterance(chart, grammar, group, length)
    elif group.is_left_recursive:
        for top in range(1, length + 1):
            _fill_cells(chart, seating, grammar, text, first, end, top)
    else:
        for block in range((length - 1) & -LANES, -1, -LANES):
            lowest, stop = block + 1, min(length + 1, block + LANES + text.width)
            while lowest < stop:
                tops = range(lowest, lowest + 1 if group.is_recursive else stop)
                lowest = tops.stop
                for number in numbers:
                    symbol = grammar.symbols[number]
                    if symbol.kind == STATE:
                        _fill_state(chart, grammar, text, symbol, block, tops)
                    elif symbol.kind == ADAPTED:
                        _fill_category(chart, seating, grammar, text, symbol, end, block, tops)
                    elif symbol.kind == RUN:
                        _fill_run(chart, grammar, text, symbol, block, tops)
                    elif symbol.kind == LIST:
                        _fill_list(chart, grammar, text, symbol, block, tops)


@rolled
@inlined
def _fill_class(
    chart: Chart, seating: Seating, grammar: Grammar, text: Text, symbol: np.record, end: int, length: int
) -> None:
    sheet, room = symbol.sheet, symbol.room
    share = 1 / symbol_weight(seating, grammar, sheet)
    for top in range(1, length + 1):
        rule = grammar.phone_rules[room, text.phones[unsigned(end - top)]]
        chart.inside[unsigned(_row(chart, sheet, top) + top - 1)] = rule_weight(seating, grammar, rule) * share
        chart.reach[sheet, unsigned(top)] = rule != 0


@inlined
def _list_rules(chart: Chart, grammar: Grammar, symbol: np.record) -> tuple[int, float, float]:
    """Returns the sheet of a list's item, and the probabilities of ending and of going on."""
    rule = symbol.first_rule
    return grammar.rules[rule].child_sheet, chart.rule_probabilities[rule], chart.rule_probabilities[rule + 1]


@inlined
def _lone_cell(top: int, block: int) -> Lanes:
    """A block of a row that has only a 1, for the span of one phone."""
    return load(_ONE_LANE, max(LANES + 1 + block - top, 0))


@rolled
@inlined
def _fill_run(chart: Chart, grammar: Grammar, text: Text, symbol: np.record, block: int, tops: range) -> None:
    sheet = symbol.sheet
    item, ending, going_on = _list_rules(chart, grammar, symbol)
    cells, reach = zeros(), 0
    for top in tops:
        phone = inside(chart, item, top, top - 1)
        cells = plus_scaled(scaled(_lone_cell(top, block), phone * ending), cells, phone * going_on)
        store(chart.inside, _row(chart, sheet, top) + block, cells)
        reach = min(reach + 1, text.width) * chart.reach[item, unsigned(top)]
        chart.reach[sheet, unsigned(top)] = reach  # the last block to write it has come from far enough below


@rolled
@inlined
def _fill_list(chart: Chart, grammar: Grammar, text: Text, symbol: np.record, block: int, tops: range) -> None:
    sheet = symbol.sheet
    item, ending, going_on = _list_rules(chart, grammar, symbol)
    for top in tops:
        reach, row = chart.reach[item, unsigned(top)], _row(chart, item, top)
        sums = _plus_joined(chart, zeros(), row, sheet, 1.0, block, top - reach, top)
        cells = plus_scaled(scaled(load(chart.inside, row + block), ending), sums, going_on)
        store(chart.inside, _row(chart, sheet, top) + block, cells)
        chart.reach[sheet, unsigned(top)] = min(top, text.width) * (reach > 0)


@rolled
@inlined
def _plus_joined(
    chart: Chart, sums: Lanes, row: int, rest: int, factor: float, block: int, lowest: int, stop: int
) -> Lanes:
    """Adds a block of factor · Σ_m row(m) · inside_rest(m, ·), for m from `lowest` up to `stop`."""
    middle = max(block + 1, lowest)
    lower = _row(chart, rest, middle) + block
    while middle < stop:
        sums = plus_scaled(sums, load(chart.inside, lower), factor * chart.inside[unsigned(row + middle)])
        lower += chart.row_size
        middle += 1
    return sums


@rolled
@inlined
def _fill_state(chart: Chart, grammar: Grammar, text: Text, symbol: np.record, block: int, tops: range) -> None:
    for top in tops:
        sums, longest = zeros(), 0
        for number in range(symbol.first_rule, symbol.rule_end):
            rule = grammar.rules[number]
            reach = chart.reach[rule.child_sheet, unsigned(top)]
            if not reach:
                continue
            probability, row = chart.rule_probabilities[number], _row(chart, rule.child_sheet, top)
            if rule.next != END:
                sums = _plus_joined(chart, sums, row, rule.next_sheet, probability, block, top - reach, top)
                reach = text.width
            elif rule.child_kind == CLASS:
                sums = plus_scaled(sums, _lone_cell(top, block), probability * chart.inside[unsigned(row + top - 1)])
            else:
                sums = plus_scaled(sums, load(chart.inside, row + block), probability)
            longest = max(longest, reach)
        store(chart.inside, _row(chart, symbol.sheet, top) + block, sums)
        chart.reach[symbol.sheet, unsigned(top)] = min(longest, top)


@rolled
@inlined
def _fill_category(
    chart: Chart, seating: Seating, grammar: Grammar, text: Text, symbol: np.record, end: int, block: int, tops: range
) -> None:
    sheet, room, body = symbol.sheet, symbol.room, grammar.symbols[symbol.body].sheet
    weights = seating.dish_weights
    share = 1 / total_weight(seating.restaurants[room])
    fresh = new_table_weight(seating.restaurants[room]) * share
    for top in tops:
        cells, reach = load(chart.inside, _row(chart, body, top) + block), chart.reach[body, unsigned(top)]
        if top - reach <= block + LANES:
            # A lane above the top reads the id of some other string, but its body is 0.
            longest = text.first_strings[unsigned(end - top)] + top - 1 - block
            known = gather_backwards(weights, room, weights.shape[1], text.repeated_strings, longest)
            cells = plus_scaled(scaled(cells, fresh), where_positive(cells, known), share)
        store(chart.inside, _row(chart, sheet, top) + block, cells)
        chart.reach[sheet, unsigned(top)] = reach


@rolled
@inlined
def _fill_cells(chart: Chart, seating: Seating, grammar: Grammar, text: Text, first: int, end: int, top: int) -> None:
    """Fills one row of every symbol of a group, from the shortest span up."""
    symbols = grammar.symbols[first : grammar.symbols[first].group_end]
    reach = min(top, text.width)
    for number in range(first, first + len(symbols)):
        chart.reach[number, top] = reach
        for block in range(_first_block(text, top), top, LANES):
            store(chart.inside, _row(chart, number, top) + block, zeros())
    for bottom in range(top - 1, top - reach - 1, -1):
        for number, symbol in enumerate(symbols, first):
            if symbol.kind == ADAPTED:
                restaurant = seating.restaurants[symbol.room]
                dish = seating.dishes[symbol.room, string_at(text, end - top, top - bottom)]
                fresh = new_table_weight(restaurant) * inside(chart, grammar.symbols[symbol.body].sheet, top, bottom)
                cell = (old_table_weight(restaurant, dish) + fresh) / total_weight(restaurant)
            else:
                _, _, cell = _add_up_splits(chart, grammar, symbol, top, bottom, math.inf)
            chart.inside[unsigned(_row(chart, number, top) + bottom)] = cell


@rolled
@inlined
def _add_up_splits(
    chart: Chart, grammar: Grammar, symbol: np.record, top: int, bottom: int, enough: float
) -> tuple[int, int, float]:
    """Sums the ways for a state to yield a span, until they exceed `enough`.

    Returns the last one's rule and the bottom of its child, and the sum.
    """
    chosen_rule, chosen_middle, total = symbol.first_rule, bottom, 0.0
    for number in range(symbol.first_rule, symbol.rule_end):
        rule = grammar.rules[number]
        child, rest = rule.child_sheet, rule.next_sheet
        highest, lowest = (bottom, bottom) if rule.next == END else (top - 1, bottom + 1)
        for middle in range(highest, max(lowest, top - chart.reach[child, unsigned(top)]) - 1, -1):
            weight = chart.rule_probabilities[number] * inside(chart, child, top, middle)
            if rule.next != END:
                weight *= inside(chart, rest, middle, bottom)
            if weight > 0:
                chosen_rule, chosen_middle = record_number(number), middle
                total += weight
                if total > enough:
                    return chosen_rule, chosen_middle, total
    return chosen_rule, chosen_middle, total


@rolled
@inlined
def _rest_at(chart: Chart, place: int, power: int) -> float:
    rest = chart.rest[unsigned(place)]
    for _ in range(chart.powers[unsigned(place)], power):
        rest *= RESCALING
    return rest


@rolled
@inlined
def _fill_utterance(chart: Chart, grammar: Grammar, symbol: np.record, length: int) -> None:
    unit, ending, going_on = _list_rules(chart, grammar, symbol)
    chart.rest[0] = ending / going_on  # the last unit takes the rule that ends, where the others go on
    power = 0
    for top in range(1, length + 1):
        total = 0.0
        middle = top - chart.reach[unit, unsigned(top)]
        while middle < top and chart.powers[unsigned(middle)] < power:
            total += inside(chart, unit, top, middle) * _rest_at(chart, middle, power)
            middle += 1
        while middle < top:
            total += inside(chart, unit, top, middle) * chart.rest[unsigned(middle)]
            middle += 1
        total *= going_on
        while 0 < total < 1 / RESCALING:
            total *= RESCALING
            power += 1
        chart.rest[unsigned(top)], chart.powers[unsigned(top)] = total, power


@rolled
@inlined
def draw_split(chart: Chart, grammar: Grammar, state: int, top: int, bottom: int, stream: Stream) -> tuple[int, int]:
    """Draws the rule by which a state yields a span, and the bottom of its child."""
    symbol = grammar.symbols[state]
    if symbol.kind == RUN:
        middle = top - 1
    elif symbol.kind == UTTERANCE:
        middle = _draw_unit(chart, grammar, symbol, top, stream)
    else:
        enough = uniform(stream) * inside(chart, symbol.sheet, top, bottom)
        rule, middle, _ = _add_up_splits(chart, grammar, symbol, top, bottom, enough)
        return record_number(rule), middle
    return record_number(symbol.first_rule + (middle > bottom)), middle


@rolled
@inlined
def _draw_unit(chart: Chart, grammar: Grammar, symbol: np.record, top: int, stream: Stream) -> int:
    unit, _, going_on = _list_rules(chart, grammar, symbol)
    power = chart.powers[unsigned(top)]
    left = uniform(stream) * chart.rest[unsigned(top)] / going_on
    chosen = 0
    for middle in range(top - 1, top - chart.reach[unit, unsigned(top)] - 1, -1):
        rest = _rest_at(chart, middle, power) if power else chart.rest[unsigned(middle)]
        weight = inside(chart, unit, top, middle) * rest
        if weight > 0:
            chosen = middle
            left -= weight
            if left < 0:
                break
    return chosen
