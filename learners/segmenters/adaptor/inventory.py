"""The strings that each adapted category has learnt: the table "grammar_units"."""

import numpy as np

from learners.contract import Schema, Table
from learners.data.ragged import Array
from learners.data.utterances import Phones
from learners.segmenters.adaptor.grammars.records import Grammar

GRAMMAR_UNITS: Schema = {
    "chain": int,
    "category": str,
    "string": Phones,
    "tokens": int,
    "customers": int,
    "tables": int,
}
UNIT = np.dtype([(name, np.int64) for name in ("room", "start", "length", "tokens", "customers", "tables")])


def units_of(tables: Array, tokens: Array, grammar: Grammar) -> Array:
    """Sums a seating's tables by category and string, into UNIT records. The most used of a category come first."""
    is_open = tables["customers"] > 0
    tables, tokens = tables[is_open], tokens[is_open]
    rooms = grammar.symbols["room"][tables["symbol"]].astype(np.int64)
    _, examples, unit_of = np.unique(rooms << 32 | tables["string"], return_index=True, return_inverse=True)
    units = np.zeros(len(examples), UNIT)
    units["room"], units["start"], units["length"] = (
        rooms[examples],
        tables["start"][examples],
        tables["length"][examples],
    )
    for name, counts in [("tokens", tokens), ("customers", tables["customers"]), ("tables", None)]:
        units[name] = np.bincount(unit_of, counts)
    return units[np.lexsort([-units["tokens"], units["room"]])]


def units_table(chains: list[Array], categories: list[str]) -> Table:
    """Its strings are still places in the speech: `spelt_out` finishes it."""
    units = np.concatenate(chains)
    return {
        "chain": np.arange(len(chains)).repeat([len(each) for each in chains]),
        "category": np.array(categories, object)[units["room"]],
        "string": (units["start"], units["start"] + units["length"]),
        **{name: units[name].copy() for name in ("tokens", "customers", "tables")},
    }
