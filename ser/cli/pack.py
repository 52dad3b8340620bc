from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def pack(
    model: Annotated[str, Argument(help="A bundle, or `ready`.")],
    out: Annotated[Path, Option(metavar="FOLDER", help="The folder to write.")],
    onnx: Annotated[bool, Option("--onnx", help="Add model.onnx, for onnxruntime alone.")] = False,
) -> None:
    """Write a copy of a model that needs no download."""
    from ser.bundle.locate import bundle_folder
    from ser.deployment import packing

    out = out.expanduser()
    packing.pack(bundle_folder(model), out, onnx)
    size = sum(file.stat().st_size for file in out.rglob("*") if file.is_file())
    print(f"Wrote {out} ({size / 1e6:,.1f} MB).")
