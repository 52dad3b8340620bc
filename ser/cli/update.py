from pathlib import Path
from typing import Annotated

from typer import Argument


def update(folder: Annotated[Path, Argument()] = Path()) -> None:
    """After upgrading ser: rewrite a project's dvc.yaml, and add new parameters."""
    from ser.project import creation

    creation.update(folder)
    print(f"{folder / 'dvc.yaml'} and {folder / 'params.yaml'} are up to date.")
