"""The rules of Unity's importers, as export and `check` apply them."""

from importlib.metadata import version

import onnx
import pytest
from onnx import helper

from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.spec import BehaviorSpec, GameSpec
from dojo_trainers.export.importer import Engine, engine_of, import_findings
from dojo_trainers.export.model import export_model, require_exportable
from tests.export.layers import IMAGE, NOT_FOR_BARRACUDA, around
from tests.networks.actors import VECTOR, new_actor


def exported(trainer_type, spec, **keys):
    return onnx.load_from_string(export_model(new_actor(trainer_type, spec, **keys)))


def with_encoder(name):
    trainer_type, spec, keys = around(name)
    return exported(trainer_type, spec, **keys)


@pytest.mark.parametrize(("branches", "last_operator"), [((4,), "ArgMax"), ((2, 3), "Concat")])
def test_a_greedy_model_chooses_once_and_copies_the_choice(branches, last_operator):
    nodes = exported("dqn", BehaviorSpec((VECTOR,), 0, branches)).graph.node
    # Each branch but the last also tells the next one its action.
    assert sum(node.op_type == "ArgMax" for node in nodes) == 2 * len(branches) - 1
    producers = [node.op_type for node in nodes if node.output[0].endswith("discrete_actions")]
    assert producers == [last_operator, "Identity"]


def constant(name, value):
    kind = onnx.TensorProto.INT64 if isinstance(value, int) else onnx.TensorProto.FLOAT
    return helper.make_node("Constant", [], [name], value=helper.make_tensor("", kind, [1], [value]))


def node(text, **attributes):
    """From text such as "c = Add a b"."""
    output, _, operator, *inputs = text.split()
    return helper.make_node(operator, inputs, [output], **attributes)


@pytest.mark.parametrize(
    ("nodes", "merged"),
    [
        ([node("a = ArgMax x", axis=1), node("b = ArgMax x", axis=1)], True),
        ([node("a = ArgMax x", axis=1), node("b = ArgMax x", axis=0)], False),
        ([node("p = Relu x"), node("q = Relu x"), node("a = Tanh p"), node("b = Tanh q")], True),
        ([node("p = Relu x"), node("a = Identity p"), node("b = Identity p")], True),
        ([node("p = Identity x"), node("a = Relu p"), node("b = Relu x")], True),
        ([node("a = Relu x"), node("b = Identity a")], False),
        ([node("p = Relu x"), node("a = Concat p", axis=1), node("b = Identity a")], True),
        ([node("a = Multinomial x"), node("b = Multinomial x")], False),
        ([constant("p", 0), constant("q", 0), node("a = Gather x p"), node("b = Gather x q")], True),
        ([constant("p", 0), constant("q", 1), node("a = Gather x p"), node("b = Gather x q")], False),
        ([constant("a", 3.0), constant("b", 3.0)], False),
        ([constant("p", 3.0), node("a = Identity p"), node("b = Identity p")], False),
    ],
)
def test_outputs_that_sentis_merges_are_a_fault(nodes, merged):
    inputs, outputs = ([onnx.ValueInfoProto(name=name) for name in names] for names in ("x", "ab"))
    graph = helper.make_graph(nodes, "test", inputs, outputs)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 15)])
    findings = import_findings(model)
    assert import_findings(model, Engine.SENTIS) == findings
    assert import_findings(model, Engine.BARRACUDA) == import_findings(model, Engine.INFERENCE_ENGINE) == []
    assert [(finding.fault, "'a' and 'b'" in finding.text) for finding in findings] == [(True, True)] * merged


@pytest.mark.parametrize("name", ["Max", "Average", "PaddedAverage"])
def test_pooling_is_exported_without_the_attributes_that_unity_warns_of(name):
    [pooling] = (node for node in with_encoder(name).graph.node if node.op_type.endswith("Pool"))
    assert {field.name for field in pooling.attribute} == {"kernel_shape", "pads", "strides"}


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("CeilMax", "ceil_mode of MaxPool"),
        ("CeilAverage", "ceil_mode of AveragePool"),
        ("DilatedMax", "dilations of MaxPool"),
        ("PaddingCounted", "count_include_pad of AveragePool"),
        ("DilatedTranspose", "dilations of ConvTranspose"),
    ],
)
def test_an_encoder_that_unity_would_compute_differently_is_refused(name, message):
    with pytest.raises(DojoError, match=f"Unity ignores the {message}"):
        with_encoder(name)


def test_an_encoder_with_lists_of_tensors_is_refused():
    with pytest.raises(DojoError, match=r"Unity has no operator .*Sequence"):
        with_encoder("List")


@pytest.mark.parametrize("name", NOT_FOR_BARRACUDA)
def test_what_barracuda_cannot_run_is_a_fault_only_there(name):
    model = with_encoder(name)
    [note], [fault] = import_findings(model), import_findings(model, Engine.BARRACUDA)
    assert (note.fault, fault.fault) == (False, True)
    assert NOT_FOR_BARRACUDA[name][1] in fault.text
    assert import_findings(model, Engine.SENTIS) == import_findings(model, Engine.INFERENCE_ENGINE) == []


def test_such_an_encoder_is_refused_with_package_2_and_warned_of_with_an_unknown_one(caplog):
    trainer_type, spec, keys = around("Groups")
    actor = new_actor(trainer_type, spec, **keys)
    with pytest.raises(DojoError, match=r"Barracuda.*Conv in groups"):
        require_exportable(actor, GameSpec("Test", (IMAGE,), 2, package_version="2.0.1"))
    require_exportable(actor, GameSpec("Test", (IMAGE,), 2, package_version="4.0.0"))
    assert "Barracuda" not in caplog.text
    require_exportable(actor, spec)
    assert "Barracuda" in caplog.text


def test_each_package_has_its_engine():
    versions = ("", "unknown", "2.0.1", "2.3.0-exp.3", "2.x", "3.0.0", "4.1.0")
    engines = [None, None, *[Engine.BARRACUDA] * 3, Engine.SENTIS, Engine.INFERENCE_ENGINE]
    assert list(map(engine_of, versions)) == engines


def test_the_model_names_our_version():
    model = exported("dqn", BehaviorSpec((VECTOR,), 0, (4,)))
    assert (model.producer_name, model.producer_version) == ("mlagents-dojo", version("mlagents-dojo"))
