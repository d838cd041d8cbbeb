"""Small inputs for tests."""

from storage.corpora.transcripts import Notation, transcribe


def utterances(*lines, vowels="aeiou"):
    """Utterances from lines such as "the dog|s", a letter a phone."""
    notation = Notation(suffix_mark="|")
    return transcribe(map(str.split, lines), notation.word_reader(), vowels, "example").utterances
