from contextlib import closing

import pytest

from tests.runs.commands import Project


@pytest.fixture
def project(tmp_path):
    with closing(Project(tmp_path)) as project:
        yield project
