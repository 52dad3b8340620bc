"""The extended Geneva minimalistic acoustic parameter set, version 2: 88 values."""

from dataclasses import dataclass

from ser.features.smile import SmileGroup


@dataclass(frozen=True)
class Group(SmileGroup):
    feature_set = "eGeMAPSv02"
