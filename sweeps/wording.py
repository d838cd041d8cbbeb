"""Numbers and settings in sentences."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(share: float) -> str:
    """A share is never rounded to all or none."""
    if 0 < share < 0.001 or 0.999 < share < 1:
        return "under 0.1%" if share < 0.5 else "over 99.9%"
    return f"{share:.1%}".replace(".0%", "%")


class Share(float):
    """A number that tables show as a percentage."""


def spelt(value: Any) -> str:
    if value is None or isinstance(value, bool):
        return str(value).lower()
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def printable(text: str) -> str:
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


def cell(value: Any) -> str:
    """The value as a table shows it."""
    if value is None:
        return ""
    return f"{value:.1%}" if isinstance(value, Share) else printable(spelt(value))


def assignments(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} = {spelt(value)}" for name, value in values.items())


def listed(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def listed_few(parts: Sequence[str], most: int) -> str:
    return listed(parts if len(parts) <= most else [*parts[:most], f"{len(parts) - most:,} more"])
