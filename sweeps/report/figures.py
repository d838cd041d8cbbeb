"""The figures that fit a sweep, by section."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

import matplotlib

from sweeps.query.rows import Row
from sweeps.report.chart import Answers, Chart
from sweeps.report.charts import cues, evidence, fits, learning, metrics, phases, summaries
from sweeps.report.style import STYLE, Figure, footnote
from sweeps.robustness.answers import Robustness
from sweeps.robustness.landscape import Landscape
from sweeps.robustness.views import RobustnessViews


def _sections(robustness: Robustness, answers: Answers) -> dict[str, tuple[str, Iterable[Chart]]]:
    """The title and the charts of each."""

    def each(charts: Callable[[Landscape], Iterator[Chart]], needs_items: bool = True) -> Iterator[Chart]:
        return (
            chart._replace(choices={"Learner": landscape.title} | chart.choices)
            for landscape in robustness.landscapes
            if landscape.metric or not needs_items
            for chart in charts(landscape)
        )

    against_parameters = partial(metrics.against_parameters, answers)
    return {
        "ranking": ("Which model the infants support", evidence.ranking(robustness.comparison)),
        "curves": ("Learning curves", each(learning.curves)),
        "phases": ("Where each ordering lies", each(phases.phase_maps)),
        "census": ("What else the model can predict", each(summaries.census)),
        "pairs": ("Each pair of items", each(summaries.pairs)),
        "sensitivity": ("Which parameter matters", each(summaries.sensitivity)),
        "specifications": ("The analyst's choices", summaries.specifications(robustness)),
        "findings": ("The infant findings against corpus size", each(learning.findings)),
        "posteriors": ("What the findings imply", evidence.posteriors(robustness.comparison)),
        "predictions": ("What the models predict", evidence.predictions(robustness.comparison)),
        "cues": ("The two cues to an affix", each(cues.cues, needs_items=False)),
        "scores": ("Scores of whole samples", metrics.of_references(answers, robustness)),
        "metrics": ("Metrics against parameters", each(against_parameters, needs_items=False)),
        "categories": ("Vowel categories", each(fits.categories, needs_items=False)),
        "traces": ("Convergence", each(fits.traces, needs_items=False)),
    }


class Entry(NamedTuple):
    section: str
    chart: Chart  # with only the choices that differ within the section


class Figures(Mapping[str, Figure]):
    """A name is the section's, followed by what tells the figure from the others there."""

    def __init__(self, views: RobustnessViews, sweep: str | None) -> None:
        self._views, self.robustness = views, views.of(sweep)
        self.sweep = self.robustness.sweep
        self.entries: dict[str, Entry] = {}
        self.titles: dict[str, str] = {}  # of the sections
        self._answers = Answers(self.sweep, metrics.shown_curves(self.robustness.landscapes))
        for section, (title, possible) in _sections(self.robustness, self._answers).items():
            self.titles[section] = title
            charts = [chart for chart in possible if self.rows_of(chart)]
            for chart in charts:
                choices = {
                    menu: choice
                    for menu, choice in chart.choices.items()
                    if any(choice != other.choices[menu] for other in charts)
                }
                name = "-".join(re.findall(r"\w+", " ".join([section, *choices.values()]).lower()))[:150]
                if name in self.entries:
                    name += f"-{len(self.entries)}"
                self.entries[name] = Entry(section, chart._replace(choices=choices))

    def rows_of(self, chart: Chart) -> list[Row]:
        self._views.fill_for(chart.sql, self.sweep.name)
        return list(filter(chart.where, self._answers.to(chart.sql)))

    def __getitem__(self, name: str) -> Figure:
        chart = self.entries[name].chart
        with matplotlib.rc_context(STYLE):
            figure = chart.draw(self.rows_of(chart))
            if synthetic := [corpus["name"] for corpus in self.sweep.record.corpora if corpus["synthetic"]]:
                footnote(figure, f"Synthetic data: {', '.join(dict.fromkeys(synthetic))}")
        return figure

    def __iter__(self) -> Iterator[str]:
        return iter(self.entries)

    def __len__(self) -> int:
        return len(self.entries)

    def __repr__(self) -> str:
        return f"<Figures: {', '.join(self)}>"
