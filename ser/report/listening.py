"""The parts of the report that need the audio, of which they read a bounded sample."""

from collections.abc import Iterable
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from ser.audio import RATE
from ser.audio.preprocessing import Preprocessed
from ser.audio.settings import AudioSettings
from ser.core import layout
from ser.core.tables import read_ids, read_record, rows_by_id, stream_sequences
from ser.evaluation.classes import ClassScores
from ser.evaluation.scoring import SystemScores
from ser.report import media
from ser.report.canvas import Axis, Chart
from ser.report.spectrogram import frequency_axis, spectrogram

MOST_AVERAGED = 900
MOST_ATTENDED = 8
MOST_MISTAKES = 4
MOST_SECONDS = 10
MEAN_COLUMNS = 48
WINDOWS_IN_A_COLUMN = 2
CLIP_COLUMNS = 300
SHOWN_DECIBELS = 70


def class_differences(data: Path, manifest: pd.DataFrame, classes: list[str]) -> dict:
    """Each class's mean spectrogram, less the mean of all the classes."""
    # Clips are in order of their hash, so the first are a fair sample and lie close on disk.
    sample = manifest[manifest["label"].isin(classes)]
    if len(sample) > MOST_AVERAGED:
        sample = sample.groupby("label").head(MOST_AVERAGED // len(classes))
    with threadpool_limits(1):  # on matrices this small, more threads only wait for each other
        means = _class_means(data, sample, classes)
    differences = means - means.mean(axis=0)
    limit = max(1, round(np.percentile(np.abs(differences), 99)))  # the colour scale's, in dB
    x, y = Axis.around("% of the clip", [0, 100]), frequency_axis()
    charts = [
        Chart(label, x, y, media.picture(difference, -limit, limit, media.BLUE_TO_RED))
        for label, difference in zip(classes, differences, strict=True)
    ]
    return {"charts": charts, "limit": limit, "shown": len(sample)}


def _class_means(data: Path, clips: pd.DataFrame, classes: list[str]) -> np.ndarray:
    """Decibels as (classes, bands, columns), with all clips at one length and level."""
    labels = dict(zip(clips["id"], clips["label"], strict=True))
    pictures: dict[str, dict[str, np.ndarray]] = {label: {} for label in classes}
    for clip, signal in stream_sequences(data / layout.AUDIO, labels):
        speech = Preprocessed(AudioSettings(trim=True, normalize=True))(signal)
        fine = spectrogram(speech, MEAN_COLUMNS * WINDOWS_IN_A_COLUMN)
        pictures[labels[clip]][clip] = fine.reshape(len(fine), MEAN_COLUMNS, -1).mean(axis=2)
    # Summed in the order of the ids, so that the table's own order cannot change a pixel.
    return np.stack([np.mean([own[i] for i in sorted(own)], axis=0) for own in pictures.values()])


def attention(data: Path, systems: list[SystemScores], classes: list[str]) -> list[Chart]:
    """The attention weights over the first held-out clip of each class."""
    path = data / layout.ATTENTION_VIEW
    record = read_record(path) if path.exists() else {}
    table = next((own.table for own in systems if own.name == record.get("system")), None)
    if table is None:
        return []
    settings = AudioSettings(**record["audio"])
    rows_by_id(read_ids(path), table["id"], path)
    chosen = table[table["label"].isin(classes)].drop_duplicates("label")
    chosen = chosen.sort_values("label").head(MOST_ATTENDED)
    weights = dict(stream_sequences(path, set(chosen["id"])))
    signals = dict(stream_sequences(data / layout.AUDIO, set(chosen["id"])))
    return [
        _attention_chart(
            f"{clip.id}: {clip.label}, predicted {clip.predicted}",
            Preprocessed(settings)(signals[clip.id]),
            weights[clip.id],
        )
        for clip in chosen.itertuples()
    ]


def _attention_chart(title: str, signal: np.ndarray, weights: np.ndarray) -> Chart:
    seconds, decibels = len(signal) / RATE, spectrogram(signal, CLIP_COLUMNS)
    ticks = Axis.around("", [0, seconds]).ticks
    x = Axis("seconds", 0, seconds, {tick: text for tick, text in ticks.items() if tick <= seconds})
    y, loudest = frequency_axis(), decibels.max()
    picture = media.picture(decibels, loudest - SHOWN_DECIBELS, loudest, media.WHITE_TO_BLACK)
    runs = np.array_split(np.arange(len(weights)), min(len(weights), CLIP_COLUMNS))
    times = np.array([run.mean() + 0.5 for run in runs]) * seconds / len(weights)
    heights = np.array([weights[run].max() for run in runs]) / weights.max()
    chart = Chart(title, x, y, picture)
    heights = y.low + 0.95 * (y.high - y.low) * np.pad(heights, 1, mode="edge")
    chart.line("attention", np.r_[0, times, seconds], heights)
    return chart


def mistakes(manifest: pd.DataFrame, systems: dict[str, ClassScores]) -> dict[str, list[dict]]:
    """Each system's most confident mistakes."""
    found = {}
    for name, scores in systems.items():
        clips = scores.table[["id", "speaker", "label", "predicted"]]
        wrong = clips.assign(confidence=scores.confidence)[~scores.correct]
        worst = wrong.nlargest(MOST_MISTAKES, "confidence")
        found[name] = worst.merge(manifest[["id", "path", "start"]]).to_dict("records")
    return found


def recordings(data: Path, clips: Iterable[dict]) -> dict[str, dict]:
    """For each of these clips, by its id, a sound to play and where to find the original."""
    wanted = {clip["id"]: clip for clip in clips}
    return {
        clip: {
            "sound": media.sound(signal[: MOST_SECONDS * RATE], RATE),
            "cut_at": MOST_SECONDS if len(signal) > MOST_SECONDS * RATE else None,
            # Only the file's name, as its folders may say more than the user wishes to share.
            "file": PurePosixPath(wanted[clip]["path"]).name,
            "start": None if pd.isna(start := wanted[clip]["start"]) else start,
        }
        for clip, signal in stream_sequences(data / layout.AUDIO, wanted)
    }
