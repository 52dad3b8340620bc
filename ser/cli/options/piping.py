"""`ser predict -`, which reads live audio from standard input."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ser.errors import SerError

if TYPE_CHECKING:
    from ser.audio.pipe import Pipe
    from ser.prediction.batch.destination import Destination

STANDARD_INPUT = Path("-")
EXAMPLE = "ffmpeg -i SOURCE -f wav - | ser predict -"


def standard_input(paths: Sequence[Path], destination: "Destination", **of_files: Any) -> "Pipe":
    """Start reading, unless an option needs the whole recording, as those in `of_files` do."""
    from ser.audio.pipe import Pipe
    from ser.prediction.output import WRITERS

    if len(paths) > 1:
        raise SerError("`-` stands for live audio, so give no other recording with it.")
    of_files["out"] = destination.file or destination.folder
    of_files[f"format {destination.format}"] = destination.format not in WRITERS
    if given := [name for name, value in of_files.items() if value]:
        raise SerError(
            f"--{given[0]} does not work with `-`, which prints each segment as it ends. "
            "Leave it out, or save the audio and give the file's name."
        )
    if sys.stdin is None or sys.stdin.isatty():
        raise SerError(f"`-` reads audio from a pipe, and there is none. For example: {EXAMPLE}")
    # A buffer would wait until it was full.
    return Pipe(getattr(sys.stdin.buffer, "raw", sys.stdin.buffer))
