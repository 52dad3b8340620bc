"""Extract the frames that SCBAMM reads."""

from ser.settings import Params

from . import DATA, leave_empty, run


def main(params: Params) -> None:
    if not params.systems.scbamm:
        leave_empty("features/frames.parquet")
        return
    from ser.audio.conditioning import Conditioned
    from ser.extraction import extract_table
    from ser.features.scbamm_input import scbamm_input

    group = scbamm_input(params.scbamm.input, params.features.options["whisper"])
    table = DATA / "features" / "frames.parquet"
    extract_table(group, Conditioned(params.audio), DATA / "audio.parquet", table)


if __name__ == "__main__":
    run(main)
