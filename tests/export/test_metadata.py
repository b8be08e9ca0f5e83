"""A model says where it came from."""

import onnx

import mlagents_dojo as dojo
from dojo_trainers.export.checksum import fails_checksum
from dojo_trainers.export.metadata import Metadata, read_metadata, stamp
from tests.evaluation import models
from tests.runs.games import Side
from tests.training import quick_entry, train


def test_a_run_stamps_its_model_and_check_shows_it(tmp_path):
    run = train(Side, quick_entry("reinforce", max_steps=200), tmp_path / "später" / "seed3")
    found = read_metadata(onnx.load(run.folder.model))
    [sensor] = run.learner.actor.config.spec.sensors
    assert found == Metadata(behavior=run.name, run="später/seed3", step=run.step, sensors=[sensor.name])
    assert str(tmp_path.name).encode() not in run.folder.model.read_bytes()
    shown = str(dojo.check(run.folder.model))
    for text in ("run      später/seed3", f"step     {run.step}", f"sensor '{sensor.name}'", "checksum "):
        assert text in shown


def test_stamping_again_keeps_the_rest_and_repeats_no_key(tmp_path):
    model = onnx.load(models.echo(1).save(tmp_path / "m.onnx"))
    model.metadata_props.add(key="author", value="me")
    model = onnx.load_from_string(stamp(model, run="first", step=7, behavior="Walker"))
    content = stamp(model, derived="level easy", behavior="")
    model = onnx.load_from_string(content)
    assert read_metadata(model) == Metadata(run="first", step=7, derived="level easy")
    keys = [entry.key for entry in model.metadata_props]
    assert (len(keys), len(set(keys)), keys[0]) == (5, 5, "author")
    assert not fails_checksum(content)


def test_entries_that_were_edited_are_no_error():
    for text in ("{", '"many"', "[1]"):
        model = onnx.ModelProto(metadata_props=[{"key": "mlagents_dojo_step", "value": text}])
        assert read_metadata(model) == Metadata()
