"""Where a run's files lie. Names without a folder before them are inside `DATA`."""

from pathlib import Path

DATA, METRICS = Path("data"), Path("metrics")
UNSET_PATH = "data/unset"
"""Stands for no path, as DVC cannot depend on an empty one."""

FINGERPRINTS, LISTINGS, MODEL = "installed", "listings", "model"
MANIFEST, AUDIO, FOLDS = "manifest.parquet", "audio.parquet", "folds.parquet"
GATHERED, COPIES, UNLABELLED = "groups.json", "copies", "unlabelled_features"
FRAMES, START = "features/frames.parquet", "start.parquet"
VOICES = "voices"
CHECKPOINTS, PREDICTIONS = "checkpoints", "predictions"
FUSION_VIEW, ATTENTION_VIEW = "views/fusion.parquet", "views/attention.parquet"
SWITCHED_OFF = "none"
"""The only file in an output folder of a stage that had nothing to do."""

SUMMARY, CLASSES = METRICS / "summary.json", METRICS / "classes.json"
HEADLINE, SCORES = METRICS / "headline.json", METRICS / "scores.txt"
REPORT, SUSPECTS = METRICS / "report.html", METRICS / "suspects.csv"


def listing(key: str = "") -> str:
    """That of `corpus`, or of a key in `corpus.more`."""
    return f"{LISTINGS}/more-{key}.parquet" if key else f"{LISTINGS}/corpus.parquet"


def features(group: str) -> str:
    return f"features/{group}.parquet"


def checkpoint(stage: str, fold: str) -> str:
    return f"{CHECKPOINTS}/{stage}/{fold}.safetensors"


def curve(stage: str) -> str:
    return f"curves/{stage}.csv"


def predictions(system: str, part: str = "test") -> str:
    """Dev has a table of its own, so that nobody pools it with test by accident."""
    return f"{PREDICTIONS}/{'dev/' if part == 'dev' else ''}{system}.parquet"
