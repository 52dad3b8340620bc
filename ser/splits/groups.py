"""The groups of clips that no fold may part."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd


def inseparable(clips: pd.DataFrame, *columns: str) -> np.ndarray:
    """Number the groups of clips that share audio or a column's value, in audio-hash order."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    rows = pd.Series(np.arange(len(clips)))
    pairs = list(overlaps(clips))
    # Manifests of earlier releases have no `recording`. An empty value joins nothing.
    for column in clips.columns.intersection(["audio_hash", "recording", *columns]):
        firsts = rows.groupby(clips[column]).transform("first")
        pairs += enumerate(firsts.where(clips[column] != "", rows))
    graph = coo_array((np.ones(len(pairs)), tuple(np.transpose(pairs))), shape=(len(clips),) * 2)
    _, components = connected_components(graph, directed=False)
    return pd.factorize(clips["audio_hash"].groupby(components).transform("min"), sort=True)[0]


def overlaps(clips: pd.DataFrame) -> Iterator[tuple[int, int]]:
    """Each segment that shares a stretch of its file with earlier ones, paired with one of them."""
    spans = clips[["corpus", "path", "start", "end"]].fillna({"start": 0, "end": np.inf})
    file, reached, furthest = None, 0.0, 0
    for at, corpus, path, start, end in spans.sort_values(list(spans)).itertuples():
        if (corpus, path) != file:
            file, reached = (corpus, path), 0.0
        if start < reached:
            yield at, furthest
        if end > reached:
            reached, furthest = end, at


def people(clips: pd.DataFrame, namesakes: Mapping[str, str]) -> pd.Series:
    """Each clip's speaker, under one name for those of a pool who may be one person."""
    return clips["speaker"].map(lambda speaker: namesakes.get(speaker, speaker))


def joined_sessions(clips: pd.DataFrame, namesakes: Mapping[str, str]) -> pd.Series:
    """`session`, with one name for the sessions that share audio, a speaker or a namesake."""
    groups = inseparable(clips.assign(person=people(clips, namesakes)), "session", "person")
    named = clips["session"].where(clips["session"] != "")
    return named.groupby(groups).transform("first").fillna("")
