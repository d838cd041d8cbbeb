"""Prints how a corpus was read, and what its transforms make of it."""

from collections.abc import Sequence
from itertools import islice, pairwise
from typing import Any

import numpy as np

from learners.data.sounds import VOWEL_SLOT, Sounds
from learners.data.statistics import WINDOW, moving_type_token_ratio, segmentation_entropy, type_ids, types_and_hapaxes
from learners.data.utterances import Utterances
from learners.segmenters.scores import word_scores
from learners.segmenters.units import speech_of
from storage.corpora.corpus import Corpus, first_few
from storage.corpora.generators import Generator
from storage.corpora.population import rows_in
from sweeps.cli.printing.tables import print_table
from sweeps.wording import cell, percent

SHOWN = 10
_SCORES = ("token_f", "type_f", "boundary_f")


def print_corpus(
    corpus: Corpus, everything: bool, heard: Any, notes: Sequence[str] = (), held_out_count: int = 0
) -> None:
    """`heard` is its data after any transforms."""
    data, account, limit = corpus.example, corpus.account, None if everything else SHOWN
    facts = {
        "description": corpus.credit.description,
        "cite": corpus.credit.citation,
        "licence": corpus.credit.licence,
        "shown here": "one draw; every sample is a fresh one" if isinstance(corpus.data, Generator) else "",
        "files": f"{len(account.files):,}" if len(account.files) > 1 and not corpus.child else "",
        **(_speech_facts(heard) | _children_facts(corpus) if isinstance(heard, Utterances) else _sound_facts(heard)),
        "talkers": f"{len(set(corpus.marks['talkers'])):,}" if "talkers" in corpus.marks else "",
        "held out": f"the last {held_out_count:,} {data.unit}" if held_out_count else "",
        **(_changes(data, heard) if isinstance(data, Utterances) else {}),
        "hash": f"{corpus.key:016x}",
    }
    print_table(["corpus", corpus.title], [(label, fact) for label, fact in facts.items() if fact])
    if remarks := [*account.summary(), *notes]:
        print("", *map(cell, remarks), sep="\n")
    print()
    first = data.take(np.arange(len(data))[:limit])
    if isinstance(first, Utterances):
        _print_speech(corpus, first, None if heard is data else heard)
    else:
        _print_sounds(
            heard.take(np.flatnonzero(np.isin(rows_in(data, heard), np.arange(len(first))))),
            None if heard is data else first,
        )
    if account.skipped:
        print()
        skipped = islice(sorted(account.skipped.items()), limit)
        print_table(["skipped", "for", "text"], [(account.place(line), *reason) for line, reason in skipped])
    if account.unknown_words:
        print()
        header = [f"unknown word ({len(account.unknown_words):,} in all)", "tokens"]
        print_table(header, account.unknown_words.most_common(limit))
    if not everything and max(len(account.skipped), len(account.unknown_words)) > SHOWN:
        print("\nFor the whole lists, add --all.")


def _speech_facts(data: Utterances) -> dict[str, str]:
    alphabet = data.alphabet
    commonest_first = np.argsort(-np.bincount(data.words.values, minlength=len(alphabet.symbols)), kind="stable")
    syllables = None if data.syllable_ends is None else speech_of([data])[0]
    phone_types, phone_hapaxes = types_and_hapaxes(data.words.values)
    return {
        "utterances": f"{len(data):,}",
        **(_word_facts(data) if data.has_words else {}),
        "phone tokens": f"{data.volume:,}",
        "phone types": f"{phone_types:,}" if phone_types < len(alphabet.symbols) else "",
        "phones heard once": f"{phone_hapaxes:,}",
        "syllables": f"{len(syllables.phones):,} of {len(syllables.symbols):,} types" if syllables else "",
        "syllables heard once": f"{types_and_hapaxes(syllables.phones)[1]:,}" if syllables else "",
        f"{len(alphabet.symbols)} phones": alphabet.spell(commonest_first, " "),
        "vowels": "not declared" if alphabet.vowels is None else " ".join(alphabet.vowels),
        "marked suffixes": " ".join(f"-{alphabet.spell(suffix)}" for suffix in data.marked_suffixes) or "none",
    }


def _word_facts(data: Utterances) -> dict[str, str]:
    words = type_ids(data.words)
    types, hapaxes = types_and_hapaxes(words)
    ratio, entropy = moving_type_token_ratio(words), segmentation_entropy(words, data.volume)
    return {
        "one-word utterances": f"{np.count_nonzero(np.diff(data.offsets) == 1):,}",
        "word tokens": f"{len(words):,}",
        "word types": f"{types:,}",
        "words heard once": f"{hapaxes:,}",
        "type/token ratio": "" if ratio is None else f"{ratio:.4f} in windows of {WINDOW} words",
        "segmentation entropy": "" if entropy is None else f"{entropy:.4g}",
    }


def _children_facts(corpus: Corpus) -> dict[str, str]:
    if (children := corpus.children) is None:
        return {}
    counts = np.bincount(children.child_of + 1, minlength=len(children.names) + 1)[1:]
    ages = children.months[~np.isnan(children.months)]
    return {
        "children": first_few(
            [f"{name} {count:,}" for name, count in zip(children.names, counts, strict=True) if count]
        ),
        "ages": f"{ages.min():.1f} to {ages.max():.1f} months" if len(ages) else "",
    }


def _changes(data: Utterances, heard: Utterances) -> dict[str, str]:
    """What can be counted where the transforms have left every phone in its place."""
    if heard is data or not np.array_equal(data.phone_offsets, heard.phone_offsets):
        return {}
    changed = np.count_nonzero(data.words.values != heard.words.values)
    is_recut = data.has_words and not np.array_equal(data.words.offsets, heard.words.offsets)
    scores = word_scores(data, data.cut(np.isin(np.arange(data.volume) + 1, heard.words.offsets))) if is_recut else {}
    return {
        "phones changed": f"{changed:,} ({percent(changed / data.volume)})" if changed else "",
        "against the gold words": ", ".join(f"{name} {scores[name]:.4f}" for name in _SCORES if name in scores),
    }


def _print_speech(corpus: Corpus, first: Utterances, heard: Utterances | None) -> None:
    rows = [[corpus.place(row), text] for row, text in enumerate(_spelt(first))]
    if heard is None:
        print_table(["place", "phones of each word"], rows)
        return
    shown = heard.take(np.flatnonzero(np.isin(heard.positions, first.positions)))
    by_position = dict(zip(shown.positions.tolist(), _spelt(shown), strict=True))
    for row, position in zip(rows, first.positions.tolist(), strict=True):
        row.append(by_position.get(position, "(left out)"))
    print_table(["place", "phones of each word", "as heard"], rows)


def _spelt(data: Utterances) -> list[str]:
    """With a dot after each syllable that does not end an utterance, if there are syllables."""
    phones = np.array(data.alphabet.symbols, object)[data.words.values]
    if data.syllable_ends is not None:
        is_dotted = data.syllable_ends.copy()
        is_dotted[data.phone_offsets[1:] - 1] = False
        phones[is_dotted] += " ."
    words = [" ".join(phones[start:end]) for start, end in pairwise(data.words.offsets.tolist())]
    return ["   ".join(words[start:end]) for start, end in pairwise(data.offsets.tolist())]


def _sound_facts(data: Sounds) -> dict[str, str]:
    consonants = np.array([len(frame) - frame.count(VOWEL_SLOT) for frame in data.frames])[data.frame_of].sum()
    counts = np.bincount(data.labels + 1, minlength=len(data.alphabet.symbols) + 1)
    gold = [
        f"{vowel} {count:,}"
        for vowel, count in zip(("unlabelled", *data.alphabet.symbols), counts, strict=True)
        if count
    ]
    return {
        "vowel tokens": f"{data.volume:,}",
        "word tokens": f"{len(data):,}" if data.spellings else "",
        "consonant tokens": f"{consonants:,}" if consonants else "",
        "gold vowels": ", ".join(gold),
        **{
            f"dimension {name}": f"{values.min():.5g} to {values.max():.5g}, mean {values.mean():.5g}"
            for name, values in zip(data.dimensions, data.values.T, strict=True)
        },
    }


def _print_sounds(data: Sounds, as_read: Sounds | None) -> None:
    rows, earlier = [], np.empty((data.volume, 0))
    header = ["row", "word", "frame", "vowel", *data.dimensions]
    if as_read:
        earlier = as_read.values[np.searchsorted(as_read.positions, data.positions)]
        header += [f"{name} as read" for name in as_read.dimensions]
    for word, (start, end) in enumerate(pairwise(data.offsets)):
        spelling = data.spellings[data.spelling_of[word]] if data.spellings else None
        frame = " ".join(sound or "_" for sound in data.frames[data.frame_of[word]])
        for sound in range(start, end):
            vowel = data.alphabet.symbols[data.labels[sound]] if data.labels[sound] >= 0 else None
            rows.append(
                (
                    int(data.positions[sound]),
                    spelling,
                    frame,
                    vowel,
                    *data.values[sound].tolist(),
                    *earlier[sound].tolist(),
                )
            )
    print_table(header, rows)
