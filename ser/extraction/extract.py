"""Running a feature group over clips, never twice for the same audio."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from functools import partial
from operator import methodcaller
from pathlib import Path
from typing import Any

import numpy as np

from ser.audio import RATE
from ser.audio.preprocessing import Preprocessed
from ser.audio.settings import AudioSettings
from ser.compute.parallel import parallel_map, progress
from ser.compute.torch_internals import use_one_core
from ser.compute.work import Work
from ser.core.cache import Cache
from ser.core.code import digest_files, source_files
from ser.core.tables import count_rows, stream_sequences, write_sequences, write_vectors
from ser.errors import SerError
from ser.extraction.store import ClipStore
from ser.features.base import Batched, FeatureGroup
from ser.features.loading import loaded
from ser.features.probe import make_probe, probe_as_text, probe_sounds
from ser.features.registry import name_of

UNPREPARED = Preprocessed(AudioSettings(trim=False, normalize=False))


def extract_table(group: FeatureGroup, prepare: Preprocessed, audio: Path, table: Path) -> None:
    rows, columns = extract_all(group, prepare, audio, name_of(group)), group.columns()
    record = describe(group, prepare)
    if group.frame_ms:
        write_sequences(table, rows, record | {"columns": columns, "frame_ms": group.frame_ms})
    else:
        write_vectors(table, rows, columns, record)


def extract_all(
    group: FeatureGroup, prepare: Preprocessed, audio: Path, title: str
) -> Iterator[tuple[str, np.ndarray]]:
    return progress(extract(group, prepare, stream_sequences(audio)), title, count_rows(audio))


def extract(
    group: FeatureGroup, prepare: Preprocessed, clips: Iterable[tuple[str, np.ndarray]]
) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each clip's id and values, in order."""
    whole = group.whole().pinned()  # Unpinned, each worker might fetch another commit.
    record = _workers_record(whole)
    code = digest_files(
        {
            Path(__file__),
            *source_files(*(k.__module__ for k in (type(whole), type(prepare), ClipStore))),
        }
    )
    preparation = [type(prepare).__name__, asdict(prepare)]
    options = {k: repr(v) for k, v in vars(whole).items() if k != whole.weights_field} | record
    cache = Cache(name_of(whole), [code, type(whole).__name__, options, preparation])
    job = partial(_extract_clips, whole, json.dumps(record), prepare)
    at_once, width, kept = whole.seconds_at_once(record) * RATE, len(whole.columns()), group.kept()
    for clip, values in ClipStore(cache).map(job, clips, _work(whole), at_once):
        if values.shape[-1:] != (width,) or not np.isfinite(values).all():
            raise SerError(
                f"The group {name_of(group)} must give {width:,} finite values, one for each of "
                f"its columns, but not so for {clip} (shape {values.shape}). Fix its `load`."
            )
        yield clip, values[..., kept]


def describe(group: FeatureGroup, prepare: Preprocessed) -> dict[str, Any]:
    """What a table records, and a bundle needs, to extract the same values again."""
    pinned: Any = group.pinned()
    # The probe is extracted as the clips are: by the same workers, and into the same cache.
    sounds = probe_sounds(network=bool(group.weights_field))
    rows = extract(pinned, UNPREPARED, (("probe", sound) for sound in sounds))
    return {
        "group": name_of(group),
        "options": asdict(pinned),
        "made_with": _workers_record(pinned),
        "probe": probe_as_text(make_probe(sounds, [values for _, values in rows])),
        "on_disk": group.field_on_disk(),
        "licence": group.licence,
        "source_columns": group.source_columns(),
        **asdict(prepare),
    }


def _work(group: FeatureGroup) -> Work:
    return Work.on_clips(network=bool(group.weights_field))


def _workers_record(group: FeatureGroup) -> dict[str, Any]:
    """A worker's hardware, and with it the precision, need not be this machine's."""
    (record,) = parallel_map(methodcaller("record"), [group], _work(group))
    return record


def _extract_clips(
    group: FeatureGroup, record: str, prepare: Preprocessed, signals: list[np.ndarray]
) -> list[np.ndarray]:
    extractor = loaded(group, record, exactly=True)
    use_one_core()
    clips = [prepare(signal) for signal in signals]
    results = extractor.many(clips) if isinstance(extractor, Batched) else map(extractor, clips)
    return [np.asarray(values, np.float32) for values in results]
