"""A stored spec, read without its files or its code, and written out again as TOML."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from sweeps.spec.axes import as_list

Table = dict[str, Any]
MAX_LINE = 100


def lowered(table: Mapping[str, Any]) -> Table:
    """Keys ignore letter case."""
    return {key.lower(): value for key, value in table.items()}


def tables_of(spec: Mapping[str, Any], key: str) -> list[Table]:
    return [lowered(table) for table in as_list(lowered(spec)[key])]


def as_toml(spec: Mapping[str, Any]) -> str:
    """Every table keeps the order of its keys, which for items is their order in a tie."""
    sections = {key: value for key, value in spec.items() if _is_section(value)}
    parts = ["\n".join(_lines({key: value for key, value in spec.items() if key not in sections}))]
    for key, value in sections.items():
        head = f"[{_key(key)}]" if isinstance(value, dict) else f"[[{_key(key)}]]"
        parts += ["\n".join([head, *_lines(table)]) for table in ([value] if isinstance(value, dict) else value)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _is_section(value: Any) -> bool:
    if isinstance(value, list):
        return bool(value) and all(isinstance(each, dict) for each in value)
    return isinstance(value, dict) and "from" not in lowered(value)


def _lines(table: Mapping[str, Any]) -> Iterator[str]:
    for key, value in table.items():
        line = f"{_key(key)} = {_value(value)}"
        if len(line) > MAX_LINE and isinstance(value, list):
            line = f"{_key(key)} = [\n" + "".join(f"    {_value(each)},\n" for each in value) + "]"
        yield line


def _key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]*", key) else _value(key)


def _value(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_key(key)} = {_value(each)}" for key, each in value.items()) + " }"
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, float):
        return repr(value)
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")  # JSON's texts are otherwise TOML's
