"""Which sweeps a damaged file harms, and giving up what it held."""

from collections.abc import Collection

import numpy as np
import pyarrow as pa

from learners.data.ragged import Array
from storage.store.manifest import Segment, SweepRecord
from storage.store.reader import Store, is_fit
from storage.store.schemas import SHARED_TABLES
from storage.store.writer import Writer
from storage.upkeep.key_sets import KeySet


def harmed_sweeps(store: Store, damaged: Collection[str]) -> dict[str, str]:
    """Maps each sweep whose rows would be wrong without the damaged files to one of them that it uses."""
    sound, harmed = store.without(damaged), {}
    for name, sweep in store.manifest.sweeps.items():
        used = [file.name for file in sweep.files.values() if file.name in damaged] or [
            file.name
            for segment in store.manifest.segments
            for table, file in segment.items()
            if file.name in damaged and sweep.files and _uses(sound, sweep, segment, table, damaged)
        ]
        if used or not sweep.files:
            harmed[name] = used[0] if used else "a file"
    return harmed


def _uses(sound: Store, sweep: SweepRecord, segment: Segment, table: str, damaged: Collection[str]) -> bool:
    if table == "analyses":
        return _lacks_analyses(sound, sweep)
    if table not in SHARED_TABLES and table not in sweep.fit_tables:
        return False
    for witness in ("outcomes", "measurements"):
        if witness in segment and segment[witness].name not in damaged:
            if KeySet([sound.keys_in(segment[witness], "trial")]).holds(_trials_of(sound, sweep)).any():
                return True
            if witness == "outcomes":
                return False
    # A trial need not have measurements, so with the outcomes gone, any fit that the sweep lacks may have been here.
    return _lacks_fits(sound, sweep)


def _trials_of(store: Store, sweep: SweepRecord) -> Array:
    return store.keys_in(sweep.files["uses"], "trial")


def _lacks_fits(store: Store, sweep: SweepRecord) -> bool:
    parts = (store.read_file(file, ["trial", "item", "error"]) for file in store.manifest.files("outcomes"))
    fitted = KeySet(outcomes["trial"].to_numpy()[is_fit(outcomes)] for outcomes in parts)
    return not fitted.holds(_trials_of(store, sweep)).all()


def _lacks_analyses(store: Store, sweep: SweepRecord) -> bool:
    if not len(store.keys_in(sweep.files["items"], "key")):
        return False
    fit_settings = store.read_file(sweep.files["fit_settings"], ["_fit_setting", "_metric"]).drop_null()
    settings = store.read_file(sweep.files["settings"], ["_fit_setting", "_analysis"])
    has_metric = np.isin(settings["_fit_setting"].to_numpy(), fit_settings["_fit_setting"].to_numpy())
    stored = KeySet(store.keys_in(file, "analysis") for file in store.manifest.files("analyses"))
    return not stored.holds(settings["_analysis"].to_numpy()[has_metric]).all()


def is_complete(store: Store, sweep: SweepRecord) -> bool:
    return bool(sweep.files) and not _lacks_fits(store, sweep) and not _lacks_analyses(store, sweep)


def drop_damaged(writer: Writer, from_memory: bool) -> list[str]:
    """Forgets the rows of each damaged file, and those that depend on them, so that they are computed again.

    Returns the files' names. It does not publish.
    """
    manifest, damaged = writer.manifest, writer.damaged_files(from_memory=from_memory).keys()
    if not damaged:
        return []

    def is_hit(group: Segment) -> bool:
        return any(file.name in damaged for file in group.values())

    for name in harmed_sweeps(writer, damaged):
        manifest.sweeps[name].finished = None
    for sweep in manifest.sweeps.values():
        if is_hit(sweep.files):
            writer.retire(sweep.files)
            sweep.files = {}
    for earlier in [each for each in manifest.earlier if is_hit(each.files)]:
        writer.retire(earlier.files)
        manifest.earlier.remove(earlier)
    for segment in [each for each in manifest.segments if is_hit(each)]:
        remains = _sound_rows(writer, segment, damaged)
        if any(map(len, remains.values())):
            manifest.segments.append(writer.write_segment(remains))
        manifest.segments.remove(segment)
        writer.retire(segment)
    return list(damaged)


def _sound_rows(store: Store, segment: Segment, damaged: Collection[str]) -> dict[str, pa.Table]:
    """What can be kept of a segment: its analyses, and the trials of learners that make no damaged table."""
    lost = {table for table, file in segment.items() if file.name in damaged}
    tables = {table: store.read_file(file) for table, file in segment.items() if table not in lost}
    analyses = {"analyses": tables.pop("analyses")} if "analyses" in tables else {}
    if lost & {"outcomes", "measurements"}:
        return analyses
    if lost_fits := lost - {"analyses"}:
        spared = _trials_without(store.without(damaged), lost_fits)
        tables = {table: rows.filter(spared.holds(rows["trial"].to_numpy())) for table, rows in tables.items()}
    return tables | analyses


def _trials_without(store: Store, fit_tables: set[str]) -> KeySet:
    """The trials of the sweeps that have none of these tables."""
    sweeps = [sweep for sweep in store.manifest.sweeps.values() if sweep.files]
    return KeySet(_trials_of(store, sweep) for sweep in sweeps if fit_tables.isdisjoint(sweep.fit_tables))
