"""The joint model written out slowly. A seating is a sorted tuple of tables, each (restaurant, dish, label, size)."""

import math
from collections import Counter, defaultdict
from functools import cache
from itertools import pairwise, product

EDGE, LEXICON, SUFFIXES = "", "G", "S"  # any other restaurant is named by its context


def segmentations(line, longest):
    if not line:
        yield ()
    for length in range(1, min(len(line), longest) + 1):
        yield from ((line[:length], *rest) for rest in segmentations(line[length:], longest))


class SlowModel:
    def __init__(self, learner, lines):
        self.learner, self.lines, self.counts = learner, lines, Counter("".join(lines))

    def parameters(self, restaurant):
        kind = {LEXICON: "word", SUFFIXES: "suffix"}.get(restaurant, "bigram")
        return getattr(self.learner, f"{kind}_discount"), getattr(self.learner, f"{kind}_concentration")

    def labels(self, restaurant, dish):
        """Each way to open a table: its label, its own probability, and the customers that it sends on."""
        learner = self.learner

        def spelling(stop):
            phones = math.prod((self.counts[phone] or 1) / self.counts.total() for phone in dish)
            return stop * (1 - stop) ** (len(dish) - 1) * phones

        if restaurant == SUFFIXES:
            return {0: (spelling(learner.suffix_stop), [])}
        if restaurant != LEXICON:
            return {0: (1, [(LEXICON, dish)])}
        if dish == EDGE:
            return {0: (learner.edge_share, [])}
        split, lengths = (1 - learner.edge_share) * learner.suffix_share, range(1, learner.longest_suffix + 1)
        return {
            0: ((1 - learner.edge_share - split) * spelling(learner.word_stop), []),
            **{k: (split, [(SUFFIXES, dish[-k:]), (LEXICON, dish[:-k])]) for k in lengths if k < len(dish) and split},
        }

    def seatings(self, tables, customers):
        """Every way to seat these customers in turn, with its probability."""
        if not customers:
            yield tables, 1.0
            return
        (restaurant, dish), *later = customers
        a, b = self.parameters(restaurant)
        sizes = [size for name, _, _, size in tables if name == restaurant]
        ways = [
            ((*tables[:at], (name, word, label, size + 1), *tables[at + 1 :]), size - a, [])
            for at, (name, word, label, size) in enumerate(tables)
            if (name, word) == (restaurant, dish)
        ]
        for label, (probability, sent) in self.labels(restaurant, dish).items():
            ways.append(((*tables, (restaurant, dish, label, 1)), (b + a * len(sizes)) * probability, sent))
        for seated, weight, sent in ways:
            for last, rest in self.seatings(tuple(sorted(seated)), sent + later):
                yield last, weight / (sum(sizes) + b) * rest

    def exact(self):
        """The probability of the speech with each segmentation and each number of customers in S."""
        cells = defaultdict(float)
        for lines in product(*(segmentations(line, self.learner.longest_word) for line in self.lines)):
            states = {(): 1.0}
            for token in (pair for words in lines for pair in pairwise([EDGE, *words, EDGE])):
                states, earlier = defaultdict(float), states
                for tables, probability in earlier.items():
                    for seated, step in self.seatings(tables, [token]):
                        states[seated] += probability * step
            for tables, probability in states.items():
                cells[lines, sum(size for name, _, _, size in tables if name == SUFFIXES)] += probability
        return cells

    def log_probability(self, tables):
        total, seated, opened = 0.0, Counter(), Counter()
        for restaurant, dish, label, size in tables:
            a, b = self.parameters(restaurant)
            weights = [(b + a * opened[restaurant]) * self.labels(restaurant, dish)[label][0]]
            for weight in weights + [others - a for others in range(1, size)]:
                total += math.log(weight / (seated[restaurant] + b))
                seated[restaurant] += 1
            opened[restaurant] += 1
        return total

    def frozen(self, tables):
        """The probability of a dish in a restaurant, as if no count changed on the way."""

        @cache
        def probability(restaurant, dish):
            a, b = self.parameters(restaurant)
            here = [(word, size) for name, word, _, size in tables if name == restaurant]
            ways = self.labels(restaurant, dish).values()
            base = sum(own * math.prod(probability(*each) for each in sent) for own, sent in ways)
            old = sum(size - a for word, size in here if word == dish)
            return (old + (b + a * len(here)) * base) / (sum(size for _, size in here) + b)

        return probability

    def word_end_probabilities(self, tables, line):
        probability, lengths = self.frozen(tables), range(1, self.learner.longest_word + 1)

        @cache
        def before(end, word):
            start = end - len(word)
            earlier = [line[start - length : start] for length in lengths if length <= start]
            return sum(before(start, each) * probability(each, word) for each in earlier) or probability(EDGE, word)

        @cache
        def after(end, word):
            later = [line[end : end + length] for length in lengths if end + length <= len(line)]
            return sum(probability(word, each) * after(end + len(each), each) for each in later) or probability(
                word, EDGE
            )

        ends = range(1, len(line) + 1)
        words = {end: [line[end - length : end] for length in lengths if length <= end] for end in ends}
        weights = [sum(before(end, word) * after(end, word) for word in words[end]) for end in ends]
        return [weight / weights[-1] for weight in weights]
