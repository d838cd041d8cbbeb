"""Rewrites phones by their context, as flapping does. Rules apply in order, and each to all its places at once."""

from dataclasses import replace

import numpy as np

from learners.data.ragged import Array, Ragged, offsets_of
from learners.data.utterances import PHONE_TYPE, Utterances
from learners.errors import InputError
from learners.transforms.base import Transform
from learners.transforms.chances import chances
from learners.transforms.matching import matches
from learners.transforms.notation import Rule, read_rule


class Rules(Transform):
    version = 1
    takes = Utterances
    stochastic = False

    rules: tuple[str, ...]
    rate: float = 1.0

    def transform(self, corpus: Utterances, rng: np.random.Generator) -> Utterances:
        for text in self.rules:
            rule = _read(text, corpus)
            places, hosts = matches(rule, corpus)
            if self.rate < 1:
                is_chosen = chances(corpus, rng, hosts) < self.rate
                places, hosts = places[is_chosen], hosts[is_chosen]
            corpus = _rewritten(corpus, rule, places, hosts)
        return corpus

    def _notes(self, before: Utterances, after: Utterances) -> list[str]:
        notes = []
        for text in self.rules:
            rule = _read(text, before)
            places, hosts = matches(rule, before)
            notes.append(f'Places that "{text}" matches: {len(places):,}.')
            before = _rewritten(before, rule, places, hosts)
        return notes


class VariableRules(Rules):
    """Each rule applies to each of its places by chance."""

    stochastic = True


def _read(text: str, corpus: Utterances) -> Rule:
    try:
        return read_rule(text, corpus.alphabet)
    except InputError as error:
        raise InputError(f'the rule "{text:.80}": {error}') from error


def _rewritten(corpus: Utterances, rule: Rule, places: Array, hosts: Array) -> Utterances:
    phones, width = corpus.words.values, len(rule.output)
    output = np.empty((len(places), width), PHONE_TYPE)
    for column, slot in enumerate(rule.output):
        if len(slot) == 1:
            output[:, column] = slot[0]
        else:
            counterparts = np.zeros(len(rule.alphabet.symbols), PHONE_TYPE)
            counterparts[list(rule.target[column])] = slot
            output[:, column] = counterparts[phones[places + column]]
    corpus, targets = replace(corpus, alphabet=rule.alphabet), places[:, None] + np.arange(len(rule.target))
    if width == len(rule.target):  # every phone keeps its place
        corpus = replace(corpus, words=Ragged(phones.copy(), corpus.words.offsets))
        corpus.words.values[targets] = output
        return corpus if corpus.suffix_lengths is None else corpus.with_suffixes(corpus.suffix_lengths)
    is_kept = np.ones(len(phones), bool)
    is_kept[targets] = False
    output_hosts = hosts[:, None] + np.minimum(np.arange(width), max(len(rule.target) - 1, 0))
    before = places.repeat(width)
    is_kept, new_phones = np.insert(is_kept, before, True), np.insert(phones, before, output.ravel())
    sources = np.insert(np.arange(len(phones)), before, output_hosts.ravel())
    if not is_kept.any():
        raise InputError("the rules leave no phone. Give them a context.")
    return _inheriting(corpus, new_phones[is_kept], sources[is_kept])


def _inheriting(corpus: Utterances, phones: Array, sources: Array) -> Utterances:
    """Each phone is in the utterance, word, suffix and syllable of its source. One that has no phone left is gone."""
    word_of = np.arange(corpus.offsets[-1]).repeat(corpus.words.lengths)[sources]
    phone_counts = np.bincount(word_of, minlength=corpus.offsets[-1])
    is_left = phone_counts > 0
    word_counts = np.diff(offsets_of(is_left)[corpus.offsets])
    rewritten = replace(
        corpus,
        words=Ragged(phones, offsets_of(phone_counts[is_left])),
        offsets=offsets_of(word_counts[word_counts > 0]),
        positions=corpus.positions[word_counts > 0],
    )
    if corpus.syllable_ends is not None:
        last_phones = corpus.words.offsets[1:] - 1
        syllable_of = offsets_of(corpus.syllable_ends)[sources]
        ends = (np.diff(syllable_of, append=-1) != 0) & corpus.syllable_ends[last_phones][word_of]
        rewritten = replace(rewritten, syllable_ends=ends)
    if corpus.suffix_lengths is None:
        return rewritten
    in_suffix = sources >= (corpus.words.offsets[1:] - corpus.suffix_lengths)[word_of]
    return rewritten.with_suffixes(np.bincount(word_of[in_suffix], minlength=len(is_left))[is_left])
