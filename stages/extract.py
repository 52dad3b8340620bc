"""Extract the feature group named in the command."""

import sys

from ser.audio.conditioning import Conditioned
from ser.extraction import extract_table
from ser.features.registry import make_group
from ser.settings import Params

from . import DATA, run


def main(params: Params) -> None:
    name = sys.argv[1]
    group = make_group(name, params.features.options[name])
    table = DATA / "features" / f"{name}.parquet"
    extract_table(group, Conditioned(params.audio), DATA / "audio.parquet", table)


if __name__ == "__main__":
    run(main)
