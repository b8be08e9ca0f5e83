import io
import pickle
import zipfile
from collections import Counter, OrderedDict
from pathlib import Path

import pytest
import torch

from dojo_trainers.core.errors import DamagedError, DojoError
from dojo_trainers.formats import TorchFormat
from dojo_trainers.torch_file import read_torch_file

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


def plain(value):
    if isinstance(value, torch.Tensor):
        return value.dtype, tuple(value.shape), value.tolist()
    if isinstance(value, dict):
        return [(key, plain(each)) for key, each in value.items()]
    return [plain(each) for each in value] if isinstance(value, list) else value


@pytest.mark.parametrize("path", sorted(Path(__file__).parent.rglob("*.pt")), ids=lambda path: path.name)
def test_stored_files_read_as_pytorch_reads_them_without_its_loader(path, monkeypatch):
    expected = plain(torch.load(path, weights_only=True))
    monkeypatch.delattr(torch, "load")
    monkeypatch.delattr(pickle, "Unpickler")
    assert plain(read_torch_file(path)) == expected


def test_every_kind_of_tensor_and_plain_value_comes_back(tmp_path):
    grid = WEIGHTS.view(20, 15)
    kinds = "float64 float16 bfloat16 complex64 complex128 int64 int32 int16 int8 uint8 bool"
    content = {
        "views": [grid.T, grid[3:9:2, 4], grid[7, 7], grid[20:], torch.zeros(0, 3), torch.nn.Parameter(grid)],
        "kinds": [torch.arange(3).to(getattr(torch, kind)) for kind in kinds.split()],
        "module": torch.nn.BatchNorm1d(2).state_dict(),
        "values": [
            None,
            True,
            -(2**70),
            70_000,
            0.1,
            "é",
            Counter("aab"),
            b"\xff",
            {1, 2},
            (),
            (1, 2, 3, 4),
            grid.shape,
        ],
        "keys": {(1, "a"): [1], 2: list(range(2000))},
    }
    FORMAT.write(path := tmp_path / "sample.pt", content)
    assert plain(FORMAT.read(path)) == plain(content)
    assert torch.load(path, weights_only=True)["version"] == 1


class Call:
    """Is pickled as a call, and what is then done to its result."""

    def __init__(self, *reduced):
        self.reduced = reduced

    def __reduce__(self):
        return self.reduced


def four_floats(offset=0, shape=(4,), strides=(1,), then=()):
    storage = torch.ones(4)._typed_storage()
    arguments = storage, offset, shape, strides, False, OrderedDict()
    return Call(torch._utils._rebuild_tensor_v2, arguments, *then)


def rezipped(whole, change, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(io.BytesIO(whole)) as old, zipfile.ZipFile(file := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)), compression)
    return file.getvalue()


BAD_VALUES = {
    "a call": lambda: Call(open, ("ran", "w")),
    "a write into a tensor": lambda: four_floats(then=(None, None, iter([(0, 5.0)]))),
    "a tensor's state": lambda: four_floats(then=((torch.ones(1), 0, (9,), (1,)),)),
    "too long": lambda: four_floats(shape=(5,)),
    "too far in": lambda: four_floats(offset=1),
    "backwards": lambda: four_floats(strides=(-1,)),
    "strides that overflow": lambda: four_floats(shape=(2, 2), strides=(2**63 - 1, 2**63 - 1)),
    "terabytes of one number": lambda: four_floats(shape=(2**40,), strides=(0,)),
    "a nested key": lambda: {((1,),): 1},
}


@pytest.mark.parametrize("kind", BAD_VALUES)
def test_a_file_with_more_than_plain_values_is_refused(tmp_path, monkeypatch, kind):
    monkeypatch.chdir(tmp_path)
    FORMAT.write(path := tmp_path / "sample.pt", {"value": four_floats()})
    assert FORMAT.read(path)["value"].tolist() == [1, 1, 1, 1]
    FORMAT.write(path, {"value": BAD_VALUES[kind]()})
    with pytest.raises(DamagedError):
        FORMAT.read(path)
    assert list(tmp_path.iterdir()) == [path]


def test_a_file_that_misstates_its_sizes_is_refused(tmp_path):
    whole, path = FORMAT.encode({"weights": torch.zeros(10_000)}), tmp_path / "sample.pt"
    path.write_bytes(rezipped(whole, lambda _, part: part))
    assert len(FORMAT.read(path)["weights"]) == 10_000
    short = rezipped(whole, lambda name, part: part[:8] if name.endswith("data/0") else part)
    for content in short, rezipped(whole, lambda _, part: part, zipfile.ZIP_DEFLATED):
        path.write_bytes(content)
        with pytest.raises(DamagedError):
            FORMAT.read(path)


def test_an_older_kind_of_file_in_front_of_a_zip_is_not_read(tmp_path):
    """PyTorch goes by a file's start, and a zip is known by its end."""
    torch.save({"step": 1}, front := io.BytesIO(), _use_new_zipfile_serialization=False)
    (path := tmp_path / "sample.pt").write_bytes(front.getvalue() + FORMAT.encode({"step": 2}))
    assert FORMAT.read(path) == {"step": 2}
