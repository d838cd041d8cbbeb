"""A synthetic corpus of English child-directed speech, so that the product runs with no download.

Sentence frames are filled with words drawn by Zipf's law within each class, and inflected by the regular
rules. Nothing in it was fitted to real speech or to any result: it is no evidence about infants.
"""

import random
from importlib.resources import files
from itertools import accumulate
from typing import NamedTuple

from storage.corpora.readers.transcripts import Notation, Transcript, transcribe

UTTERANCES = 16_384
SEED = 1
VOWELS = ("aɪ", "aʊ", "ɔɪ", *"iɪeɛæɑɔoʊuʌəɚ")
NOTATION = Notation(phones=("tʃ", "dʒ"), vowels=VOWELS, suffix_mark="|")

_SIBILANTS = ("s", "z", "ʃ", "ʒ")
_VOICELESS = ("p", "t", "k", "f", "θ", "s", "ʃ")

# Commonest first. A capitalised slot is a word class, with its inflection after a plus sign.
FRAMES = (
    "Exclamation",
    "look at Determiner Noun",
    "that is a Noun",
    "can you Transitive Determiner Noun",
    "where is Determiner Noun",
    "are you Intransitive+ing",
    "do you want Plural_determiner Noun+plural",
    "Exclamation Name",
    "it is Adjective",
    "you Transitive+past it",
    "what a Adjective Noun",
    "Determiner Noun Intransitive+s",
    "let's Intransitive Adverb",
    "do you want some Mass",
    "Name is Transitive+ing Determiner Noun",
    "Transitive it",
    "Noun",
    "here are Plural_determiner Noun+plural",
    "the Noun is Preposition the Noun",
    "who Transitive+past Determiner Noun",
    "that is Name+s Noun",
    "Name Transitive+s Plural_determiner Noun+plural",
    "Determiner Noun Intransitive+past",
    "don't Transitive the Mass",
    "you are so Adjective",
    "we need more Mass",
    "did you Transitive Determiner Adjective Noun",
    "why is he Intransitive+ing Preposition the Noun",
    "I like Adjective Noun+plural",
    "it is time to Intransitive",
    "how many Noun+plural do we have",
    "she Transitive+s it Adverb",
    "they Intransitive+past and Intransitive+past",
    "what are you Transitive+ing",
    "will you Transitive it for me",
    "Determiner Noun was not very Adjective",
    "does the Noun Intransitive",
    "all the Noun+plural are there",
)


class Entry(NamedTuple):
    spelling: str
    phones: str
    irregular: str | None = None


def word_classes() -> dict[str, list[Entry]]:
    text = files(__package__).joinpath("nursery_words.txt").read_text(encoding="utf-8")
    sections = (section.partition("]") for section in text.split("\n[")[1:])
    return {name: [Entry(*word.split(":")) for word in words.split()] for name, _, words in sections}


def inflect(entry: Entry, inflection: str) -> str:
    stem = entry.phones
    if not inflection:
        return stem
    if entry.irregular and inflection in ("plural", "past"):
        return entry.irregular
    if inflection == "ing":
        return f"{stem}|ɪŋ"
    clashing, voiceless, voiced = (("t", "d"), "t", "d") if inflection == "past" else (_SIBILANTS, "s", "z")
    if stem.endswith(clashing):
        return f"{stem}|ɪ{voiced}"
    return f"{stem}|{voiceless if stem.endswith(_VOICELESS) else voiced}"


def nursery() -> Transcript:
    rng = random.Random(SEED)
    classes = word_classes()
    function_words = {entry.spelling: entry.phones for entry in classes["function"]}
    zipf = {len(choices): _zipf(len(choices)) for choices in [FRAMES, *classes.values()]}

    def fill(slot: str) -> str:
        if slot in function_words:
            return function_words[slot]
        name, _, inflection = slot.lower().partition("+")
        return inflect(rng.choices(classes[name], cum_weights=zipf[len(classes[name])])[0], inflection)

    def sentence(frame: str) -> list[str]:
        words = [fill(slot) for slot in frame.split()]
        following = [*words[1:], ""]
        return [
            function_words["an"] if word == function_words["a"] and after.startswith(VOWELS) else word
            for word, after in zip(words, following, strict=True)
        ]

    frames = rng.choices(FRAMES, cum_weights=zipf[len(FRAMES)], k=UTTERANCES)
    return transcribe(map(sentence, frames), NOTATION.word_reader(), VOWELS, "nursery")


def _zipf(ranks: int) -> list[float]:
    return list(accumulate(1 / rank for rank in range(1, ranks + 1)))
