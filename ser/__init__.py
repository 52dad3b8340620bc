"""Speech emotion recognition with figures that hold for speakers the model never heard."""

import importlib
import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ser.prediction.model import Model


def load(folder: str | os.PathLike[str] = "ready") -> "Model":
    """Open a bundle, such as `data/model`. The default is the model that comes with ser."""
    # Imported by name, so that no stage counts prediction among the code that it runs.
    return importlib.import_module("ser.prediction.model").Model(folder)
