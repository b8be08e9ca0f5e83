"""A damaged file is refused with its cause."""

from pathlib import Path

import onnx
import pytest

from dojo_bridge.model_check.model import Model
from dojo_trainers.export.checksum import CHECKSUM_KEY, fails_checksum, with_checksum
from dojo_trainers.export.model import export_model
from mlagents_dojo.cli import main
from tests.evaluation import models
from tests.learning.test_updates import TWO_STATES
from tests.networks.actors import new_actor

SHIPPED = sorted((Path(__file__).parents[2] / "unity_project/Assets").rglob("*.onnx"))
MAZE = next(path for path in SHIPPED if path.stem == "Maze").read_bytes()
POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12345\n".encode()


def flipped(content, bit):
    changed = bytearray(content)
    changed[bit // 8] ^= 1 << bit % 8
    return bytes(changed)


def refusal(capsys, *arguments):
    assert main(list(map(str, arguments))) == 1
    return capsys.readouterr().err


def test_exported_and_shipped_models_end_in_their_checksum():
    for content in (export_model(new_actor("dqn", TWO_STATES)), *map(Path.read_bytes, SHIPPED)):
        model = onnx.load_from_string(content)
        assert model.metadata_props.pop().key == CHECKSUM_KEY
        assert with_checksum(model.SerializeToString()) == content


def test_every_flipped_bit_is_found_even_in_the_checksum(tmp_path):
    content = with_checksum(models.echo(1).save(tmp_path / "m.onnx").read_bytes())
    assert not fails_checksum(content)
    assert all(fails_checksum(flipped(content, bit)) for bit in range(8 * len(content)))


@pytest.mark.parametrize("command", ["check", "eval"])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (flipped(MAZE, 4 * len(MAZE)), "is damaged: it fails its checksum"),
        (MAZE.replace(b"\n", b"\r\n"), "is damaged: it fails its checksum"),
        (MAZE[:1000], "is cut off after 1,000 bytes"),
        (MAZE[:-1], "is damaged"),
        (b"", "is cut off after 0 bytes"),
        (POINTER, "is only a Git LFS pointer"),
    ],
    ids=["bit", "line ends", "cut", "last byte", "empty", "pointer"],
)
def test_a_model(command, content, cause, tmp_path, capsys):
    (path := tmp_path / "Maze.onnx").write_bytes(content)
    assert f"{path} {cause}" in refusal(capsys, command, path, "--sim=maze")


def test_an_edited_model_plays_once_its_checksum_is_removed(tmp_path):
    model = onnx.load_from_string(MAZE)
    model.doc_string = "edited"
    model.ClearField("metadata_props")
    onnx.save(model, str(tmp_path / "Maze.onnx"))
    assert Model(tmp_path / "Maze.onnx").branches == (4,)


@pytest.mark.parametrize(
    "command",
    ["train a.yaml --sim=maze", "check Maze.onnx a.prefab", "check a.demo", "clone a.demo", "export a.pt"],
)
def test_a_pointer_in_the_place_of_any_other_file(command, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("Maze.onnx").write_bytes(MAZE)
    Path(name := next(word for word in command.split() if word.startswith("a."))).write_bytes(POINTER)
    assert f"{name} is only a Git LFS pointer" in refusal(capsys, *command.split())
