"""The options of `ser predict` and `ser embed` that say how recordings are cut."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ser.errors import SerError


def cutting_options(
    paths: Sequence[Path],
    channels: str,
    segments: Path | None,
    columns: Sequence[str] | None,
    timeline: bool,
) -> dict[str, Any]:
    """Segments are shared out among all the recordings here, as a resumed batch labels only some."""
    from ser.metadata.columns import headers_of
    from ser.prediction.inference import segments_of

    if columns and not segments:
        raise SerError("--column names a column of the table in --segments. Give that table.")
    own = segments and segments_of(paths, segments, headers_of(columns or []))
    return {"channels": channels, "segments": own, "timeline": timeline}
