"""The published transcripts of child-directed speech, and how each is written."""

from collections.abc import Mapping
from itertools import islice

from storage.corpora.downloads import PublishedFile
from storage.corpora.readers.notations.phonemic import KLATTESE_VOWELS
from storage.corpora.readers.transcripts import Transcript, Word, transcribe
from storage.text import read_text

_PHILLIPS_PEARL = "lawphill/PhillipsPearl_Corpora/e8e1401bad62bf36feada70b61add6b1b401e33b"
PEARL_BRENT_WORDS = PublishedFile(
    "cbreiss/AGME/6e63c89e67b1402f939227a8dfa07c28a32c4065/data/words_gold.txt",
    "d771888633348d2e542603831a47891ccf79c7c9417baead8c7d2b45667daac4",
)
PEARL_BRENT_SPELLING = PublishedFile(
    f"{_PHILLIPS_PEARL}/English/English-ortho.txt",
    "745544a49905d0283f87c3dd3741acbc771e1b74aca11a9b6497a062c4742fd0",
)
BERNSTEIN_RATNER = PublishedFile(
    "coltekin/seg/ff3fffa07a92bc2791ac89101d1c1ab4a50d513d/data/br-phono.txt",
    "b76e44c4270cb80e4c1a509fbb9781f077af4a47fec9f2d014b51b044d6c7c99",
)
SPANISH = PublishedFile(
    f"{_PHILLIPS_PEARL}/Spanish/Spanish-phon.txt",
    "43ba354238ac0d63a6a9c7558bcb119a7a587dabc1bb3c197b31f9273dfab4f4",
)
ITALIAN = PublishedFile(
    f"{_PHILLIPS_PEARL}/Italian/Italian-phon.txt",
    "251e31b650eeb46cb790552858cb44052d8c67934ba534abb01626db81f59349",
)
GERMAN = PublishedFile(
    f"{_PHILLIPS_PEARL}/German/German-phon.txt",
    "72c5622514b44935c1b74fd272d78ceb2d3d5eeaf914ccf9eb4a167aa9c3913a",
)


def _to_ipa(pairs: str) -> dict[str, str]:
    """Reads pairs that are each a character and then its IPA."""
    return {pair[0]: pair[1:] for pair in pairs.split()}


# One stray j stays a phone of its own, because the paper counts both spellings of "pajamas".
_KLATTESE = _to_ipa("@æ ^ʌ xə aɑ cɔ Eɛ Iɪ Uʊ Waʊ Yaɪ Oɔɪ Rɚ Ctʃ Jdʒ Dð Tθ Sʃ Zʒ Gŋ yj jɟ")
_BRENT = _to_ipa("&æ Aʌ 6ə aɑ Oɔ Eɛ Iɪ Uʊ Qaʊ 9aɪ 7ɔɪ 3ɝ Rɚ #ɑr %ɔr (ɪr )ʊr *ɛr Ll̩ Mm̩ ~n̩ ctʃ Gdʒ Dð Tθ Sʃ Zʒ Nŋ Wʍ yj")
_BRENT_VOWELS = "iIeE&aOoUuA63RQ97#%()*LM~"
_GERMAN_VOWELS = "iIyY@uUeEqQoOaA123NRLM"


def _phones(text: str, ipa: Mapping[str, str]) -> list[str]:
    return [ipa.get(letter, letter) for letter in text]


def pearl_brent() -> Transcript:
    """One file has the words, a token a line; the other shows how many make each utterance."""

    def read_word(text: str) -> Word:
        stem, _, suffix = text.replace("+", "").partition("|")  # + marks an accidental boundary
        return Word(_phones(stem + suffix, _KLATTESE), len(suffix))

    words = iter(read_text(PEARL_BRENT_WORDS.fetch()).split())
    spelt = read_text(PEARL_BRENT_SPELLING.fetch()).splitlines()
    lines = (list(islice(words, len(line.split()))) for line in spelt)
    return transcribe(lines, read_word, _phones(KLATTESE_VOWELS, _KLATTESE), "pearl-brent")


def _letter_per_phone(file: PublishedFile, ipa: Mapping[str, str], vowels: str | None) -> Transcript:
    lines = map(str.split, read_text(file.fetch()).splitlines())
    declared = None if vowels is None else _phones(vowels, ipa)
    return transcribe(lines, lambda text: Word(_phones(text, ipa)), declared, file.name)


def bernstein_ratner() -> Transcript:
    return _letter_per_phone(BERNSTEIN_RATNER, _BRENT, _BRENT_VOWELS)


def german() -> Transcript:
    return _letter_per_phone(GERMAN, {}, _GERMAN_VOWELS)


def italian() -> Transcript:
    return _letter_per_phone(ITALIAN, {}, None)


def spanish() -> Transcript:
    return _letter_per_phone(SPANISH, {}, None)
