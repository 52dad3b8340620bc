"""Rewrite what follows from the source: the stages' code in dvc.yaml, and .dvcignore's rules."""

import re
import textwrap

from ser.core.code import ROOT
from ser.core.files import write_text
from ser.project.documents import read_document
from ser.project.fingerprints import REGISTRIES, stage_files
from ser.project.outputs import dvc_rules
from ser.project.pipeline import FINGERPRINTS, SOURCE_FOLDERS
from ser.project.repository import write_block

DEPS = re.compile(
    r"\n  (?P<name>\w+):\n(?:    .*\n)*?    +cmd: python -m \$\{stages\}\..*\n(?:    .*\n)*?"
    r"(?P<list>(?P<indent> +)deps: \[(?P<paths>[^\]]*)\])"
)
SHARED = ["stages/__init__.py", "ser/__init__.py", "ser/errors.py", "ser/compute", "ser/core"]
"""Every stage runs these. `installed` lists them for all, and its fingerprints pass them on."""


def code_of(stage: str) -> list[str]:
    """The stage's command, and each package or system that it runs any of."""
    if stage == "installed":
        return SHARED
    files = stage_files("stages", stage, {registry: registry.built_in() for registry in REGISTRIES})
    parts = [file.relative_to(ROOT).parts for file in files]
    names = {"/".join(own[: 3 if own[1] == "systems" else 2]) for own in parts} - set(SHARED)
    return sorted(names, key=lambda name: (not name.startswith("stages/"), name))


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


def ignore_rules() -> list[str]:
    """One set serves all the folders of checkpoints, so that a new system needs no more."""
    rules = dvc_rules(read_document(ROOT / "dvc.yaml"))
    return list(dict.fromkeys(re.sub(r"(?<=/checkpoints/)\w+", "*", rule) for rule in rules))


def main() -> None:
    write_text(ROOT / "dvc.yaml", with_deps((ROOT / "dvc.yaml").read_text(encoding="utf-8")))
    write_block(ROOT / ".dvcignore", ignore_rules())


if __name__ == "__main__":
    main()
