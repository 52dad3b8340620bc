"""Labels to listen to again: those that held-out models dispute most."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import softmax, stdtrit

from ser.core.files import write_text
from ser.core.text import counted, spreadsheet_text
from ser.evaluation.classes import ClassScores
from ser.evaluation.ratings import RatingScores
from ser.evaluation.scoring import Scores, SystemScores
from ser.explanation.ranking import score_of

CONFIDENT_ODDS = 20
LEAST_SHARE = 0.1
"""Of the corpus, so that the file has a tail to look through even where little is disputed."""

LEAST_PROBABILITY, LEAST_SHORTFALL = 1e-6, 0.01
FREEDOM = 5
"""A rating's error is taken for Student's t. A normal one would make every slip look impossible."""

CLASS = "class"
COLUMNS = [
    *("rank", "id", "path", "start", "end", "channel", "speaker"),
    *("target", "label", "suggested", "odds", "verdict", "evidence"),
]


def dispute(systems: list[SystemScores], clips: pd.DataFrame) -> pd.DataFrame:
    """A row for each held-out clip's class and for each of its ratings, most suspect first.

    `log_odds` says how much likelier the systems find the `suggested` value than the `label`.
    """
    parts: list[dict[str, Scores]] = [{system.name: system for system in systems}]
    parts.append({system.name: system.dev for system in systems if system.dev})
    found = []
    for part in parts:
        if classes := {name: own.classes for name, own in part.items() if own.classes}:
            found.append(_of_classes(classes, clips))
        for rating in dict.fromkeys(name for own in part.values() for name in own.ratings):
            rated = {
                name: own.ratings[rating] for name, own in part.items() if rating in own.ratings
            }
            found.append(_of_rating(rated))
    table = pd.concat(found)
    table["confident"] = table["log_odds"] >= math.log(CONFIDENT_ODDS)
    # One rating in ten lies outside its interval anyway, and those would bury the classes.
    table["disputed_class"] = table["disputed"] & (table["target"] == CLASS)
    order = ["confident", "disputed_class", "disputed", "log_odds"]
    return table.sort_values(order, ascending=False).drop(columns="disputed_class")


def rank_suspects(disputes: pd.DataFrame, clips: pd.DataFrame) -> pd.DataFrame:
    """A row for each clip that is disputed or in the top tenth, with its most suspect target."""
    again = disputes["id"].duplicated()
    others = disputes[again & disputes["disputed"]]
    evidence = dict(disputes.loc[~again, ["id", "evidence"]].to_numpy())
    for clip, target, more in others[["id", "target", "evidence"]].to_numpy():
        evidence[clip] += f" Also disputed: {target}. {more}"
    places = clips.filter(["id", "path", "start", "end", "channel", "speaker"])
    table = disputes[~again].assign(evidence=[*evidence.values()]).merge(places)
    kept = table["disputed"] | table["id"].isin(others["id"])
    table = table[kept | (table.index < math.ceil(LEAST_SHARE * len(clips)))]
    return table.assign(rank=np.arange(len(table)) + 1)


def write_suspects(suspects: pd.DataFrame, path: Path) -> None:
    table = suspects.assign(
        odds=np.exp(suspects["log_odds"].clip(upper=math.log(1e6))).round(2),
        verdict=np.select(
            [suspects["confident"], suspects["disputed"]], ["confident", "disputed"], "accepted"
        ),
    ).filter(COLUMNS)
    table = table.map(lambda cell: spreadsheet_text(cell) if isinstance(cell, str) else cell)
    # Without a byte order mark, Excel reads UTF-8 in the system's own encoding.
    write_text(path, "\ufeff" + table.to_csv(index=False, lineterminator="\r\n"))


def _weights(systems: dict[str, ClassScores] | dict[str, RatingScores]) -> np.ndarray:
    """A system that errs twice as much has a quarter of the say."""
    weights = np.array([max(1 - score_of(own), LEAST_SHORTFALL) ** -2 for own in systems.values()])
    return weights / weights.sum()


def _of_classes(systems: dict[str, ClassScores], clips: pd.DataFrame) -> pd.DataFrame:
    table = next(iter(systems.values())).table
    columns = sorted({c for own in systems.values() for c in own.table if str(c).startswith("p_")})
    logs = sum(
        weight * np.log(own.table.reindex(columns=columns, fill_value=0).clip(LEAST_PROBABILITY))
        for weight, own in zip(_weights(systems), systems.values(), strict=True)
    )
    classes = pd.Index([column.removeprefix("p_") for column in columns])
    rows, given = np.arange(len(table)), classes.get_indexer(table["label"])
    pooled = softmax(np.asarray(logs), axis=1)
    of_label = pooled[rows, given]
    pooled[rows, given] = 0
    suggested, of_suggested = classes[pooled.argmax(axis=1)], pooled.max(axis=1)
    votes = sum(own.table["predicted"] == suggested for own in systems.values())
    evidence = [
        f"The probability is {ours:.1%} for {name}, and {theirs:.1%} for {label}. "
        f"{count} of {counted(len(systems), 'system')} chose {name}."
        for name, ours, label, theirs, count in zip(
            suggested, of_suggested, table["label"], of_label, np.asarray(votes), strict=True
        )
    ]
    found = table[["id", "label"]].astype(object)
    found = found.assign(
        target=CLASS,
        suggested=suggested.astype(object),
        log_odds=np.log(of_suggested.clip(LEAST_PROBABILITY**2) / of_label),
        disputed=of_suggested > of_label,
        evidence=evidence,
    )
    # A model that never learnt a class would dispute all its clips.
    return found[(given >= 0) & _learnt(table, clips)].astype({"id": str})


def _learnt(table: pd.DataFrame, clips: pd.DataFrame) -> np.ndarray:
    """Whether each clip's class was in its fold's training part."""
    return np.asarray(table["label"].map(clips.groupby("label")["fold"].nunique()) > 1)


def _of_rating(systems: dict[str, RatingScores]) -> pd.DataFrame:
    first, weights = next(iter(systems.values())), _weights(systems)
    predicted, low, high = np.average(
        [[own.predicted, own.low, own.high] for own in systems.values()], axis=0, weights=weights
    )
    # The wider side, as the other may be cut off by the end of the scale.
    margin = np.maximum(high - predicted, predicted - low).clip(1e-9)
    t = (first.true - predicted) / margin * stdtrit(FREEDOM, 0.95)
    digits = max(0, 2 - math.floor(math.log10(np.ptp(first.true) or 1)))
    # Disputes go by the rounded values too, as a mean of fives can fall just short of 5.
    true, suggested, low, high = (
        np.round(each, digits) + 0.0 for each in (first.true, predicted, low, high)
    )
    return pd.DataFrame(
        {
            "id": first.table["id"].to_numpy(),
            "target": first.name,
            "label": true.astype(object),
            "suggested": suggested.astype(object),
            "log_odds": (FREEDOM + 1) / 2 * np.log1p(t**2 / FREEDOM),
            "disputed": (true < low) | (true > high),
            "evidence": [
                f"It is rated {given:g}, where the 90% interval is {least:g} to {most:g}."
                for given, least, most in zip(true, low, high, strict=True)
            ],
        }
    )
