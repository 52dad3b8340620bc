"""What a model card says about the pretrained encoders behind a bundle's groups."""

from collections.abc import Iterable

from ser.features.base import FeatureGroup
from ser.features.pretrained_group import PretrainedGroup


def encoder_lines(groups: Iterable[FeatureGroup]) -> list[str]:
    """A line for each encoder: its name, the blocks that run, their parameters and size."""
    encoders = [group for group in groups if isinstance(group, PretrainedGroup)]
    deepest = {group.model: group for group in sorted(encoders, key=lambda each: each.depth())}
    return [f"Encoder: {group.summary()}." for group in deepest.values()]
