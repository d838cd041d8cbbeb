"""Removing a sweep, and what only it used. This has to work on a full disk."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from learners.data.ragged import Array
from storage.checkpoints import Checkpoints
from storage.store.manifest import SPARE_MANIFEST, EarlierSweep, Segment
from storage.store.places.folder import DiskFull
from storage.store.reader import DamagedFile, Store
from storage.store.writer import Writer
from storage.upkeep.history import are_related, earlier_sweeps, record_of
from storage.upkeep.key_sets import KeySet


class _Unwanted(NamedTuple):
    own_trials: KeySet
    wanted_trials: KeySet
    wanted_analyses: KeySet

    def is_kept(self, table: str, column: pa.ChunkedArray) -> Array:
        keys = column.to_numpy()
        if table == "analyses":
            return self.wanted_analyses.holds(keys)
        return self.wanted_trials.holds(keys) | ~self.own_trials.holds(keys)


def delete_sweep(writer: Writer, name: str) -> None:
    """A kill leaves the other sweeps whole. An unrelated sweep that once had this name stays in its history."""
    manifest = writer.manifest
    writer.remove_retired_files()  # room to work in
    for checkpoint in Checkpoints(writer.folder, name).give_up():
        writer.folder.delete(checkpoint)
    drafts = _drafts(writer, name)
    gone = [each.files for each in drafts]
    if name in manifest.sweeps:
        gone.append(manifest.sweeps.pop(name).files)
    manifest.earlier = [each for each in manifest.earlier if each not in drafts]
    for files in gone:
        writer.retire(files)
    if unwanted := _unwanted(writer, name, gone):
        _drop_rows(writer, unwanted)
    else:
        _publish_and_free(writer)


def _drop_rows(writer: Writer, unwanted: _Unwanted) -> None:
    """Whole segments go first, which makes room for rewriting those that other sweeps share."""
    shared = []
    for segment in list(writer.manifest.segments):
        with suppress(DamagedFile):  # it is for a repair to deal with
            is_kept = _kept_rows(writer, segment, unwanted)
            if not is_kept.any():
                writer.manifest.segments.remove(segment)
                writer.retire(segment)
            elif not is_kept.all():
                shared.append(segment)
    _publish_and_free(writer)

    for segment in shared:
        try:
            remains = writer.write_segment(_without_unwanted(writer, segment, unwanted))
        except (DamagedFile, DiskFull):
            continue  # its unwanted rows stay, as a cache
        try:
            writer.replace_segments([segment], [remains])
        except DiskFull:
            return  # whichever manifest is the newer lists files that are there
        writer.remove_retired_files()


def _drafts(store: Store, name: str) -> list[EarlierSweep]:
    """The earlier sweeps that led up to the latest one of this name."""
    history, drafts = earlier_sweeps(store, name), []
    latest = store.manifest.sweeps.get(name)
    for earlier in history:
        with suppress(DamagedFile):
            record = record_of(store, earlier)
            if latest and not are_related(record, latest):
                break
            latest = record
        drafts.append(earlier)
    return drafts


def _unwanted(store: Store, name: str, gone: list[Segment]) -> _Unwanted | None:
    """Returns None if damage hides what the other sweeps use."""
    others = [sweep.files for sweep in store.manifest.sweeps.values()]
    others += [earlier.files for earlier in store.manifest.earlier]
    if not all(others):
        return None
    try:
        wanted_trials = KeySet(store.keys_in(files["uses"], "trial") for files in others)
        wanted_analyses = KeySet(store.keys_in(files["settings"], "_analysis") for files in others)
    except DamagedFile:
        return None
    return _Unwanted(KeySet(_own_trials(store, name, gone)), wanted_trials, wanted_analyses)


def _own_trials(store: Store, name: str, gone: list[Segment]) -> Iterator[Array]:
    for files in filter(None, gone):
        with suppress(DamagedFile):
            yield store.keys_in(files["uses"], "trial")
    for file in store.manifest.files("outcomes"):
        with suppress(DamagedFile):
            outcomes = store.read_file(file, ["sweep", "trial"])
            yield outcomes.filter(pc.field("sweep") == name)["trial"].to_numpy()


def _key_column(table: str) -> str:
    return "analysis" if table == "analyses" else "trial"


def _kept_rows(store: Store, segment: Segment, unwanted: _Unwanted) -> Array:
    """Whether each of the segment's outcomes and analyses stays. Every other row follows its outcome."""
    masks = [
        unwanted.is_kept(table, store.read_file(segment[table], [_key_column(table)])[0])
        for table in ("outcomes", "analyses")
        if table in segment
    ]
    return np.concatenate(masks)


def _without_unwanted(store: Store, segment: Segment, unwanted: _Unwanted) -> dict[str, pa.Table]:
    tables = {table: store.read_file(file) for table, file in segment.items()}
    return {table: rows.filter(unwanted.is_kept(table, rows[_key_column(table)])) for table, rows in tables.items()}


def _publish_and_free(writer: Writer) -> None:
    try:
        writer.publish()
    except DiskFull:
        # Room has to be made first. A kill here leaves these files listed as missing, until a repair.
        writer.remove_retired_files()
        if not writer.faulty_manifests():
            writer.folder.delete(SPARE_MANIFEST)
        writer.publish()
    writer.remove_retired_files()
