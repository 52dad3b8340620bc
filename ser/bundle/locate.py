"""Which bundle a name stands for, and which one a command uses when it is given none."""

import os
import sys
from pathlib import Path

from ser.bundle.storage import INDEX
from ser.core import layout
from ser.errors import SerError

READY = "ready"
READY_FOLDER = Path(__file__).parents[1] / "ready_model"


def bundle_folder(name: str | os.PathLike[str]) -> Path:
    """`ready` is the model that comes with ser, unless a bundle here has that very name."""
    folder = Path(name).expanduser()
    is_ready = isinstance(name, str) and name.lower() == READY and not (folder / INDEX).is_file()
    return READY_FOLDER if is_ready else folder


def default_bundle() -> Path:
    """The model of the project that we are in, or outside one the ready model."""
    own = layout.DATA / layout.MODEL
    if (own / INDEX).is_file():
        return own
    project = next(filter(_is_project, (Path.cwd(), *Path.cwd().parents)), None)
    if project is None:
        print(
            f"Using the ready model, as there is no {own.as_posix()} and no --model. It learnt "
            "from acted speech, and is not for commercial use (CC BY-NC-SA 4.0).",
            file=sys.stderr,
        )
        return READY_FOLDER
    if not (project / own / INDEX).is_file():
        raise SerError(
            f"The project in {project} has no model yet. Train it with `dvc repro` or get it with "
            f"`dvc pull`. To use the model that comes with ser, add --model {READY}."
        )
    return project / own


def _is_project(folder: Path) -> bool:
    pipeline, stage = folder / "dvc.yaml", f"{layout.DATA.name}/{layout.FINGERPRINTS}/export.txt"
    return pipeline.is_file() and stage.encode() in pipeline.read_bytes()
