"""What release 1db34ea wrote still opens whole. `make.py` says how the files here were made."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pytest

import ser
from ser.bundle.storage import read_bundle
from ser.core.tables import read_record, read_table, read_vectors, stream_sequences
from ser.metadata.manifest import validate

HERE = Path(__file__).parent
EXPECTED = json.loads((HERE / "expected.json").read_bytes())


def digest(values):
    return hashlib.sha256(values.tobytes()).hexdigest()


@pytest.mark.parametrize("system", ["baseline", "fusion", "scbamm", "best"])
def test_a_bundle_predicts_as_it_did(system):
    index = json.loads((HERE / system / "bundle.json").read_bytes())
    bundle = read_bundle(HERE / system)[0]
    assert index["format"] == 1
    assert (bundle.system, bundle.held_out) == (system, index["held_out"])
    found = ser.load(HERE / system).predict(HERE / "clip.wav").probabilities
    assert found == pytest.approx(EXPECTED["probabilities"][system], abs=1e-4)
    # Three of the models are nearly certain, so a change would show only in the small ones.
    assert found == pytest.approx(EXPECTED["probabilities"][system], rel=0.05, abs=0)


@pytest.mark.parametrize("table", ["manifest", "egemaps", "frames"])
def test_a_table_keeps_its_record(table):
    assert read_record(HERE / f"{table}.parquet") == EXPECTED["records"][table]


def test_the_manifest_opens_whole():
    manifest = read_table(HERE / "manifest.parquet")[0]
    np.testing.assert_equal(manifest.to_dict("list"), EXPECTED["manifest"])
    validate(manifest)


def test_the_feature_tables_open_whole():
    ids, vectors = read_vectors(HERE / "egemaps.parquet")
    assert [ids, digest(vectors)] == EXPECTED["egemaps"]
    frames = stream_sequences(HERE / "frames.parquet")
    assert [[clip, list(rows.shape), digest(rows)] for clip, rows in frames] == EXPECTED["frames"]
