"""The measurements of items, from a sample's affix counts, by the formula of maxent.py.

Which affixes compete in which tableau depends on the items alone, and so is worked out once for all samples.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

import numpy as np

from learners.contract import Metrics, Table, Tableaux
from learners.data.items import MAX_AFFIX_PHONES, Affix, Allomorphs
from learners.data.ragged import Array, Ragged
from learners.data.utterances import PHONE_TYPE, Alphabet, Phones
from learners.kernels.compiler import kernel
from learners.kernels.trie import ROOT, Trie, empty_trie, find_child, string_ids

UNAFFIXED = ROOT
"""In place of an affix's node: the parse with no affix."""


class _Item(NamedTuple):
    affixes: list[int]  # nodes
    score: slice  # of the tableaux
    nonce: slice | None


class Probes:
    """An affix is known by its node in a trie, in which its side comes before its phones."""

    def __init__(self, items: Sequence[Allomorphs], alphabet: Alphabet) -> None:
        tableaux: list[list[Affix]] = []  # each has its answer first

        def add(more: list[list[Affix]]) -> slice:
            tableaux.extend(more)
            return slice(len(tableaux) - len(more), len(tableaux))

        places = []
        for item in items:
            affixes = item.read(alphabet)
            score, nonce = [[affix] for affix in affixes], _nonce_tableaux(affixes, item, alphabet)
            places.append((affixes, add(score), add(nonce) if nonce else None))
        everyone = list(dict.fromkeys(affix for tableau in tableaux for affix in tableau))
        spellings = Ragged.from_rows([(affix.is_suffix, *affix.phones) for affix in everyone], PHONE_TYPE)
        self._trie = empty_trie(len(spellings.values))
        node_of = dict(zip(everyone, string_ids(spellings, self._trie).tolist(), strict=True))
        self._items = [_Item([node_of[each] for each in affixes], score, nonce) for affixes, score, nonce in places]
        self._answers = np.array([node_of[answer] for answer, *_ in tableaux], np.int64)
        self._rivals = Ragged.from_rows([[UNAFFIXED, *map(node_of.get, rivals)] for _, *rivals in tableaux], np.int64)

    def metrics(self, counts: Table) -> list[Metrics]:
        cues, violations = np.zeros((2, self._trie.size[0])), np.zeros((self._trie.size[0], 3))
        n, m, total = counts["n"], counts["m"], counts["total"]
        _look_up(self._trie, counts["is_suffix"], counts["affix"], n, m, total, cues, violations)
        rivals = Ragged(np.empty((len(self._rivals.values), 3)), np.zeros_like(self._rivals.offsets))
        _compete(self._answers, self._rivals, cues[0], violations, rivals)
        rows, offsets = rivals.values[: rivals.offsets[-1]].copy(), rivals.offsets.tolist()
        tableaux = [rows[start:end] if start < end else None for start, end in pairwise(offsets)]
        frequencies, reliabilities = cues.tolist()
        return [
            {
                "score": Tableaux(tableaux[item.score]),
                "nonce": Tableaux(tableaux[item.nonce]) if item.nonce else None,
                "terminus_frequency": fmean([frequencies[affix] for affix in item.affixes]),
                "parse_reliability": fmean([reliabilities[affix] for affix in item.affixes]),
            }
            for item in self._items
        ]


probes_of = lru_cache(maxsize=16)(Probes)


def candidate_affixes(word: Phones) -> list[Affix]:
    lengths = range(1, min(len(word), MAX_AFFIX_PHONES) + 1)
    return [Affix(False, word[:k]) for k in lengths] + [Affix(True, word[-k:]) for k in lengths]


def _nonce_tableaux(affixes: list[Affix], item: Allomorphs, alphabet: Alphabet) -> list[list[Affix]]:
    """Each affix on each of its stems, and the word's other parses. There are none if an affix has no stem."""
    nonce_words = [list(map(affix.on, item.nonce_stems(affix, alphabet))) for affix in affixes]
    if not all(nonce_words):
        return []
    # Repeats keep each allomorph's share of the mean equal when their stems differ in number.
    each = math.lcm(*map(len, nonce_words))
    return [
        [affix, *(rival for rival in candidate_affixes(word) if rival != affix)]
        for affix, words in zip(affixes, nonce_words, strict=True)
        for word in words * (each // len(words))
    ]


@kernel
def _look_up(
    trie: Trie, is_suffix: Array, affixes: Ragged, n: Array, m: Array, total: Array, cues: Array, violations: Array
) -> None:
    """Gives each node that was counted its Terminus Frequency and Parse Reliability, and its violations."""
    for row in range(len(n)):
        node = find_child(trie, ROOT, 1 if is_suffix[row] else 0)
        for position in range(affixes.offsets[row], affixes.offsets[row + 1]):
            if node == ROOT:
                break
            node = find_child(trie, node, affixes.values[position])
        if node != ROOT:
            cues[0, node] = n[row] / total[row]
            cues[1, node] = m[row] / n[row]
            violations[node, 0] = 1
            violations[node, 1] = math.log(cues[0, node]) - 1
            violations[node, 2] = cues[1, node] - 1


@kernel
def _compete(answers: Array, parses: Ragged, frequencies: Array, violations: Array, rivals: Ragged) -> None:
    """Lists each parse's violations minus its answer's. An affix never seen is no rival, and as an answer has none."""
    count = 0
    for tableau, answer in enumerate(answers):
        for parse in parses.values[parses.offsets[tableau] : parses.offsets[tableau + 1]]:
            if frequencies[answer] and (parse == UNAFFIXED or frequencies[parse]):
                for constraint in range(3):
                    rivals.values[count, constraint] = violations[parse, constraint] - violations[answer, constraint]
                count += 1
        rivals.offsets[tableau + 1] = count
