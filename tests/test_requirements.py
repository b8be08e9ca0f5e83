from importlib.metadata import version
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.version import Version


@pytest.mark.current_python
def test_no_later_pytorch_can_be_installed_than_the_one_that_these_tests_run_on():
    import tomllib

    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    requirements = map(Requirement, project["dependencies"])
    [allowed] = (each.specifier for each in requirements if each.name == "torch" and not each.marker)
    tested = Version(version("torch"))
    assert tested in allowed
    assert f"{tested.major}.{tested.minor + 1}" not in allowed
