"""Extract the groups from the unlabelled audio that the user names for SHLA, if any."""

from ser.core import layout
from ser.core.params import Params

from . import run, skip


def main(params: Params) -> None:
    if not (folder := params.path("pretrain.unlabelled")):
        skip("unlabelled")
        return
    from ser.audio.settings import AudioSettings
    from ser.extraction.unlabelled import extract_unlabelled
    from ser.features.registry import listed_groups

    groups, audio = listed_groups("features.groups", params), params.get("audio", AudioSettings)
    extract_unlabelled(folder, groups, audio, layout.DATA / layout.UNLABELLED)


if __name__ == "__main__":
    run(main)
