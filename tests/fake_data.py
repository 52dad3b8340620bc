"""A made-up `data/` folder, as the stages leave it for scoring and the report."""

import json

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from ser.core.tables import write_sequences, write_table, write_vectors
from ser.metadata.manifest import classes_of, predicted_columns, ratings_of

RATE = 16_000
ATTENTION = {"system": "scbamm", "audio": {"trim": True, "normalize": True}}
LABELS = ("anger", "joy", "sadness")
SYSTEMS = ("baseline", "fusion", "scbamm")
EGEMAPS = [
    f"{descriptor}_amean"
    for descriptor in ("F0semitoneFrom27.5Hz_sma3nz", "loudness_sma3", "jitterLocal_sma3nz")
]
AWKWARD_LABELS = ("<img src=x onerror=alert(1)>", "$x^2$ [red]", "生气", "=1+1", "a&b\"'")


def make_clips(speakers=4, labels=LABELS, takes=4):
    """The id, speaker, fold and label of every take of each label by each speaker."""
    speakers = [f"s{n:02}" for n in range(speakers)] if isinstance(speakers, int) else speakers
    rows = [
        (f"{speaker}-{index}-{kind}-{take}", speaker, index % 10, label)
        for index, speaker in enumerate(speakers)
        for kind, label in enumerate(labels)
        for take in range(takes)
    ]
    return pd.DataFrame(rows, columns=["id", "speaker", "fold", "label"])


def with_ratings(clips, names=("arousal", "valence"), classes=True):
    """Ratings from 1 to 5 that have nothing to do with the classes. The first clip has none."""
    values = np.random.default_rng(0).normal(3, 0.7, (len(names), len(clips))).clip(1, 5)
    values[:, 0] = np.nan if classes else values[:, 0]
    ratings = {f"rating_{name}": own for name, own in zip(names, values, strict=True)}
    return clips.assign(**ratings, label=clips["label"] if classes else "")


def make_split(clips, dev, test):
    """These speakers are dev's and test's, and the rest train's."""
    parts = dict.fromkeys(dev, "dev") | dict.fromkeys(test, "test")
    split = clips["speaker"].map(lambda speaker: parts.get(speaker, "train"))
    return clips.assign(split=split, fold=np.where(split == "train", -1, 1))


def rows_of(clips, part):
    if "split" in clips:
        return clips[clips["split"] == part]
    return clips[(clips["fold"] >= 0) & (part == "test")]


def make_predictions(clips, skill=1.5, seed=0, classes=None):
    for place, (name, true) in enumerate(ratings_of(clips).items()):
        noise = np.random.default_rng([seed, place]).normal(0, 0.45 / skill, len(clips))
        ends = np.add.outer(true.fillna(3).to_numpy() + noise, np.array([0, -0.74, 0.74]) / skill)
        clips = clips.assign(
            **{name: true}, **dict(zip(predicted_columns(name), ends.T, strict=True))
        )
    if not classes_of(clips):
        return clips.assign(predicted="")
    classes = np.array(classes or classes_of(clips))
    logits = np.random.default_rng(seed).normal(size=(len(clips), len(classes)))
    odds = np.exp(logits + skill * (clips["label"].to_numpy()[:, None] == classes))
    probabilities = odds / odds.sum(axis=1, keepdims=True)
    columns = {f"p_{label}": p for label, p in zip(classes, probabilities.T, strict=True)}
    return clips.assign(predicted=classes[odds.argmax(axis=1)], **columns)


def write_predictions(data, system, table, transductive=False, notes=()):
    record = {"transductive": transductive, "notes": list(notes)}
    record["ratings"] = [*ratings_of(table)] if system.endswith(("baseline", "best")) else []
    if system == "fusion":
        record["stages"] = ["pretrain", "finetune", "fusion", "svm"]
    write_table(data / "predictions" / f"{system}.parquet", table, record)


def write_scored(data, clips, systems=SYSTEMS, overlap=False, **corpus):
    """All that `evaluate` reads, but for the curves."""
    manifest = clips.drop(columns=["fold", "split"], errors="ignore").assign(
        corpus="made", path=clips["id"] + ".wav", start=0.0, end=0.5, duration=0.5
    )
    manifest["session"] = clips["speaker"]
    manifest["audio_hash"] = [f"{row * 2654435761 % 2**32:08x}" for row in range(len(clips))]
    record = {"corpora": ["Made-up"], "synthetic": False, "speakers_known": True, "acted": True}
    record |= {"skipped": [], "notes": [], "licences": []}
    write_table(data / "manifest.parquet", manifest, record | corpus)
    folds = {"scheme": "speaker", "count": clips["fold"].nunique(), "speakers_overlap": overlap}
    write_table(data / "folds.parquet", clips.filter(["id", "fold", "split"]), folds)
    (data / "groups.json").write_text("{}")
    for seed, system in enumerate(systems):
        write_predictions(data, system, make_predictions(rows_of(clips, "test"), seed=seed))
        if len(dev := rows_of(clips, "dev")):
            write_predictions(data, f"dev/{system}", make_predictions(dev, skill=0.3, seed=seed))


def write_curves(data, stages=("pretrain", "finetune", "fusion", "scbamm")):
    (data / "curves").mkdir(parents=True, exist_ok=True)
    rows = [(fold, epoch, (1 + fold) / epoch) for fold in range(3) for epoch in range(1, 9)]
    for stage in stages:
        curve = pd.DataFrame(rows, columns=["fold", "epoch", "loss"])
        curve.to_csv(data / "curves" / f"{stage}.csv", index=False)


def write_audio(data, clips, seconds=0.5):
    """A tone a clip: 500 Hz for the first class in sorted order, 1,000 Hz for the next, ..."""
    time, random = np.arange(int(seconds * RATE)) / RATE, np.random.default_rng(0)
    noise = random.normal(scale=0.003, size=len(time))
    kinds = pd.factorize(clips["label"], sort=True)[0]
    tones = [0.2 * np.sin(2 * np.pi * 500 * (1 + kind % 15) * time) + noise for kind in range(15)]
    rows = ((clip, tones[kind % 15]) for clip, kind in zip(clips["id"], kinds, strict=True))
    write_sequences(data / "audio.parquet", rows, {})


def write_views(data, clips):
    random, kinds = np.random.default_rng(0), pd.factorize(clips["label"], sort=True)[0]
    points = random.normal(size=(len(clips), 4)) + np.outer(kinds, [1, 0, 4, 4])
    view = pd.DataFrame(points, columns=["before_x", "before_y", "after_x", "after_y"])
    view.insert(0, "id", clips["id"].to_numpy())
    write_table(data / "views" / "fusion.parquet", view, {"caption": "A made-up view."})
    weights = ((clip, random.dirichlet(np.ones(20))) for clip in clips["id"])
    write_sequences(data / "views" / "attention.parquet", weights, ATTENTION)


def write_features(data, clips, values, columns, group="egemaps"):
    rows = zip(clips["id"], values, strict=True)
    write_vectors(data / "features" / f"{group}.parquet", rows, columns, {})
    (data / "groups.json").write_text(json.dumps({group: ""}))


def write_everything(data, clips, seconds=0.5, **corpus):
    write_scored(data, clips, **corpus)
    write_curves(data)
    write_audio(data, clips, seconds)
    write_views(data, rows_of(clips, "test"))
    kinds = pd.factorize(clips["label"], sort=True)[0]
    values = np.random.default_rng(0).normal(size=(len(clips), len(EGEMAPS)))
    values[:, 0] += 3 * kinds + 3 * ratings_of(clips).fillna(3).sum(axis=1)
    write_features(data, clips, values, EGEMAPS)


def rewrite_rows(path, choose):
    """Keep the rows that `choose` picks from all the row numbers, as another tool would."""
    table = pq.read_table(path)
    pq.write_table(table.take(choose(np.arange(len(table)))), path, row_group_size=7)
