import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from ser.cli.options import Adapt, Classes, ModelName, Recordings
from ser.cli.options.cutting import Channels, SegmentColumns, Segments, Timeline, cutting_options
from ser.cli.options.piping import STANDARD_INPUT, standard_input

Format = Annotated[
    Literal["table", "json", "csv", "textgrid", "audacity", "vtt"] | None,
    Option("--format", case_sensitive=False, help="[default: by the suffix of --out, or table]"),
]
Out = Annotated[
    Path | None,
    Option(
        metavar="FILE|FOLDER",
        help="Write here as the results come. The same command again skips what is finished.",
    ),
]


def predict(
    paths: Recordings,
    model: ModelName = None,
    output_format: Format = None,
    out: Out = None,
    picture: Annotated[Path | None, Option(help="Draw the timelines here.")] = None,
    adapt: Adapt = False,
    classes: Classes = None,
    channels: Channels = "auto",
    segments: Segments = None,
    columns: SegmentColumns = None,
    timeline: Timeline = False,
) -> None:
    """Label recordings, or with `-` live audio from a pipe."""
    from ser.bundle.locate import default_bundle
    from ser.prediction.batch.destination import destination_of
    from ser.prediction.batch.run import run_batch
    from ser.prediction.inference import is_folder
    from ser.prediction.model import Model
    from ser.prediction.picture import check_picture
    from ser.prediction.piped import print_live

    destination = destination_of(out, output_format)
    if STANDARD_INPUT in paths:
        pipe = standard_input(
            paths, destination, picture=picture, adapt=adapt, segments=segments, column=columns
        )
        print_live(Model(model or default_bundle()), pipe, destination.format, classes, channels)
        return
    if picture:
        check_picture(picture)
    options = {"adapt": adapt, "classes": classes}
    options |= cutting_options(paths, channels, segments, columns, timeline)
    once = len(paths) == 1 and not is_folder(paths[0]) and "torch" not in sys.modules
    run_batch(Model(model or default_bundle(), once=once), paths, options, destination, picture)
