import pytest

from tests.project.projects import UnityProject


@pytest.fixture
def project(tmp_path):
    return UnityProject(tmp_path / "Mein Spiel ä")
