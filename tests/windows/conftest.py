from tests.runs.conftest import driver, project, pytest_itemcollected

__all__ = ["driver", "project", "pytest_itemcollected"]
