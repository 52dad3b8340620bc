"""Running an ONNX graph on the CPU."""

from pathlib import Path
from typing import Any

from ser.compute.startup import environment_defaults


def onnx_session(graph: Path | bytes, threads: int = 0) -> Any:
    """With no `threads`, it takes all the cores."""
    # Unless this is set when it starts, onnxruntime sends usage reports to Microsoft.
    with environment_defaults(ORT_DISABLE_TELEMETRY="1"):
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.inter_op_num_threads = options.intra_op_num_threads = threads
        return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
