import pytest
from hypothesis import HealthCheck, settings

from tests.support import Study

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_folder_and_cache(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TEXBENCH_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path / "study")
