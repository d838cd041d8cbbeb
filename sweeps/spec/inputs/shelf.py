"""Reads the files of a spec's [data] tables, each once. It can be sent to a machine that lacks them."""

from collections import defaultdict
from pathlib import Path

from learners.errors import InputError
from learners.transforms.noise import Confusion
from storage.corpora.catalogue import load_corpora
from storage.corpora.corpus import Corpus
from storage.corpora.reading import Reading
from storage.paths import user_path
from storage.text import small_content
from storage.user_tables import read_table

_CONFUSION_COLUMNS = ("phone", "heard", "weight")


class Shelf:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._corpora: dict[object, list[Corpus]] = {}
        self._confusions: dict[str, tuple[Confusion, ...]] = {}
        self.small_files: dict[str, bytes] = {}  # the confusion tables and dictionaries, for the store to keep

    def corpora(self, names: tuple[str, ...], reading: Reading, talkers: tuple[str, ...]) -> list[Corpus]:
        if (key := (names, reading, talkers)) not in self._corpora:
            self._corpora[key] = load_corpora(names, self._folder, reading, talkers)
            for name in reading.dictionary:
                self._keep(name)
        return self._corpora[key]

    def confusions(self, name: str) -> tuple[Confusion, ...]:
        if name not in self._confusions:
            self._confusions[name] = _read_confusions(user_path(name, self._folder))
            self._keep(name)
        return self._confusions[name]

    def _keep(self, name: str) -> None:
        if (content := small_content(user_path(name, self._folder))) is not None:
            self.small_files[name] = content


def _read_confusions(path: Path) -> tuple[Confusion, ...]:
    """Rows for one pair add up, and their order does not count."""
    table = read_table(path, _CONFUSION_COLUMNS)
    rows = zip(table.column("phone"), table.column("heard"), table.numbers("weight").tolist(), strict=True)
    weights: dict[tuple[str, str], float] = defaultdict(float)
    for row, (phone, heard, weight) in enumerate(rows):
        if len(phone.split()) != 1 or len(heard.split()) != 1 or heard == "∅" or not 0 <= weight < 1e100:
            raise table.error(row, "give one phone, the one that it is heard as, and a weight from 0 up.")
        weights[phone, heard] += weight
    if not any(weight and phone != heard for (phone, heard), weight in weights.items()):
        raise InputError(f"{path} has no phone that is heard as another. Add a row with a weight above 0.")
    return tuple(sorted((phone, heard, weight) for (phone, heard), weight in weights.items() if weight))
