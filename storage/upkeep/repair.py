"""Making the manifest agree with the files. No file is deleted for being unknown."""

import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from learners.data.ragged import Array
from storage.keys import combine
from storage.store.manifest import Manifest, Segment
from storage.store.reader import Location, NoManifest, Store, pairs_in
from storage.store.schemas import WHOLE_SAMPLE
from storage.store.writer import Writer
from storage.upkeep.damage import drop_damaged, is_complete
from storage.upkeep.key_sets import KeySet
from storage.upkeep.unlisted import Unlisted

KEYS_AT_ONCE = 10_000_000


class Mended(NamedTuple):
    damaged: list[str]  # files whose rows were given up
    recovered_files: int  # of results that the manifest did not list


def mend(writer: Writer, from_memory: bool = True) -> Mended:
    """What every run does first: gives up damaged results, and takes in whole ones that are not listed.

    `from_memory` spares it the files that have not changed since they were written or found sound.
    """
    if writer.faulty_manifests():
        writer.publish()
    damaged = drop_damaged(writer, from_memory)
    segments = Unlisted(writer).segments()
    _adopt(writer, segments)
    sweeps = writer.manifest.sweeps
    unrecorded = [name for name, record in sweeps.items() if record.files and "record" not in record.files]
    for name in unrecorded:  # format 1 had no such file
        writer.write_record(name, sweeps[name])
    if damaged or segments or unrecorded:
        writer.publish()
    return Mended(damaged, sum(map(len, segments)))


class _Rebuilder(Writer):
    """A writer that starts from nothing if both manifests are lost."""

    def _read_manifest(self) -> Manifest:
        try:
            return super()._read_manifest()
        except NoManifest:
            return Manifest()


def repair(location: Location) -> tuple[Mended, list[str]]:
    """Mends the store, and lists again each sweep whose files are there. Also returns those sweeps' names."""
    with _Rebuilder(location).writing() as writer:
        for name, fault in writer.faulty_manifests().items():
            if fault == "damaged":  # a person may still get a spec out of it
                writer.folder.write(f"{name}.damaged", writer.folder.read(name) or b"")
        # Sweeps come first, so that no published manifest lacks them and a kill leaves the repair to be done again.
        found = list(Unlisted(writer).sweeps())
        for alone in found:
            writer.manifest.fit_tables |= alone.fit_tables
            for name, record in alone.sweeps.items():
                writer.place(name, record)
        mended = mend(writer, from_memory=False)
        for record in writer.manifest.sweeps.values():
            if record.finished is None and is_complete(writer, record):
                record.finished = time.time()
        writer.publish()
    return mended, sorted({name for alone in found for name in alone.sweeps})


def _adopt(writer: Writer, segments: list[Segment]) -> None:
    """Lists each result once. A merged segment and its parts hold the same rows, and a trial may have been repeated."""
    earlier = list(writer.manifest.segments)
    for group in _groups(writer, segments):
        results = [_results_in(writer, segment) for segment in group]
        distinct = KeySet(results)
        is_stored = np.zeros(len(distinct), bool)
        for segment in earlier:
            is_stored[distinct.positions_of(_results_in(writer, segment))] = True
        for segment, keys in zip(group, results, strict=True):
            positions = distinct.positions_of(keys)
            is_repeated = is_stored[positions]
            is_stored[positions] = True
            if not is_repeated.any():
                writer.manifest.segments.append(segment)
                continue
            if not is_repeated.all():
                writer.manifest.segments.append(writer.write_segment(_without(writer, segment, keys[is_repeated])))
            writer.retire(segment)
        earlier += group


def _groups(store: Store, segments: list[Segment]) -> Iterator[list[Segment]]:
    """The segments, largest first, in groups whose keys fit in memory: there is one for each trial and item."""
    counted = [(len(_results_in(store, segment)), segment) for segment in segments]
    group: list[Segment] = []
    held = 0
    for count, segment in sorted(counted, key=lambda each: -each[0]):
        if group and held + count > KEYS_AT_ONCE:
            yield group
            group, held = [], 0
        group.append(segment)
        held += count
    if group:
        yield group


def _results_in(store: Store, segment: Segment) -> Array:
    """The keys of its analyses, and of the trials and items that succeeded."""
    keys = [store.keys_in(segment["analyses"], "analysis")] if "analyses" in segment else []
    if "outcomes" in segment:
        outcomes = store.read_file(segment["outcomes"], ["trial", "item", "error"])
        keys.append(pairs_in(outcomes.filter(outcomes["error"].is_null())))
    return np.concatenate(keys)


def _without(store: Store, segment: Segment, results: Array) -> dict[str, pa.Table]:
    tables = {}
    for table, file in segment.items():
        rows = store.read_file(file)
        if table == "analyses":
            keys = rows["analysis"].to_numpy()
        elif table in ("outcomes", "measurements"):
            keys = pairs_in(rows)
        else:
            keys = combine(rows["trial"].to_numpy(), WHOLE_SAMPLE)
        tables[table] = rows.filter(~np.isin(keys, results))
    return tables
