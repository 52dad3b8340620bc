"""A program that uses ser as if only requirements-predict.txt had been installed.

Its arguments are a packed model, a recording, and a bundle that needs openSMILE.
"""

import io
import json
import os
import pkgutil
import signal
import sys
import sysconfig
import threading
import urllib.request
import wave
from contextlib import redirect_stdout, suppress
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

REQUIREMENTS = Path(__file__).parents[2] / "requirements-predict.txt"
FORMATS = ["table", "json", "csv", "textgrid", "audacity", "vtt"]
SEGMENTS = {
    "turns.csv": "start;end;speaker\n0,1;1,0;ann\n",
    "turns.rttm": "SPEAKER clip 1 0.1 0.9 <NA> <NA> ann <NA> <NA>\n",
}


def hide_other_libraries():
    listed = {"ser"}
    for line in REQUIREMENTS.read_text().splitlines():
        with suppress(PackageNotFoundError):  # It is for another platform.
            record = distribution(line.partition("==")[0]).read_text("RECORD")
            listed |= {row.partition("/")[0].partition(".")[0] for row in record.splitlines()}
    for module in pkgutil.iter_modules([sysconfig.get_path("purelib")]):
        if module.name not in listed:
            sys.modules.setdefault(module.name, None)


def command(*words, out=None):
    """What `ser` prints, or its message."""
    from ser.cli import main

    sys.argv = ["ser", *words]
    with redirect_stdout(out or io.TextIOWrapper(io.BytesIO())) as printed:
        try:
            main()
        except SystemExit as stop:
            if stop.code or out:
                return stop.code
    printed.seek(0)
    return printed.read()


def served(model, clip):
    reader, writer = (os.fdopen(end, mode) for end, mode in zip(os.pipe(), "rw", strict=True))
    answers = []

    def call():
        address = reader.readline().split()[2].rstrip(".")
        start = b'--B\r\nContent-Disposition: form-data; name="file"; filename="a.wav"\r\n\r\n'
        form = start + Path(clip).read_bytes() + b"\r\n--B--\r\n"
        headers = {"Content-Type": "multipart/form-data; boundary=B"}
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            direct.open(address)
            request = urllib.request.Request(f"{address}/predict", form, headers)
            answers.append(json.load(direct.open(request)))
        finally:
            os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=call, daemon=True).start()
    return command("serve", "--model", model, "--port=0", out=writer) or answers[0]


def main(model, clip, smile_model):
    hide_other_libraries()
    import numpy as np

    import ser
    import ser.systems.baseline.model
    import ser.systems.fusion.model
    import ser.systems.scbamm.model

    predict = ["predict", clip, "--model", model]
    results = {kind: command(*predict, f"--format={kind}") for kind in FORMATS}
    for name, text in (SEGMENTS | {"turns.TextGrid": results["textgrid"]}).items():
        Path(name).write_text(text)
        results[name] = command(*predict, f"--segments={name}", "--format=json")
    results["adapted"] = command(*predict, "--adapt", "--format=json")
    with wave.open(clip) as file:
        samples = np.frombuffer(file.readframes(file.getnframes()), "<i2")
    loaded = ser.load(model)
    results["live"] = [
        s.label for s in loaded.listen(np.array_split(samples, 9), sample_rate=16000)
    ]
    call = np.stack([np.r_[samples, 0 * samples], np.r_[0 * samples, samples]], axis=1)
    results["channels"] = [segment.channel for segment in loaded.predict(call, 16000).segments]
    results["refusals"] = {
        "opensmile": command("predict", clip, "--model", smile_model),
        "matplotlib": command(*predict, "--picture=timeline.png"),
        "pyarrow": command("embed", clip, "--model", model, "--out=vectors.parquet"),
        "onnx": command("pack", model, "--out=again", "--onnx"),
        "": command("init", "project", "--corpus=synthetic"),
    }
    results["packed"] = command("pack", model, "--out=again")
    results["served"] = served(model, clip)
    print(json.dumps(results))


if __name__ == "__main__":
    main(*sys.argv[1:])
