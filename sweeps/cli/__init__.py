"""The `sweeps` command. Each command imports what it needs, so that none waits for Ray or Numba."""

import gc
import signal
import sys
from io import TextIOWrapper
from typing import NoReturn, cast

import typer

from cluster.events import ClusterError
from learners.errors import FileChanged, InputError
from sweeps.cli import analysing, browsing, corpus, jobs, querying, running, serving, upkeep
from sweeps.cli.economy import ALLOCATIONS_PER_COLLECTION, only_our_code

BAD_INPUT, STOPPED, INTERRUPTED = 2, 3, 130
_RESUME = "What was stored is safe, and the same command resumes from there."
_WITHOUT_USERS_CODE = {
    "compare",
    "figure",
    "init",
    "methods",
    "order",
    "parse",
    "report",
    "robustness",
    "serve",
    "spec",
    "sql",
    "status",
}

app = typer.Typer(
    help="Parameter sweeps over models of infant language acquisition. Start with: sweeps run quickstart",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for group in (running, querying, analysing, serving, browsing, corpus, jobs, upkeep):
    app.add_typer(group.app)


@app.callback()
def _before_any_command(context: typer.Context) -> None:
    if context.invoked_subcommand in _WITHOUT_USERS_CODE:
        context.with_resource(only_our_code())


def _stop(*_: object) -> NoReturn:
    """Ends the run as Ctrl-C does, which Ray's blocking calls and a trial's error handling both let through."""
    raise KeyboardInterrupt


def _exit(message: str, status: int) -> NoReturn:
    print(message, file=sys.stderr)
    sys.exit(status)


def _resumable_errors() -> tuple[type[Exception], ...]:
    from storage.store.places.folder import StoreError

    return ClusterError, FileChanged, StoreError


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        cast(TextIOWrapper, stream).reconfigure(encoding="utf-8", errors="backslashreplace", line_buffering=True)
    previous = signal.signal(signal.SIGTERM, _stop)
    gc.set_threshold(ALLOCATIONS_PER_COLLECTION)
    try:
        app(prog_name="sweeps")
    except InputError as error:
        _exit(f"Error: {error}", BAD_INPUT)
    except SystemExit as ended:
        if ended.code == INTERRUPTED:
            print(f"Interrupted. {_RESUME}", file=sys.stderr)
        raise
    except _resumable_errors() as error:
        _exit(f"Stopped: {error}\n{_RESUME}", STOPPED)
    finally:
        signal.signal(signal.SIGTERM, previous)
