"""Finds syllables by maximal onsets: each vowel takes as many of the consonants before it as may begin a word."""

from dataclasses import replace

import numpy as np

from learners.data.ragged import Array, Ragged
from learners.data.utterances import PHONE_TYPE, Utterances
from learners.errors import InputError
from learners.kernels.compiler import kernel
from learners.kernels.trie import ROOT, Trie, add_child, empty_trie, find_child
from learners.transforms.base import Transform


class Syllables(Transform):
    """Marks the syllables inside each word, or else over whole utterances. Words that have marks keep them."""

    version = 1
    takes = Utterances
    stochastic = False

    crosses_words: bool = False
    onsets: tuple[str, ...] = ()  # by default, every cluster before the first vowel of some word

    def transform(self, corpus: Utterances, rng: np.random.Generator) -> Utterances:
        has_marks = corpus.syllable_ends is not None and not self.crosses_words
        ends = np.array(corpus.syllable_ends) if has_marks else np.zeros(corpus.volume, bool)
        spans = corpus.phone_offsets if self.crosses_words else corpus.words.offsets
        if has_marks and ends[spans[1:] - 1].all():
            if self.onsets:
                raise InputError("every syllable is marked, so onsets cannot apply. Leave it out.")
            return corpus
        if corpus.alphabet.vowels is None:
            raise InputError(
                "syllables are found from the vowels, and the corpus does not say which those are. "
                'Declare them, as in vowels = "a e i o u" under [data], or --vowels on the command line.'
            )
        is_vowel = corpus.alphabet.is_vowel
        heads = self._listed(corpus) if self.onsets else corpus.words
        consonant_count = _count_heads(heads, is_vowel)
        trie, is_onset = empty_trie(consonant_count), np.zeros(consonant_count + 1, bool)
        _learn_onsets(heads, is_vowel, trie, is_onset)
        _mark(Ragged(corpus.words.values, spans), is_vowel, trie, is_onset, ends)
        return replace(corpus, syllable_ends=ends)

    def _listed(self, corpus: Utterances) -> Ragged:
        """Each given onset, as a word that has a vowel after it."""
        is_vowel, words = corpus.alphabet.is_vowel, []
        for onset in self.onsets:
            phones = corpus.alphabet.read(onset)
            if is_vowel[list(phones)].any():
                raise InputError(f'onsets: "{onset}" has a vowel. Give only consonants.')
            words.append((*phones, is_vowel.argmax()))
        return Ragged.from_rows(words, PHONE_TYPE)

    def _notes(self, before: Utterances, after: Utterances) -> list[str]:
        if before.syllable_ends is None or self.crosses_words:
            return []
        unmarked = np.count_nonzero(~before.syllable_ends[before.words.offsets[1:] - 1])
        by_rule = f", and found by rule in the {unmarked:,} words that have no mark" if unmarked else ""
        return [f"Syllables are as the corpus marks them{by_rule}."]


@kernel
def _count_heads(words: Ragged, is_vowel: Array) -> int:
    """How many consonants stand before the first vowels of all words."""
    count = 0
    for word in range(len(words.offsets) - 1):
        position = words.offsets[word]
        while position < words.offsets[word + 1] and not is_vowel[words.values[position]]:
            position += 1
        count += position - words.offsets[word]
    return count


@kernel
def _learn_onsets(words: Ragged, is_vowel: Array, trie: Trie, is_onset: Array) -> None:
    """The trie has each onset backwards."""
    for word in range(len(words.offsets) - 1):
        start = vowel = words.offsets[word]
        while vowel < words.offsets[word + 1] and not is_vowel[words.values[vowel]]:
            vowel += 1
        if vowel < words.offsets[word + 1]:
            node = ROOT
            for position in range(vowel - 1, start - 1, -1):
                node = add_child(trie, node, words.values[position])
            is_onset[node] = True


@kernel
def _mark(spans: Ragged, is_vowel: Array, trie: Trie, is_onset: Array, ends: Array) -> None:
    """Marks each span whose last phone has no mark yet."""
    for span in range(len(spans.offsets) - 1):
        end, last_vowel = spans.offsets[span + 1], -1
        if ends[end - 1]:
            continue
        ends[end - 1] = True
        for vowel in range(spans.offsets[span], end):
            if not is_vowel[spans.values[vowel]]:
                continue
            if last_vowel >= 0:
                node, before = ROOT, vowel - 1
                while before > last_vowel:
                    node = find_child(trie, node, spans.values[before])
                    if node == ROOT or not is_onset[node]:
                        break
                    before -= 1
                ends[before] = True
            last_vowel = vowel
