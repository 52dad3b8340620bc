"""Rewrite what follows from the source: the fingerprints in dvc.yaml, and .dvcignore's rules."""

import re
import textwrap

from ser.core.code import ROOT
from ser.core.files import write_text
from ser.project.documents import read_document
from ser.project.outputs import dvc_rules
from ser.project.pipeline import FINGERPRINTS, is_source
from ser.project.repository import write_block

DEPS = re.compile(
    r"\n  (?P<name>\w+):\n(?:    .*\n)*?    +cmd: python -m \$\{stages\}\..*\n(?:    .*\n)*?"
    r"(?P<list>(?P<indent> +)deps: \[(?P<paths>[^\]]*)\])"
)


def fingerprints_of(stage: str) -> list[str]:
    names = ["extract", "groups/${item}"] if stage == "extract" else [stage]
    return [f"{FINGERPRINTS}/{name}.txt" for name in names]


def with_deps(pipeline: str) -> str:
    return DEPS.sub(_rewritten, pipeline)


def _rewritten(stage: re.Match[str]) -> str:
    if stage["name"] == "installed":
        return stage[0]
    paths = [path.strip().strip("'") for path in stage["paths"].split(",")]
    data = [path for path in paths if path and not (is_source(path) or FINGERPRINTS in path)]
    paths = [*data, *fingerprints_of(stage["name"])]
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
