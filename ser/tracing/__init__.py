"""Recording what NumPy and torch code does to an array, as an ONNX graph.

torch's exporter follows neither NumPy nor a loop whose length depends on the audio, and a graph
written by hand would drift from the code that trains. So that code is run on a `Traced` stand-in.
"""
