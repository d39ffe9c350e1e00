import os

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def shared_cache(tmp_path_factory):
    for name in [name for name in os.environ if name.startswith(("BANDITCTL_", "SLURM_"))]:
        del os.environ[name]
    os.environ["BANDITCTL_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache, with a scratch folder as the working directory."""
    monkeypatch.setenv("BANDITCTL_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "cache"
