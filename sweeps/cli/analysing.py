"""Commands that judge how robust a result is."""

import typer

app = typer.Typer()
