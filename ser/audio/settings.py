"""The parameters under `audio`."""

from dataclasses import dataclass

from ser.core.settings import Settings


@dataclass(frozen=True)
class AudioSettings(Settings):
    trim: bool
    normalize: bool


DEFAULTS = {"audio": AudioSettings(trim=True, normalize=True)}
