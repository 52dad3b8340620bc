"""A git and DVC project of the user's own, which runs the installed ser."""

import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from ser.code import ROOT
from ser.errors import SerError
from ser.files import atomic, write_text
from ser.settings import UNSET_PATH, Source
from ser.validation import parse_params

FINGERPRINTS = "data/installed"
PLOT_TEMPLATES = ".dvc/plots"
# DVC hashes these, so their line ends must be the same on every system.
HASHED_TEXT = ["/dvc.yaml", "/params.yaml", f"/{UNSET_PATH}", "/metrics/**"]
# A name that is missing under these was removed on purpose.
FREE_MAPPINGS = {"hidden", "classes", "more"}


def template() -> tuple[Path, str]:
    """The pipeline's file, which has params.yaml beside it, and the package of the stages."""
    if (ROOT / "dvc.yaml").is_file():
        return ROOT / "dvc.yaml", "stages"
    return ROOT / "ser_stages" / "pipeline.yaml", "ser_stages"


def init(folder: Path, source: Source, changes: Sequence[str]) -> None:
    """`changes` are `name=value` pairs for params.yaml."""
    for name in ("params.yaml", "dvc.yaml"):
        if (folder / name).exists():
            raise SerError(
                f"{folder / name} exists already. Choose another folder, or bring this project "
                "up to date with `ser update`."
            )
    if source.labels and not Path(source.labels).is_file():
        raise SerError(f"The label table {source.labels} does not exist.")
    params = _params_for(folder, source, changes)
    folder.mkdir(parents=True, exist_ok=True)
    is_new = not (folder / ".git").exists()
    _call(folder, "git", "init", "--quiet")
    if not (folder / ".dvc").exists():
        _call(folder, sys.executable, "-m", "dvc", "init", "--quiet")
    _write_yaml(folder / "params.yaml", params)
    _write_pipeline(folder, {})
    write_text(folder / UNSET_PATH, "An optional path in params.yaml names this file until set.\n")
    _write_rules(folder)
    made = ["params.yaml", "dvc.yaml", UNSET_PATH, ".gitattributes", ".gitignore", ".dvcignore"]
    _call(folder, "git", "add", "--force", *made, PLOT_TEMPLATES)
    if is_new:  # `dvc exp run` needs a commit to start from.
        _call(folder, "git", *_identity(folder), "commit", "--quiet", "-m", "Start a ser project")


def update(folder: Path) -> None:
    """Give a project this version's pipeline, and the parameters that it lacks."""
    pipeline = _read_yaml(folder / "dvc.yaml") if (folder / "dvc.yaml").is_file() else {}
    if "installed" not in pipeline.get("stages", {}):
        raise SerError(f"{folder} is no project that `ser init` made.")
    params = _read_yaml(folder / "params.yaml")
    _add_missing(params, _default_params())
    if params != _read_yaml(folder / "params.yaml"):  # Writing it may change its layout.
        _write_yaml(folder / "params.yaml", params)
    _write_pipeline(folder, pipeline)


def _default_params() -> dict[str, Any]:
    return _read_yaml(template()[0].with_name("params.yaml"))


def _params_for(folder: Path, source: Source, changes: Sequence[str]) -> dict[str, Any]:
    params = _default_params()
    paths = {key: _portable(getattr(source, key), folder) for key in ("path", "labels")}
    params["corpus"].update(name=source.name, pattern=source.pattern or "", **paths)
    for change in changes:
        _change(params, change)
    parse_params(params)
    return params


def _write_rules(folder: Path) -> None:
    from ser.audio.decoding import SUFFIXES

    any_case = [re.sub("[a-z]", lambda c: f"[{c[0]}{c[0].upper()}]", s) for s in sorted(SUFFIXES)]
    recordings = ["# Recordings stay out of git.", *(f"*{suffix}" for suffix in any_case)]
    _append(folder / ".gitignore", ["/dvc_plots/", ".partial-*", *recordings])
    _append(folder / ".dvcignore", [".partial-*"])
    _append(folder / ".gitattributes", [f"{path} text=auto eol=lf" for path in HASHED_TEXT])


def _write_pipeline(folder: Path, earlier: dict[str, Any]) -> None:
    """Whatever the user added to the `earlier` pipeline stays."""
    pipeline = _pipeline()
    for plot in pipeline["plots"]:
        for options in plot.values():
            vega = ROOT / options["template"]
            options["template"] = f"{PLOT_TEMPLATES}/{vega.name}"
            write_text(folder / options["template"], vega.read_text(encoding="utf-8"))
    stages, plots = earlier.get("stages", {}), earlier.get("plots", [])
    pipeline["stages"] |= {n: stage for n, stage in stages.items() if not _is_ours(n, stage)}
    pipeline["plots"] += [plot for plot in plots if not _is_our_plot(plot)]
    _write_yaml(folder / "dvc.yaml", {**earlier, **pipeline})


def _is_ours(name: str, stage: dict[str, Any]) -> bool:
    deps = stage.get("do", stage).get("deps", [])
    return name == "installed" or f"{FINGERPRINTS}/{name}.txt" in deps


def _is_our_plot(plot: str | dict[str, Any]) -> bool:
    return isinstance(plot, dict) and all(path.startswith("metrics/plots/") for path in plot)


def _pipeline() -> dict[str, Any]:
    """The checkout's pipeline, with a fingerprint in place of each stage's source files."""
    path, package = template()
    pipeline = _read_yaml(path)
    for name, entry in pipeline["stages"].items():
        stage = entry.get("do", entry)
        stage["cmd"] = stage["cmd"].replace("-m stages.", f"-m {package}.")
        unwanted = ("ser/", "stages/", "${corpus.")
        data = [path for path in stage["deps"] if not path.startswith(unwanted)]
        stage["deps"] = [*data, f"{FINGERPRINTS}/{name}.txt"]
    pipeline["stages"]["extract"]["do"]["deps"].append(f"{FINGERPRINTS}/groups/${{item}}.txt")
    # A label table may point anywhere, so fetch looks at the files itself each time.
    pipeline["stages"]["fetch"]["always_changed"] = True
    installed = {
        "desc": "Fingerprint the installed code and weights that each stage runs.",
        "cmd": f"python -m {package}.installed",
        "always_changed": True,
        "outs": [FINGERPRINTS],
    }
    return {**pipeline, "stages": {"installed": installed, **pipeline["stages"]}}


def _portable(path: str | None, project: Path) -> str:
    """Relative inside the project. Outside it absolute, which `dvc exp run --temp` can follow."""
    if path is None:
        return UNSET_PATH
    found, project = Path(path).resolve(), project.resolve()
    return (found.relative_to(project) if found.is_relative_to(project) else found).as_posix()


def _change(params: dict[str, Any], change: str) -> None:
    name, equals, text = change.partition("=")
    *sections, last = name.removeprefix("+").split(".")
    if not equals:
        raise SerError(f"Cannot read --set {change}. Write it like model.dropout=0.2.")
    try:
        for section in sections:
            params = params.setdefault(section, {})
        params[last] = _yaml().load(text) if last != "pattern" else text
    except (YAMLError, AttributeError, TypeError) as error:
        raise SerError(
            f"Cannot read --set {change}. Check its name, brackets and quotes."
        ) from error


def _add_missing(own: dict[str, Any], defaults: dict[str, Any]) -> None:
    for key, value in defaults.items():
        present = own.setdefault(key, value)
        if isinstance(present, dict) and isinstance(value, dict) and key not in FREE_MAPPINGS:
            _add_missing(present, value)


def _append(path: Path, lines: list[str]) -> None:
    earlier = path.read_bytes().rstrip() + b"\n" if path.exists() else b""
    path.write_bytes(earlier + "".join(f"{line}\n" for line in lines).encode())


def _identity(folder: Path) -> list[str]:
    """git refuses to commit for a user who has not told it a name yet."""
    known = subprocess.run(["git", "var", "GIT_COMMITTER_IDENT"], cwd=folder, capture_output=True)
    return ["-c", "user.name=ser init", "-c", "user.email=ser@localhost"] * bool(known.returncode)


def _call(folder: Path, *command: str) -> None:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise SerError(f"`{' '.join(command)}` failed in {folder}: {done.stderr.strip()}")


def _read_yaml(path: Path) -> dict[str, Any]:
    try:
        content = _yaml().load(path)
    except YAMLError as error:
        raise SerError(f"{path} is not valid YAML: {error}") from error
    if not isinstance(content, dict):
        raise SerError(f"{path} must hold `name: value` lines.")
    return content


def _write_yaml(path: Path, content: dict[str, Any]) -> None:
    with atomic(path) as scratch:
        _yaml().dump(content, scratch)


def _yaml() -> YAML:
    yaml = YAML()
    yaml.width, yaml.preserve_quotes = 4096, True
    return yaml
