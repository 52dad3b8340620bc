"""Scores on each corpus that a fold left out whole, among the classes that training had too."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ser.evaluation.classes import among
from ser.evaluation.metrics import uar
from ser.evaluation.rounding import percent


def left_out_corpora(predictions: pd.DataFrame, manifest: pd.DataFrame) -> Iterator[dict[str, str]]:
    """A table's rows."""
    clips = manifest[["id", "corpus", "label"]].merge(predictions.drop(columns="label"), how="left")
    for corpus, own in clips.dropna(subset="fold").groupby("corpus"):
        trained = clips["label"][clips["fold"] != own["fold"].iloc[0]]
        if len(shared := sorted(set(own["label"]) & set(trained) - {""})) < 2:
            continue
        own = own[own["label"].isin(shared)]
        predicted, confidence = among(own, shared)
        yield {
            "Left out": str(corpus),
            "Clips": f"{len(own):,}",
            "Shared classes": str(len(shared)),
            "UAR": percent(uar(own["label"], predicted)),
            "Accuracy": percent(np.mean(predicted == own["label"])),
            "Mean confidence": percent(confidence.mean()),
        }
