"""Rewrite what follows from the source: the stages' code in dvc.yaml, and .dvcignore's rules."""

import re
import textwrap

from ser.code import ROOT, source_files
from ser.files import write_text
from ser.project.documents import read_document
from ser.project.outputs import dvc_rules
from ser.project.pipeline import FINGERPRINTS, SOURCE_FOLDERS
from ser.project.repository import write_block

DEPS = re.compile(
    r"\n  (?P<name>\w+):\n(?:    .*\n)*?    +cmd: python -m stages\..*\n(?:    .*\n)*?"
    r"(?P<list>(?P<indent> +)deps: \[(?P<paths>[^\]]*)\])"
)


def code_of(stage: str) -> list[str]:
    """The stage's files, with a folder standing for all that it holds."""
    files = source_files(f"stages.{stage}")
    own = []
    if stage == "extract":
        own = ["ser/features/${item}.py"]
        for group in read_document(ROOT / "params.yaml")["features"].keys() - {"groups"}:
            files |= source_files(f"ser.features.{group}") - {ROOT / f"ser/features/{group}.py"}
    elif stage == "report":
        own = ["ser/report/templates"]
    elif ROOT / "ser/features/registry.py" in files:  # It imports any group by name.
        files |= source_files(*(f"ser.features.{p.stem}" for p in ROOT.glob("ser/features/*.py")))
    folders = {path.parent for path in files} - {ROOT / "ser", ROOT / "stages"}
    for folder in folders:
        if (inside := set(folder.glob("*.py"))) <= files:
            files = files - inside | {folder}
    names = sorted(path.relative_to(ROOT).as_posix() for path in files)
    own = [name for name in own if name.rpartition("/")[0] not in names]
    return sorted(names, key=lambda name: not name.startswith("stages/")) + own


def fingerprints_of(stage: str) -> list[str]:
    names = {"installed": [], "extract": ["extract", "groups/${item}"]}.get(stage, [stage])
    return [f"{FINGERPRINTS}/{name}.txt" for name in names]


def with_deps(pipeline: str) -> str:
    return DEPS.sub(_rewritten, pipeline)


def _rewritten(stage: re.Match[str]) -> str:
    paths = [path.strip().strip("'") for path in stage["paths"].split(",")]
    data = [path for path in paths if path and not path.startswith((*SOURCE_FOLDERS, FINGERPRINTS))]
    paths = [*data, *fingerprints_of(stage["name"]), *code_of(stage["name"])]
    lines = textwrap.fill(
        f"deps: [{', '.join(repr(path) if '$' in path else path for path in paths)}]",
        width=100,
        initial_indent=stage["indent"],
        subsequent_indent=stage["indent"] + "  ",
        break_long_words=False,
        break_on_hyphens=False,
    )
    return stage[0].removesuffix(stage["list"]) + lines


def main() -> None:
    write_text(ROOT / "dvc.yaml", with_deps((ROOT / "dvc.yaml").read_text(encoding="utf-8")))
    write_block(ROOT / ".dvcignore", dvc_rules(read_document(ROOT / "dvc.yaml")))


if __name__ == "__main__":
    main()
