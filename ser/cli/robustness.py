from pathlib import Path

from ser.core import layout


def robustness(system: str = "best", out: Path = layout.METRICS / "robustness.md") -> None:
    """Score the held-out clips under other recording conditions."""
    from ser.experiments.robustness import robustness

    print(robustness(layout.DATA, system, out))
