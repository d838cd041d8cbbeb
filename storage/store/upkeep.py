"""Giving up what is damaged, and what only a deleted sweep used."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from learners.errors import InputError
from storage.store.manifest import Segment
from storage.store.writer import Writer


def drop_damaged(writer: Writer) -> list[str]:
    """Forgets all that was written together with a damaged file, so that it is computed again. Returns their names."""
    damaged = list(writer.damaged_files())
    manifest = writer.manifest

    def is_hit(group: Segment) -> bool:
        return any(file.name in damaged for file in group.values())

    if damaged:
        for sweep in manifest.sweeps.values():
            sweep.finished = None
            if is_hit(sweep.files):
                writer.retire(sweep.files)
                sweep.files = {}
        writer.replace_segments([segment for segment in manifest.segments if is_hit(segment)], [])
    return damaged


def delete_sweep(writer: Writer, name: str) -> None:
    """A kill leaves the sweep whole or gone, and the others whole either way."""
    manifest = writer.manifest
    for other, sweep in manifest.sweeps.items():
        if other != name and not sweep.files:
            raise InputError(f'What "{other}" uses is not known, since a file of it was damaged. Run it again first.')
    writer.remove_retired_files()  # room to work in, on a full disk
    uses, outcomes = writer.read("uses", ["sweep", "trial"]), writer.read("outcomes", ["sweep", "trial"])
    is_own = pc.field("sweep") == name
    own = np.concatenate([table.filter(is_own)["trial"].to_numpy() for table in (uses, outcomes)])
    doomed = pa.array(np.setdiff1d(own, uses.filter(~is_own)["trial"].to_numpy()))
    wanted = writer.read("settings", ["sweep", "_analysis"]).filter(~is_own)["_analysis"].combine_chunks()

    def kept(table: pa.Table) -> pa.Table:
        if "analysis" in table.column_names and "trial" not in table.column_names:
            return table.filter(pc.is_in(table["analysis"], wanted))
        return table.filter(pc.invert(pc.is_in(table["trial"], doomed)))

    old, new = [], []
    for segment in manifest.segments:
        tables = {table: writer.read_file(file) for table, file in segment.items()}
        remains = {table: kept(rows) for table, rows in tables.items()}
        if any(len(remains[table]) < len(rows) for table, rows in tables.items()):
            old.append(segment)
            new += [writer.write_segment(remains)] if any(map(len, remains.values())) else []
    writer.retire(manifest.sweeps.pop(name).files)
    stored = {table for segment in [*manifest.segments, *new] if segment not in old for table in segment}
    declared = {table for sweep in manifest.sweeps.values() for table in sweep.fit_tables}
    manifest.fit_tables = {key: table for key, table in manifest.fit_tables.items() if key in stored | declared}
    writer.replace_segments(old, new)
    writer.remove_retired_files()
