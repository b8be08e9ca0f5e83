"""The names, versions and operators that Unity's inference engine expects of a model."""

import onnx

PRODUCER = "mlagents-dojo"
MODEL_VERSION = 3
OPSET = 15  # the newest that every inference package since Sentis 2.1 documents
OLDEST_OPSET = 7
NEWEST_OPSET = 25  # since Inference Engine 2.6

ACTION_MASKS = "action_masks"
RECURRENT_IN = "recurrent_in"
RECURRENT_OUT = "recurrent_out"
VERSION_NUMBER = "version_number"
MEMORY_SIZE = "memory_size"
CONTINUOUS_ACTIONS = "continuous_actions"
DETERMINISTIC_CONTINUOUS_ACTIONS = "deterministic_continuous_actions"
CONTINUOUS_SHAPE = "continuous_action_output_shape"
DISCRETE_ACTIONS = "discrete_actions"
DETERMINISTIC_DISCRETE_ACTIONS = "deterministic_discrete_actions"
DISCRETE_SHAPE = "discrete_action_output_shape"

_OPERATOR_NAMES = """
    Abs Acos Acosh Add And ArgMax ArgMin Asin Asinh Atan Atanh AveragePool BatchNormalization Bernoulli
    Cast CastLike Ceil Celu Clip Compress Concat Constant ConstantOfShape Conv ConvTranspose Cos Cosh CumSum
    DepthToSpace Div Dropout Einsum Elu Equal Erf Exp Expand Flatten Floor Gather GatherElements GatherND
    Gelu Gemm GlobalAveragePool GlobalMaxPool Greater GreaterOrEqual HardSigmoid HardSwish Hardmax Identity
    InstanceNormalization IsInf IsNaN LRN LSTM LayerNormalization LeakyRelu Less LessOrEqual Log LogSoftmax
    MatMul Max MaxPool Mean Min Mod Mul Multinomial Neg NonZero Not OneHot Or PRelu Pad Pow RandomNormal
    RandomNormalLike RandomUniform RandomUniformLike Range Reciprocal ReduceL1 ReduceL2 ReduceLogSum
    ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare Relu Reshape Resize
    Round Scatter ScatterElements ScatterND Selu Shape Shrink Sigmoid Sign Sin Sinh Size Slice Softmax
    Softplus Softsign SpaceToDepth Split Sqrt Squeeze Sub Sum Tan Tanh ThresholdedRelu Tile TopK Transpose
    Trilu Unsqueeze Upsample Where Xor
"""
OPERATORS = frozenset(_OPERATOR_NAMES.split())


def observation_name(index: int) -> str:
    """The input of the sensor at this place, with the sensors sorted by name."""
    return f"obs_{index}"


def constant_tensors(graph: onnx.GraphProto) -> dict[str, onnx.TensorProto]:
    nodes = (node for node in graph.node if node.op_type == "Constant")
    return {tensor.name: tensor for tensor in graph.initializer} | {
        node.output[0]: field.t for node in nodes for field in node.attribute
    }
