"""The options of `ser predict` and `ser embed` that say how recordings are cut."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from ser.errors import SerError

ROLES = ("file", "start", "end", "duration", "speaker", "channel", "ignore")

Channels = Annotated[
    Literal["auto", "split", "mix"],
    Option(case_sensitive=False, help="auto splits the channels that hold different speakers."),
]
Segments = Annotated[
    Path | None,
    Option(
        metavar="FILE",
        help="Your own segments: a table, RTTM, TextGrid, ELAN or Audacity file, or a folder.",
    ),
]
SegmentColumns = Annotated[
    list[str] | None,
    Option(
        "--column",
        metavar="ROLE=HEADER",
        help=f"A column of the table in --segments: {', '.join(ROLES)}.",
    ),
]
Timeline = Annotated[bool, Option("--timeline", help="Cut even a short recording at its pauses.")]


def cutting_options(
    paths: Sequence[Path],
    channels: str,
    segments: Path | None,
    columns: Sequence[str] | None,
    timeline: bool,
) -> dict[str, Any]:
    """All the recordings get their segments here, since a resumed batch labels only some."""
    from ser.prediction.inference import segments_of

    if columns and not segments:
        raise SerError("--column names a column of the table in --segments. Give that table.")
    own = segments and segments_of(paths, segments, _headers(columns or []))
    return {"channels": channels, "segments": own, "timeline": timeline}


def _headers(columns: Sequence[str]) -> dict[str, Any]:
    headers: dict[str, Any] = {"ignore": []}
    for column in columns:
        role, _, header = (part.strip() for part in column.partition("="))
        if not header or (role := role.lower()) not in ROLES:
            raise SerError(
                f"Cannot read --column {column}. Write it like speaker=Role, for one of: "
                f"{', '.join(ROLES)}."
            )
        headers[role] = [*headers[role], header] if role == "ignore" else header
    return headers
