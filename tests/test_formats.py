import pytest
import torch

from dojo_trainers.errors import DojoError
from dojo_trainers.formats import TorchFormat

FORMAT = TorchFormat("sample", version=1)
WEIGHTS = torch.arange(1.0, 301.0)


@pytest.mark.parametrize("length", [4, 100])
def test_zeros_anywhere_in_a_file_are_refused_unless_they_fall_on_padding(tmp_path, length):
    whole, path = FORMAT.encode({"weights": WEIGHTS, "step": 7}), tmp_path / "sample.pt"
    starts, refusals = range(0, len(whole) - length, 7), []
    for start in starts:
        path.write_bytes(whole[:start] + bytes(length) + whole[start + length :])
        try:
            content = FORMAT.read(path)
        except DojoError as error:
            refusals.append(str(error))
        else:
            assert (content["weights"].tolist(), content["step"]) == (WEIGHTS.tolist(), 7)
    assert len(refusals) > len(starts) / 2
    assert all("damaged" in refusal for refusal in refusals)
