"""A bundle made ready for other machines: packed with its encoder, and as an ONNX graph."""
