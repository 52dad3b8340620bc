"""A project's dvc.yaml: ser's stages and plots, beside whatever the user added."""

import hashlib
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ser.core import layout
from ser.core.code import ROOT
from ser.core.files import write_bytes
from ser.errors import SerError
from ser.project.documents import read_document

FINGERPRINTS = (layout.DATA / layout.FINGERPRINTS).as_posix()
# DVC would take a file named dvc.yaml in an environment for one of the project's own.
INSTALLED_PIPELINE = "ser_stages/pipeline.yaml"
PACKAGE = "stages"
"""The variable in dvc.yaml that names the package of the stages' commands."""
PLOT_TEMPLATES = ".dvc/plots"
SOURCE_FOLDERS = ("ser", "stages")
OUTPUT_FOLDERS = (layout.DATA.name, layout.METRICS.name)
PATH_LISTS = ("outs", "metrics", "plots")
PARAMETER_FILES = (".yaml", ".yml", ".json", ".toml", ".py")
COMMAND = re.compile(
    r"python -m (stages|ser_stages|\$\{stages\})\.(train( \w+){1,2}|\w+( \$\{item\})?)"
)


def shipped_pipeline() -> dict[str, Any]:
    """The checkout's own dvc.yaml. A project has no source folders to depend on."""
    package = "stages" if (ROOT / "dvc.yaml").is_file() else "ser_stages"
    pipeline = read_document(ROOT / ("dvc.yaml" if package == "stages" else INSTALLED_PIPELINE))
    stages = own_stages(pipeline)
    for stage in map(body, stages.values()):
        stage["deps"] = [path for path in stage["deps"] if not is_source(path)]
        stage.pop("frozen", None)
        if not stage["deps"]:
            del stage["deps"]
    plots = [plot for plot in pipeline["plots"] if is_source(_template(plot))]
    return {"vars": [{PACKAGE: package}], "stages": stages, "plots": plots}


def is_source(path: str) -> bool:
    return path.partition("/")[0] in SOURCE_FOLDERS


def own_stages(pipeline: Mapping[str, Any]) -> dict[str, Any]:
    """ser's stages are those that depend on their own fingerprint."""
    return {
        name: stage
        for name, stage in (pipeline.get("stages") or {}).items()
        if name == "installed" or f"{FINGERPRINTS}/{name}.txt" in (body(stage).get("deps") or [])
    }


def body(stage: dict[str, Any]) -> dict[str, Any]:
    """A `foreach` stage has its fields under `do`."""
    return stage.get("do", stage) if isinstance(stage, dict) else {}


def path_of(entry: str | dict[str, Any]) -> str:
    """An output or a plot is a path, or a path with its options."""
    return entry if isinstance(entry, str) else next(iter(entry))


def output_entries(stage: dict[str, Any]) -> list[Any]:
    return [entry for key in PATH_LISTS for entry in body(stage).get(key, [])]


def is_project(pipeline: Mapping[str, Any]) -> bool:
    """In a checkout, `installed` depends on the source folders."""
    installed = own_stages(pipeline).get("installed")
    return installed is not None and not set(SOURCE_FOLDERS) <= set(installed.get("deps") or [])


def refuse_outdated(pipeline: Mapping[str, Any]) -> None:
    """Another version's stages would fail halfway, or miss a change to a new parameter."""
    if not is_project(pipeline):
        return
    shipped = shipped_pipeline()["stages"]
    for name, stage in own_stages(pipeline).items():
        own, wanted = body(stage), body(shipped.get(name, {}))
        same_command = wanted and wanted["cmd"].partition("-m ")[2] in str(own["cmd"])
        if not same_command or any(
            p not in own.get("params", []) for p in wanted.get("params", [])
        ):
            raise SerError(f"The stage {name} in dvc.yaml is another version's. Run `ser update`.")


def update_stages(pipeline: dict[str, Any], shipped: dict[str, Any]) -> None:
    """Edit in place, which keeps comments. A user's stage that has one of ser's names stays."""
    stages, earlier = pipeline["stages"], own_stages(pipeline)
    variables = pipeline.get("vars") or []
    ours = [entry for entry in variables if isinstance(entry, dict) and PACKAGE in entry]
    if ours:
        ours[0].update(shipped["vars"][0])
    else:
        pipeline["vars"] = [*variables, *shipped["vars"]]
    made = [path_of(entry) for stage in earlier.values() for entry in output_entries(stage)]

    def is_our_dep(path: str) -> bool:
        near = any(Path(out).is_relative_to(path) or path.startswith(f"{out}/") for out in made)
        return near or path in ("${corpus.path}", "${corpus.labels}")

    for name in earlier.keys() - shipped["stages"].keys():
        del stages[name]
    place = 0
    for name, stage in shipped["stages"].items():
        if name not in stages:
            stages.insert(place, name, stage)
        elif name in earlier:
            _update_stage(stages[name], stage, is_our_dep)
        place = list(stages).index(name) + 1


def update_plots(pipeline: dict[str, Any], shipped: dict[str, Any], project: Path) -> None:
    """Add the plots that are missing, and renew the templates that the user has not edited."""
    plots = pipeline["plots"] = pipeline.get("plots") or []
    for plot in list(shipped["plots"]):
        path, source = path_of(plot), ROOT / _template(plot)
        present = next((own for own in plots if path_of(own) == path), None)
        if present is None:
            plots.append(plot)
        elif present is not plot and not _is_unedited(project / _template(present), source.stem):
            continue
        copy = f"{PLOT_TEMPLATES}/{_template_name(source.stem, source.read_bytes())}"
        if not (project / copy).exists():
            write_bytes(project / copy, source.read_bytes())
        (present or plot)[path]["template"] = copy


def _update_stage(
    own: dict[str, Any], shipped: dict[str, Any], is_our_dep: Callable[[str], bool]
) -> None:
    """Keys such as `frozen` and `meta` stay, as do added dependencies and outputs' options."""
    if "foreach" in shipped:
        own["foreach"] = shipped["foreach"]
    own, shipped = body(own), body(shipped)
    if isinstance(own["cmd"], str):  # It may have gained a prefix, such as `nice`.
        own["cmd"] = COMMAND.sub(lambda _: shipped["cmd"], own["cmd"])
    for key in ("desc", "always_changed"):
        if key in shipped:
            own.setdefault(key, shipped[key])
    _update_list(own, shipped, "deps", is_our_dep)
    _update_list(own, shipped, "params", lambda name: not name.endswith(PARAMETER_FILES))
    for key in PATH_LISTS:
        _update_list(own, shipped, key, lambda path: Path(path).parts[0] in OUTPUT_FOLDERS)


def _update_list(
    own: dict[str, Any], shipped: dict[str, Any], key: str, is_ours: Callable[[str], bool]
) -> None:
    wanted = {path_of(entry): entry for entry in shipped.get(key, [])}
    entries = own.setdefault(key, [])
    for at, entry in reversed(list(enumerate(entries))):
        if path_of(entry) not in wanted and is_ours(path_of(entry)):
            del entries[at]
        elif isinstance(entry, str) and isinstance(wanted.get(entry), dict):
            entries[at] = wanted[entry]
    present = set(map(path_of, entries))
    entries.extend(entry for path, entry in wanted.items() if path not in present)
    if not entries:
        del own[key]


def _template(plot: str | dict[str, Any]) -> str:
    options = plot[path_of(plot)] if isinstance(plot, dict) else None
    return str((options or {}).get("template", ""))


def _template_name(plot: str, content: bytes) -> str:
    """The digest in the name tells an untouched copy from one that the user has edited."""
    digest = hashlib.sha256(b"\n".join(content.splitlines())).hexdigest()
    return f"ser-{plot}-{digest[:8]}.json"


def _is_unedited(template: Path, plot: str) -> bool:
    return template.is_file() and template.name == _template_name(plot, template.read_bytes())
