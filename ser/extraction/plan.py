"""Which feature groups each stage extracts."""

from ser.core.params import Params
from ser.features.base import FeatureGroup
from ser.features.registry import group_named, listed_groups, make_group


def frame_group(params: Params) -> FeatureGroup:
    """The group behind `scbamm.input`."""
    name = params.choice("scbamm.input")
    if name in ("whisper", "encoder"):
        return group_named(f"{name}_frames", params)
    return make_group(name, {})


def groups_by_stage(params: Params) -> dict[str, list[FeatureGroup]]:
    listed = listed_groups("features.groups", params)
    return {
        "extract": listed,
        "extract_frames": [frame_group(params)] if params.runs("scbamm") else [],
        "extract_copies": listed_groups("best.groups", params) if params.runs("best") else [],
        "unlabelled": listed if params.path("pretrain.unlabelled") else [],
    }
