"""How closely `model.onnx` follows its bundle on real clips, and its CPU time beside torch's.

python -m benchmarks.onnx_agreement MODEL FOLDER...
"""

import argparse
import json
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch

import ser
from ser.audio import RATE, decoding, formats, speech
from ser.bundle.locate import bundle_folder
from ser.core.text import markdown_table
from ser.deployment.notices import ONNX
from ser.deployment.packing import pack
from ser.errors import messages_only

CLOSE, TIMED_CLIPS = 0.01, 50
Run = Callable[[np.ndarray], Any]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.onnx_agreement", description=__doc__)
    parser.add_argument("model", help="a bundle with classes, or `ready`")
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--answers", type=Path, help="`ser predict --format json`'s, to save time")
    parser.add_argument("--cut-every", type=int, default=1, help="thin the clips fed as cut speech")
    given = parser.parse_args()
    os.environ["SER_WORKERS"] = "1"
    torch.set_num_threads(1)
    model, graph = ser.load(given.model), _graph(given.model)
    files = {folder: formats.find(folder) for folder in given.folders}
    if given.answers:
        answers = json.loads(given.answers.read_bytes())
    else:
        answers = [each.as_json() for each in model.stream(given.folders, channels="mix")]
    by_path = {Path(answer["path"]): answer for answer in answers}

    def on_kept_speech(signal: np.ndarray) -> np.ndarray:
        return graph(speech.cut(signal, speech.detect(signal).kept))

    for fed, run, step in (("As it is", graph, 1), ("Cut first", on_kept_speech, given.cut_every)):
        rows = [
            {"Clip": fed, "Corpus": folder.name}
            | _agreement(run, [by_path[file] for file in own[::step]], model.bundle.classes)
            for folder, own in files.items()
        ]
        print(markdown_table(rows), end="\n\n", flush=True)

    paths = list(by_path)[:: max(1, len(by_path) // TIMED_CLIPS)]
    signals = [decoding.whole_clip(path, []) for path in paths]
    for name, run in (("onnxruntime", graph), ("torch", lambda clip: model.predict(clip, RATE))):
        start = time.process_time()
        for signal in signals:
            run(signal)
        print(f"{name}: {(time.process_time() - start) / len(signals):.3f} CPU-seconds a clip")


def _graph(model: str) -> Run:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    with tempfile.TemporaryDirectory() as scratch:
        pack(bundle_folder(model), packed := Path(scratch, "packed"), onnx=True)
        session = onnxruntime.InferenceSession(packed / ONNX, options)
    return lambda signal: session.run(["probabilities"], {"audio": signal})[0]


def _agreement(run: Run, answers: list[dict[str, Any]], classes: list[str]) -> dict[str, str]:
    same, gaps = [], []
    for answer in answers:
        found = run(decoding.whole_clip(answer["path"], []))
        wanted = [answer["probabilities"].get(name, 1 / len(classes)) for name in classes]
        same.append(classes[found.argmax()] == answer["label"])
        gaps.append(np.abs(found - wanted).max())
        if gaps[-1] > CLOSE:
            segments = len(answer.get("segments", []))
            print(f"{answer['path']}: {gaps[-1]:.2g} off, and ser finds {segments} segments")
    return {
        "Clips": f"{len(answers):,}",
        "Same label": f"{sum(same):,}",
        f"Within {CLOSE}": f"{sum(gap <= CLOSE for gap in gaps):,}",
        "Median gap": f"{np.median(gaps):.1g}",
        "Largest gap": f"{max(gaps):.2g}",
    }


if __name__ == "__main__":
    with messages_only():
        main()
