"""Fingerprints of what DVC cannot see: the installed code, its libraries and the weights."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ser.bundle.locate import bundle_folder
from ser.bundle.settings import start_name
from ser.bundle.storage import INDEX
from ser.core.code import ROOT, digest_files, libraries_of, source_files
from ser.core.files import file_digest, write_text
from ser.core.libraries import main_versions
from ser.core.params import Params
from ser.core.registry import Registry
from ser.corpora.registry import CORPORA
from ser.corpora.settings import CorpusSettings
from ser.errors import SerError
from ser.extraction.plan import groups_by_stage
from ser.features.base import FeatureGroup
from ser.features.digests import weights_digest
from ser.features.registry import GROUPS, name_of
from ser.systems import SYSTEMS

Components = Mapping[Registry[Any], Iterable[str]]
REGISTRIES: dict[Registry[Any], Path] = {
    CORPORA: ROOT / "ser/corpora/registry.py",
    GROUPS: ROOT / "ser/features/registry.py",
    SYSTEMS: ROOT / "ser/systems/__init__.py",
}
REPORT = ROOT / "ser" / "report"


def stage_names(package: str) -> list[str]:
    modules = {path.stem for path in (ROOT / package).glob("[a-z]*.py")} - {"installed", "train"}
    return [*sorted(modules), *_systems_by_stage()]


def stage_files(package: str, stage: str, used: Components) -> set[Path]:
    """All that a stage imports, with those of `used` that it can look up by name."""
    system = _systems_by_stage().get(stage)
    files = source_files(f"{package}.{'train' if system else stage}")
    for registry, names in {**used, **({SYSTEMS: [system]} if system else {})}.items():
        if REGISTRIES[registry] in files:
            files |= source_files(*map(registry.module, names))
    return files | (set(REPORT.glob("templates/[!.]*")) if REPORT / "page.py" in files else set())


def write_fingerprints(package: str, params: Params, out: Path) -> None:
    """Write `<stage>.txt` for each stage, and `groups/<group>.txt` for `extract`."""
    corpus, groups_of = params.get("corpus", CorpusSettings), groups_by_stage(params)
    # A key of `corpus.more` may be the name of its corpus.
    corpora = {corpus.name, *(source.name for source in corpus.more.values())}
    corpora |= corpus.more.keys() & CORPORA.names() if corpus.more else set()
    groups_of["check"] = [group for groups in groups_of.values() for group in groups]
    start = start_name(params)
    groups_of["start"] = groups_of["extract_copies"] if start else []
    weights = {group: _weights(group) for group in groups_of["check"]}

    def write(name: str, files: set[Path], groups: list[FeatureGroup]) -> None:
        lines = [f"code {digest_files(files)}", *libraries_of(files)]
        lines += [f"weights {name_of(group)} {each}" for group in groups for each in weights[group]]
        if name == "start" and start and (index := bundle_folder(start) / INDEX).is_file():
            lines.append(f"bundle {file_digest(index)}")  # It holds the digest of each file.
        if name == "report":
            lines += [f"lists {library} {version}" for library, version in main_versions()]
        write_text(out / f"{name}.txt", "".join(f"{line}\n" for line in lines))

    for earlier in out.glob("groups/*.txt"):
        if earlier.read_bytes().startswith(b"code "):  # Else it is not ser's.
            earlier.unlink()
    for group in groups_of.pop("extract"):
        write(f"groups/{name_of(group)}", source_files(GROUPS.module(name_of(group))), [group])
    for stage in stage_names(package):
        groups = groups_of.get(stage, [])
        used: Components = {
            CORPORA: corpora,
            GROUPS: map(name_of, groups),
            SYSTEMS: params.running(),
        }
        write(stage, stage_files(package, stage, used), groups)


def _systems_by_stage() -> dict[str, str]:
    return {stage: name for name in SYSTEMS.built_in() for stage in SYSTEMS[name].stages}


def _weights(group: FeatureGroup) -> list[str]:
    """Digests, found without loading the network where that can be avoided."""
    try:
        if digests := group.weights_digests():
            return digests
        if group.weights_field and not group.field_on_disk():
            return [str(group.record()["weights"])]
    except SerError:  # `check` says why, and stages that need no weights can still run.
        return ["missing"]
    return [weights_digest(file) for file in _files_named(vars(group).values())]


def _files_named(options: Iterable[object]) -> list[Path]:
    paths = [Path(value).expanduser() for value in options if value and isinstance(value, str)]
    files = [file for path in paths for file in (path, *sorted(path.rglob("[!.]*")))]
    return [file for file in files if file.is_file()]
