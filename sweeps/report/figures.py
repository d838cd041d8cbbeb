"""The figures that fit a sweep, by section."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

import matplotlib

from sweeps.query.rows import Row
from sweeps.report import cues, fits, learning, metrics, phases, summaries
from sweeps.report.chart import Chart
from sweeps.report.style import STYLE, Figure, footnote
from sweeps.robustness.answers import Robustness
from sweeps.robustness.landscape import Landscape
from sweeps.robustness.views import RobustnessViews

Source = Callable[[Robustness], Iterable[Chart]]


def _each(charts: Callable[[Landscape], Iterator[Chart]], needs_items: bool = True) -> Source:
    return lambda robustness: (
        chart._replace(choices={"Learner": landscape.title} | chart.choices)
        for landscape in robustness.landscapes
        if landscape.metric or not needs_items
        for chart in charts(landscape)
    )


SECTIONS: dict[str, tuple[str, Source]] = {
    "curves": ("Learning curves", _each(learning.curves)),
    "phases": ("Where each ordering lies", _each(phases.phase_maps)),
    "census": ("What else the model can predict", _each(summaries.census)),
    "pairs": ("Each pair of items", _each(summaries.pairs)),
    "sensitivity": ("Which parameter matters", _each(summaries.sensitivity)),
    "specifications": ("The analyst's choices", summaries.specifications),
    "findings": ("The infant findings against corpus size", _each(learning.findings)),
    "cues": ("The two cues to an affix", _each(cues.cues, needs_items=False)),
    "scores": ("Scores of whole samples", metrics.of_references),
    "metrics": ("Metrics against parameters", _each(metrics.against_parameters, needs_items=False)),
    "categories": ("Vowel categories", _each(fits.categories, needs_items=False)),
    "traces": ("Convergence", _each(fits.traces, needs_items=False)),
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
        for section, (_, source) in SECTIONS.items():
            charts = [chart for chart in source(self.robustness) if self._rows_of(chart)]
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

    def _rows_of(self, chart: Chart) -> list[Row]:
        self._views.fill_for(chart.sql, self.sweep.name)
        return list(filter(chart.where, self.sweep.answer(chart.sql)))

    def __getitem__(self, name: str) -> Figure:
        chart = self.entries[name].chart
        with matplotlib.rc_context(STYLE):
            figure = chart.draw(self._rows_of(chart))
            if synthetic := [corpus["name"] for corpus in self.sweep.record.corpora if corpus["synthetic"]]:
                footnote(figure, f"Synthetic data: {', '.join(dict.fromkeys(synthetic))}")
        return figure

    def __iter__(self) -> Iterator[str]:
        return iter(self.entries)

    def __len__(self) -> int:
        return len(self.entries)

    def __repr__(self) -> str:
        return f"<Figures: {', '.join(self)}>"
