"""Turning a system's fit on all clips into a bundle."""

import json
from pathlib import Path
from typing import Any

from ser.bundle import Bundle, BundledGroup, write_bundle
from ser.features.probe import probe_from_text
from ser.model_card import model_card
from ser.tables import read_record, read_table
from ser.training.checkpoints import ALL, load_system


def export(data: Path, summary: Path, system: str, folder: Path) -> None:
    manifest, corpus = read_table(data / "manifest.parquet")
    made = read_record(data / "predictions" / f"{system}.parquet")
    bundle = Bundle(
        system=system,
        classes=made["classes"],
        audio=made["features"][0]["audio"],
        features=[_bundled(record) for record in made["features"]],
        longest_clip_seconds=float(manifest["duration"].max()),
        held_out=json.loads(summary.read_bytes())[system],
    )
    card = model_card(bundle, manifest, corpus, read_record(data / "folds.parquet"), made)
    write_bundle(folder, bundle, load_system(data, system, ALL), card)


def _bundled(record: dict[str, Any]) -> BundledGroup:
    probe = probe_from_text(record["probe"]) if "probe" in record else None
    return BundledGroup(
        record["group"], record["options"], record["made_with"], record["on_disk"], probe
    )
