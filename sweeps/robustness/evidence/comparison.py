"""Models side by side, from one sweep or several."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from learners.errors import InputError
from sweeps.query.rows import Row, plain
from sweeps.robustness.evidence.hypotheses import Hypothesis, hypotheses_of, ranked, ratio
from sweeps.robustness.evidence.tables import evidence_of
from sweeps.robustness.landscape import Landscape
from sweeps.robustness.questions.findings import information
from sweeps.robustness.questions.specifications import thresholds_around
from sweeps.wording import listed_few, percent, plural, printable

CHANCE = "chance"
OTHER_LAPSES = (0.01, 0.05, 0.2)
LEAST_EFFECTIVE_POINTS = 30
STRENGTHS = ((150, "very strong"), (20, "strong"), (3, "positive"))  # Kass & Raftery (1995)
MAX_NAMED = 4


def strength(factor: float) -> str:
    return next((f"{words} evidence" for least, words in STRENGTHS if factor >= least), "too little to choose by")


def _figure(value: float) -> str:
    return f"{value:,.0f}" if 100 <= value < 1e6 else f"{value:.2g}"


class Comparison:
    def __init__(self, landscapes: Iterable[Landscape]) -> None:
        self.models = ranked([each for landscape in landscapes for each in hypotheses_of(landscape)])
        self._judged = [each for each in self.models if not np.isnan(each.evidence)]
        places = [self._place(each) for each in self.models]
        self.varying = [name for name in (places or [{}])[0] if len({place[name] for place in places}) > 1]

    def __repr__(self) -> str:
        return "\n\n".join(self.verdict)

    def _repr_html_(self) -> str:
        from sweeps.robustness.notebook import comparison_html

        return comparison_html(self)

    @staticmethod
    def _place(model: Hypothesis) -> Row:
        group = {name: value for name, value in model.landscape.group.items() if name != "learner"}
        return {"sweep": model.landscape.sweep.name, **group, "input": model.input}

    def title(self, model: Hypothesis) -> str:
        """Its name, with what tells it from the others."""
        place = self._place(model)
        details = ", ".join(filter(None, (place[name] for name in self.varying)))
        return f"{model.name} ({details})" if details else model.name

    @cached_property
    def obstacle(self) -> str | None:
        """Why the models cannot be ranked together, if they cannot."""
        if not self.models:
            return "there are no findings to judge by. List them under [expect], as findings."
        first, *others = self.models
        for other in others:
            pair, mine, theirs = (
                f"{self.title(first)} and {self.title(other)}",
                *(each.landscape.criteria for each in (first, other)),
            )
            if all(mine.findings_by(names) != theirs.findings_by(names) for names in ("labels", "item_keys")):
                return f"{pair} were judged on different findings. Give them the same ones, or choose among them."
            if mine.lapse != theirs.lapse:
                return f"{pair} were judged with a lapse of {mine.lapse:g} and of {theirs.lapse:g}. Give them the same."
            if len(ranges := dict.fromkeys(f"{each.sizes[0]:,} to {each.sizes[-1]:,}" for each in (first, other))) > 1:
                return (
                    f"{pair} were judged on different ranges of sizes, {' and '.join(ranges)}. "
                    "Give them the same smallest and largest of sizes under [data], or choose among them."
                )
        return None

    def checked(self) -> "Comparison":
        if self.obstacle:
            raise InputError(printable(f"The models cannot be compared: {self.obstacle}"))
        return self

    @cached_property
    def ranking(self) -> list[Row]:
        """The rows of the view `evidence`, the best first, with chance in its place among them."""
        rows = [{"model": each.name} | self._place(each) | evidence_of(each) for each in self.models]
        chance, held_out = self.models[0].chance[0], rows[0]["held_out_chance"]
        own = {"model": CHANCE, "evidence": chance, "bayes_factor": ratio(chance, chance)}
        own |= {"held_out": held_out, "held_out_chance": held_out}
        rows.insert(sum(each.evidence > chance for each in self.models), dict.fromkeys(rows[0]) | own)
        return [{name: plain(value) for name, value in row.items()} for row in rows]

    @cached_property
    def _choices(self) -> dict[str, dict[str, float]]:
        criteria = self.models[0].landscape.criteria
        choices = [{"lapse": lapse} for lapse in OTHER_LAPSES if lapse != criteria.lapse]
        if all(each.landscape.criteria.threshold == criteria.threshold for each in self.models):
            choices += [
                {"threshold": each} for each in thresholds_around(criteria.threshold) if each != criteria.threshold
            ]
        return {f"{name} {value:g}": choice for choice in choices for name, value in choice.items()}

    @cached_property
    def alternatives(self) -> list[Row]:
        """Each model's Bayes factor against chance, under other values of `lapse` and of the threshold."""
        return [
            {"model": self.title(each)}
            | dict(zip(self._choices, map(plain, each.bayes_factors(list(self._choices.values()))), strict=True))
            for each in self._judged
        ]

    @cached_property
    def next_experiments(self) -> list[Row]:
        """Untested items that all the models have, by what a result would tell about which model is right."""
        models = [each for each in self._judged if each.evidence > 0]
        if len(models) < 2:
            return []
        criteria, keys = models[0].landscape.criteria, [each.landscape.criteria.item_keys for each in models]
        shares, tested = np.array([each.evidence for each in models]), {each[:2] for each in criteria.findings}
        shares /= shares.sum()
        rows: list[Row] = []
        for item, key in enumerate(criteria.item_keys):
            if all(key in own for own in keys):
                chances = np.array(
                    [each.predictions[:, own.index(key)] for each, own in zip(models, keys, strict=True)]
                ).T
                rows += [
                    {"item": criteria.labels[item], "months": months, "detected": float(detected), "bits": float(bits)}
                    for months, detected, bits in zip(
                        criteria.ages, chances @ shares, information(chances, shares), strict=True
                    )
                    if (months, item) not in tested and not np.isnan(detected)
                ]
        return sorted(rows, key=lambda row: -row["bits"])

    @cached_property
    def lead(self) -> str:
        """The answer in a paragraph, from the stored likelihoods alone."""
        if self.obstacle:
            return printable(
                f"The view `evidence` has each model against chance. They are not ranked, since {self.obstacle}"
            )
        return "\n".join(printable(" ".join(part)) for part in (self._standing(), self._cautions()))

    @cached_property
    def verdict(self) -> list[str]:
        more = [" ".join(self._dependence()), " ".join(self._next())]
        return [self.lead, *map(printable, filter(None, more))]

    def to_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("verdict", "ranking", "alternatives", "next_experiments")}

    def _standing(self) -> Iterator[str]:
        findings = plural(len(self.models[0].landscape.criteria.findings), "infant finding")
        if not self._judged or not self._judged[0].evidence > 0:
            yield f"No model gives the {findings} any probability{'' if self._judged else ' yet'}."
            return
        best, *rest = self._judged
        row, title = evidence_of(best), self.title(best)
        if rest:
            yield f"Of {len(self._judged)} models, {title} explains the {findings} best."
        if (factor := row["bayes_factor"]) > 0:
            subject = "Its Bayes factor" if rest else f"On the {findings}, the Bayes factor of {title}"
            side = "" if 1 / 3 < factor < 3 else " for it" if factor > 1 else " for chance"
            yield f"{subject} against chance is {_figure(factor)}: {strength(max(factor, 1 / factor))}{side}."
        if rest and rest[0].evidence > 0:
            factor, error = best.evidence / rest[0].evidence, np.hypot(*np.nan_to_num([best.error, rest[0].error]))
            doubt = (
                ", but within two standard errors"
                if factor >= 3 and best.evidence - rest[0].evidence < 2 * error
                else ""
            )
            yield f"Against the next, {self.title(rest[0])}, it is {_figure(factor)}: {strength(factor)}{doubt}."
        if not np.isnan(row["held_out"] + row["held_out_chance"]):
            ours, chance = percent(row["held_out"]), percent(row["held_out_chance"])
            yield f"Given the other findings, it predicts the held-out ones with {ours}, and chance with {chance}."

    def _cautions(self) -> Iterator[str]:
        yield "A model's points are its prior, each alike, so wider ranges can lower its evidence."
        for best in self._judged[:1]:
            if prior := evidence_of(best)["prior"]:
                yield f"That of {self.title(best)} is {plural(len(best.settings), 'point')}: {prior}."
            else:
                yield f"That of {self.title(best)} is one point, which flatters it if chosen with the findings in view."
        coarse = [
            self.title(each)
            for each in self._judged
            if each.effective_points < LEAST_EFFECTIVE_POINTS and each.numeric_factors
        ]
        if coarse:
            yield (
                f"With under {LEAST_EFFECTIVE_POINTS} effective points, the grid is too coarse for a posterior of "
                f"{listed_few(coarse, MAX_NAMED)}."
            )
        if unjudged := [self.title(each) for each in self.models[len(self._judged) :]]:
            yield f"For lack of trials or of values, there is no evidence for {listed_few(unjudged, MAX_NAMED)}."

    def _dependence(self) -> Iterator[str]:
        rows = [row for row in self.alternatives if None not in row.values()]
        if not rows:
            return
        best, *rest = rows
        for name in ("lapse", "threshold"):
            if own := [choice for choice, values in self._choices.items() if name in values]:
                factors = ", ".join(f"{_figure(best[choice])} at {self._choices[choice][name]:g}" for choice in own)
                yield f"With another {name}, the factor of {best['model']} against chance is {factors}."
        leaders = {choice: max(rows, key=lambda row: row[choice]) for choice in self._choices}
        changes = [f"{row['model']} with {choice}" for choice, row in leaders.items() if row is not best]
        if rest:
            yield (
                f"The lead goes to {listed_few(changes, len(changes))}."
                if changes
                else "It stays the best of the models."
            )

    def _next(self) -> Iterator[str]:
        if self.next_experiments and (row := self.next_experiments[0])["bits"]:
            yield (
                f"The experiment that would best tell the models apart is {row['item']} at {row['months']:g} months "
                f"({row['bits']:.2g} bits), where they predict detection with a chance of {percent(row['detected'])}."
            )
