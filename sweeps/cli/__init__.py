"""The `sweeps` command. Each command imports what it needs, so that none waits for Ray or Numba."""

import sys

import typer

from cluster.events import ClusterError
from learners.errors import InputError
from sweeps.cli import browsing, querying, running

BAD_INPUT, STOPPED = 2, 3

app = typer.Typer(
    help="Parameter sweeps over models of infant language acquisition. Start with: sweeps run quickstart",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for group in (running, querying, browsing):
    app.add_typer(group.app)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    try:
        app(prog_name="sweeps")
    except (InputError, ClusterError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT if isinstance(error, InputError) else STOPPED)
