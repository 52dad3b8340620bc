"""The wall time and peak memory of a command and all its children."""

import json
import os
import platform
import re
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil

from ser.compute.parallel import worker_count
from ser.errors import SerError

SAMPLE_SECONDS = 0.5
"""Reading a process's shared memory takes a few percent of a core, for both sides alike."""


@dataclass
class Usage:
    seconds: float = 0.0
    peak_bytes: int = 0

    @property
    def gigabytes(self) -> str:
        return f"{self.peak_bytes / 1e9:.2f}"


@dataclass
class Run(Usage):
    output: str = ""
    stopped: bool = False
    stages: dict[str, Usage] = field(default_factory=dict)

    def result(self) -> Any:
        """What a script printed as its last line."""
        return json.loads(self.output.splitlines()[-1])


def run(command: Sequence[Any], folder: Path, cache: Path, limit: float | None = None) -> Run:
    """Time `command` with `cache` as `SER_CACHE`, and stop it after `limit` seconds."""
    print(f"Running {' '.join(map(str, command))}", file=sys.stderr)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "SER_CACHE": str(cache), "PYTHONUNBUFFERED": "1"}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    done, stage_starts, start = Run(), {}, time.perf_counter()
    process = psutil.Popen(
        list(map(str, command)),
        cwd=folder,
        env=environment,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    ended = threading.Event()

    def watch() -> None:
        while not ended.wait(SAMPLE_SECONDS):
            used = _memory(process)
            for usage in (done, *list(done.stages.values())[-1:]):
                usage.peak_bytes = max(usage.peak_bytes, used)
            if limit and time.perf_counter() - start > limit:
                done.stopped = True
                process.kill()

    threading.Thread(target=watch, daemon=True).start()
    for line in process.stdout:
        done.output += line
        if stage := re.match("Running stage '(.+)'", line):
            stage_starts[stage[1]], done.stages[stage[1]] = time.perf_counter(), Usage()
    failed, end = process.wait(), time.perf_counter()
    ended.set()
    if failed and not done.stopped:
        raise SerError(f"The command failed:\n{done.output[-3000:]}")
    done.seconds = end - start
    for name, began in reversed(stage_starts.items()):
        done.stages[name].seconds, end = end - began, began
    return done


def machine() -> str:
    import torch

    from ser.compute.device import pick_device
    from ser.features.pretrained import resolve_precision

    device = pick_device()
    gpu = torch.cuda.get_device_name(device) if device.type == "cuda" else "no GPU"
    processor = torch.cpu.get_capabilities().get("cpu_name") or platform.machine()
    precision = resolve_precision("auto", takes_int8=True)
    return f"{worker_count()} cores of {processor}, {gpu}, {precision}, torch {torch.__version__}"


def _memory(process: psutil.Process) -> int:
    """Pages that processes share count once, where the system can tell."""
    total = 0
    with suppress(psutil.Error):
        for member in (process, *process.children(recursive=True)):
            with suppress(psutil.Error):
                memory = member.memory_full_info()
                total += getattr(memory, "pss", memory.rss)
    return total
