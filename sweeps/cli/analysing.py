"""Commands that judge how robust a result is."""

import json
import textwrap
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from sweeps import DEFAULT_STORE
from sweeps.cli.options import Name, Store

app = typer.Typer()
TEXT_WIDTH = 100


class Format(StrEnum):
    table = "table"
    json = "json"


class FigureFormat(StrEnum):
    svg = "svg"
    pdf = "pdf"
    png = "png"


def _print_paragraphs(paragraphs: list[str]) -> None:
    for line in "\n\n".join(paragraphs).split("\n"):
        print(textwrap.fill(line, TEXT_WIDTH, subsequent_indent="  ", break_on_hyphens=False))


@app.command()
def compare(
    names: Annotated[list[str] | None, Argument(help="The sweeps. Default: all that have findings.")] = None,
    store: Store = DEFAULT_STORE,
    corpus: Annotated[str | None, Option(help="Only the models that learned from this corpus.")] = None,
    style: Annotated[Format, Option("--format", case_sensitive=False)] = Format.table,
) -> None:
    """Rank models by how well they explain the findings on infants."""
    from sweeps.cli.printing.tables import print_rows
    from sweeps.results import Results
    from sweeps.robustness.digest import comparison_digests

    comparison = Results(store).compare(*names or (), corpus=corpus)
    if style == Format.json:
        print(json.dumps(comparison.to_dict(), ensure_ascii=False, indent=1))
        return
    _print_paragraphs(comparison.verdict)
    for title, rows in comparison_digests(comparison):
        print(f"\n{title}\n")
        print_rows(rows)


@app.command()
def robustness(
    name: Name = None,
    store: Store = DEFAULT_STORE,
    style: Annotated[Format, Option("--format", case_sensitive=False)] = Format.table,
) -> None:
    """Say whether the order survives other parameters, samples and choices of analysis."""
    from sweeps.cli.printing.tables import print_rows
    from sweeps.results import Results
    from sweeps.robustness.digest import digests

    analysis = Results(store).robustness(name)
    if style == Format.json:
        print(json.dumps(analysis.to_dict(), ensure_ascii=False, indent=1))
        return
    _print_paragraphs(analysis.verdict)
    for view, title, rows, omitted in digests(analysis):
        print(f"\n{title} (view: {view})\n")
        print_rows(rows)
        if omitted:
            print(f"The view has {omitted:,} more.")


@app.command()
def report(
    name: Name = None,
    store: Store = DEFAULT_STORE,
    output: Annotated[Path, Option(help="The page to write.")] = Path("report.html"),
    figures: Annotated[Path | None, Option(help="Also save every figure in this folder.")] = None,
    figure_format: Annotated[FigureFormat, Option(case_sensitive=False)] = FigureFormat.pdf,
) -> None:
    """Write one HTML page with the verdict, figures and provenance. It works offline."""
    from sweeps.report.rendering.importing import import_matplotlib_without_help

    import_matplotlib_without_help()

    from storage.paths import user_path
    from sweeps.report.figures import Figures
    from sweeps.report.page import write_report
    from sweeps.results import Results
    from sweeps.wording import plural

    folder = user_path(figures) if figures else None
    drawn = Figures(Results(store).views(), name)
    write_report(drawn, user_path(output), folder, figure_format)
    print(f"Wrote {output}")
    if folder:
        print(f"Saved {plural(len(drawn), 'figure')} in {figures}")
