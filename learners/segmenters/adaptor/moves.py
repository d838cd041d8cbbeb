"""The Metropolis-Hastings move that replaces one label, an utterance's or a table's.

The label's customers are withdrawn, a chart is filled under the counts that remain, and a new label is drawn
from the top down. Splits follow the frozen chart. Tables are chosen under the running counts, so one opened
earlier in the same label can be joined and every seating can be reached. A label's weight, exact probability
over proposal probability, is then the product over its rules and customers of

    (predictive probability under the running counts) / (the same under the frozen counts)

and the new label replaces the old with probability min(1, new weight / old weight).
"""

import math
from typing import NamedTuple

import numpy as np

from learners.data.ragged import Array
from learners.kernels.compiler import inlined, subroutine
from learners.kernels.streams import Stream, uniform
from learners.segmenters.adaptor.chart import Chart, Text, empty_chart, fill
from learners.segmenters.adaptor.grammars import END, PHONES, Grammar
from learners.segmenters.adaptor.seating import (
    NONE,
    Seating,
    count_customer,
    count_rule,
    free_label,
    free_table,
    new_step,
    new_table,
    new_table_weight,
    old_table_weight,
    total_weight,
)

SAFE_MAGNITUDE = 1e100

# A step of a label with its running probability: known + fresh · inside_body.
TRACE = np.dtype(
    [("rule", np.int64), ("start", np.int64), ("length", np.int64), ("known", np.float64), ("fresh", np.float64)]
)
PLACE = np.dtype([("table", np.int64), ("position", np.int64)])


class Chain(NamedTuple):
    grammar: Grammar
    text: Text
    seating: Seating
    chart: Chart
    trail: Array  # TRACE records of the label last counted
    opened: Array  # PLACE records: the tables that wait for a label, with their starts
    touched: Array  # PLACE records: the tables last opened or closed by counting, with their ends
    stream: Stream


def new_chain(grammar: Grammar, text: Text, seating: Seating, stream: Stream) -> Chain:
    longest = int(np.diff(text.offsets).max())
    most_steps = (len(seating.restaurants) + 1) * longest + 1
    return Chain(
        grammar,
        text,
        seating,
        chart=empty_chart(grammar, longest),
        trail=np.zeros(most_steps, TRACE),
        opened=np.zeros(most_steps, PLACE),
        touched=np.zeros(most_steps, PLACE),
        stream=stream,
    )


@subroutine
def move(chain: Chain, label: int, root: int, origin: int, length: int) -> int:
    """Returns the label that the phones from the origin have afterwards. In place of NONE, any proposal is taken."""
    steps, closed = count_label(chain, label, length, -1)
    fill(chain.chart, chain.seating, chain.grammar, chain.text, origin, length, root)
    if root == len(chain.grammar.symbols) - 1 and not chain.chart.is_parsable[0]:
        count_label(chain, label, length, 1)
        return label
    old_weight, old_power = _weight(chain, steps)
    proposal, steps = _propose(chain, root, origin, length)
    new_weight, new_power = _weight(chain, steps)
    ratio = new_weight / old_weight
    if new_power != old_power:
        ratio *= math.pow(SAFE_MAGNITUDE, new_power - old_power)
    if label == NONE or ratio >= 1 or uniform(chain.stream) < ratio:
        release(chain, label, closed)
        return proposal
    _, closed = count_label(chain, proposal, length, -1)
    release(chain, proposal, closed)
    count_label(chain, label, length, 1)
    return label


@inlined
def release(chain: Chain, label: int, closed: int) -> None:
    """Frees a label that has just been withdrawn, and the tables that this closed."""
    free_label(chain.seating, label)
    for index in range(closed):
        free_table(chain.seating, chain.touched[index].table)


@subroutine
def count_label(chain: Chain, label: int, end: int, change: int) -> tuple[int, int]:
    """Withdraws (−1) or restores (1) a label. Returns the lengths of `trail` and `touched`.

    It goes from right to left, so a withdrawal passes through the very counts that a proposal would have met.
    """
    grammar, seating = chain.grammar, chain.seating
    steps = touched = done = 0
    while label != NONE:
        step = seating.steps[label]
        symbol = grammar.symbols[grammar.rules[step.rule].child]
        count_rule(seating, grammar, step.rule, change)
        if symbol.kind == PHONES:
            length, string = 1, step.child
            count_rule(seating, grammar, step.child, change)
        else:
            length, string = seating.tables[step.child].length, seating.tables[step.child].string
            if count_customer(seating, symbol.restaurant, step.child, change):
                chain.touched[touched].table = step.child
                chain.touched[touched].position = end
                touched += 1
        end -= length
        _trace(chain, chain.trail[steps], step.rule, end, length, string)
        steps += 1
        label = step.next
        if label == NONE and done < touched:
            place = chain.touched[done]
            label = seating.tables[place.table].label
            end = place.position
            done += 1
    return steps, touched


@inlined
def _trace(chain: Chain, trace: np.record, rule: int, start: int, length: int, string: int) -> None:
    """Notes the probability of a step that is not counted. For a phone, the string is the phone."""
    seating = chain.seating
    parent, child = chain.grammar.rules[rule].parent, chain.grammar.rules[rule].child
    symbol = chain.grammar.symbols[child]
    trace.rule, trace.start, trace.length = rule, start, length
    if symbol.kind == PHONES:
        share = seating.rule_counts[rule] / (seating.symbol_counts[parent] * seating.symbol_counts[child])
        trace.known = share * seating.rule_counts[string]
        trace.fresh = 0
    else:
        restaurant = seating.restaurants[symbol.restaurant]
        share = seating.rule_counts[rule] / (seating.symbol_counts[parent] * total_weight(restaurant))
        trace.known = share * old_table_weight(restaurant, seating.dishes[symbol.restaurant, string])
        trace.fresh = share * new_table_weight(restaurant)


@inlined
def _weight(chain: Chain, steps: int) -> tuple[float, int]:
    """Returns the weight of the label in the trail, as a factor and a power of SAFE_MAGNITUDE."""
    chart = chain.chart
    weight, power = 1.0, 0
    for trace in chain.trail[:steps]:
        child = chain.grammar.rules[trace.rule].child
        inside = chart.inside[trace.start, :, trace.length - 1]
        running = trace.known + trace.fresh * inside[chain.grammar.symbols[child].body]
        weight *= running / (chart.rule_probabilities[trace.rule] * inside[child])
        if weight > SAFE_MAGNITUDE:
            weight /= SAFE_MAGNITUDE
            power += 1
        elif weight < 1 / SAFE_MAGNITUDE:
            weight *= SAFE_MAGNITUDE
            power -= 1
    return weight, power


@subroutine
def _propose(chain: Chain, root: int, origin: int, length: int) -> tuple[int, int]:
    """Draws and counts a label, level by level and from the left. Returns it and the length of `trail`."""
    grammar, seating, text = chain.grammar, chain.seating, chain.text
    state, start, end = root, 0, length
    proposal = label = owner = NONE
    steps = opened = done = 0
    while True:
        if state == len(grammar.symbols) - 1:
            rule, taken = _draw_unit(chain, start, end)
        else:
            rule, taken = _draw_rule(chain, state, start, end)
        number = grammar.rules[rule].child
        symbol, trace = grammar.symbols[number], chain.trail[steps]
        if symbol.kind == PHONES:
            child = text.phones[origin + start]
            _trace(chain, trace, rule, start, taken, child)
            count_rule(seating, grammar, child, 1)
        else:
            string = text.strings.values[text.strings.offsets[origin + start] + taken - 1]
            _trace(chain, trace, rule, start, taken, string)
            child = _draw_table(chain, symbol, string, chain.chart.inside[start, symbol.body, taken - 1])
            if child == NONE:
                child = new_table(seating, number, string, origin + start, taken)
                chain.opened[opened].table = child
                chain.opened[opened].position = start
                opened += 1
            count_customer(seating, symbol.restaurant, child, 1)
        count_rule(seating, grammar, rule, 1)
        label = new_step(seating, rule, child, label)
        state = grammar.rules[rule].next
        start += taken
        steps += 1
        if state == END:
            if owner == NONE:
                proposal = label
            else:
                seating.tables[owner].label = label
            if done == opened:
                return proposal, steps
            # Go on with the next table that waits for a label.
            owner = chain.opened[done].table
            label = NONE
            state = grammar.symbols[seating.tables[owner].symbol].body
            start = chain.opened[done].position
            end = start + seating.tables[owner].length
            done += 1


@inlined
def _draw_unit(chain: Chain, start: int, end: int) -> tuple[int, int]:
    """Draws the next rule of an utterance, and the length of its unit."""
    chart = chain.chart
    ending_rule = chain.grammar.symbols[-1].first_rule
    going_on_rule = ending_rule + 1
    unit = chain.grammar.rules[ending_rule].child
    rest = uniform(chain.stream)
    scale = chart.rule_probabilities[going_on_rule]
    chosen = 0
    for taken in range(1, chart.reach[start, unit] + 1):
        scale *= chart.scale[start + taken - 1]
        weight = chart.inside[start, unit, taken - 1] * scale * chart.is_parsable[start + taken]
        if weight > 0:
            chosen = taken
            rest -= weight
            if rest < 0:
                break
    rule = going_on_rule if start + chosen < end else ending_rule
    return rule, chosen


@inlined
def _draw_rule(chain: Chain, state: int, start: int, end: int) -> tuple[int, int]:
    """Draws the next rule of a state that must reach the end, and the length of what it emits."""
    chart = chain.chart
    symbol = chain.grammar.symbols[state]
    length = end - start
    rest = uniform(chain.stream) * chart.inside[start, state, length - 1]
    chosen = (0, 0)
    for rule in range(symbol.first_rule, symbol.first_rule + symbol.rule_count):
        child, next_state = chain.grammar.rules[rule].child, chain.grammar.rules[rule].next
        shortest, longest = (length, length) if next_state == END else (1, length - 1)
        for taken in range(shortest, min(longest, chart.reach[start, child]) + 1):
            weight = chart.rule_probabilities[rule] * chart.inside[start, child, taken - 1]
            if next_state != END:
                if length - taken > chart.reach[start + taken, next_state]:
                    continue
                weight *= chart.inside[start + taken, next_state, length - taken - 1]
            if weight > 0:
                chosen = (rule, taken)
                rest -= weight
                if rest < 0:
                    return chosen
    return chosen


@inlined
def _draw_table(chain: Chain, symbol: np.record, string: int, base: float) -> int:
    """Draws a table that serves the string, or NONE for a new one."""
    seating = chain.seating
    restaurant, dish = seating.restaurants[symbol.restaurant], seating.dishes[symbol.restaurant, string]
    rest = uniform(chain.stream) * (old_table_weight(restaurant, dish) + new_table_weight(restaurant) * base)
    number = dish.first
    for _ in range(dish.tables):
        rest -= seating.tables[number].customers - restaurant.discount
        if rest < 0:
            return number
        number = seating.tables[number].next
    return NONE
