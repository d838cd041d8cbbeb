"""Arguments that several commands take."""

from typing import Annotated

from typer import Argument, Option

Spec = Annotated[str, Argument(metavar="SPEC", help="A TOML file, or the name of a built-in study.")]
Store = Annotated[str, Option(help="The folder of results, or an s3:// address.")]
Name = Annotated[str | None, Argument(help="The sweep. May be left out when the store holds one.")]

RetryFailed = Annotated[bool, Option("--retry-failed", help="Try failed trials again.")]
Dashboard = Annotated[str | None, Option(help="The cluster's dashboard. Default: where the sweep was submitted.")]

SOME_FAILED = 1
