"""Where things that can be made again are kept between runs."""

import os
from pathlib import Path


def cache_path(*parts: str) -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").joinpath("acquisition-sweeps", *parts)


def cache_folder(*parts: str) -> Path | None:
    """Makes the folder if need be. Returns None if it cannot be written."""
    folder = cache_path(*parts)
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError:
        return None
    return folder if os.access(folder, os.W_OK) else None
