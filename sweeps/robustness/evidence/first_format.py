"""Brings the analyses of store format 1 up to date from their curves, in memory."""

import numpy as np
import pyarrow as pa

from sweeps.orders.findings import judgement_of
from sweeps.query.snapshot import Snapshot
from sweeps.robustness.landscape import Landscape, Terrain


def judge_anew(snapshot: Snapshot) -> None:
    parts = []
    for sweep in snapshot.sound_sweeps():
        terrain = Terrain(sweep)
        if sweep.record.lacks_likelihoods and terrain.criteria_of(sweep.record.corpora[0]["name"]).findings:
            parts += [part for landscape in terrain.landscapes if landscape.metric for part in _judged(landscape)]
    if parts:
        snapshot.views.revise_analyses(pa.concat_tables(parts))


def _judged(landscape: Landscape) -> list[pa.Table]:
    settings = np.flatnonzero(~np.isnan(landscape.fits_findings))
    keys = landscape.read("_analysis")["_analysis"].take(settings)
    return [
        pa.table({"analysis": keys.take(places)} | judgement_of(curves, sizes, landscape.criteria).columns())
        for places, curves, sizes in landscape.curves_in_parts(settings)
    ]
