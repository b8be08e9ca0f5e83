"""The protobuf messages inside the envelopes, with the fields that we read or write.

Generated code is tied to one range of protobuf releases, so the classes are built at run time. They live in
a pool of their own, where they cannot clash with those of mlagents. An enum is an int32 on the wire.
"""

from typing import Any

from google.protobuf import message_factory
from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto
from google.protobuf.descriptor_pool import DescriptorPool

NO_COMPRESSION, PNG = 0, 1
GOAL_SIGNAL = 1

_POOL = DescriptorPool()
# protobuf 3.20 has only the second way, and 6 only the first.
_make_class = (
    getattr(message_factory, "GetMessageClass", None) or message_factory.MessageFactory(_POOL).GetPrototype
)


def _define(name: str, *fields: str) -> Any:
    """Each field is written as in a .proto file. A type with a capital is a message defined earlier."""
    file = FileDescriptorProto(name=name, package="dojo", syntax="proto3")
    message = file.message_type.add(name=name)
    for text in fields:
        *repeated, kind, field_name, _, number = text.split()
        field = message.field.add(name=field_name, number=int(number))
        field.label = FieldDescriptorProto.LABEL_REPEATED if repeated else FieldDescriptorProto.LABEL_OPTIONAL
        if kind.islower():
            field.type = FieldDescriptorProto.Type.Value(f"TYPE_{kind.upper()}")
        else:
            field.type, field.type_name = FieldDescriptorProto.TYPE_MESSAGE, f".dojo.{kind}"
            file.dependency.append(kind)
    _POOL.AddSerializedFile(file.SerializeToString())
    return _make_class(_POOL.FindMessageTypeByName(f"dojo.{name}"))


Header: Any = _define("Header", "int32 status = 1", "string message = 2")
Capabilities: Any = _define(
    "Capabilities",
    "bool baseRLCapabilities = 1",
    "bool concatenatedPngObservations = 2",
    "bool compressedChannelMapping = 3",
    "bool hybridActions = 4",
    "bool trainingAnalytics = 5",
    "bool variableLengthObservation = 6",
    "bool multiAgentGroups = 7",
)
ActionSpec: Any = _define(
    "ActionSpec",
    "int32 num_continuous_actions = 1",
    "int32 num_discrete_actions = 2",
    "repeated int32 discrete_branch_sizes = 3",
)
BrainParameters: Any = _define(
    "BrainParameters",
    "repeated int32 vector_action_size_deprecated = 3",
    "int32 vector_action_space_type_deprecated = 6",
    "string brain_name = 7",
    "bool is_training = 8",
    "ActionSpec action_spec = 9",
)
InitializationOutput: Any = _define(
    "InitializationOutput",
    "string name = 1",
    "string communication_version = 2",
    "repeated BrainParameters brain_parameters = 5",
    "string package_version = 7",
    "Capabilities capabilities = 8",
)
InitializationInput: Any = _define(
    "InitializationInput",
    "int32 seed = 1",
    "string communication_version = 2",
    "string package_version = 3",
    "Capabilities capabilities = 4",
    "int32 num_areas = 5",
)
FloatData: Any = _define("FloatData", "repeated float data = 1")
Observation: Any = _define(
    "Observation",
    "repeated int32 shape = 1",
    "int32 compression_type = 2",
    "bytes compressed_data = 3",
    "FloatData float_data = 4",
    "repeated int32 compressed_channel_mapping = 5",
    "repeated int32 dimension_properties = 6",
    "int32 observation_type = 7",
    "string name = 8",
)
AgentInfo: Any = _define(
    "AgentInfo",
    "float reward = 7",
    "bool done = 8",
    "bool max_step_reached = 9",
    "int32 id = 10",
    "repeated bool action_mask = 11",
    "repeated Observation observations = 13",
    "int32 group_id = 14",
    "float group_reward = 15",
)
AgentInfoList: Any = _define("AgentInfoList", "repeated AgentInfo value = 1")
AgentAction: Any = _define(
    "AgentAction",
    "repeated float vector_actions_deprecated = 1",
    "repeated float continuous_actions = 6",
    "repeated int32 discrete_actions = 7",
)
AgentActionList: Any = _define("AgentActionList", "repeated AgentAction value = 1")
DemonstrationMeta: Any = _define(
    "DemonstrationMeta",
    "int32 api_version = 1",
    "string demonstration_name = 2",
    "int32 number_steps = 3",
    "int32 number_episodes = 4",
    "float mean_reward = 5",
)
DemonstrationStep: Any = _define(
    "DemonstrationStep", "AgentInfo agent_info = 1", "AgentAction action_info = 2"
)
