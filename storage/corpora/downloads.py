"""Published data files: found in $SWEEPS_DATA, or downloaded once into the user's cache."""

import hashlib
import os
import sys
from pathlib import Path
from typing import NamedTuple

from learners.errors import InputError
from learners.user_cache import cache_path

HOST = "https://raw.githubusercontent.com/"
DATA_VARIABLE = "SWEEPS_DATA"


class PublishedFile(NamedTuple):
    source: str  # below HOST, pinned to a commit
    sha256: str

    @property
    def name(self) -> str:
        return self.source.rpartition("/")[2]

    def fetch(self) -> Path:
        cache = cache_path("data")
        own_folder = os.environ.get(DATA_VARIABLE)
        for folder in [Path(own_folder), cache] if own_folder else [cache]:
            if (path := folder / self.name).is_file():
                return self._verified(path)
        return self._download(cache)

    def _verified(self, path: Path) -> Path:
        if hashlib.sha256(path.read_bytes()).hexdigest() != self.sha256:
            raise InputError(
                f"{path} is not the published file: its sha256 should be {self.sha256}. "
                f"Replace it with {HOST}{self.source}, saved unchanged."
            )
        return path

    def _download(self, cache: Path) -> Path:
        import pooch  # slow to import, and seldom needed

        url = HOST + self.source
        pooch.get_logger().setLevel("WARNING")
        print(f"Downloading {self.name}", file=sys.stderr)
        try:
            return Path(pooch.retrieve(url, f"sha256:{self.sha256}", fname=self.name, path=cache))
        except (OSError, ValueError) as error:
            cause = "the download failed" if isinstance(error, OSError) else "its checksum was wrong"
            raise InputError(
                f"Could not get {self.name}: {cause}. Save {url} as {cache / self.name}, "
                f"or put it in a folder and set {DATA_VARIABLE} to that folder."
            ) from error
