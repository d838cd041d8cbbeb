"""Reading the address of a request, and making others from it. Every page carries the token and the pins."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from flask import current_app, request, url_for

from learners.errors import InputError
from sweeps.explorer.points import Point
from sweeps.explorer.source import Source
from sweeps.explorer.state import State
from sweeps.robustness.views import RobustnessViews

MAX_PINS = 24
_CARRIED = ("sweep", "at", "x", "y", "colour", "size", "all", "tab", "pin")
Result = TypeVar("Result")


def source() -> Source:
    return current_app.extensions["source"]


def _has_left() -> Callable[[], bool]:
    return request.environ.get("waitress.client_disconnected", bool)


def with_state(work: Callable[[State], Result], is_page: bool = True) -> Result:
    return source().with_state(work, _has_left(), is_page)


def with_console(work: Callable[[RobustnessViews], Result]) -> Result:
    return source().with_console(work, _has_left())


def link(endpoint: str, **values: Any) -> str:
    """To another page, from which the user can come back to the same map. A value of None is left out."""
    carried: dict[str, Any] = {name: request.args.getlist(name) for name in _CARRIED}
    return url_for(endpoint, **carried | values)


def here(**changes: Any) -> str:
    """To this page, with some values changed."""
    return url_for(str(request.endpoint), **kept_arguments() | changes)


def kept_arguments() -> dict[str, Any]:
    """Without the token, and without any name that `url_for` would take as an order to itself."""
    return {
        name: values for name, values in request.args.lists() if name not in ("token", "endpoint") and name[:1] != "_"
    }


def chosen(name: str, options: Sequence[str]) -> str | None:
    """The address's choice, or else the first option. A choice may have been made for a setting that had others."""
    return request.args[name] if request.args.get(name) in options else next(iter(options), None)


def whole_number(name: str, low: int, high: int, default: int = 0) -> int:
    text = request.args.get(name, str(default))
    if not (text.isascii() and text.isdecimal() and len(text) < 20 and low <= int(text) <= high):
        raise InputError(f'In the address, {name} is "{text[:40]}". Give a whole number from {low:,} to {high:,}.')
    return int(text)


def pin_keys() -> list[str]:
    return list(dict.fromkeys(request.args.getlist("pin")))


def checked_pins(keys: list[str]) -> list[str]:
    if len(keys := list(dict.fromkeys(keys))) > MAX_PINS:
        raise InputError(f"That makes {len(keys)} pins, and at most {MAX_PINS} can be compared. Remove some first.")
    return keys


def point_of(state: State, key: str) -> Point:
    setting_id, _, name = key.partition(".")
    return state.point(name, setting_id)


def pinned(state: State) -> tuple[list[Point], dict[str, str]]:
    """The pinned settings, and why any others cannot be shown. A lost pin should not block every page."""
    points, losses = [], {}
    for key in checked_pins(pin_keys()):
        try:
            points.append(point_of(state, key))
        except InputError as error:
            losses[key] = str(error)
    return points, losses


def selected(state: State) -> Point:
    return state.point(request.args.get("sweep"), request.args.get("at"))
