"""A bundle's feature groups, run on new audio by the code that made the training features."""

import json
import uuid
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np

from ser.audio.preprocessing import preprocess
from ser.audio.settings import AudioSettings
from ser.bundle.storage import Bundle
from ser.compute.parallel import parallel_map
from ser.compute.sharing import current_share
from ser.compute.torch_internals import use_one_core
from ser.compute.work import Work
from ser.core.state import Clip
from ser.errors import libraries_needed
from ser.features.base import FeatureGroup
from ser.features.loading import loaded
from ser.features.registry import GROUPS
from ser.prediction.segmenting import Utterance
from ser.prediction.torchless import MOST_SAMPLES, graph_extractors
from ser.prediction.verification import check_probe, check_weights, restore_group

_verified: set[uuid.UUID] = set()


class BundleExtractor:
    """It holds no weights, so it is small enough to send to a worker, which loads them once."""

    def __init__(self, bundle: Bundle, folder: Path, once: bool = False) -> None:
        """If it is used only `once`, it loads nothing until it knows how much audio there is."""
        self._bundled, self._folder, self._identity = bundle.features, folder, uuid.uuid4()
        self._audio = AudioSettings(**bundle.audio)
        self._groups: dict[str, FeatureGroup] = {}
        if not once:
            self._restore()

    def work(self) -> Work:
        return Work.on_clips(network=any(GROUPS[g.group].weights_field for g in self._bundled))

    def features(self, utterances: Iterator[Utterance]) -> Iterator[Clip]:
        if self._groups:
            return self._by_groups(utterances)
        first, samples = [], 0
        while samples <= MOST_SAMPLES and (utterance := next(utterances, None)):
            first.append(utterance)
            samples += len(utterance.signal)
        if samples <= MOST_SAMPLES and (graphs := graph_extractors(self._bundled, self._folder)):
            signals = map(self._prepared, first)
            return ({name: run(signal) for name, run in graphs.items()} for signal in signals)
        self._restore()
        return self._by_groups(chain(first, utterances))

    def _restore(self) -> None:
        with libraries_needed(f"The model, on {', '.join(g.group for g in self._bundled)},"):
            self._groups = {each.group: restore_group(each, self._folder) for each in self._bundled}
            self._records = {g.whole(): json.dumps(g.record()) for g in self._groups.values()}
            self._verify()

    def _by_groups(self, utterances: Iterator[Utterance]) -> Iterator[Clip]:
        self._verify()
        if share := current_share.get():
            return share.map(self._extract, utterances)
        first = list(islice(utterances, 2))
        if len(first) < 2:  # A lone clip gets all the cores.
            return map(self._extract, first)
        return parallel_map(self._extract_on_one_core, chain(first, utterances))

    def _verify(self) -> None:
        """Once in each process, since a worker has weights and libraries of its own."""
        if self._identity in _verified:
            return
        for bundled in self._bundled:
            group = self._groups[bundled.group]
            check_weights(group, bundled, self._folder)
            extractor = loaded(group.whole(), self._records[group.whole()])
            check_probe(group, extractor, bundled, self._folder)
        _verified.add(self._identity)

    def _extract_on_one_core(self, utterance: Utterance) -> Clip:
        use_one_core()
        return self._extract(utterance)

    def _prepared(self, utterance: Utterance) -> np.ndarray:
        return preprocess(utterance.signal, self._audio, utterance.kept)

    def _extract(self, utterance: Utterance) -> Clip:
        signal = self._prepared(utterance)
        wholes = {whole: loaded(whole, record)(signal) for whole, record in self._records.items()}
        return {name: wholes[g.whole()][..., g.kept()] for name, g in self._groups.items()}
