"""A git and DVC project of the user's own, which runs the installed ser."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ruamel.yaml import YAMLError

from ser.bundle.storage import INDEX
from ser.core.files import write_text
from ser.core.layout import UNSET_PATH
from ser.core.params import Params
from ser.corpora.settings import Source
from ser.errors import SerError
from ser.project import repository
from ser.project.documents import read_document, round_trip, write_document
from ser.project.outputs import refuse_existing
from ser.project.parameters import check_params, default_params, foreach_items
from ser.project.pipeline import is_project, path_of, shipped_pipeline, update_plots, update_stages

# A name that is missing under these was removed on purpose.
FREE_MAPPINGS = {"hidden", "classes", "more", "columns"}


def init(folder: Path, source: Source, changes: Sequence[str]) -> None:
    """`changes` are `name=value` pairs for params.yaml."""
    for name in ("params.yaml", "dvc.yaml", "dvc.lock"):
        if (folder / name).exists():
            raise SerError(
                f"{folder / name} exists already. Choose another folder, or bring this project "
                "up to date with `ser update`."
            )
    if source.labels and not Path(source.labels).exists():
        raise SerError(f"The label table {source.labels} does not exist.")
    params, pipeline = _params_for(folder, source, changes), shipped_pipeline()
    check_params(settings := Params(params))
    refuse_existing(folder, pipeline, foreach_items(settings))
    is_new = not (folder / ".git").exists()
    repository.start(folder)
    update_plots(pipeline, pipeline, folder)
    _write(folder, params, pipeline)
    templates = [plot[path_of(plot)]["template"] for plot in pipeline["plots"]]
    # `dvc exp run` needs a commit to start from.
    repository.track(folder, ["params.yaml", "dvc.yaml", UNSET_PATH, *templates], commit=is_new)


def update(folder: Path) -> None:
    """Give a project this version's pipeline and rules, and the parameters that it lacks."""
    pipeline = read_document(folder / "dvc.yaml") if (folder / "dvc.yaml").is_file() else {}
    if not is_project(pipeline):
        raise SerError(f"{folder} is no project that `ser init` made.")
    params, shipped = read_document(folder / "params.yaml"), shipped_pipeline()
    _add_missing(params, default_params())
    update_stages(pipeline, shipped)
    update_plots(pipeline, shipped, folder)
    _write(folder, params, pipeline)
    repository.untrack_outputs(folder, pipeline)


def _write(folder: Path, params: dict[str, Any], pipeline: dict[str, Any]) -> None:
    repository.write_rules(folder, pipeline)
    if not (folder / UNSET_PATH).exists():
        note = "An optional path in params.yaml names this file until set.\n"
        write_text(folder / UNSET_PATH, note)
    write_document(folder / "params.yaml", params)
    write_document(folder / "dvc.yaml", pipeline)


def _params_for(folder: Path, source: Source, changes: Sequence[str]) -> dict[str, Any]:
    params = default_params()
    params["corpus"].update({name: value for name, value in as_params(source).items() if value})
    for name in ("path", "labels"):
        params["corpus"][name] = _portable(getattr(source, name), folder)
    for change in changes:
        apply_change(params, change)
    if isinstance(speakers := params["corpus"].get("speakers"), str) and Path(speakers).is_file():
        params["corpus"]["speakers"] = _portable(speakers, folder)
    start = params["best"].get("start_from") if isinstance(params["best"], dict) else None
    if isinstance(start, str) and Path(start, INDEX).is_file():
        params["best"]["start_from"] = _portable(start, folder)
    return params


def _portable(path: str | None, project: Path) -> str:
    """Relative inside the project. Outside it absolute, which `dvc exp run --temp` can follow."""
    if path is None:
        return UNSET_PATH
    found, project = Path(path).resolve(), project.resolve()
    return (found.relative_to(project) if found.is_relative_to(project) else found).as_posix()


def as_params(source: Source) -> dict[str, Any]:
    return {name: list(v) if isinstance(v, tuple) else v for name, v in asdict(source).items()}


def apply_change(params: dict[str, Any], change: str) -> None:
    name, equals, text = change.partition("=")
    *sections, last = name.removeprefix("+").split(".")
    if not equals:
        raise SerError(f"Cannot read --set {change}. Write it like model.dropout=0.2.")
    try:
        for section in sections:
            params = params.setdefault(section, {})
        is_text = last == "pattern" or (last == "tier" and text.startswith("*"))
        params[last] = text if is_text else round_trip().load(text)
    except (YAMLError, AttributeError, TypeError) as error:
        raise SerError(
            f"Cannot read --set {change}. Check its name, brackets and quotes."
        ) from error


def _add_missing(own: dict[str, Any], defaults: dict[str, Any]) -> None:
    for key, value in defaults.items():
        present = own.setdefault(key, value)
        if isinstance(present, dict) and isinstance(value, dict) and key not in FREE_MAPPINGS:
            _add_missing(present, value)
