import sys
from collections.abc import Iterator
from io import TextIOWrapper
from pathlib import Path
from typing import Annotated, Literal, cast

from typer import Option

from ser.cli.options import Adapt, Classes, ModelName, Recordings
from ser.errors import SerError

Format = Literal["table", "json", "csv"]


def predict(
    paths: Recordings,
    model: ModelName = None,
    output_format: Annotated[Format, Option("--format", case_sensitive=False)] = "table",
    picture: Annotated[Path | None, Option(help="Draw the timelines here.")] = None,
    adapt: Adapt = False,
    classes: Classes = None,
) -> None:
    """Label recordings."""
    from ser.bundle.locate import default_bundle
    from ser.prediction.model import Model
    from ser.prediction.output import WRITERS
    from ser.prediction.picture import check_picture, draw_timelines
    from ser.prediction.results import Prediction, Vocabulary

    if picture:
        check_picture(picture)
    loaded = Model(model or default_bundle())
    predictions = loaded.stream(paths, adapt=adapt, classes=classes)
    faults, timelines = [], []

    def labelled() -> Iterator[Prediction]:
        for prediction in predictions:
            if prediction.error:
                faults.append(prediction.error)
                print(f"Error: {prediction.error}", file=sys.stderr)
                continue
            if picture and prediction.segments:
                timelines.append(prediction)
            yield prediction

    out = cast(TextIOWrapper, sys.stdout)
    out.reconfigure(encoding="utf-8", errors="backslashreplace", line_buffering=True)
    WRITERS[output_format](labelled(), Vocabulary(loaded.limited_to(classes), loaded.ratings), out)
    if picture:
        draw_timelines(timelines, loaded.limited_to(classes), picture)
    if faults:
        raise SerError(f"{len(faults)} file(s) could not be labelled.")
