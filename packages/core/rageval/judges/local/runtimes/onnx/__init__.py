"""The default models on onnxruntime, in eight bits, with no torch."""
