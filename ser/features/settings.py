"""`features.groups`. Each group's class holds that group's parameters."""

from dataclasses import dataclass

from ser.core.settings import Settings, setting


@dataclass(frozen=True)
class FeatureSettings(Settings):
    groups: tuple[str, ...] = setting(min_length=1, description="also encoder, vggish, soundnet")


DEFAULTS = {"features": FeatureSettings(groups=("is10", "mfcc", "egemaps", "whisper"))}
