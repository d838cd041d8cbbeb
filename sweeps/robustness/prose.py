"""The answers in plain sentences, a paragraph for each learner, corpus and scheme."""

from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np

from sweeps.orders.onsets import INCOMPLETE
from sweeps.query.rows import Row
from sweeps.query.stored_sweep import StoredSweep
from sweeps.robustness.landscape import Landscape
from sweeps.robustness.questions.mixing import HIGH_R_HAT, unmixed
from sweeps.wording import listed, listed_few, percent, plural, printable

MAX_NAMED_SAMPLERS = 3
Tables = Callable[[str], list[Row]]


def cautions(sweep: StoredSweep) -> Iterator[str]:
    """What whoever uses its numbers must know."""
    if sweep.trial_counts["failed"] or sweep.trial_counts["missing"]:
        yield (
            f"This sweep is unfinished. Trials: {sweep.progress()}. Settings that lack a trial count as incomplete, "
            "so every other share may yet rise."
        )
    if sweep.trial_counts["failed"]:
        (row,) = sweep.errors(1)
        yield printable(f"The commonest failure is that of {row['learner']}, {row['where']}: {row['error']}")
    samplers = list(unmixed(sweep))
    if stuck := [row for row in samplers if row["high"]]:
        count, fits = sum(row["high"] for row in stuck), plural(sum(row["fits"] for row in samplers), "fit")
        worst = listed_few([f"{row['highest']:.2f} for {row['name']}" for row in stuck], MAX_NAMED_SAMPLERS)
        yield printable(
            f"The chains have not converged in {count:,} of {fits}: R-hat is above {HIGH_R_HAT}. It reaches {worst}. "
            "Their scores depend on the number of iterations, and are not those of the posterior."
        )


def warnings(sweep: StoredSweep) -> Iterator[str]:
    yield from cautions(sweep)
    if not sweep.item_sets:
        yield "This sweep has no [items], so it predicts no order. Its report shows each metric against each parameter."


def paragraph(landscape: Landscape, table: Tables) -> str:
    """The paragraph has a line for each topic."""
    topics = [
        [f"{landscape.title}:", *_shares(landscape, table)],
        _weakest_link(table),
        _edge(landscape, table),
        _luck(table),
        _findings(landscape, table),
    ]
    return "\n".join(filter(None, (printable(" ".join(sentences)) for sentences in topics)))


def _shares(landscape: Landscape, table: Tables) -> Iterator[str]:
    (shares,), criteria = table("verdict_shares"), landscape.criteria
    ranges = [factor.summary for factor in landscape.factors_in_shares]
    scope = plural(shares["points"], "point")
    if ranges:
        scope += f" ({', '.join(ranges)})"
    if shares["seeds"] > 1:
        scope += f", over {shares['seeds']} seeds"
    found = [row for row in table("census") if row["ordering"]]
    if criteria.order:
        expected = " > ".join(criteria.labels[item] for item in criteria.order)
        if landscape.count > 1:
            yield f"the order {expected} holds in {percent(shares['holds'])} of {scope}."
        else:
            yield f"the verdict on {expected} at the only setting is: {landscape.verdict_name(landscape.verdicts[0])}."
    else:
        yield f"no order is expected, so the {scope} are compared with the reference setting."
    if shares["incomplete"]:
        yield f"It is incomplete in {percent(shares['incomplete'])}, for lack of trials or of values."
    if len(found) > 1:
        commonest = f"{found[0]['ordering']} ({percent(found[0]['share'])})"
        yield f"The model gives {len(found):,} orderings, most often {commonest}."


def _weakest_link(table: Tables) -> Iterator[str]:
    expected = [row for row in table("pairs") if row["is_expected"] and row["tied"] + row["after"]]
    if row := min(expected, key=lambda row: row["before"], default=None):
        parts = [
            f"{name} in {percent(row[key])}" for key, name in [("tied", "tied"), ("after", "reversed")] if row[key]
        ]
        yield f"The weakest link is {row['item']} before {row['other']}: {listed(parts)}."


def _edge(landscape: Landscape, table: Tables) -> Iterator[str]:
    reference, verdict = landscape.reference, landscape.verdicts[landscape.reference]
    if landscape.count == 1:
        if verdict != INCOMPLETE:
            yield f"It gives {landscape.ordering_of(0)}."
        return
    outcome = "is incomplete" if verdict == INCOMPLETE else f"gives {landscape.ordering_of(reference)}"
    yield f"The reference setting ({landscape.describe(reference)}) {outcome}."
    yield from _other_seeds(landscape)
    nearest = (
        "The nearest setting"
        if landscape.seed_count == 1
        else f"With seed {landscape.seeds[reference]}, the nearest setting"
    )
    for row in table("nearest_changes"):
        if row["reference_holds"]:
            effect = "breaks the order" if landscape.criteria.order else "changes that"
            yield f"{nearest} that {effect} has {row['change']}: {row['ordering']}."
        else:
            yield f"{nearest} that holds has {row['change']}."
    if touching := [row["parameter"] for row in table("margins") if "edge" in (row["below"], row["above"])]:
        yield f"It holds up to the grid's edge in {listed(touching)}, so the region may go further."


def _other_seeds(landscape: Landscape) -> Iterator[str]:
    """The reference is one seed of its point, and may be an unusual one."""
    if landscape.seed_count == 1:
        return
    counts = Counter(map(landscape.ordering_of, np.flatnonzero(landscape.alike(landscape.reference)).tolist()))
    own = counts[landscape.ordering_of(landscape.reference)]
    (commonest, most), seeds = counts.most_common(1)[0], f"the {counts.total()} seeds"
    if most > own:
        yield f"That is so with only {own} of {seeds}: {most} {f'give {commonest}' if commonest else 'are incomplete'}."
    else:
        yield f"That is so with {own} of {seeds}."


def _luck(table: Tables) -> Iterator[str]:
    if row := next((row for row in table("luck") if row["is_reference"]), None):
        draws = f"{row['draws']:,} {'redrawn seeds' if row['method'] == 'seeds' else 'resamples of the replicates'}"
        fits = "" if row["fits_findings"] is None else f" and the findings fit in {percent(row['fits_findings'])}"
        yield f"Over {draws}, the order at the reference holds in {percent(row['holds'])}{fits}."


def _findings(landscape: Landscape, table: Tables) -> Iterator[str]:
    if not landscape.criteria.findings:
        return
    (shares,), findings = table("verdict_shares"), plural(len(landscape.criteria.findings), "infant finding")
    if landscape.count > 1:
        apart = shares["fits_if_holds"]
        among = "" if apart is None else f", and {percent(apart)} of those where the order holds"
        yield f"The {findings} fit {percent(shares['fits_findings'])} of the points{among}."
    elif not np.isnan(landscape.fits_findings[0]):
        yield f"It {'fits' if shares['fits_findings'] else 'does not fit'} the {findings}."
    if conflicts := table("finding_conflicts"):
        commonest = conflicts[0]
        when = f", with {percent(commonest['share'])} of its seeds" if commonest["draws"] > 1 else ""
        yield f"At the reference{when}, no mapping of ages to sizes gives: {commonest['conflict']}."
    experiments = table("next_experiments")
    if experiments and (best := experiments[0])["disagreement"]:
        yield (
            f"The most informative next experiment is {best['item']} at {best['months']:g} months, "
            f"where the settings that fit predict detection with a chance of {percent(best['detected'])}."
        )
