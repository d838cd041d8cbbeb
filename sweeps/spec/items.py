"""The items of a spec, or of one of its corpora."""

from collections.abc import Mapping
from typing import Any

from learners.data.items import Allomorphs, Contrast, Item
from learners.errors import InputError
from sweeps.spec.axes import Texts
from sweeps.validation import Section, located, normal_text, validated

MAX_ITEMS = 1_000


class ItemForm(Section):
    affixes: Texts | None = None
    stems: Texts | None = None
    contrast: Texts | None = None

    def item(self) -> Item:
        if self.affixes and not self.contrast:
            return Allomorphs(self.affixes, self.stems)
        if self.contrast and len(self.contrast) == 2 and not (self.affixes or self.stems):
            return Contrast(*sorted(self.contrast))
        raise InputError('give affixes = ["-z"], or two different vowels as contrast = ["i", "ɪ"].')


def read_items(table: Any, shared: Mapping[str, Item] = {}) -> dict[str, Item]:
    """The table's items over the shared ones, of which an empty list takes one away."""
    if not isinstance(table, Mapping) or len(table) > MAX_ITEMS:
        raise InputError(f'give a table of at most {MAX_ITEMS:,} items, such as "-z/-s" = ["-z", "-s"].')
    items, given = dict(shared), set()
    for written, form in table.items():
        with located(f'"{written}"'):
            if (label := normal_text(written)) in given:
                raise InputError("the item is given twice. Keep one.")
            given.add(label)
            if label in shared and isinstance(form, list | tuple) and not form:
                del items[label]
            else:
                items[label] = validated(ItemForm, form if isinstance(form, Mapping) else {"affixes": form}).item()
    return items
