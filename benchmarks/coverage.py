"""How often the 95% intervals hold the true score, on simulated speakers.

Run it with `python -m benchmarks.coverage`.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from ser.core.text import markdown_table
from ser.evaluation.intervals import Intervals
from ser.evaluation.metrics import Outcomes
from ser.evaluation.paired import paired_test
from ser.evaluation.rounding import percent

CLASSES = 5
SPEAKER_COUNTS = (2, 3, 6, 10, 24)
RUNS = 1000
POPULATION = 20_000
RIVAL_GAIN, RIVAL_SPREAD = 0.3, 0.4
"""The second system's lead in logits, and its deviation over speakers."""


@dataclass(frozen=True)
class Scene:
    """Speakers whose recalls lie around `accuracy`, with deviations in logits."""

    accuracy: float
    speaker_spread: float
    class_spread: float = 0.5
    takes: int = 10
    uneven: bool = False
    rare: float = 1
    """The share of speakers who have the first class. If it is rare, it is also hard."""

    rare_takes: int = 1

    def draw(self, speakers: int, random: np.random.Generator) -> tuple[np.ndarray, ...]:
        """Each clip's label, the answers of two systems, and its speaker."""
        clips = np.full((speakers, CLASSES), self.takes)
        if self.uneven:
            clips = 1 + random.poisson(clips * random.lognormal(-0.5, 1, (speakers, 1)))
        skill = logit(self.accuracy) + self.speaker_spread * random.normal(size=(speakers, 1))
        skill = skill + self.class_spread * random.normal(size=clips.shape)
        if self.rare < 1:
            has = random.uniform(size=speakers) < self.rare
            has[0] |= not has.any()
            clips[:, 0], skill[:, 0] = has * self.rare_takes, skill[:, 0] - logit(self.accuracy)
        speaker, label = np.divmod(np.repeat(np.arange(clips.size), clips.ravel()), CLASSES)
        lead = random.normal(RIVAL_GAIN, RIVAL_SPREAD, speakers)[speaker]
        wrong = (label + random.integers(1, CLASSES, len(label))) % CLASSES
        luck = random.uniform(size=len(label))
        rivals_luck = np.where(random.uniform(size=len(label)) < 0.7, luck, luck[::-1])
        first = np.where(luck < expit(skill[speaker, label]), label, wrong)
        second = np.where(rivals_luck < expit(skill[speaker, label] + lead), label, wrong)
        return label, first, second, speaker


SCENES = {
    "Speakers alike, UAR 70": Scene(0.7, 0, 0),
    "Speakers differ, UAR 68": Scene(0.7, 0.6),
    "Speakers differ widely, UAR 65": Scene(0.7, 1.2, 0.8),
    "Uneven numbers of clips": Scene(0.75, 0.8, uneven=True),
    "Near the ceiling, UAR 97": Scene(0.98, 0.8),
    "Near the ceiling, a few poor speakers": Scene(0.99, 1.5, takes=30),
    "A hard class, one clip from 40% of speakers": Scene(0.9, 0.6, rare=0.4),
    "A hard class, ten clips from 10% of speakers": Scene(0.9, 0.6, 0.8, rare=0.1, rare_takes=10),
}


def coverage(scene: Scene, speakers: int, runs: int, paired: bool = True) -> dict[str, float]:
    """Of the runs that give a score an interval, the share in which it holds the true score."""
    random = np.random.default_rng(0)
    label, first, second, _ = scene.draw(min(POPULATION, 20 * runs), random)
    true, rival = Outcomes(label, first).pooled(), Outcomes(label, second).pooled()
    held = defaultdict(list)
    for _ in range(runs):
        label, first, second, speaker = scene.draw(speakers, random)
        intervals = Intervals(Outcomes(label, first), speaker)
        found = {
            "UAR": (intervals.uar, true.uar),
            "WAR": (intervals.war, true.war),
            "Macro F1": (intervals.macro_f1, true.macro_f1),
            "Recall": (intervals.recall(0), true.recall[0]),
        }
        if paired:
            test = paired_test(label, first, second, speaker)
            found["Difference"] = (test.interval, rival.uar - true.uar)
        for name, (interval, truth) in found.items():
            if interval:
                held[name].append(interval[0] <= truth <= interval[1])
    return {name: float(np.mean(hits)) for name, hits in held.items()}


def main() -> None:
    rows = []
    for title, scene in SCENES.items():
        found = {count: coverage(scene, count, RUNS) for count in SPEAKER_COUNTS}
        row = {"Scene": title} | {f"UAR, {n}": percent(own["UAR"]) for n, own in found.items()}
        for name in ("WAR", "Macro F1", "Recall", "Difference"):
            row[name] = percent(min(own[name] for own in found.values() if name in own))
        rows.append(row)
    print(markdown_table(rows))


if __name__ == "__main__":
    main()
