"""The ONNX graph, and Unity's contract for it."""
