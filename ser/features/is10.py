"""The INTERSPEECH 2010 paralinguistic set: 1,582 values."""

from dataclasses import dataclass

from ser.features.smile import SmileGroup


@dataclass(frozen=True)
class Group(SmileGroup):
    feature_set = "IS10"
