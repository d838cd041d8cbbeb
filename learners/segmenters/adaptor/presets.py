"""The two procedures: py-cfg with the options of wordseg's Python function, and with those of its command."""

from typing import NamedTuple


class Preset(NamedTuple):
    discount: float  # a and b, where the grammar gives none
    concentration: float
    learns_parameters: bool  # else a and b stay as they start
    learns_rules: bool  # else a rule's probability is its share of the pseudo-counts
    relabels_tables: bool
    shuffles_first_pass: bool  # and no other; else every pass but the first
    votes_afresh: bool  # with a new parse after every pass; else with the chain's own, after burn-in


PRESETS = {
    "default": Preset(
        discount=1e-4,
        concentration=1e4,  # early analyses are soon forgotten
        learns_parameters=True,
        learns_rules=True,
        relabels_tables=True,
        shuffles_first_pass=True,
        votes_afresh=False,
    ),
    "wordseg": Preset(
        discount=0.1,
        concentration=1e3,
        learns_parameters=False,
        learns_rules=False,
        relabels_tables=False,
        shuffles_first_pass=False,
        votes_afresh=True,
    ),
}
