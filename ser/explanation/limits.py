"""What most holds a run's scores back, each from the run's own evidence, with what to do next."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ser.core.text import counted
from ser.evaluation.classes import ClassScores
from ser.evaluation.paired import FEWEST_UNITS, LEVEL
from ser.evaluation.rounding import percent
from ser.explanation.contrast import contrast
from ser.explanation.gaps import Breakdown
from ser.explanation.learning_curve import Curve
from ser.explanation.ranking import Ranking, score_of
from ser.explanation.suspects import CLASS

MOST_LIMITS, FEWEST_CLIPS = 2, 3
LEAST_SHARE = 0.1
"""Of what a score lacks. A smaller cause is not worth a place in the verdict."""

RATERS_SHARE = 0.5
"""A guess, as the noise in averaged or voted labels cannot be read from one rater's score."""


@dataclass(frozen=True)
class Limit:
    title: str
    evidence: str
    advice: str
    section: str
    """The part of the report that shows more."""

    share: float = 0
    """How much of the score's shortfall it accounts for, roughly."""


def find_limits(
    rankings: list[Ranking], disputes: pd.DataFrame, gaps: list[Breakdown], curves: list[Curve]
) -> list[Limit]:
    """First whatever puts the scores in doubt, then the causes that cost them most."""
    costs = []
    for ranking in rankings:
        causes = [*_raters(ranking), *_suspect_labels(ranking, disputes), *_classes(ranking)]
        causes += [*_hard_speaker(ranking), *_speaker_offsets(ranking)]
        causes += [c for own in gaps if own.ranking is ranking for c in _hard_group(own)]
        causes += [c for own in curves if own.target == ranking.target for c in _rising(own)]
        costs += [(c.share * (1 - ranking.score), c) for c in causes if c.share >= LEAST_SHARE]
    one_a_section: dict[str, Limit] = {}
    for _, limit in sorted(costs, key=lambda cost: -cost[0]):
        one_a_section.setdefault(limit.section, limit)
    return [*_doubts(rankings[0]), *one_a_section.values()][:MOST_LIMITS]


def _doubts(ranking: Ranking) -> Iterator[Limit]:
    speakers = len(set(ranking.scores.table["speaker"]) - {""})
    if ranking.lead.flags["speakers_overlap"]:
        yield Limit(
            "Speakers may overlap",
            "A voice may be in both training and test, so these scores may not hold for new ones.",
            "Keep each speaker on one side, as folds.scheme: speaker does."
            if speakers > 1
            else "Give each clip its speaker, with at least two, and set folds.scheme to speaker.",
            "systems",
        )
    elif speakers < FEWEST_UNITS:
        yield Limit(
            "Few speakers",
            f"The scores rest on {counted(speakers, 'held-out speaker')}, too few to say how other "
            "voices will fare or to tell systems apart.",
            f"Test on at least {FEWEST_UNITS} speakers.",
            "systems",
        )


def _raters(ranking: Ranking) -> Iterator[Limit]:
    if not (raters := ranking.agreement) or ranking.score >= 1:
        return
    target, score = ranking.target, ranking.score
    evidence = (
        f"On {target.title}, one rater scores a {target.metric} of {target.show(raters['score'])} "
        f"against the others, and “{ranking.lead.name}” scores {target.show(score)}."
    )
    # Only a model that is about as good as a person is held back by what people dispute.
    if raters["score"] <= (ranking.interval or [score])[-1]:
        yield Limit(
            "The raters disagree",
            f"{evidence} Much of what is left may be the labels' own noise.",
            "More raters a clip, or clearer instructions, may gain more than a better model.",
            "systems",
            share=RATERS_SHARE,
        )
    else:
        yield Limit(
            "The model misses what people hear",
            evidence,
            "Try a speech encoder, or a larger one, in best.groups, and add speakers.",
            "systems",
            share=(raters["score"] - score) / (1 - score),
        )


def _suspect_labels(ranking: Ranking, disputes: pd.DataFrame) -> Iterator[Limit]:
    own = disputes[(disputes["target"] == (ranking.target.rating or CLASS)) & disputes["confident"]]
    suspect = ranking.errors["id"].isin(own["id"]).to_numpy()
    if suspect.sum() >= FEWEST_CLIPS:
        share = ranking.blame[suspect].sum()
        yield Limit(
            "Suspect labels",
            f"The models confidently dispute {counted(suspect.sum(), 'clip')}, which make up "
            f"{share:.0%} of {_loss(ranking)}.",
            "Listen to them, and correct the labels that are wrong.",
            "suspects",
            # Some are the models' own mistakes, and the more so the weaker the models are.
            share=share * max(ranking.score, 0) / 2,
        )


def _classes(ranking: Ranking) -> Iterator[Limit]:
    """The pair that is confused most, and the class that is missed most, beyond an even share."""
    if not isinstance(own := ranking.scores, ClassScores) or own.correct.all():
        return
    names, clips, counts = own.outcomes.classes, own.pooled.clips, own.outcomes.confusion()
    np.fill_diagonal(counts, 0)
    shares = counts / clips.clip(1)[:, None]
    shares /= shares.sum()
    first, second = np.unravel_index((shares + shares.T).argmax(), shares.shape)
    if (mixed := counts[first, second] + counts[second, first]) >= FEWEST_CLIPS:
        share = shares[first, second] + shares[second, first]
        yield Limit(
            f"“{names[first]}” and “{names[second]}” are confused",
            f"{counted(mixed, 'clip')} of these two classes were taken for each other, which is "
            f"{share:.0%} of {_loss(ranking)}.",
            "Add clips of both, or merge them with corpus.classes if you need not tell them apart.",
            "confusion",
            share=share - 2 / len(names) / (len(names) - 1),
        )
    if counts[worst := int(shares.sum(axis=1).argmax())].sum() >= FEWEST_CLIPS:
        yield Limit(
            f"“{names[worst]}” is often missed",
            f"Only {percent(own.pooled.recall[worst])}% of its {counted(clips[worst], 'clip')} "
            f"were found, which is {shares[worst].sum():.0%} of {_loss(ranking)}.",
            "Add clips of it from more speakers, or merge or drop it with corpus.classes.",
            "confusion",
            share=shares[worst].sum() - 1 / np.count_nonzero(clips),
        )


def _hard_speaker(ranking: Ranking) -> Iterator[Limit]:
    errors = ranking.errors
    excess = _excess(ranking).groupby(errors["speaker"]).sum().drop("", errors="ignore")
    if len(excess) < 3:
        return
    own = (errors["speaker"] == (name := excess.idxmax())).to_numpy()
    # The question is about this one speaker, so the clips are the units.
    gap = contrast(errors.assign(unit=errors.index), own)
    if gap and gap.difference > 0 and gap.p_value is not None and gap.p_value * len(excess) < LEVEL:
        yield Limit(
            f"Speaker “{name}” is hard",
            f"That speaker has {own.mean():.0%} of the clips, but {ranking.blame[own].sum():.0%} "
            f"of {_loss(ranking)}.",
            "Listen for what sets those recordings or labels apart, and add similar speakers.",
            "rated-speakers" if ranking.target.rating else "speakers",
            share=excess.max(),
        )


def _speaker_offsets(ranking: Ranking) -> Iterator[Limit]:
    """Ratings that are too high, or too low, for all of a speaker's clips."""
    if isinstance(own := ranking.scores, ClassScores):
        return
    errors = pd.Series(own.predicted - own.true)
    speakers = errors.groupby(ranking.errors["speaker"])
    if 1 < speakers.ngroups < len(errors) and errors.any():
        within = errors - speakers.transform("mean")
        share = 1 - within @ within / (len(errors) - speakers.ngroups) / (errors**2).mean()
        yield Limit(
            f"Voices shift the predicted {own.name}",
            f"{share:.0%} of {_loss(ranking)} is an offset that all of a speaker's clips share.",
            "Add speakers, and trust changes within a speaker more than levels across speakers.",
            "rated-speakers",
            share=share,
        )


def _hard_group(breakdown: Breakdown) -> Iterator[Limit]:
    ranking, target = breakdown.ranking, breakdown.ranking.target
    for group in breakdown.groups:
        if group.gap and group.is_worse:
            size = group.gap.difference
            yield Limit(
                f"Scores are lower where {breakdown.attribute} is “{group.name}”",
                f"There, the {target.metric} for {target.title} is "
                f"{target.show(score_of(group.scores))}. "
                + (
                    f"The mean error is {size:#.3g} larger than elsewhere"
                    if target.rating
                    else f"That is {percent(size)} points lower than elsewhere on the same classes"
                )
                + ", which is more than noise.",
                "Add such clips to training, and check how they were recorded and labelled.",
                "attributes",
                share=_excess(ranking)[group.rows].sum(),
            )


def _rising(curve: Curve) -> Iterator[Limit]:
    if curve.answer == "rising":
        target, (half, whole) = curve.target, curve.sizes[[curve.half, -1]]
        yield Limit(
            "The learning curve is still rising",
            f"Going from {half:,.0f} to {whole:,.0f} training {curve.unit} raised a simple model's "
            f"{target.metric} for {target.title} by {target.show_difference(curve.gain)}.",
            f"Record more {curve.unit}.",
            "learning",
            share=curve.gain / (1 - curve.scores[curve.half]),
        )


def _excess(ranking: Ranking) -> pd.Series:
    """Each clip's blame, less that of an average clip of its class."""
    blame = pd.Series(ranking.blame)
    return blame - blame.groupby(ranking.errors["stratum"]).transform("mean")


def _loss(ranking: Ranking) -> str:
    rating = ranking.target.rating
    return f"the squared error in {rating}" if rating else "the lost UAR"
