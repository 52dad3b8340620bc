"""How the files here were made, by release 1db34ea's own code. They are never to be remade.

From a checkout of that release: PYTHONPATH=.:tests python THIS_FILE OUT_FOLDER
"""

import hashlib
import json
import shutil
import sys
import tempfile
from itertools import islice
from pathlib import Path

from projects import SYSTEMS, Project
from ser.export import export

import ser
from ser import tables
from ser.corpora.synthetic import generate, speak, write_wav

out, work = Path(sys.argv[1]), Path(tempfile.mkdtemp())
generate(work / "run/clips", speakers=4, takes=2)
data = Project(work / "run", {"corpus.path": "clips"}).run().data
write_wav(out / "clip.wav", (speak("happiness", 9, 1, 1.2) + speak("neutral", 9, 1, 1.2)) / 2)
probabilities = {}
for system in SYSTEMS:
    export(data, work / "run/metrics/summary.json", system, out / system)
    probabilities[system] = ser.load(out / system).predict(out / "clip.wav").probabilities

shutil.copy(data / "manifest.parquet", out)
shutil.copy(data / "features/egemaps.parquet", out)
frames = data / "features/frames.parquet"
starts = [
    (clip, rows[: 20 + at]) for at, (clip, rows) in enumerate(tables.stream_sequences(frames))
]
tables.write_sequences(out / "frames.parquet", islice(starts, 3), tables.read_record(frames))

ids, vectors = tables.read_vectors(out / "egemaps.parquet")
manifest = tables.read_table(out / "manifest.parquet")[0]
expected = {
    "probabilities": probabilities,
    "records": {path.stem: tables.read_record(path) for path in sorted(out.glob("*.parquet"))},
    "manifest": manifest.to_dict("list"),
    "egemaps": [ids, hashlib.sha256(vectors.tobytes()).hexdigest()],
    "frames": [
        [clip, rows.shape, hashlib.sha256(rows.tobytes()).hexdigest()]
        for clip, rows in tables.stream_sequences(out / "frames.parquet")
    ],
}
(out / "expected.json").write_text(json.dumps(expected) + "\n")
