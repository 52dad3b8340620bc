import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from typer import Option

from ser.cli.options import ModelName, Recordings
from ser.cli.options.cutting import Channels, SegmentColumns, Segments, Timeline, cutting_options
from ser.core.text import print_error, printable
from ser.errors import SerError


def embed(
    paths: Recordings,
    out: Annotated[Path, Option(metavar="FILE.parquet", help="The table to write.")],
    model: ModelName = None,
    channels: Channels = "auto",
    segments: Segments = None,
    columns: SegmentColumns = None,
    timeline: Timeline = False,
) -> None:
    """Write a vector for each clip or segment, for your own classifiers and searches."""
    from ser.bundle.locate import default_bundle
    from ser.prediction.embedding import Embedding, check_table, write_embeddings
    from ser.prediction.model import Model

    check_table(out)
    options = cutting_options(paths, channels, segments, columns, timeline)
    embeddings, faults = Model(model or default_bundle()).embeddings(paths, **options), []

    def with_speech() -> Iterator[Embedding]:
        for each in embeddings:
            if each.error:
                faults.append(each.error)
                print_error(each.error)
            elif each.vector is None:
                print(f"Note: {printable(str(each.path))} holds no speech.", file=sys.stderr)
            else:
                yield each

    print(f"Wrote {write_embeddings(with_speech(), out):,} vector(s) to {out}.")
    if faults:
        raise SerError(f"{len(faults)} file(s) could not be read.")
