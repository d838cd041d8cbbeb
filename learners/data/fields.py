"""Fields of the dataclasses whose contents name stored work."""

import dataclasses
from typing import Any

_ADDED = "added"


def added_field(old_behaviour: Any) -> Any:
    """A field that a dataclass gains after its keys were released. At this default it is left out of them."""
    return dataclasses.field(default=old_behaviour, metadata={_ADDED: True})


def keeps_old_behaviour(field: dataclasses.Field, value: Any) -> bool:
    return _ADDED in field.metadata and type(value) is type(field.default) and value == field.default
