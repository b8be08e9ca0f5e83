"""The rules of Unity's importers, as export and `check` apply them."""

from importlib.metadata import version

import onnx
import pytest
from onnx import helper
from torch import nn

from dojo_trainers.core.errors import DojoError
from dojo_trainers.core.spec import BehaviorSpec, Sensor
from dojo_trainers.export.importer import import_findings
from dojo_trainers.export.model import export_model
from tests.networks.actors import ENTITIES, GOAL, MEMORY, VECTOR, new_actor

IMAGE = Sensor("camera", (1, 7, 7))


def encoder(layer):
    class Encoder(nn.Sequential):
        def __init__(self, shape):
            super().__init__(nn.Conv2d(1, 2, 1), layer, nn.Flatten())

    return Encoder


Max = encoder(nn.MaxPool2d(2))
Average = encoder(nn.AvgPool2d(2))  # counts its padding in, but has none
PaddedAverage = encoder(nn.AvgPool2d(3, padding=1, count_include_pad=False))
CeilMax = encoder(nn.MaxPool2d(2, ceil_mode=True))
CeilAverage = encoder(nn.AvgPool2d(2, ceil_mode=True))
DilatedMax = encoder(nn.MaxPool2d(2, dilation=2))
PaddingCounted = encoder(nn.AvgPool2d(3, padding=1))
DilatedTranspose = encoder(nn.ConvTranspose2d(2, 2, 2, dilation=2))


def exported(trainer_type, spec, **keys):
    return onnx.load_from_string(export_model(new_actor(trainer_type, spec, **keys)))


def with_encoder(name):
    return exported("dqn", BehaviorSpec((IMAGE,), 0, (3,)), custom_encoders={"camera": f"{__name__}:{name}"})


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
    findings = import_findings(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 15)]))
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


@pytest.mark.parametrize(
    ("sensors", "branches", "network", "noted"),
    [
        ((VECTOR,), (4,), {}, False),
        ((VECTOR,), (2, 3), {}, True),
        ((VECTOR,), (4,), MEMORY, True),
        ((VECTOR, ENTITIES), (4,), {}, True),
        ((VECTOR, GOAL), (4,), {}, True),
    ],
)
def test_what_barracuda_cannot_import_is_a_note(sensors, branches, network, noted):
    findings = import_findings(exported("fast_ppo", BehaviorSpec(sensors, 2, branches), network=network))
    assert [(finding.fault, "Barracuda" in finding.text) for finding in findings] == [(False, True)] * noted


def test_the_model_names_our_version():
    model = exported("dqn", BehaviorSpec((VECTOR,), 0, (4,)))
    assert (model.producer_name, model.producer_version) == ("mlagents-dojo", version("mlagents-dojo"))
