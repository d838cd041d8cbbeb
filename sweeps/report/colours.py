"""An item or an ordering has its colour from its name, and so keeps it across figures and sweeps."""

import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import product
from typing import Any

from matplotlib.colors import to_hex, to_rgb

from storage.store.manifest import SweepRecord
from sweeps.provenance.written import lowered
from sweeps.query.stored_sweep import StoredSweep
from sweeps.report.drawing.look import current_sheet
from sweeps.report.style import AREA_COLOURS, LINE_COLOURS, MARKERS, PALE
from sweeps.robustness.landscape import Landscape

INCOMPLETE_COLOUR = "#FFFFFF"
VERDICT_COLOURS = {
    "holds": "#0072B2",
    "tied": "#A9D3EE",
    "unresolved": PALE,
    "reversed": "#D55E00",
    "incomplete": INCOMPLETE_COLOUR,
}
MAX_COLOURED_ORDERINGS = 12

_FURTHER_LINES = ("#882255", "#999933", "#332288", "#8C510A", "#777777", "#AA4499", "#117733")
_LINES = (*LINE_COLOURS, *_FURTHER_LINES)
_INDIGO, _SAND, _CYAN, _ROSE, _TEAL, _WINE, _OLIVE, _PURPLE, _GREEN = AREA_COLOURS
# Each way to rank three items, taken in alphabetical order.
_BY_RANKS = {
    (2, 0, 1): _INDIGO,
    (2, 1, 0): _ROSE,
    (1, 0, 2): _GREEN,
    (1, 2, 0): _PURPLE,
    (0, 1, 2): "#0077BB",
    (0, 2, 1): "#EE7733",
    (1, 0, 0): _WINE,
    (1, 1, 0): _TEAL,
    (1, 0, 1): _OLIVE,
    (0, 1, 0): "#8C510A",
    (0, 0, 1): _CYAN,
    (0, 1, 1): "#444444",
    (0, 0, 0): _SAND,
}
_ALL_NEVER = "#8A8A8A"


def _pale(colour: str) -> str:
    return to_hex(tuple(0.55 + 0.45 * part for part in to_rgb(colour)))  # type: ignore[arg-type]


_AREAS = [*_BY_RANKS.values(), *map(_pale, _BY_RANKS.values())]


def _hash(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))


def ordering_colour(ordering: str) -> str:
    """The orderings of up to three items all differ, and are pale if an item is never acquired."""
    if chosen := current_sheet().colour(ordering):
        return chosen
    levels = [sorted(level.split(" = ")) for level in ordering.split(" > ")]
    has_never = all(name.startswith("(") and name.endswith(")") for name in levels[-1])
    if has_never:
        levels[-1] = [name[1:-1] for name in levels[-1]]
    ranks = [rank for _, rank in sorted((name, rank) for rank, level in enumerate(levels) for name in level)]
    if len(ranks) > 3:
        return _AREAS[_hash(repr([levels, has_never])) % len(_AREAS)]
    if has_never and len(levels) == 1:
        return _ALL_NEVER
    colour = _BY_RANKS[(*ranks, 0, 0)[:3]]  # type: ignore[index]
    return _pale(colour) if has_never else colour


def ordering_colours(landscape: Landscape, shown: Iterable[str | None]) -> dict[str | None, str]:
    """The expected ordering comes first, and then the commonest. One whose colour is taken by then gets none."""
    criteria, counts = landscape.criteria, Counter(shown)
    expected = " > ".join(criteria.labels[item] for item in criteria.order)
    colours: dict[str | None, str] = {}
    for ordering in sorted(filter(None, counts), key=lambda each: (each != expected, -counts[each])):
        if len(colours) < MAX_COLOURED_ORDERINGS and (colour := ordering_colour(ordering)) not in colours.values():
            colours[ordering] = colour
    return colours | ({None: INCOMPLETE_COLOUR} if None in counts else {})


def item_series(landscape: Landscape, item: str) -> dict[str, Any]:
    """The colour, marker and dashes of an item's line."""
    colour, turn = landscape.once(_item_places)[item]
    return {
        "color": current_sheet().colour(item) or _LINES[colour],
        "marker": MARKERS[(colour + turn) % len(MARKERS)],
        "linestyle": ("-", "--", ":")[turn % 3],
    }


def _item_places(landscape: Landscape) -> dict[str, tuple[int, int]]:
    """Each item's colour, and how many had that before it.

    There are too few colours for a name alone to keep items apart. So an item takes the next that is free in its
    sweep. The sweeps of a store choose in the order of their start, and a new one changes no earlier item's.
    """
    places: dict[str, tuple[int, int]] = {}
    for items in _items_by_sweep(landscape.sweep):
        taken = Counter(places[item][0] for item in items if item in places)
        for item in (each for each in items if each not in places):
            count, ever = len(LINE_COLOURS), Counter(colour for colour, _ in places.values())
            liked = [first + (_hash(item) + step) % count for first, step in product((0, count), range(count))]
            colour = min(liked, key=lambda each: (taken[each], ever[each]))
            places[item] = colour, taken[colour]
            taken[colour] += 1
    return places


def _items_by_sweep(sweep: StoredSweep) -> Iterator[list[str]]:
    """Up to this one. The items of an expected order choose first, and so get the clearest colours."""
    rows = sweep.answer("SELECT sweep, list(DISTINCT item) AS items FROM stored.items GROUP BY sweep")
    items = {row["sweep"]: row["items"] for row in rows}
    for name, record in sorted(sweep.store.manifest.sweeps.items(), key=lambda each: (each[1].started, each[0])):
        expected = _expected_items(record)
        yield sorted(items.get(name, ()), key=lambda item: (item not in expected, item))
        if name == sweep.name:
            return


def _expected_items(record: SweepRecord) -> list[str]:
    tables = [each.get("expect") or {} for each in (lowered(record.spec), *record.corpora)]
    return [item for table in tables for item in lowered(table).get("order") or ()]
