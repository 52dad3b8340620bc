"""Turning a system's fit on all clips into a bundle."""

import json
from pathlib import Path
from typing import Any

from ser.audio.sketches import Sketches, sketches
from ser.bundle.model_card import model_card
from ser.bundle.provenance import Provenance
from ser.bundle.storage import Bundle, BundledGroup, write_bundle
from ser.core import layout
from ser.core.cache import Cache
from ser.core.code import code_digest
from ser.core.files import file_digest
from ser.core.tables import DataFolder, read_record, read_table, stream_sequences
from ser.crossval.checkpoints import ALL, load_checkpoints
from ser.errors import SerError
from ser.features.probe import probe_from_text
from ser.systems import SYSTEMS


def export(data: Path, summary: Path, system: str, folder: Path) -> None:
    if not SYSTEMS[system].can_learn(data):
        raise SerError(
            f"export.system is {system}, which needs classes, and the corpus has only ratings. "
            "Set it to best or baseline."
        )
    manifest, corpus = read_table(data / layout.MANIFEST)
    made = read_record(data / layout.predictions(system))
    provenance = Provenance(corpus["corpora"], corpus["licences"], _sketches(data / layout.AUDIO))
    if made.get("started"):
        provenance += Provenance.of_record(read_record(data / layout.START)["provenance"])
    bundle = Bundle(
        system=system,
        classes=made["classes"],
        audio=made["features"][0]["audio"],
        features=[_bundled(record) for record in made["features"]],
        longest_clip_seconds=float(manifest["duration"].max()),
        held_out=json.loads(summary.read_bytes())[system],
        provenance=provenance,
        ratings=made.get("ratings", []),
    )
    card = model_card(bundle, DataFolder(data))
    state = load_checkpoints(data, SYSTEMS[system].predicting_stages(), ALL)
    write_bundle(folder, bundle, state, card)


def _sketches(audio: Path) -> Sketches:
    """They are kept, since every experiment on a corpus ends with the same ones."""
    store = Cache("sketches", [code_digest(sketches.__module__), file_digest(audio)])
    signals = (signal for _, signal in stream_sequences(audio))
    return Sketches(**store.once(lambda: sketches(signals)._asdict()))


def _bundled(record: dict[str, Any]) -> BundledGroup:
    probe = probe_from_text(record["probe"]) if "probe" in record else None
    return BundledGroup(
        record["group"], record["options"], record["made_with"], record["on_disk"], probe
    )
