"""The parameters under `folds`."""

from dataclasses import dataclass
from typing import Literal

from ser.core.settings import Settings, setting


@dataclass(frozen=True)
class FoldSettings(Settings):
    scheme: Literal["speaker", "stratified", "file", "corpus"]
    count: int = setting(ge=2, le=1000)
    file: str | None = None
    test: tuple[str, ...] = ()


DEFAULTS = {"folds": FoldSettings(scheme="speaker", count=10)}
