"""The command that starts the explorer."""

import sys
from typing import Annotated

import typer
from typer import Option

from sweeps import DEFAULT_STORE
from sweeps.cli.options import Store

app = typer.Typer()


@app.command()
def serve(
    store: Store = DEFAULT_STORE,
    port: Annotated[int, Option(min=0, max=65_535, show_default=False, help="Default: any that is free.")] = 0,
) -> None:
    """Explore a store in a browser, also while a sweep runs. It is read-only, and prints its address."""
    from sweeps.report.rendering.importing import import_matplotlib_without_help

    import_matplotlib_without_help()

    from sweeps.explorer.server import LOOPBACK, Server

    server = Server(store, port)
    print(server.address, flush=True)
    tunnel = f"ssh -N -L {server.port}:{LOOPBACK}:{server.port} THIS-MACHINE"
    print(f"Open that address in a browser. Ctrl-C stops.\nOn another machine, first run: {tunnel}", file=sys.stderr)
    server.run()
