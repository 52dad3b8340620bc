"""Extract the frames that SCBAMM reads."""

from ser.core import layout
from ser.core.params import Params

from . import run, skip


def main(params: Params) -> None:
    if not params.runs("scbamm"):
        skip("extract_frames")
        return
    from ser.core.tables import read_record

    if not read_record(layout.DATA / layout.AUDIO)["classes"]:  # SCBAMM needs them.
        skip("extract_frames")
        return
    from ser.audio.preprocessing import Preprocessed
    from ser.audio.settings import AudioSettings
    from ser.extraction.extract import extract_table
    from ser.extraction.plan import frame_group

    prepare, table = Preprocessed(params.get("audio", AudioSettings)), layout.DATA / layout.FRAMES
    extract_table(frame_group(params), prepare, layout.DATA / layout.AUDIO, table)


if __name__ == "__main__":
    run(main)
