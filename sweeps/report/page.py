"""Writes a sweep's report as one page."""

import base64
import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from learners.errors import InputError
from storage.export import replacing
from sweeps.query.stored_sweep import StoredSweep
from sweeps.report.figures import Figures
from sweeps.report.rendering.printer import printing
from sweeps.robustness.digest import digests
from sweeps.wording import assignments, cell

MAX_ERRORS = 50


def write_report(figures: Figures, output: Path, folder: Path | None = None, kind: str = "pdf") -> None:
    """With a folder, each figure is also saved there as a file of this kind."""
    figures.sweep.store.check_outside(output)
    if output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"A report is a web page. Give --output a name that ends in .html, not {output}.")
    with replacing(output) as partial:
        if folder:
            _make_folder(figures, folder)
        partial.write_text(_page(figures, _images(figures, folder, kind)), encoding="utf-8")


def _make_folder(figures: Figures, folder: Path) -> None:
    figures.sweep.store.check_outside(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make {folder}: {error.strerror}. Give --figures another folder.") from error


def _images(figures: Figures, folder: Path | None, kind: str) -> dict[str, str]:
    """Each figure is drawn and laid out once, for the page and for its file."""
    images = {}
    with printing() as printer:
        for name, figure in figures.items():
            contents = printer.contents(figure, kind if folder else "svg")
            images[name] = base64.b64encode(contents["svg"]).decode()
            if folder:
                with replacing(folder / f"{name}.{kind}") as partial:
                    partial.write_bytes(contents[kind])
    return images


def _described_corpora(sweep: StoredSweep) -> list[dict[str, Any]]:
    """Each record, with what tells it from others of its name."""
    corpora = sweep.record.corpora
    described = []
    for corpus in corpora:
        values = {"talkers": corpus["talkers"]} if corpus["talkers"] else {}
        namesakes = [other.get("inputs", {}) for other in corpora if other["name"] == corpus["name"]]
        for name, value in corpus.get("inputs", {}).items():
            if any(other.get(name) != value for other in namesakes):
                values[name] = value
        described.append(corpus | {"values": assignments(values)})
    return described


def _page(figures: Figures, images: dict[str, str]) -> str:
    sweep, record, sections = figures.sweep, figures.sweep.record, []
    for section, title in figures.titles.items():
        if own := {name: chart for name, (place, chart) in figures.entries.items() if place == section}:
            first = next(iter(own.values()))
            menus = {menu: list(dict.fromkeys(chart.choices[menu] for chart in own.values())) for menu in first.choices}
            sections.append({"id": section, "title": title, "menus": menus, "charts": own})
    environment = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    environment.filters["cell"] = cell
    return environment.get_template("page.html").render(
        sweep=sweep,
        verdict=figures.robustness.verdict,
        sections=sections,
        images=images,
        tables=list(digests(figures.robustness)),
        errors=sweep.errors(MAX_ERRORS),
        record=record,
        corpora=_described_corpora(sweep),
        versions={name: [version] for name, version in record.versions.items()} | sweep.software,
        spec=json.dumps(record.spec, ensure_ascii=False, indent=1),
        started=f"{datetime.fromtimestamp(record.started, UTC):%Y-%m-%d %H:%M} UTC",
    )
