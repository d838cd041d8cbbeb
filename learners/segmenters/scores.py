"""A segmentation against the gold words and suffixes (Breiss et al. 2025, section 7).

Counts are pooled over the sample, and F = 2·hits / (guesses + gold).
"""

from collections.abc import Sequence

import numpy as np

from learners.data.items import Affix
from learners.data.partitions import adjusted_rand
from learners.data.ragged import Array, Ragged, offsets_of, slices
from learners.data.utterances import PHONE_TYPE, Utterances
from learners.kernels.trie import string_ids

_UNITS = {
    "token": "word tokens, as exact spans",
    "type": "distinct words",
    "boundary": "boundaries inside utterances",
    "boundary_all": "boundaries, with both edges of each utterance",
    "affix": "tokens that spell a suffix, against the marked suffixes",
}
_MEASURES = {"f": "F", "precision": "Precision", "recall": "Recall"}
SAMPLE_METRICS = {
    f"{unit}_{measure}": f"{title} of {meaning}"
    for unit, meaning in _UNITS.items()
    for measure, title in _MEASURES.items()
} | {"adjusted_rand": "Adjusted Rand index of the phones, grouped by word token"}
ITEM_METRICS = {name: meaning for name, meaning in SAMPLE_METRICS.items() if name.startswith("affix")}

Scores = dict[str, float | None]


def word_scores(gold: Utterances, found: Utterances) -> Scores:
    if not gold.has_words:
        return dict.fromkeys(SAMPLE_METRICS)
    gold_edges, found_edges = gold.words.offsets, found.words.offsets
    token_hits = are_found(gold_edges[:-1], gold_edges[1:], found).sum()

    gold_ids, found_ids = _joint_ids(gold.words, found.words)
    gold_types, found_types = np.unique(gold_ids), np.unique(found_ids)
    type_hits = np.isin(found_types, gold_types).sum()

    is_gold_edge, is_found_edge = edge_mask(gold), edge_mask(found)
    boundaries = np.array([is_gold_edge[found_edges].sum(), len(found_edges), len(gold_edges)]) - (len(gold) + 1)
    overlaps = np.diff(np.flatnonzero(is_gold_edge | is_found_edge))
    return {
        **_scores("token", token_hits, len(found_ids), len(gold_ids)),
        **_scores("type", type_hits, len(found_types), len(gold_types)),
        **_scores("boundary", *boundaries),
        **_scores("boundary_all", *(boundaries + 2 * len(gold))),
        **affix_scores(gold, found, None),
        "adjusted_rand": adjusted_rand(gold.words.lengths, found.words.lengths, overlaps),
    }


def affix_scores(gold: Utterances, found: Utterances, affixes: Sequence[Affix] | None) -> Scores:
    """Pools the affixes, or with None every suffix that the corpus marks. Prefixes are never marked."""
    has_prefix = any(not affix.is_suffix for affix in affixes or ())
    if gold.suffix_lengths is None or has_prefix:
        return dict.fromkeys(ITEM_METRICS)
    has_suffix = gold.suffix_lengths > 0
    ends = gold.words.offsets[1:][has_suffix]
    starts = ends - gold.suffix_lengths[has_suffix]
    suffixes = gold.marked_suffixes if affixes is None else [affix.phones for affix in affixes]
    wanted, marked, guessed = _joint_ids(
        Ragged.from_rows(suffixes, PHONE_TYPE), slices(gold.words.values, starts, ends), found.words
    )
    is_wanted = np.isin(marked, wanted)
    hits = are_found(starts[is_wanted], ends[is_wanted], found).sum()
    return _scores("affix", hits, np.isin(guessed, wanted).sum(), is_wanted.sum())


def edge_mask(utterances: Utterances) -> Array:
    """(P + 1,) true where a word starts or ends."""
    is_edge = np.zeros(utterances.volume + 1, bool)
    is_edge[utterances.words.offsets] = True
    return is_edge


def are_found(starts: Array, ends: Array, found: Utterances) -> Array:
    """Says whether each span is exactly one found word."""
    end_of_word_at = np.zeros(found.volume, np.int64)
    end_of_word_at[found.words.offsets[:-1]] = found.words.offsets[1:]
    return end_of_word_at[starts] == ends


def _joint_ids(*groups: Ragged) -> list[Array]:
    """Returns the ids of each group's strings. Equal strings have equal ids, also across groups."""
    lengths = [group.lengths for group in groups]
    phones = np.concatenate([group.values for group in groups])
    ids = string_ids(Ragged(phones, offsets_of(np.concatenate(lengths))))
    group_ends = np.cumsum([len(part) for part in lengths])
    return np.split(ids, group_ends[:-1])


def _scores(unit: str, hits: float, guesses: float, gold_count: float) -> Scores:
    return {
        f"{unit}_f": float(2 * hits / max(guesses + gold_count, 1)),
        f"{unit}_precision": float(hits / max(guesses, 1)),
        f"{unit}_recall": float(hits / max(gold_count, 1)),
    }
