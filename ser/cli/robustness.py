from pathlib import Path
from typing import Annotated

from typer import Option

from ser.core import layout


def robustness(
    system: str = "best",
    only: Annotated[list[str] | None, Option(help="Only conditions with this word.")] = None,
    out: Path = layout.METRICS / "robustness.md",
) -> None:
    """Score the held-out clips under other recording conditions."""
    from ser.experiments.robustness import robustness

    print(robustness(layout.DATA, system, out, only or []))
