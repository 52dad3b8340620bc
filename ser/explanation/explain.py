"""All the explanations of one run."""

import json
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

from ser.core import layout
from ser.evaluation.scoring import SystemScores
from ser.explanation.acoustics import find_cues
from ser.explanation.gaps import break_down
from ser.explanation.learning_curve import learning_curves
from ser.explanation.limits import find_limits
from ser.explanation.ranking import rank_systems
from ser.explanation.suspects import dispute, rank_suspects

EGEMAPS = "egemaps"


class Explanation:
    def __init__(
        self, data: Path, systems: list[SystemScores], clips: pd.DataFrame, classes: list[str]
    ) -> None:
        """Cues are sought for these `classes` alone."""
        self.rankings = rank_systems(systems)
        self.gaps = break_down(self.rankings, clips)
        disputes = dispute(systems, clips)
        self.suspects = rank_suspects(disputes, clips)

        targets = [ranking.target for ranking in self.rankings]
        ratings = [target.rating for target in targets if target.rating]
        listed = {
            name: data / layout.features(name)
            for name in json.loads((data / layout.GATHERED).read_bytes())
        }
        clean = {
            path.parent.name: path for path in sorted(data.glob(f"{layout.COPIES}/*/0.parquet"))
        }
        tables = clean or listed  # Only `best` has copies.
        self.curve_groups, egemaps = list(tables), listed.get(EGEMAPS)
        with threadpool_limits(1):  # So that the number of cores moves no digit.
            self.cues = find_cues(egemaps, clips, classes, ratings) if egemaps else None
            self.curves = learning_curves([*tables.values()], clips, targets) if tables else []
        self.limits = find_limits(self.rankings, disputes, self.gaps, self.curves)
