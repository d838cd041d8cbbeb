"""Gathers the figures that fit a sweep, and writes them as one page or as files."""

import base64
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import matplotlib
from jinja2 import Environment, PackageLoader, StrictUndefined

from learners.errors import InputError
from storage.export import replacing
from sweeps.query.snapshot import StoredSweep
from sweeps.report import cues, fits, learning, metrics, phases, summaries
from sweeps.report.chart import Chart
from sweeps.report.style import STYLE, Figure, footnote
from sweeps.robustness.digest import digests
from sweeps.robustness.landscape import Landscape
from sweeps.wording import cell

MAX_ERRORS = 50
Source = Callable[[StoredSweep], Iterable[Chart]]


def _each(charts: Callable[[Landscape], Iterator[Chart]], needs_items: bool = True) -> Source:
    return lambda sweep: (
        chart._replace(choices={"Learner": landscape.title} | chart.choices)
        for landscape in sweep.robustness.landscapes
        if landscape.metric or not needs_items
        for chart in charts(landscape)
    )


_SECTIONS: dict[str, tuple[str, Source]] = {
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

    def __init__(self, sweep: StoredSweep) -> None:
        self._sweep = sweep
        self.entries: dict[str, Entry] = {}
        for section, (_, source) in _SECTIONS.items():
            charts = [chart for chart in source(sweep) if any(map(chart.where, sweep.answer(chart.sql)))]
            for chart in charts:
                choices = {k: v for k, v in chart.choices.items() if any(v != each.choices[k] for each in charts)}
                name = "-".join(re.findall(r"\w+", " ".join([section, *choices.values()]).lower()))[:150]
                name += f"-{len(self.entries)}" * (name in self.entries)
                self.entries[name] = Entry(section, chart._replace(choices=choices))

    def __getitem__(self, name: str) -> Figure:
        chart = self.entries[name].chart
        with matplotlib.rc_context(STYLE):
            figure = chart.draw(list(filter(chart.where, self._sweep.answer(chart.sql))))
            if synthetic := {corpus["name"]: 0 for corpus in self._sweep.record.corpora if corpus["synthetic"]}:
                footnote(figure, f"Synthetic data: {', '.join(synthetic)}")
        return figure

    def __iter__(self) -> Iterator[str]:
        return iter(self.entries)

    def __len__(self) -> int:
        return len(self.entries)

    def __repr__(self) -> str:
        return f"<Figures: {', '.join(self)}>"


def write_report(sweep: StoredSweep, output: Path) -> None:
    sweep.snapshot.store.check_outside(output)
    if output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"A report is a web page. Give --output a name that ends in .html, not {output}.")
    with replacing(output) as partial:
        partial.write_text(_page(sweep), encoding="utf-8")


def _page(sweep: StoredSweep) -> str:
    figures, record, sections = Figures(sweep), sweep.record, []
    for section, (title, _) in _SECTIONS.items():
        if own := {name: chart for name, (place, chart) in figures.entries.items() if place == section}:
            first = next(iter(own.values()))
            menus = {menu: list(dict.fromkeys(chart.choices[menu] for chart in own.values())) for menu in first.choices}
            images = {name: base64.b64encode(figures[name].content("svg")).decode() for name in own}
            sections.append({"id": section, "title": title, "menus": menus, "charts": own, "images": images})
    environment = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    environment.filters["cell"] = cell
    return environment.get_template("page.html").render(
        sweep=sweep,
        verdict=sweep.robustness.verdict,
        sections=sections,
        tables=list(digests(sweep.robustness)),
        errors=sweep.errors(MAX_ERRORS),
        record=record,
        spec=json.dumps(record.spec, ensure_ascii=False, indent=1),
        started=f"{datetime.fromtimestamp(record.started, UTC):%Y-%m-%d %H:%M} UTC",
    )


def save_figures(sweep: StoredSweep, folder: Path, kind: str) -> int:
    sweep.snapshot.store.check_outside(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make {folder}: {error.strerror}. Give --figures another folder.") from error
    figures = Figures(sweep)
    for name, figure in figures.items():
        with replacing(folder / f"{name}.{kind}") as partial:
            partial.write_bytes(figure.content(kind))
    return len(figures)
