"""A third of matplotlib's import goes to listing each artist's properties in its docstrings."""

from importlib import import_module

from matplotlib.artist import ArtistInspector


def import_matplotlib_without_help() -> None:
    """For a process in which nobody will call `help`."""
    get_setters = ArtistInspector.get_setters
    ArtistInspector.get_setters = lambda self: []  # type: ignore[method-assign]
    try:
        import_module("matplotlib.figure")
    finally:
        ArtistInspector.get_setters = get_setters  # type: ignore[method-assign]
