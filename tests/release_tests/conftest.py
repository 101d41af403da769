import shutil

import pytest

from .interface import RELEASE


@pytest.fixture
def release_copy(tmp_path, monkeypatch):
    """Works in a copy of the release's files, which nothing may change."""
    monkeypatch.chdir(shutil.copytree(RELEASE, tmp_path / "release"))
    monkeypatch.setenv("SSVAE_CACHE", str(tmp_path / "cache"))
