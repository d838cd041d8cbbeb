"""Tiny samples, and their exact posteriors by enumeration."""

import math
from collections import defaultdict
from itertools import pairwise

import numpy as np
from scipy.stats import multivariate_t

from learners.data.ragged import offsets_of
from learners.data.sounds import VOWEL_SLOT, Sounds
from learners.data.utterances import Alphabet
from storage.corpora.readers.acoustics import numbered
from tests.learners.posteriors import canonical, partitions

VALUES = [(0, 0.2), (0.3, 0), (0.2, 0.5), (1.2, 1.4), (0.4, 0.1), (1, 0.8)]


def sounds(values, words=None, mean=None):
    """Words are written as in "b__", with _ for each vowel."""
    values = np.array(values, float)
    words, dimensions = words or ["_"] * len(values), values.shape[1]
    frames = numbered([tuple(VOWEL_SLOT if sound == "_" else sound for sound in word) for word in words])
    places = np.arange(len(values)), offsets_of([word.count("_") for word in words])
    prior = np.zeros(dimensions) if mean is None else np.array(mean), np.ones(dimensions)
    unlabelled = Alphabet(()), np.full(len(values), -1)
    return Sounds(tuple("xyz"[:dimensions]), values, *places, *frames, *numbered(words), *unlabelled, *prior)


def slow_marginal(values, nu):
    """The product of (A3) over the sounds, with m₀ = 0 and S₀ = I."""
    d = values.shape[1]
    mean, scatter, total = np.zeros(d), np.eye(d), 0.0
    for x in values:
        total += multivariate_t(mean, scatter * (nu + 1) / (nu * (nu - d + 1)), df=nu - d + 1).logpdf(x)
        scatter = scatter + nu / (nu + 1) * np.outer(x - mean, x - mean)
        mean, nu = (nu * mean + x) / (nu + 1), nu + 1
    return total


def seating(labels, alpha):
    return math.prod((labels[:n].count(label) or alpha) / (n + alpha) for n, label in enumerate(labels))


def likelihood(values, labels, nu, known):
    """`known` keeps the marginal of each group of sounds."""
    groups = [tuple(np.flatnonzero(np.array(labels) == label)) for label in set(labels)]
    known |= {group: slow_marginal(values[list(group)], nu) for group in groups if group not in known}
    return math.exp(sum(known[group] for group in groups))


def frames_prior(learner, lexicon, words):
    """The probability of the frames of a lexicon's items, in a corpus of these words."""
    inventory, g = set("".join(words)) - {"_"}, learner.g
    share, written = learner.consonant_share * bool(inventory), "".join(lexicon)
    if not learner.phonotactics:
        consonants = list(written.replace("_", ""))
        lengths = g ** len(lexicon) * (1 - g) ** (len(written) - len(lexicon))
        pattern = share ** len(consonants) * (1 - share) ** written.count("_")
        return lengths * pattern * seating(consonants, learner.alpha_consonant)
    total, followers, alpha = 1.0, defaultdict(list), learner.alpha_bigram
    for a, b in pairwise("#" + "".join(f"{word}#" for word in lexicon)):
        base = g if b == "#" else (1 if a == "#" else 1 - g) * (1 - share if b == "_" else share / len(inventory))
        total *= (followers[a].count(b) + alpha * base) / (len(followers[a]) + alpha)
        followers[a].append(b)
    return total


def tiny_sample(words):
    return sounds(VALUES[: "".join(words).count("_")], words)


def mixture_joint(learner, sample):
    """The joint probability of the sounds and each way to group them."""
    known = {}
    return {
        labels: seating(labels, learner.alpha_c) * likelihood(sample.values, labels, learner.nu_0, known)
        for labels in partitions(sample.volume)
    }


def lexical_joint(learner, words, sample):
    """The joint probability of the sample and each pair of its words' items and its sounds' categories."""
    values, weights, known = sample.values, defaultdict(float), {}
    for items in partitions(len(words)):
        lexicon = dict(zip(items, words, strict=True))
        if [lexicon[item] for item in items] != words:
            continue
        prior = seating(items, learner.alpha_l) * frames_prior(learner, lexicon.values(), words)
        slots = [(item, slot) for item, word in lexicon.items() for slot in range(word.count("_"))]
        for categories in partitions(len(slots)):
            labels = [categories[slots.index((i, slot))] for i in items for slot in range(lexicon[i].count("_"))]
            weight = prior * seating(categories, learner.alpha_c) * likelihood(values, labels, learner.nu_0, known)
            weights[items, canonical(labels)] += weight
    return weights
