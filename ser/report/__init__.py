"""One self-contained HTML page about a run."""

from collections.abc import Sequence
from pathlib import Path


def write_report(data: Path, systems: Sequence[str], path: Path) -> None:
    from ser.core.files import write_text
    from ser.report.page import render

    write_text(path, render(data, systems))
