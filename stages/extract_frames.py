"""Extract the frames that SCBAMM reads, from each clip and from its copies in other voices."""

from ser.core import layout
from ser.core.params import Params

from . import run, skip

PROFILES = ("quick", "thorough", "paper")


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
    from ser.extraction.voices import extract_voices

    group, audio, data = frame_group(params), params.get("audio", AudioSettings), layout.DATA
    extract_table(group, Preprocessed(audio), data / layout.AUDIO, data / layout.FRAMES)
    copies = {name: params.get(f"scbamm.{name}.copies", int) for name in PROFILES}
    extract_voices(data, group, copies[params.choice("scbamm.profile")], audio)


if __name__ == "__main__":
    run(main)
