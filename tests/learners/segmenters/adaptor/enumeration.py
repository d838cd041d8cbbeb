"""The generative story of an Adaptor Grammar, told slowly from its rules as they were written."""

from collections import Counter, defaultdict
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np


class World(NamedTuple):
    rules: tuple = ()  # every use so far
    tables: tuple = ()  # (category, string, customers, cuts)


class Story:
    def __init__(self, rules, lines, parameters, scored="Word", learns_rules=True):
        """`parameters` has the a and b of each adapted category. Only "a" is a vowel."""
        self.lines, self.parameters, self.scored, self.learns_rules = lines, parameters, scored, learns_rules
        phones = sorted(set("".join(lines)))
        classes = {"<phone>": phones, "<vowel>": ["a"], "<consonant>": [phone for phone in phones if phone != "a"]}
        self.start, self.expansions = rules.start, defaultdict(Counter)
        for rule in rules.rules:
            for children in [(phone,) for phone in classes.get(rule.children[0], ())] or [rule.children]:
                self.expansions[rule.parent][children] += rule.pseudo_count

    def of_symbol(self, symbol, text, world):
        """Every way to yield the text: its probability, the starts of its scored nodes, and the world after it."""
        if symbol not in self.expansions:
            if symbol == text:
                yield 1, frozenset(), world
        elif symbol not in self.parameters:
            yield from self.of_rules(symbol, text, world)
        else:
            a, b = self.parameters[symbol]
            for place, (name, served, size, cuts) in enumerate(world.tables):
                if (name, served) == (symbol, text):
                    tables = (*world.tables[:place], (name, text, size + 1, cuts), *world.tables[place + 1 :])
                    yield (size - a) / (sum(_sizes(world, symbol)) + b), cuts, world._replace(tables=tables)
            for p, cuts, after in self.of_rules(symbol, text, world):
                sizes = _sizes(after, symbol)  # a table opens once its label is complete
                opened = after._replace(tables=(*after.tables, (symbol, text, 1, cuts)))
                yield p * (b + a * len(sizes)) / (sum(sizes) + b), cuts, opened

    def of_rules(self, symbol, text, world):
        uses = Counter(children for parent, children in world.rules if parent == symbol and self.learns_rules)
        weights = self.expansions[symbol] + uses
        for children, weight in weights.items():
            counted = world._replace(rules=(*world.rules, (symbol, children)))
            for inner in combinations(range(1, len(text)), len(children) - 1):
                ways = [(weight / weights.total(), frozenset([0] if symbol == self.scored else []), counted)]
                for child, (start, end) in zip(children, pairwise([0, *inner, len(text)]), strict=True):
                    ways = self.followed(ways, child, text[start:end], start)
                yield from ways

    def followed(self, ways, symbol, text, start):
        return [
            (p * q, cuts | {start + cut for cut in more}, after)
            for p, cuts, before in ways
            for q, more, after in self.of_symbol(symbol, text, before)
        ]

    def posterior(self):
        """Of the word starts and the number of tables of each category; and the log probability of every seating."""
        ways, starts = [(1.0, frozenset(), World())], np.cumsum([0, *map(len, self.lines)]).tolist()
        for line, start in zip(self.lines, starts, strict=False):
            ways = self.followed(ways, self.start, line, start)
        weights = defaultdict(float)
        for p, cuts, world in ways:
            tables = tuple(len(_sizes(world, name)) for name in self.parameters)
            weights[tuple(sorted((cuts | set(starts)) - {0})), tables] += p
        return weights, np.log([p for p, *_ in ways])


def _sizes(world, category):
    return [size for name, _, size, _ in world.tables if name == category]
