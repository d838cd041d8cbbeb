"""The chart on utterances that are too long to enumerate, against inside probabilities taken from their definition."""

import math
from collections import Counter
from functools import cache

import numpy as np
import pytest

from learners.segmenters.adaptor.grammars.records import ADAPTED, CLASS, END, UTTERANCE
from learners.segmenters.adaptor.sampling.chart import RESCALING
from learners.segmenters.adaptor.sampling.labels import Chain, empty_workspace
from learners.segmenters.adaptor.sampling.moves import relabel
from tests.learners.segmenters.adaptor.examples import OWN, parser_of, rules_of


def random_lines(*lengths):
    rng, words = np.random.default_rng(0), ["ba", "abb", "a", "baab", "bbbab"]
    return ["".join(rng.choice(words, length))[: length - 1] + "a" for length in lengths]


def slow_inside(grammar, text, seating):
    """A function of a symbol, a start and an end."""
    symbols, rules = grammar.symbols.tolist(), grammar.rules
    weights, parents = rules["pseudo_count"] + seating.rule_uses, rules["parent"]
    shares = weights / (grammar.symbols["pseudo_count"] + seating.symbol_uses).clip(1e-300)[parents]
    phones, served = text.phones.tolist(), Counter()
    for table in seating.tables[seating.tables["customers"] > 0]:
        discount = seating.restaurants["discount"][grammar.symbols["room"][table["symbol"]]]
        served[table["symbol"], *phones[table["start"] :][: table["length"]]] += table["customers"] - discount
    symbols = [dict(zip(grammar.symbols.dtype.names, symbol, strict=True)) for symbol in symbols]
    branches = list(zip(rules["child"].tolist(), rules["next"].tolist(), shares.tolist(), strict=True))

    @cache
    def inside(number, start, end):
        symbol = symbols[number]
        if symbol["kind"] == CLASS:
            return shares[grammar.phone_rules[symbol["room"], phones[start]]] if end == start + 1 else 0
        if symbol["kind"] == ADAPTED:
            customers, tables, a, b = seating.restaurants[symbol["room"]].tolist()
            fresh = (b + a * tables) * inside(symbol["body"], start, end)
            return (served[number, *phones[start:end]] + fresh) / (customers + b)
        total = 0
        for child, rest, share in branches[symbol["first_rule"] : symbol["rule_end"]]:
            for middle in [end] if rest == END else range(start + 1, end):
                if middle - start <= text.width and (first := inside(child, start, middle)):
                    total += share * first * (1 if rest == END else inside(rest, middle, end))
        return total

    return inside


@pytest.mark.parametrize(
    ("grammar", "length"),
    [("U-T-Phon", 250), ("colloc", 53), ("phonotactic", 53), ("colloc3-syll", 19), *((name, 43) for name in OWN)],
)
def test_the_chart_gives_the_probability_of_an_unseen_utterance(grammar, length):
    lines = random_lines(5, 9, 17, 30, length)
    parser, problem, rng = parser_of(rules_of(grammar), lines, unseen=1)
    for number in range(3):
        parser.run_pass(number, rng)
    parser.word_ends()  # so that the pools have room for the last line
    grammar, text = problem.compiled.grammar, problem.text
    chain = Chain(grammar, text, parser.seating, np.ones(1, np.uint64), *empty_workspace(grammar, text))
    chart, root = chain.chart, grammar.symbols[-1]
    chart.inside[:] = np.nan  # whatever is read must first be written
    assert relabel(chain, np.array([len(lines)]), np.zeros(len(text.phones), bool))[0] == 1
    if root["kind"] == UTTERANCE:
        found = math.log(chart.rest[length]) - chart.powers[length] * math.log(RESCALING)
    else:
        found = math.log(chart.inside[root["sheet"] * chart.sheet_size + length * chart.row_size])
    inside, end = slow_inside(grammar, text, parser.seating), len(text.phones)
    for start in range(end - 1, end - length - 1, -1):  # from the right, which keeps the recursion shallow
        expected = inside(len(grammar.symbols) - 1, start, end)
    assert found == pytest.approx(math.log(expected), abs=1e-9)
