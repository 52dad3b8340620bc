"""The parameters under `best`."""

from dataclasses import dataclass

from ser.core.settings import Settings, setting


@dataclass(frozen=True)
class BestSettings(Settings):
    groups: tuple[str, ...] = setting(min_length=1)
    copies: int = setting(ge=0, le=12)
    adapt: bool = setting(description="true reads unlabelled test audio")
    start_from: str | None = setting(description="none, ready, or a bundle's folder")


DEFAULTS = {
    "best": BestSettings(groups=("whisper_inner",), copies=2, adapt=False, start_from="none")
}
