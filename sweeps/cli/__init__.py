"""The `sweeps` command. Each command imports what it needs, so that none waits for Ray or Numba."""

import signal
import sys
from io import TextIOWrapper
from typing import NoReturn, cast

import typer

from cluster.events import ClusterError
from learners.errors import FileChanged, InputError
from storage.store.folder import StoreError
from sweeps.cli import analysing, browsing, corpus, jobs, querying, running, upkeep

BAD_INPUT, STOPPED, INTERRUPTED = 2, 3, 130
_RESUME = "What was stored is safe, and the same command resumes from there."

app = typer.Typer(
    help="Parameter sweeps over models of infant language acquisition. Start with: sweeps run quickstart",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for group in (running, querying, analysing, browsing, corpus, jobs, upkeep):
    app.add_typer(group.app)


def _stop(*_: object) -> NoReturn:
    """Ends the run as Ctrl-C does, which Ray's blocking calls and a trial's error handling both let through."""
    raise KeyboardInterrupt


def _exit(message: str, status: int) -> NoReturn:
    print(message, file=sys.stderr)
    sys.exit(status)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        cast(TextIOWrapper, stream).reconfigure(encoding="utf-8", errors="backslashreplace", line_buffering=True)
    previous = signal.signal(signal.SIGTERM, _stop)
    try:
        app(prog_name="sweeps")
    except InputError as error:
        _exit(f"Error: {error}", BAD_INPUT)
    except (ClusterError, FileChanged, StoreError) as error:
        _exit(f"Stopped: {error}\n{_RESUME}", STOPPED)
    except SystemExit as ended:
        if ended.code == INTERRUPTED:
            print(f"Interrupted. {_RESUME}", file=sys.stderr)
        raise
    finally:
        signal.signal(signal.SIGTERM, previous)
