from tests.runs.conftest import driver, project

__all__ = ["driver", "project"]
