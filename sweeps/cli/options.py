"""Arguments that several commands take."""

from typing import Annotated

from typer import Argument, Option

Spec = Annotated[str, Argument(metavar="SPEC", help="A TOML file, or the name of a built-in study.")]
Store = Annotated[str, Option(help="The folder of results.")]
Name = Annotated[str | None, Argument(help="The sweep. May be left out when the store holds one.")]

Phones = Annotated[str | None, Option(help='Phones of several characters in your own corpus, as in "tʃ aɪ".')]
Vowels = Annotated[str | None, Option(help='The vowels of your own corpus, as in "a e i o u".')]
SuffixMark = Annotated[str | None, Option(help="The character before a suffix in your own corpus.")]

SOME_FAILED = 1
