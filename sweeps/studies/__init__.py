"""The built-in studies: commented specs whose first line says what they are."""

from importlib.resources import files

STUDIES = {
    file.name.removesuffix(".toml"): file.read_text(encoding="utf-8")
    for file in sorted(files(__package__).iterdir(), key=lambda file: file.name)
    if file.name.endswith(".toml")
}


def description(name: str) -> str:
    return STUDIES[name].partition("\n")[0].lstrip("# ")
