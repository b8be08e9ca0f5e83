import pytest

from dojo_trainers.storage import observations


@pytest.fixture(params=[False, True], ids=["plain", "compressed"])
def compressed(request, monkeypatch):
    """Whether even the smallest replay compresses its images."""
    if request.param:
        monkeypatch.setattr(observations, "COMPRESSED_FROM_IMAGE_BYTES", 0)
        monkeypatch.setattr(observations, "COMPRESSED_FROM_TOTAL_BYTES", 0)
    return request.param
