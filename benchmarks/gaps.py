"""How often the report calls a gap between groups more than noise, on simulated runs.

`python -m benchmarks.gaps [RUNS]` prints a row for each scene. Speakers always differ, classes
differ in how hard they are, and the groups fare alike unless the scene says otherwise.
"""

import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from ser.core.text import markdown_table
from ser.evaluation.paired import LEVEL
from ser.explanation.contrast import contrast, holm

EASE = np.array([-1, -0.5, 0, 0.5, 1])
"""Of each class, in logits."""


@dataclass(frozen=True)
class Scene:
    groups: tuple[int, ...]
    """The speakers in each. With `within`, every speaker is in every group."""

    within: bool = False
    skill: float = 1
    uneven_classes: bool = False
    rated: bool = False
    gap: float = 0


SCENES = {
    "Between speakers, 5 and 5": Scene((5, 5)),
    "Between speakers, 3 and 15": Scene((3, 15)),
    "Between speakers, 6 groups of 4": Scene((4,) * 6),
    "Between speakers, near the ceiling": Scene((5, 5), skill=3.5),
    "Between speakers, with other classes": Scene((8, 8), uneven_classes=True),
    "Within 10 speakers": Scene((10, 10), within=True),
    "A rating, between 6 and 12 speakers": Scene((6, 12), rated=True),
    "A real gap of 20 points, between 12 and 12": Scene((12, 12), gap=1),
    "A real gap of 20 points, within 10": Scene((10, 10), within=True, gap=1),
}


def simulate(scene: Scene, random: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray]:
    """Errors, as a `Ranking` has them, and each clip's group."""
    group = np.repeat(np.arange(len(scene.groups)), scene.groups)
    speaker = np.arange(len(group)) % (scene.groups[0] if scene.within else len(group))
    skill = random.normal(scene.skill, 0.5, len(group))[speaker] - scene.gap * (group == 0)
    # A speaker also fares a little differently in each group and class.
    logits = skill[:, None] + EASE + random.normal(0, 0.3, (len(group), 1))
    logits += random.normal(0, 0.3, logits.shape)
    takes = random.poisson(8, logits.shape)
    if scene.uneven_classes:
        takes[group == 0] = takes[group == 0] * np.array([2, 1, 1, 0.25, 0])
    row, label = (np.repeat(each.ravel(), takes.ravel()) for each in np.indices(takes.shape))
    miss = expit(-logits[row, label])
    error = abs(random.normal(0, miss)) if scene.rated else 1.0 * (random.random(len(row)) < miss)
    stratum = 0 if scene.rated else label
    return pd.DataFrame({"unit": speaker[row], "stratum": stratum, "error": error}), group[row]


def share_flagged(scene: Scene, runs: int) -> float:
    """The share of runs in which any group's gap is more than noise."""
    random, flagged = np.random.default_rng(0), 0
    tested = range(len(scene.groups) if len(scene.groups) > 2 else 1)
    for _ in range(runs):
        errors, groups = simulate(scene, random)
        gaps = [contrast(errors, groups == group) for group in tested]
        flagged += any(holm([g.p_value for g in gaps if g and g.p_value is not None]) <= LEVEL)
    return flagged / runs


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 1000
    shares = {name: share_flagged(scene, runs) for name, scene in SCENES.items()}
    print(markdown_table([{"Scene": n, "Flagged": f"{s:.1%}"} for n, s in shares.items()]))
