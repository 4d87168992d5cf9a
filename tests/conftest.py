import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    folder = os.environ.get("VINE_RAY_SHARED")
    if not folder:
        pytest.skip("set VINE_RAY_SHARED to the folder with the reference corpora")
    return Path(folder)
