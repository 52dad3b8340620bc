"""Extract the feature group named in the command."""

import sys

from ser.audio.preprocessing import Preprocessed
from ser.audio.settings import AudioSettings
from ser.core import layout
from ser.core.params import Params
from ser.extraction.extract import extract_table
from ser.features.registry import group_named

from . import run


def main(params: Params) -> None:
    name, prepare = sys.argv[1], Preprocessed(params.get("audio", AudioSettings))
    table = layout.DATA / layout.features(name)
    extract_table(group_named(name, params), prepare, layout.DATA / layout.AUDIO, table)


if __name__ == "__main__":
    run(main)
