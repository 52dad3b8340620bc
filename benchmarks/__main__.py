"""`python -m benchmarks`: time each line beside its reference, and print a Markdown table."""

import argparse
import tempfile
from pathlib import Path

from benchmarks import scale, speed
from benchmarks.bench import Bench
from benchmarks.timing import machine
from ser.core.text import markdown_table
from ser.errors import messages_only

PARTS = {**speed.PARTS, "scale": scale.rows}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; by default all but scale")
    parser.add_argument(
        "--cut-short", action="store_true", help="stop nkululeko once it has clearly lost"
    )
    parser.add_argument("--keep", type=Path, help="work in this new folder, and keep it")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {', '.join(unknown)}")
    print(f"{machine()}\n", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        if options.keep:
            options.keep.mkdir(parents=True)
        bench = Bench((options.keep or Path(scratch)).resolve(), options.cut_short)
        for part in options.parts or speed.PARTS:
            print(f"## {part}\n\n{markdown_table(list(PARTS[part](bench)))}\n", flush=True)


with messages_only():
    main()
