"""One snapshot, with what has been worked out from it so far."""

import re
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable
from typing import Any, TypeVar

from learners.errors import InputError
from sweeps.explorer.points import Group, Point
from sweeps.models.columns import GROUPING
from sweeps.provenance.learners import explanation
from sweeps.query.rows import Row
from sweeps.robustness.landscape import Landscape, Terrain
from sweeps.robustness.views import RobustnessViews

MAX_REMEMBERED = 200
Result = TypeVar("Result")


class State:
    def __init__(self, views: RobustnessViews, opening_seconds: float) -> None:
        self.views, self.snapshot, self.opening_seconds = views, views.snapshot, opening_seconds
        self.records = self.snapshot.store.manifest.sweeps
        self.revision = self.snapshot.store.manifest.revision
        self._terrains: dict[str, Terrain] = {}
        self._groups: dict[tuple[str, str], Group] = {}
        self._remembered: OrderedDict[Hashable, Any] = OrderedDict()

    @property
    def sound_names(self) -> list[str]:
        return [name for name in self.records if name not in self.snapshot.harmed]

    def unfinished(self, names: Iterable[str]) -> list[str]:
        return [name for name in dict.fromkeys(names) if self.records[name].finished is None]

    def meaning_of(self, metric: str, names: Iterable[str]) -> str:
        """As the first of these sweeps that knows the metric explains it."""
        return next(filter(None, (explanation(self.records[name], metric) for name in names)), "")

    def remembered(self, key: Hashable, work: Callable[[], Result]) -> Result:
        """Keeps the results that were wanted last."""
        if key not in self._remembered:
            self._remembered[key] = work()
        self._remembered.move_to_end(key)
        if len(self._remembered) > MAX_REMEMBERED:
            self._remembered.popitem(last=False)
        return self._remembered[key]

    def opening(self, work: Callable[[], Result]) -> Result:
        """Does work that each new snapshot needs again. The longer it takes, the less often a run is caught up with."""
        started, before = time.monotonic(), self.opening_seconds
        result = work()
        self.opening_seconds = before + time.monotonic() - started
        return result

    def group(self, name: str, reference: Row) -> Group:
        if (key := (name, reference["setting"])) not in self._groups:
            terrain = self._terrains.setdefault(name, Terrain(self.snapshot.sweep(name)))
            self._groups[key] = Group(self.opening(lambda: Landscape(terrain, reference)))
        return self._groups[key]

    def point(self, name: str | None, setting_id: str | None) -> Point:
        """Without a name it is of the first sweep, and without an id that sweep's first reference setting."""
        sweep = self.snapshot.sweep(name or next(iter(self.sound_names or self.records)))
        setting_id = setting_id or sweep.references[0]["setting"]
        return self.remembered((sweep.name, setting_id), lambda: self._find(sweep.name, setting_id))

    def _find(self, name: str, setting_id: str) -> Point:
        if re.fullmatch(r"[0-9a-f]{16}", setting_id) and (reference := self._reference_of(name, setting_id)):
            group = self.group(name, reference)
            if positions := group.landscape.positions_of(setting_id):
                return Point(group, positions[0])
        raise InputError(f'"{name}" has no setting {setting_id[:40]}. It may have been run again with other values.')

    def _reference_of(self, name: str, setting_id: str) -> Row | None:
        sweep = self.snapshot.sweep(name)
        for reference in sweep.references:
            group = self._groups.get((name, reference["setting"]))
            if reference["setting"] == setting_id or (group and group.landscape.positions_of(setting_id)):
                return reference
        found = sweep.rows(", ".join(GROUPING), "stored.grid", f"AND _setting = {int(setting_id, 16)}::UBIGINT")
        return next((each for each in sweep.references for row in found if row.items() <= each.items()), None)
