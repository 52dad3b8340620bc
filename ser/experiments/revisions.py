"""The tables of another experiment or commit, read from DVC's cache without checking it out."""

import tempfile
from pathlib import Path, PurePath

import pandas as pd
from dvc.exceptions import DvcException, NotDvcRepoError
from dvc.repo import Repo
from dvc.scm import RevError
from dvc_data.index import DataIndexDirError

from ser.core import layout
from ser.core.tables import DataFolder, Record, read_table
from ser.errors import SerError

WORKSPACE = "workspace"


class UnknownRevision(SerError):
    pass


class Revision(DataFolder):
    """A DVC experiment's name, a git revision or `workspace`, in the project that holds `repo`."""

    def __init__(self, name: str, repo: Path) -> None:
        self.name = name
        try:
            root = Repo.find_root(str(repo))
            self._files = None if name == WORKSPACE else Repo(root, rev=name).dvcfs.fs
        except NotDvcRepoError as error:
            raise SerError(
                f"{repo.resolve()} is not in a DVC project. Run this from your project's folder."
            ) from error
        except RevError as error:
            raise UnknownRevision(
                f"{name} is not a finished experiment, a git revision or `{WORKSPACE}`. "
                "`dvc exp list --all-commits` lists the experiments."
            ) from error
        except DvcException as error:
            raise SerError(f"DVC cannot open {name}: {error}") from error
        super().__init__(root / layout.DATA)
        if not self.systems:
            raise SerError(
                f"{name} has no predictions. Name an experiment that has finished, "
                "or run `dvc repro` and, for a git revision, commit dvc.lock."
            )

    def read(self, table: str) -> tuple[pd.DataFrame, Record]:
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


def are_systems(names: list[str], repo: Path) -> bool:
    """Whether these are systems that ran here. Experiments with the same names come first."""
    try:
        for name in names:
            Revision(name, repo)
    except UnknownRevision:
        return set(names) <= set(Revision(WORKSPACE, repo).systems)
    return False
