"""The suffixes that a chain has learnt: the table "joint_suffixes"."""

from collections.abc import Sequence

import numpy as np

from learners.contract import Schema, Table
from learners.data.ragged import Array, slices
from learners.data.utterances import Phones
from learners.segmenters.joint.model import LEXICON, SUFFIX, Model
from learners.segmenters.joint.text import Strings, Text

JOINT_SUFFIXES: Schema = {
    "chain": int,
    "suffix": Phones,
    "probability": float,
    "stems": int,
    "customers": int,
    "tables": int,
}
_ROW = np.dtype(
    [(name, np.int64) for name in ("start", "end", "stems", "customers", "tables")] + [("probability", float)]
)


def suffixes_of(model: Model, text: Text, strings: Strings) -> Array:
    """A record for each suffix that has a customer, the likeliest first."""
    restaurant, stop = model.restaurants[SUFFIX], model.prior.suffix_stop
    ids = np.flatnonzero(model.counts[SUFFIX]["customers"])
    rows, lengths = np.zeros(len(ids), _ROW), strings.lengths[ids]
    rows["start"], rows["end"] = strings.starts[ids], strings.starts[ids] + lengths
    rows["customers"], rows["tables"] = model.counts[SUFFIX]["customers"][ids], model.counts[SUFFIX]["tables"][ids]

    dishes = model.dishes.pool.records[: model.dishes.pool.used[0] + 1]
    splits = dishes[(dishes["context"] > LEXICON) & (dishes["customers"] > 0)]
    sizes = splits["context"].astype(np.int64) - LEXICON
    starts = strings.starts[splits["word"]] + strings.lengths[splits["word"]] - sizes
    rows["stems"] = np.bincount(np.searchsorted(ids, text.ids.values[text.ids.offsets[starts] + sizes - 1]))

    shares, offsets = slices(text.shares, rows["start"], rows["end"])
    base = stop * (1 - stop) ** (lengths - 1) * np.multiply.reduceat(shares, offsets[:-1])
    opening = restaurant["concentration"] + restaurant["discount"] * restaurant["tables"]
    weights = rows["customers"] - restaurant["discount"] * rows["tables"] + opening * base
    rows["probability"] = weights / (restaurant["customers"] + restaurant["concentration"])
    return rows[np.argsort(-weights, kind="stable")]


def suffix_table(chains: Sequence[Array]) -> Table:
    """Its suffixes are still places in the speech: `spelt_out` finishes it."""
    rows = np.concatenate(chains)
    return {
        "chain": np.arange(len(chains)).repeat([len(each) for each in chains]),
        "suffix": (rows["start"], rows["end"]),
        **{name: rows[name].copy() for name in ("probability", "stems", "customers", "tables")},
    }
