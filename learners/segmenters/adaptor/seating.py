"""The state of a chain: a Pitman-Yor restaurant for each adapted category, and the rule counts.

A table has a label, the derivation of its string one level down. So has an utterance. A label is a linked
list of steps, last step first, and a step is one rule with the table or phone that it emitted.
"""

from typing import NamedTuple

import numpy as np

from learners.data.ragged import Array
from learners.kernels.compiler import inlined
from learners.segmenters.adaptor.grammars import ADAPTED, Grammar

NONE = 0  # record 0 of the tables and of the steps is never used
INITIAL_DISCOUNT, INITIAL_CONCENTRATION = 1e-4, 1e4  # as in py-cfg: early analyses are soon forgotten

RESTAURANT = np.dtype(
    [("customers", np.int64), ("tables", np.int64), ("discount", np.float64), ("concentration", np.float64)]
)
DISH = np.dtype([("customers", np.int32), ("tables", np.int32), ("first", np.int32)])
TABLE = np.dtype(
    [
        ("customers", np.int32),
        ("symbol", np.int32),
        ("string", np.int32),
        ("start", np.int32),  # of one occurrence of the string
        ("length", np.int32),
        ("label", np.int32),
        ("next", np.int32),  # in a ring of the tables with this string, or in the free list
        ("previous", np.int32),
    ]
)
STEP = np.dtype([("rule", np.int32), ("child", np.int32), ("next", np.int32)])
POOL = np.dtype([("free_table", np.int64), ("last_table", np.int64), ("free_step", np.int64), ("last_step", np.int64)])


class Seating(NamedTuple):
    restaurants: Array  # RESTAURANT records
    dishes: Array  # (restaurants, strings) DISH records: the tables that serve each string
    tables: Array
    steps: Array
    pool: Array  # (1,) POOL record
    labels: Array  # (U,) each utterance's first step
    rule_counts: Array  # with the prior's pseudo-count of 1
    symbol_counts: Array  # the sum of each symbol's rule counts


def empty_seating(grammar: Grammar, offsets: Array, string_count: int) -> Seating:
    """Makes room for a table and a step for each phone at each level, and twice that while a proposal is weighed."""
    restaurant_count = np.count_nonzero(grammar.symbols["kind"] == ADAPTED)
    restaurants = np.zeros(restaurant_count, RESTAURANT)
    restaurants["discount"] = INITIAL_DISCOUNT
    restaurants["concentration"] = INITIAL_CONCENTRATION
    most_phones = int(offsets[-1] + np.diff(offsets).max())
    return Seating(
        restaurants=restaurants,
        dishes=np.zeros((restaurant_count, string_count), DISH),
        tables=np.zeros(restaurant_count * most_phones + 1, TABLE),
        steps=np.zeros((restaurant_count + 1) * most_phones + 1, STEP),
        pool=np.zeros(1, POOL),
        labels=np.zeros(len(offsets) - 1, np.int32),
        rule_counts=np.ones(len(grammar.rules)),
        symbol_counts=grammar.symbols["rule_count"].astype(float),
    )


@inlined
def old_table_weight(restaurant: np.record, dish: np.record) -> float:
    return dish.customers - restaurant.discount * dish.tables


@inlined
def new_table_weight(restaurant: np.record) -> float:
    return restaurant.concentration + restaurant.discount * restaurant.tables


@inlined
def total_weight(restaurant: np.record) -> float:
    return restaurant.customers + restaurant.concentration


@inlined
def count_rule(seating: Seating, grammar: Grammar, rule: int, change: int) -> None:
    seating.rule_counts[rule] += change
    seating.symbol_counts[grammar.rules[rule].parent] += change


@inlined
def count_customer(seating: Seating, room: int, number: int, change: int) -> bool:
    """Seats a customer (1) or takes one away (−1), and says whether that opened or closed the table."""
    table, restaurant = seating.tables[number], seating.restaurants[room]
    dish = seating.dishes[room, table.string]
    table.customers += change
    dish.customers += change
    restaurant.customers += change
    size_at_turn = 1 if change > 0 else 0  # of a table that has just opened, or just closed
    if table.customers != size_at_turn:
        return False
    dish.tables += change
    restaurant.tables += change
    if change < 0:
        seating.tables[table.previous].next = table.next
        seating.tables[table.next].previous = table.previous
        if dish.first == number:
            dish.first = table.next
    elif dish.tables == 1:
        dish.first = table.next = table.previous = number
    else:  # it goes last, so that a search meets the old and crowded tables first
        table.next = dish.first
        table.previous = seating.tables[dish.first].previous
        seating.tables[table.previous].next = number
        seating.tables[table.next].previous = number
    return True


@inlined
def new_table(seating: Seating, symbol: int, string: int, start: int, length: int) -> int:
    pool = seating.pool[0]
    number = pool.free_table
    if number == NONE:
        pool.last_table += 1
        number = pool.last_table
    else:
        pool.free_table = seating.tables[number].next
    table = seating.tables[number]
    table.symbol, table.string, table.start, table.length = symbol, string, start, length
    return number


@inlined
def new_step(seating: Seating, rule: int, child: int, earlier: int) -> int:
    pool = seating.pool[0]
    number = pool.free_step
    if number == NONE:
        pool.last_step += 1
        number = pool.last_step
    else:
        pool.free_step = seating.steps[number].next
    step = seating.steps[number]
    step.rule, step.child, step.next = rule, child, earlier
    return number


@inlined
def free_label(seating: Seating, label: int) -> None:
    pool = seating.pool[0]
    while label != NONE:
        step = seating.steps[label]
        following = step.next
        step.next = pool.free_step
        pool.free_step = label
        label = following


@inlined
def free_table(seating: Seating, number: int) -> None:
    pool, table = seating.pool[0], seating.tables[number]
    free_label(seating, table.label)
    table.next = pool.free_table
    pool.free_table = number
