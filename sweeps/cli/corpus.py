"""Prints how a corpus was read."""

from itertools import pairwise

import numpy as np

from storage.corpora.catalogue import Corpus
from sweeps.cli.tables import print_table

SHOWN_UTTERANCES = 10


def print_corpus(corpus: Corpus) -> None:
    data, alphabet = corpus.data, corpus.data.alphabet
    phones, edges = data.words.values.tobytes(), (data.words.offsets * data.words.values.itemsize).tolist()
    counts = np.bincount(data.words.values)
    facts = {
        "description": corpus.credit.description,
        "cite": corpus.credit.citation,
        "licence": corpus.credit.licence,
        "utterances": f"{len(data):,}",
        "word tokens": f"{len(edges) - 1:,}",
        "word types": f"{len({phones[start:end] for start, end in pairwise(edges)}):,}",
        "phone tokens": f"{data.volume:,}",
        f"{len(alphabet.symbols)} phones": alphabet.spell(np.argsort(-counts, kind="stable"), " "),
        "vowels": "not declared" if alphabet.vowels is None else " ".join(alphabet.vowels),
        "marked suffixes": " ".join(f"-{alphabet.spell(suffix)}" for suffix in data.marked_suffixes) or "none",
        "hash": f"{corpus.key:016x}",
    }
    print_table(["corpus", corpus.title], [fact for fact in facts.items() if fact[1]])
    print()
    rows = []
    for index in range(min(len(data), SHOWN_UTTERANCES)):
        words = [data.words.row(word) for word in range(data.offsets[index], data.offsets[index + 1])]
        rows.append((int(corpus.lines[index]), "   ".join(alphabet.spell(word, " ") for word in words)))
    print_table(["line", "phones of each word"], rows)
