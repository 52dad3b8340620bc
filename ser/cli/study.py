from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from ser.cli.options import Changes
from ser.core import layout


def study(
    name: Annotated[Literal["fusion", "scbamm", "best"], Argument(case_sensitive=False)],
    changes: Changes = None,
    seeds: Annotated[int, Option(min=1, help="Average over this many seeds.")] = 1,
    only: Annotated[list[str] | None, Option(help="Run just the row with this title.")] = None,
    out: Annotated[Path | None, Option(help="[default: metrics/study-NAME.md]")] = None,
) -> None:
    """Run a paper's comparisons as DVC experiments, and write their tables."""
    from ser.experiments.study import run_study

    out = out or layout.METRICS / f"study-{name}.md"
    print(run_study(name, changes or [], seeds, only or [], out))
