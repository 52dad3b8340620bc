"""The report's box plots, curves and scatter plots."""

from pathlib import Path

import numpy as np
import pandas as pd

from ser.core import layout
from ser.core.tables import count_rows, read_table, rows_by_id
from ser.evaluation.classes import ClassScores
from ser.evaluation.rounding import fraction
from ser.evaluation.scoring import SystemScores
from ser.explanation.learning_curve import Curve
from ser.report.canvas import Axis, Chart

MOST_FOLD_DOTS = 50
MOST_EPOCHS = 300
MOST_POINTS = 2000
COLOURS = 10

DOT = "m-2.4 0a2.4 2.4 0 1 0 4.8 0a2.4 2.4 0 1 0-4.8 0"
SQUARE = "m-2.2-2.2h4.4v4.4h-4.4z"
TRIANGLE = "m0-3l3 5.4h-6z"
MARKERS = [(f"dots c{n}", shape) for shape in (DOT, SQUARE, TRIANGLE) for n in range(COLOURS)]


def fold_boxes(systems: list[SystemScores], score: str) -> Chart:
    folds = {s.name: 100 * getattr(s.classes.by_fold, score) for s in systems if s.classes}
    return boxes(f"{score.upper()} of each fold", "%", folds, least_step=1)


def boxes(title: str, unit: str, folds: dict[str, np.ndarray], least_step: float) -> Chart:
    names = Axis("", -0.5, len(folds) - 0.5, dict(enumerate(folds)))
    chart = Chart(title, names, Axis.around(unit, np.concatenate([*folds.values()]), least_step))
    for place, values in enumerate(folds.values()):
        _draw_box(chart, place, values)
    return chart


def _draw_box(chart: Chart, place: int, values: np.ndarray) -> None:
    least, lower, median, upper, most = np.percentile(values, [0, 25, 50, 75, 100])
    left, right, colour = place - 0.25, place + 0.25, f"c{place % COLOURS}"
    chart.line(f"thin {colour}", [place, place], [least, lower])
    chart.line(f"thin {colour}", [place, place], [upper, most])
    chart.line(
        f"box {colour}", [left, right, right, left, left], [lower, lower, upper, upper, lower]
    )
    chart.line(f"line {colour}", [left, right], [median, median])
    if len(values) <= MOST_FOLD_DOTS:
        spread = np.linspace(left, right, len(values) + 2)[1:-1]
        chart.scatter(f"dots {colour}", DOT, spread, values)


def reliability(system: str, scores: ClassScores) -> Chart:
    bins = scores.reliability
    x, y = Axis.around("mean confidence, %", [0, 100]), Axis.around("accuracy, %", [0, 100])
    chart = Chart(f"{system}: ECE {fraction(bins.error)}", x, y)
    chart.line("guide", [0, 100], [0, 100])
    chart.line("line c0", 100 * bins.confidence, 100 * bins.accuracy)
    chart.scatter("dots c0", DOT, 100 * bins.confidence, 100 * bins.accuracy)
    return chart


def curve(stage: str, losses: pd.DataFrame) -> Chart:
    spread = losses.groupby("epoch")["loss"].agg(["min", "mean", "max"])
    shown = np.linspace(0, len(spread) - 1, min(len(spread), MOST_EPOCHS))
    spread = spread.iloc[shown.round().astype(int)]
    epochs, (least, mean, most) = spread.index.to_numpy(), spread.to_numpy().T
    x, y = Axis.around("epoch", epochs, least_step=1), Axis.around("loss", [0, *least, *most])
    chart = Chart(stage, x, y)
    chart.line("band c0", [*epochs, *epochs[::-1]], [*least, *most[::-1]])
    chart.line("line c0", epochs, mean)
    chart.scatter("dots c0", DOT, epochs[-1:], mean[-1:])
    return chart


def learning_curve(own: Curve) -> Chart:
    scale = 1 if own.target.rating else 100
    scores, reaches = scale * own.scores, scale * np.nan_to_num(own.reaches)
    low, high = (scores - reaches).clip(min(0, *scores)), (scores + reaches).clip(max=scale)
    x = Axis.around(f"training {own.unit}", [0, *own.sizes], least_step=1)
    y = Axis.around("CCC" if own.target.rating else "UAR, %", [*low, *high], scale / 100)
    chart = Chart(own.target.rating or "Classes", x, y)
    chart.line("band c0", [*own.sizes, *own.sizes[::-1]], [*low, *high[::-1]])
    chart.line("line c0", own.sizes, scores)
    chart.scatter("dots c0", DOT, own.sizes, scores)
    return chart


def fusion_view(data: Path, manifest: pd.DataFrame, classes: list[str]) -> dict | None:
    path = data / layout.FUSION_VIEW
    if not path.exists() or not count_rows(path):
        return None
    view, record = read_table(path)
    # The view holds only some of the clips, but must hold no others and none twice.
    rows_by_id(view["id"], manifest["id"][manifest["id"].isin(view["id"])], path)
    points = manifest.loc[manifest["label"].isin(classes), ["id", "label"]].merge(view.dropna())
    if points.empty:
        return None
    if len(points) > MOST_POINTS:
        points = points.sample(MOST_POINTS, random_state=0)
    charts = [_scatter(points, moment, classes) for moment in ("before", "after")]
    return {"charts": charts, "caption": record["caption"], "shown": len(points)}


def _scatter(points: pd.DataFrame, moment: str, classes: list[str]) -> Chart:
    x, y = points[f"{moment}_x"], points[f"{moment}_y"]
    chart = Chart(f"{moment.capitalize()} fusion", _unitless(x), _unitless(y))
    for label, (style, shape) in zip(classes, MARKERS, strict=False):
        chosen = points["label"] == label
        chart.scatter(style, shape, x[chosen], y[chosen])
    return chart


def _unitless(values: pd.Series) -> Axis:
    margin = 0.04 * (values.max() - values.min()) or 1
    return Axis("", values.min() - margin, values.max() + margin, {})
