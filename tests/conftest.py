from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared():
    """Other people's benchmarks and recorded replies, which are not part of this repository."""
    if not SHARED.is_dir():
        pytest.skip("needs the benchmark and reply files in ../shared/data")
    return SHARED
