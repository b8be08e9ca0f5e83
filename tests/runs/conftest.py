import shutil
from contextlib import closing

import pytest

from tests.runs.commands import DIRECT, DRIVERS, LEARN, Project
from tests.runs.games import Side
from tests.runs.setups import side_config


def pytest_itemcollected(item):
    if hasattr(item, "callspec") and any(value is LEARN for value in item.callspec.params.values()):
        item.add_marker("plugin")


@pytest.fixture
def project(tmp_path):
    with closing(Project(tmp_path)) as project:
        yield project


@pytest.fixture(params=DRIVERS)
def driver(request):
    return request.param


@pytest.fixture(scope="session")
def trained_folder(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("trained"))
    project.train(DIRECT, side_config(max_steps=640), games=[Side])
    return project.results(Side).run_folder


@pytest.fixture
def trained(project, trained_folder):
    """The results of dqn after 640 steps of Side, in which it has learned the game."""
    shutil.copytree(trained_folder, project.results(Side).run_folder)
    return project.results(Side)
