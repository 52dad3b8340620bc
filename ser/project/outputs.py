"""The pipeline's outputs, which DVC deletes before each rerun, and whose files lie in them."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from ser.core import layout
from ser.core.layout import DATA, SWITCHED_OFF
from ser.errors import SerError, listed
from ser.project.pipeline import body, output_entries, own_stages, path_of

BUNDLE_INDEX = "bundle.json"
# What ser writes in each output that is a folder.
CONTENTS = {
    DATA / layout.FINGERPRINTS: ["*.txt", "groups/*.txt"],
    DATA / layout.COPIES: [SWITCHED_OFF, "*/[0-9]*.parquet"],
    DATA / layout.VOICES: [SWITCHED_OFF, "[0-9]*.parquet"],
    DATA / layout.UNLABELLED: [SWITCHED_OFF, "*.parquet"],
    DATA / layout.CHECKPOINTS / "*": [SWITCHED_OFF, "all.safetensors", "fold-*.safetensors"],
    DATA / layout.MODEL: [
        *(
            BUNDLE_INDEX,
            "model.safetensors",
            "probes.safetensors",
            "training_clips.safetensors",
            "README.md",
            "weights/**",
        )
    ],
}
# File managers leave these wherever they look.
LITTER = re.compile(r"\.DS_Store|Thumbs\.db|desktop\.ini|\._.*")
SCRATCH = re.compile(r"\.partial-.+~\w+")
"""A killed fit leaves such a folder beside the table that it read."""
VARIABLE = re.compile(r"\$\{\w+\}")


@dataclass(frozen=True)
class Output:
    """`path` may hold the `${item}` or `${key}` of a `foreach` stage."""

    path: str
    cached: bool
    deleted: bool

    @property
    def pattern(self) -> str:
        return VARIABLE.sub("*", self.path)

    @property
    def contents(self) -> list[str]:
        return next(
            (names for p, names in CONTENTS.items() if fnmatchcase(self.path, p.as_posix())), []
        )

    def places(self, project: Path, items: Sequence[str]) -> set[Path]:
        start, *rest = VARIABLE.split(self.path)
        return {project / item.join([start, *rest]) for item in items}


def outputs_of(pipeline: Mapping[str, Any]) -> list[Output]:
    """Those of ser's own stages."""
    outputs = []
    for stage in map(body, own_stages(pipeline).values()):
        for entry in output_entries(stage):
            options = entry[path_of(entry)] if isinstance(entry, dict) else {}
            kept = stage.get("frozen") or options.get("persist")
            outputs.append(Output(path_of(entry), options.get("cache", True), not kept))
    return outputs


def refuse_existing(project: Path, pipeline: Mapping[str, Any], items: Sequence[str]) -> None:
    """For a new project, in which ser has written nothing yet."""
    places = [place for output in outputs_of(pipeline) for place in output.places(project, items)]
    found = [file for place in places for file in _files(place)]
    _refuse(project, found, "Move them, or make the project in another folder.")


def refuse_foreign_files(project: Path, pipeline: Mapping[str, Any], items: Sequence[str]) -> None:
    """`items` are those of the `foreach` stages."""
    outputs = [output for output in outputs_of(pipeline) if output.deleted]
    found = [
        file
        for output in outputs
        for place in output.places(project, items)
        for file in _files(place)
        if not _is_ours(file, place, output.contents)
    ]
    _refuse(project, found, "Move them elsewhere, and run again.")


def git_rules(pipeline: Mapping[str, Any]) -> list[str]:
    """DVC ignores its outputs too, but takes its rules back when a run fails."""
    return [f"/{output.pattern}" for output in outputs_of(pipeline) if output.cached]


def dvc_rules(pipeline: Mapping[str, Any]) -> list[str]:
    """Hide from DVC whatever else lies in an output: `dvc exp run` would delete it unasked."""
    rules = []
    for output in outputs_of(pipeline):
        if output.contents:
            rules.append(f"/{output.path}/*")
        for name in output.contents:
            folder, _, rest = name.partition("/")
            if rest:
                rules += [f"!/{output.path}/{folder}/", f"/{output.path}/{folder}/*"]
            rules.append(f"!/{output.path}/{name}")
    return rules


def _files(path: Path) -> Iterator[Path]:
    if path.is_file():
        yield path
    for folder, inner, names in os.walk(path):
        inner[:] = [name for name in inner if not SCRATCH.fullmatch(name)]
        links = [name for name in inner if Path(folder, name).is_symlink()]
        yield from (Path(folder, name) for name in names + links if not LITTER.fullmatch(name))


def _is_ours(file: Path, output: Path, contents: list[str]) -> bool:
    name = file.relative_to(output).as_posix()
    if (contents or file != output) and not any(fnmatchcase(name, p) for p in contents):
        return False
    if BUNDLE_INDEX in contents:
        return _is_in_bundle(name, output / BUNDLE_INDEX)
    return file.suffix != ".parquet" or _is_our_table(file)


def _is_in_bundle(name: str, index: Path) -> bool:
    """The index lists every file but itself and the model card."""
    if not index.is_file():
        return False
    return name in (index.name, "README.md") or f'"{name}"'.encode() in index.read_bytes()


def _is_our_table(file: Path) -> bool:
    """A rerun may also replace a table that is empty or cut off."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        return b"ser" in (pq.read_metadata(file).metadata or {})
    except FileNotFoundError:  # A link into a DVC cache that is gone.
        return True
    except (OSError, pa.ArrowException):
        with file.open("rb") as stream:
            return stream.read(4) in (b"", b"PAR1")


def _refuse(project: Path, files: list[Path], fix: str) -> None:
    if files:
        names = sorted(file.relative_to(project).as_posix() for file in files)
        raise SerError(
            f"{project.resolve()} has files that ser did not write, where the pipeline puts its "
            f"outputs. DVC would delete them. {fix}{listed(names, 10)}"
        )
