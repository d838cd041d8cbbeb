"""Prints how a corpus was read."""

from itertools import islice, pairwise

import numpy as np

from learners.data.sounds import VOWEL_SLOT, Sounds
from learners.data.utterances import Utterances
from storage.corpora.corpus import Corpus
from storage.corpora.generators import Generator
from sweeps.cli.printing.tables import print_table
from sweeps.wording import cell

SHOWN = 10


def print_corpus(corpus: Corpus, everything: bool) -> None:
    data, account, limit = corpus.example, corpus.account, None if everything else SHOWN
    facts = {
        "description": corpus.credit.description,
        "cite": corpus.credit.citation,
        "licence": corpus.credit.licence,
        "shown here": "one draw; every sample is a fresh one" if isinstance(corpus.data, Generator) else "",
        "files": f"{len(account.files):,}" if len(account.files) > 1 else "",
        **(_speech_facts(data) if isinstance(data, Utterances) else _sound_facts(data)),
        "hash": f"{corpus.key:016x}",
    }
    print_table(["corpus", corpus.title], [(label, fact) for label, fact in facts.items() if fact])
    if remarks := account.summary():
        print("", *map(cell, remarks), sep="\n")
    print()
    first = data.take(np.arange(len(data))[:limit])
    if isinstance(first, Utterances):
        spelt = ("   ".join(map(" ".join, words)) for words in first.spelt())
        print_table(["place", "phones of each word"], [(corpus.place(row), text) for row, text in enumerate(spelt)])
    else:
        _print_sounds(first)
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
    commonest_first = np.argsort(-np.bincount(data.words.values), kind="stable")
    return {
        "utterances": f"{len(data):,}",
        "word tokens": f"{data.offsets[-1]:,}" if data.has_words else "",
        "word types": f"{_type_count(data):,}" if data.has_words else "",
        "phone tokens": f"{data.volume:,}",
        f"{len(alphabet.symbols)} phones": alphabet.spell(commonest_first, " "),
        "vowels": "not declared" if alphabet.vowels is None else " ".join(alphabet.vowels),
        "marked suffixes": " ".join(f"-{alphabet.spell(suffix)}" for suffix in data.marked_suffixes) or "none",
    }


def _type_count(data: Utterances) -> int:
    phones, edges = data.words.values.tobytes(), (data.words.offsets * data.words.values.itemsize).tolist()
    return len({phones[start:end] for start, end in pairwise(edges)})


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


def _print_sounds(data: Sounds) -> None:
    rows = []
    for word, (start, end) in enumerate(pairwise(data.offsets)):
        spelling = data.spellings[data.spelling_of[word]] if data.spellings else None
        frame = " ".join(sound or "_" for sound in data.frames[data.frame_of[word]])
        for sound in range(start, end):
            vowel = data.alphabet.symbols[data.labels[sound]] if data.labels[sound] >= 0 else None
            rows.append((int(data.positions[sound]), spelling, frame, vowel, *data.values[sound].tolist()))
    print_table(["row", "word", "frame", "vowel", *data.dimensions], rows)
