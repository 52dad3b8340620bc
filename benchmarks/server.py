"""`python -m benchmarks.server PART...`: `ser serve` under load, on EMO-DB's clips."""

import argparse
import asyncio
import http.client
import json
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from websockets.asyncio.client import connect

import ser
from benchmarks.timing import machine
from ser.audio import RATE, decoding, formats
from ser.core.text import markdown_table
from ser.corpora.settings import Source
from ser.errors import SerError, messages_only
from ser.ingestion.locate import locate

CLIENTS = 16
FRAME_SECONDS, PAUSE_SECONDS = 0.02, (0.6, 2.0)
Row = dict[str, str]


@dataclass(frozen=True)
class Server:
    process: psutil.Process
    port: int

    def cpu_seconds(self) -> float:
        return sum(self.process.cpu_times()[:2])

    def post(self, content: bytes, query: str = "", drop: bool = False) -> tuple[int, Any]:
        head = b'--B\r\nContent-Disposition: form-data; name="file"; filename="clip.wav"\r\n\r\n'
        headers = {"Content-Type": "multipart/form-data; boundary=B"}
        with closing(http.client.HTTPConnection("127.0.0.1", self.port)) as link:
            link.request("POST", f"/predict{query}", head + content + b"\r\n--B--\r\n", headers)
            if drop:
                return 0, None
            response = link.getresponse()
            return response.status, json.load(response)


@contextmanager
def started(model: str) -> Iterator[Server]:
    command = [sys.executable, "-m", "ser", "serve", "--model", model, "--port", "0"]
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            if not (address := re.search(r"127\.0\.0\.1:(\d+)", process.stdout.readline())):
                raise SerError("The server did not start.")
            yield Server(process, int(address[1]))
        finally:
            process.terminate()


def throughput(options: argparse.Namespace, paths: list[Path]) -> Iterator[Row]:
    """`ser predict` is timed from its first row to its last, so neither side counts its start."""
    paths = paths[: options.clips]
    with tempfile.TemporaryDirectory() as folder:
        for number, path in enumerate(paths):
            shutil.copy(path, Path(folder, f"{number:04}.wav"))
        command = [sys.executable, "-m", "ser", "predict", folder, "--model", options.model]
        with subprocess.Popen([*command, "--format", "json"], stdout=subprocess.PIPE) as process:
            rows = [(time.perf_counter(), line) for line in process.stdout or () if b"{" in line]
    labels = [json.loads(line.strip(b", \r\n"))["label"] for _, line in rows]
    reference = (len(rows) - 1) / (rows[-1][0] - rows[0][0])
    with started(options.model) as server, ThreadPoolExecutor(CLIENTS) as clients:
        start, used = time.perf_counter(), server.cpu_seconds()
        answers = list(clients.map(lambda path: server.post(path.read_bytes())[1], paths))
        rate, used = len(paths) / (time.perf_counter() - start), server.cpu_seconds() - used
    same = sum(answer.get("label") == label for answer, label in zip(answers, labels, strict=True))
    yield {
        "Clips": str(len(paths)),
        "Clips a second: ser predict": f"{reference:.1f}",
        f"Server with {CLIENTS} clients": f"{rate:.1f}",
        "Share (goal 80%)": f"{rate / reference:.0%}",
        "Server's CPU ms a clip": f"{1000 * used / len(paths):.0f}",
        "Same label": str(same),
    }


def live(options: argparse.Namespace, paths: list[Path]) -> Iterator[Row]:
    """Each stream talks all the time. A delay runs from the segment's `end` to its arrival."""
    signals = [_talk(paths, options.seconds, seed) for seed in range(options.streams)]

    async def together(port: int) -> list[list[tuple[float, float]]]:
        return await asyncio.gather(*(_stream(port, signal) for signal in signals))

    with started(options.model) as server:
        start, used = time.perf_counter(), server.cpu_seconds()
        heard = asyncio.run(together(server.port))
        cores = (server.cpu_seconds() - used) / (time.perf_counter() - start)
    model = ser.load(options.model)
    cutters = [(model.live(RATE), signal) for signal in signals]
    expected = sum(len(cutter.cut(signal) + cutter.cut_last()) for cutter, signal in cutters)
    ends, delays = np.array([each for own in heard for each in own]).T
    late = ends > np.median(ends)
    yield {
        "Streams": str(len(signals)),
        "Segments": f"{len(ends)} of {expected}",
        "Delay: median, 95th percentile, most": _seconds(*np.quantile(delays, [0.5, 0.95, 1])),
        "Median in the first and the second half": _seconds(
            np.median(delays[~late]), np.median(delays[late])
        ),
        "Cores used": f"{cores:.2f}",
    }


def memory(options: argparse.Namespace, paths: list[Path]) -> Iterator[Row]:
    """Every tenth request is bad, in one of six ways. Status 0 is a client that left."""
    clips = [path.read_bytes() for path in sorted(paths, key=lambda path: path.stat().st_size)]
    clips, statuses = clips[: options.clips], Counter[int]()

    def send(number: int) -> int:
        clip, junk = clips[number % len(clips)], random.Random(number).randbytes(50_000)
        bad: list[Any] = [[b""], [junk], [clip[:200]], [b"#EXTM3U\nclip.wav"], [clip, "?classes=x"]]
        bad.append([clip, "", True])
        return server.post(*(bad[number // 10 % len(bad)] if number % 10 == 9 else [clip]))[0]

    with started(options.model) as server, ThreadPoolExecutor(CLIENTS) as clients:
        for numbers in np.array_split(range(options.requests), 10):
            statuses.update(clients.map(send, numbers.tolist()))
            yield {
                "Requests": f"{statuses.total():,}",
                "Resident MB": f"{server.process.memory_info().rss / 1e6:.0f}",
                "Threads": str(server.process.num_threads()),
                "Statuses": ", ".join(f"{code}: {n:,}" for code, n in sorted(statuses.items())),
            }


def _talk(paths: list[Path], seconds: int, seed: int) -> np.ndarray:
    """Clips with pauses between them, and a pause after the last."""
    chance, parts = random.Random(seed), list[np.ndarray]()
    while sum(map(len, parts)) < seconds * RATE:
        parts.append(np.zeros(round(chance.uniform(*PAUSE_SECONDS) * RATE)))
        parts += decoding.stream(chance.choice(paths))
    return (np.concatenate([*parts, np.zeros(RATE)]) * 32767).astype("<i2")


async def _stream(port: int, signal: np.ndarray) -> list[tuple[float, float]]:
    """Each segment's end and delay. A frame leaves when its last sample would have been spoken."""
    async with connect(f"ws://127.0.0.1:{port}/listen?rate={RATE}", proxy=None) as socket:
        start, size = time.perf_counter(), round(FRAME_SECONDS * RATE)

        async def speak() -> None:
            for at in range(0, len(signal), size):
                await asyncio.sleep(start + (at + size) / RATE - time.perf_counter())
                await socket.send(signal[at : at + size].tobytes())
            await socket.send("end")

        speaking = asyncio.create_task(speak())
        heard = [(json.loads(text)["end"], time.perf_counter() - start) async for text in socket]
        await speaking
    return [(end, arrival - end) for end, arrival in heard]


def _seconds(*values: Any) -> str:
    return f"{', '.join(f'{value:.2f}' for value in values)} s"


PARTS = {"throughput": throughput, "live": live, "memory": memory}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.server", description=__doc__)
    parser.add_argument("parts", nargs="+", choices=PARTS)
    parser.add_argument("--model", default="ready")
    parser.add_argument("--clips", type=int, default=300, help="for memory, the shortest")
    parser.add_argument("--streams", type=int, default=20)
    parser.add_argument("--seconds", type=int, default=40, help="of each stream")
    parser.add_argument("--requests", type=int, default=10_000, help="for memory")
    options = parser.parse_args()
    paths = formats.find(locate(Source("emodb")))
    print(f"{machine()}\n", flush=True)
    for part in options.parts:
        print(f"## {part}\n\n{markdown_table(list(PARTS[part](options, paths)))}\n", flush=True)


with messages_only():
    main()
