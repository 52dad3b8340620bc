"""`python -m benchmarks.live`: how soon a live segment gets its label, and memory over hours."""

import argparse
import json
import struct
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from itertools import cycle, islice
from threading import Thread

import numpy as np
import psutil
import soxr

import ser
from benchmarks.timing import machine
from ser.audio import RATE, decoding, formats
from ser.audio.cues import moving_mean, without_rumble
from ser.core.text import markdown_table
from ser.corpora.settings import Source
from ser.errors import messages_only
from ser.ingestion.locate import locate
from ser.prediction.model import Model

CHUNK_SECONDS = 0.02
LEVEL, NOISE, SPEECH_FLOOR = 0.05, 0.01, 1e-3  # Noise 40 dB under the speech; its end 30 dB under
SAME_END = 0.35
"""A segment that ends this near a sentence's end is its last. Others end at an inner pause."""


def talk(seconds: float) -> tuple[np.ndarray, np.ndarray]:
    """EMO-DB's sentences with pauses of 0.6 to 1.2 s, and where each ends by its power alone."""
    random, files = np.random.default_rng(0), formats.find(locate(Source("emodb")))
    parts, ends, length = [np.zeros(RATE)], [], RATE
    for place in cycle(random.permutation(len(files))):
        if length > seconds * RATE:
            break
        clip = np.concatenate(list(decoding.stream(files[place]))).astype(float)
        power = moving_mean(without_rumble(clip) ** 2, 321, "constant")
        ends.append((length + np.flatnonzero(power > SPEECH_FLOOR * power.max())[-1]) / RATE)
        parts += [clip * LEVEL / clip.std(), np.zeros(round(random.uniform(0.6, 1.2) * RATE))]
        length = sum(map(len, parts))
    return np.concatenate(parts) + random.normal(0, LEVEL * NOISE, length), np.array(ends)


def chunks_of(audio: np.ndarray, rate: int) -> list[bytes]:
    samples = (soxr.resample(audio, RATE, rate).clip(-1, 1) * 32767).astype("<i2")
    size = round(CHUNK_SECONDS * rate)
    return [samples[at : at + size].tobytes() for at in range(0, len(samples), size)]


def in_real_time(chunks: Iterable[bytes], began: float) -> Iterator[bytes]:
    """Each chunk once its last sample would have been recorded."""
    for count, chunk in enumerate(chunks, 1):
        time.sleep(max(0, began + count * CHUNK_SECONDS - time.perf_counter()))
        yield chunk


def through_listen(model: Model, chunks: list[bytes], rate: int) -> list[tuple[float, float]]:
    """Each segment's end, and when its label came."""
    began = time.perf_counter()
    segments = model.listen(in_real_time(chunks, began), rate)
    return [(segment.end, time.perf_counter() - began) for segment in segments]


def through_pipe(model: str, chunks: list[bytes], rate: int) -> list[tuple[float, float]]:
    """The clock starts once the command has loaded its model, which a first sentence shows."""
    warm_up = chunks_of(np.pad(talk(1)[0], (0, RATE)), rate)
    offset = sum(map(len, warm_up)) / 2 / rate
    with started(model, rate) as process:
        assert process.stdin
        assert process.stdout
        process.stdin.write(b"".join(warm_up))
        process.stdin.flush()
        process.stdout.readline()
        began = time.perf_counter()
        Thread(target=write, args=(process, in_real_time(chunks, began)), daemon=True).start()
        ends = (json.loads(line)["end"] - offset for line in process.stdout)
        return [(end, time.perf_counter() - began) for end in ends]


def started(model: str, rate: int) -> subprocess.Popen[bytes]:
    """`ser predict -`, given the header of a WAV of unknown length."""
    command = [sys.executable, "-m", "ser", "predict", "-", "--model", model, "--format", "json"]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert process.stdin
    fields = struct.pack("<IHHIIHH", 16, 1, 1, rate, 2 * rate, 2, 16)
    process.stdin.write(b"RIFF\xff\xff\xff\xffWAVEfmt " + fields + b"data\xff\xff\xff\xff")
    return process


def write(process: subprocess.Popen[bytes], chunks: Iterable[bytes]) -> None:
    assert process.stdin
    with process.stdin:
        for chunk in chunks:
            process.stdin.write(chunk)
            process.stdin.flush()


def latency(name: str, seconds: float, rates: list[int]) -> Iterator[dict[str, str]]:
    (audio, ends), model = talk(seconds), ser.load(name)
    for rate in rates:
        chunks = chunks_of(audio, rate)
        for title, labelled in (
            ("`model.listen`", through_listen(model, chunks, rate)),
            ("`ser predict -`", through_pipe(name, chunks, rate)),
        ):
            waits = [at - end for own, at in labelled for end in ends if abs(own - end) < SAME_END]
            figures = (f"{wait:.2f} s" for wait in np.quantile(waits, [0.5, 0.95, 1]))
            row = {"Through": title, "Rate": str(rate), "Sentences": f"{len(waits)} of {len(ends)}"}
            yield row | dict(zip(["Median", "95th percentile", "Most"], figures, strict=True))


def memory(name: str, hours: float) -> Iterator[dict[str, str]]:
    """Of `ser predict -`, fed as fast as it reads. It runs all of `model.listen`'s code."""
    audio = islice(cycle(chunks_of(talk(600)[0], RATE)), round(hours * 3600 / CHUNK_SECONDS))
    due = [3600 * hours * share for share in (0.05, 0.25, 0.5, 0.75, 0.98)]
    with started(name, RATE) as process:
        assert process.stdout
        Thread(target=write, args=(process, audio), daemon=True).start()
        for count, line in enumerate(process.stdout, 1):
            if due and (end := json.loads(line)["end"]) > due[0]:
                del due[0]
                used = psutil.Process(process.pid).memory_info().rss / 1e6
                yield {"Hours": f"{end / 3600:.1f}", "Segments": str(count), "MB": f"{used:.0f}"}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.live", description=__doc__)
    parser.add_argument("part", choices=["latency", "memory"])
    parser.add_argument("--model", default="ready")
    parser.add_argument("--seconds", type=float, default=60, help="of audio in real time")
    parser.add_argument("--rates", type=int, nargs="+", default=[RATE])
    parser.add_argument("--hours", type=float, default=3, help="of audio for memory")
    options = parser.parse_args()
    if options.part == "latency":
        rows = latency(options.model, options.seconds, options.rates)
    else:
        rows = memory(options.model, options.hours)
    print(f"{markdown_table(list(rows))}\n\n{machine()}")


if __name__ == "__main__":
    with messages_only():
        main()
