"""The report's tables and charts of ratings."""

import numpy as np

from ser.evaluation.ratings import FEWEST_CLIPS, RatingScores
from ser.evaluation.rounding import fraction
from ser.explanation.ranking import Ranking
from ser.report import charts
from ser.report.canvas import Axis, Chart
from ser.report.scores import hardest_and_easiest


def true_against_predicted(ranking: Ranking) -> Chart:
    own, name = _scores(ranking), ranking.target.rating
    # Clips are in order of their hash, so the first are a fair sample.
    true, predicted = own.true[: charts.MOST_POINTS], own.predicted[: charts.MOST_POINTS]
    both = np.r_[true, predicted]
    x, y = Axis.around(f"rated {name}", both), Axis.around("predicted", both)
    chart = Chart(f"{name}, by {ranking.lead.name}: CCC {fraction(ranking.score)}", x, y)
    chart.scatter("dots faint c0", charts.DOT, true, predicted)
    chart.line("guide", [x.low, x.high], [x.low, x.high])
    return chart


def fold_boxes(ranking: Ranking) -> Chart | None:
    """None if no fold has enough rated clips for a correlation."""
    name, folds = ranking.target.rating, {}
    for system in sorted(ranking.systems, key=lambda system: system.name):
        sums = system.ratings[name].by(system.ratings[name].table["fold"])[1]
        folds[system.name] = sums.ccc[sums.clips >= FEWEST_CLIPS]
    if not all(map(len, folds.values())):
        return None
    return charts.boxes(f"CCC of {name} in each fold", "CCC", folds, least_step=0.01)


def speakers(rankings: list[Ranking]) -> dict:
    """Each speaker's scores on each rating, under its best system. The hardest comes first."""
    scores = [_by_speaker(_scores(ranking)) for ranking in rankings]
    names = sorted({name for own in scores for name in own} - {""})
    hardness = [np.mean([own[name]["relative"] for own in scores if name in own]) for name in names]
    ranked = [names[row] for row in np.argsort(np.negative(hardness), kind="stable")]
    rows = [(name, [own.get(name) for own in scores]) for name in hardest_and_easiest(ranked)]
    return {"count": len(names), "rows": rows}


def _by_speaker(own: RatingScores) -> dict[str, dict]:
    names, sums = own.by(own.table["speaker"])
    offsets = own.table.assign(offset=own.predicted - own.true).groupby("speaker")["offset"].mean()
    return {
        name: {
            "clips": int(clips),
            "ccc": ccc if clips >= FEWEST_CLIPS else None,
            "mae": mae,
            "offset": offsets[name],
            "relative": mae / (own.pooled.mae or 1),
        }
        for name, clips, ccc, mae in zip(names, sums.clips, sums.ccc, sums.mae, strict=True)
    }


def _scores(ranking: Ranking) -> RatingScores:
    return ranking.lead.ratings[ranking.target.rating]
