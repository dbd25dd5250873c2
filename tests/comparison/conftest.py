import pytest


@pytest.fixture
def folders(photos, tmp_path):
    return photos, tmp_path / "truth", tmp_path / "report"
