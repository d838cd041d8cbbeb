import os

import pytest
from hypothesis import settings

from storage.corpora import childes

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """Skips a test that needs the published corpora, unless they are at hand."""
    if not os.environ.get("SWEEPS_DATA"):
        reason = "needs the published corpora: set SWEEPS_DATA to the folder that holds them"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def pearl_brent(real_data):
    return childes.pearl_brent().utterances
