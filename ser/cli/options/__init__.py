"""The options that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Labels = Annotated[Path | None, Option(help="A table of files, labels and speakers.")]
Pattern = Annotated[str | None, Option(help="How files are named: '{speaker}_{label}_*.wav'.")]
Columns = Annotated[
    list[str] | None,
    Option(
        "--column",
        metavar="ROLE=HEADER",
        help="The table's column for file, label, speaker, session, start, end, duration, channel, "
        "rater, a rating or an attribute, or one to ignore. A label or a rating takes one for each "
        "rater: arousal=a1,a2.",
    ),
]
Changes = Annotated[
    list[str] | None, Option("--set", "-S", metavar="NAME=VALUE", help="Change a parameter.")
]
Recordings = Annotated[list[Path], Argument(help="Recordings, videos, or folders of them.")]
ModelName = Annotated[
    str | None,
    Option(
        metavar="FOLDER",
        help="A bundle, or `ready`. [default: the project's data/model; outside a project, ready]",
    ),
]
Classes = Annotated[str | None, Option(metavar="A,B,C", help="Only these classes can occur.")]
Adapt = Annotated[
    bool, Option("--adapt", help="Adapt to each speaker or channel, and to all other audio as one.")
]
