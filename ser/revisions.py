"""The tables of another experiment or commit, read from DVC's cache without checking it out."""

import tempfile
from pathlib import Path, PurePosixPath
from typing import Any

import pandas as pd

from ser.errors import SerError
from ser.tables import DataFolder, Record, read_table

WORKSPACE = "workspace"


class Revision(DataFolder):
    """A DVC experiment's name, a git revision or `workspace`, in the project that holds `repo`."""

    def __init__(self, name: str, repo: Path) -> None:
        self.name = name
        self._root = _project_root(repo)
        super().__init__(self._root / "data")
        self._files = None if name == WORKSPACE else _open(self._root, name)
        self.systems = self._list_systems()
        if not self.systems:
            raise SerError(
                f"{name} has no predictions. Name an experiment that has finished, "
                "or run `dvc repro` and, for a git revision, commit dvc.lock."
            )

    def read(self, table: str) -> tuple[pd.DataFrame, Record]:
        from dvc.exceptions import DvcException

        path = f"data/{table}.parquet"
        if self._files is None:
            return super().read(table)
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder, "table.parquet")
            try:
                copy.write_bytes(self._files.read_bytes(f"/{path}"))
            except (OSError, DvcException) as error:
                raise self._not_cached(path) from error
            return read_table(copy)

    def title(self, table: str) -> str:
        return f"data/{table}.parquet of {self.name}"

    def _list_systems(self) -> list[str]:
        """A system that was switched off left an empty file."""
        from dvc_data.index import DataIndexDirError

        folder = "data/predictions"
        if self._files is None:
            return sorted(
                path.stem for path in (self._root / folder).glob("*.parquet") if path.stat().st_size
            )
        try:
            entries = self._files.ls(f"/{folder}", detail=True)
        except FileNotFoundError:
            return []
        except DataIndexDirError as error:
            raise self._not_cached(folder) from error
        paths = [PurePosixPath(entry["name"]) for entry in entries if entry["size"] != 0]
        return sorted(path.stem for path in paths if path.suffix == ".parquet")

    def _not_cached(self, path: str) -> SerError:
        return SerError(
            f"{path} of {self.name} is not in DVC's cache. Get it with `dvc fetch --all-commits` "
            "or `dvc exp pull`, or run that experiment again."
        )


def _project_root(folder: Path) -> Path:
    folder = folder.resolve()
    for candidate in (folder, *folder.parents):
        if (candidate / ".dvc").is_dir():
            return candidate
    raise SerError(f"{folder} is not in a DVC project. Run this from your project's folder.")


def _open(root: Path, name: str) -> Any:
    from dvc.exceptions import DvcException
    from dvc.repo import Repo
    from dvc.scm import RevError

    try:
        return Repo(str(root), rev=name).dvcfs.fs
    except RevError as error:
        raise SerError(
            f"{name} is not a finished experiment, a git revision or `{WORKSPACE}`. "
            "`dvc exp list --all-commits` lists the experiments."
        ) from error
    except DvcException as error:
        raise SerError(f"DVC cannot open {name}: {error}") from error
