"""Writes a sweep's figures as one page, or as files."""

import base64
import json
from datetime import UTC, datetime
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from learners.errors import InputError
from storage.corpora.variants import OPTION_COLUMNS
from storage.export import replacing
from sweeps.report.figures import SECTIONS, Figures
from sweeps.robustness.digest import digests
from sweeps.wording import cell

MAX_ERRORS = 50


def write_report(figures: Figures, output: Path) -> None:
    figures.sweep.store.check_outside(output)
    if output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"A report is a web page. Give --output a name that ends in .html, not {output}.")
    with replacing(output) as partial:
        partial.write_text(_page(figures), encoding="utf-8")


def _page(figures: Figures) -> str:
    sweep, record, sections = figures.sweep, figures.sweep.record, []
    for section, (title, _) in SECTIONS.items():
        if own := {name: chart for name, (place, chart) in figures.entries.items() if place == section}:
            first = next(iter(own.values()))
            menus = {menu: list(dict.fromkeys(chart.choices[menu] for chart in own.values())) for menu in first.choices}
            images = {name: base64.b64encode(figures[name].content("svg")).decode() for name in own}
            sections.append({"id": section, "title": title, "menus": menus, "charts": own, "images": images})
    environment = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    environment.filters["cell"] = cell
    return environment.get_template("page.html").render(
        sweep=sweep,
        verdict=figures.robustness.verdict,
        sections=sections,
        tables=list(digests(figures.robustness)),
        errors=sweep.errors(MAX_ERRORS),
        record=record,
        option_columns=OPTION_COLUMNS,
        versions={name: [version] for name, version in record.versions.items()} | sweep.software,
        spec=json.dumps(record.spec, ensure_ascii=False, indent=1),
        started=f"{datetime.fromtimestamp(record.started, UTC):%Y-%m-%d %H:%M} UTC",
    )


def save_figures(figures: Figures, folder: Path, kind: str) -> int:
    figures.sweep.store.check_outside(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make {folder}: {error.strerror}. Give --figures another folder.") from error
    for name, figure in figures.items():
        with replacing(folder / f"{name}.{kind}") as partial:
            partial.write_bytes(figure.content(kind))
    return len(figures)
