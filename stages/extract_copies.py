"""Extract what `best` reads, from each clip and from degraded copies of it."""

from ser.core import layout
from ser.core.params import Params

from . import run, skip


def main(params: Params) -> None:
    if not params.runs("best"):
        skip("extract_copies")
        return
    from ser.audio.settings import AudioSettings
    from ser.extraction.copies import extract_copies
    from ser.features.registry import listed_groups

    groups, copies = listed_groups("best.groups", params), params.get("best.copies", int)
    extract_copies(layout.DATA, groups, copies, params.get("audio", AudioSettings), params.seed)


if __name__ == "__main__":
    run(main)
