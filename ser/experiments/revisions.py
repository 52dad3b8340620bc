"""The tables of another experiment or commit, read from DVC's cache without checking it out."""

import tempfile
from pathlib import Path, PurePath
from typing import Any

import pandas as pd

from ser.core import layout
from ser.core.tables import DataFolder, Record, read_table
from ser.errors import SerError

WORKSPACE = "workspace"


class Revision(DataFolder):
    """A DVC experiment's name, a git revision or `workspace`, in the project that holds `repo`."""

    def __init__(self, name: str, repo: Path) -> None:
        self.name = name
        self._root = _project_root(repo)
        super().__init__(self._root / layout.DATA)
        self._files = None if name == WORKSPACE else _open(self._root, name)
        if not self.systems:
            raise SerError(
                f"{name} has no predictions. Name an experiment that has finished, "
                "or run `dvc repro` and, for a git revision, commit dvc.lock."
            )

    def read(self, table: str) -> tuple[pd.DataFrame, Record]:
        from dvc.exceptions import DvcException

        path = (layout.DATA / table).as_posix()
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
        return f"{layout.DATA / table} of {self.name}"

    def _sizes(self, folder: str) -> dict[PurePath, int | None]:
        from dvc_data.index import DataIndexDirError

        if self._files is None:
            return super()._sizes(folder)
        path = (layout.DATA / folder).as_posix()
        try:
            entries = self._files.ls(f"/{path}", detail=True)
        except FileNotFoundError:
            return {}
        except DataIndexDirError as error:
            raise self._not_cached(path) from error
        return {PurePath(entry["name"]): entry["size"] for entry in entries}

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
