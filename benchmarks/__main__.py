"""`python -m benchmarks`: time each line beside its reference, and print a Markdown table."""

import argparse
import os
import tempfile
from pathlib import Path

from benchmarks import gpu_check, memory, release, scale, speed
from benchmarks.bench import Bench
from benchmarks.timing import machine
from ser.core.text import markdown_table
from ser.errors import messages_only

DEFAULT_PARTS = {**speed.PARTS, "release": release.rows}
PARTS = {**DEFAULT_PARTS, "scale": scale.rows, "memory": memory.rows, "gpu": gpu_check.rows}
AVX2 = {
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument(
        "parts", nargs="*", help=f"of {', '.join(PARTS)}; by default all but the last three"
    )
    parser.add_argument(
        "--cut-short", action="store_true", help="stop nkululeko once it has clearly lost"
    )
    parser.add_argument("--keep", type=Path, help="work in this new folder, and keep it")
    parser.add_argument(
        "--rows", nargs="+", choices=release.ROWS, default=[], help="only these of the part release"
    )
    parser.add_argument("--avx2", action="store_true", help="imitate a processor with only AVX2")
    options = parser.parse_args()
    os.environ.update(AVX2 if options.avx2 else {})
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {', '.join(unknown)}")
    print(f"{machine()}\n", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        if options.keep:
            options.keep.mkdir(parents=True)
        folder = (options.keep or Path(scratch)).resolve()
        bench = Bench(folder, options.cut_short, tuple(options.rows), options.avx2)
        for part in options.parts or DEFAULT_PARTS:
            print(f"## {part}\n\n{markdown_table(list(PARTS[part](bench)))}\n", flush=True)


with messages_only():
    main()
