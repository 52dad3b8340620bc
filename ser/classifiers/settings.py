"""What a classifier's search may choose from."""

from dataclasses import dataclass
from typing import Literal

from ser.core.settings import Settings, check_each, setting


@dataclass(frozen=True)
class LinearSvmSettings(Settings):
    c: tuple[float, ...] = setting(min_length=1)

    def __post_init__(self) -> None:
        check_each("c", self.c, 1e-6, 1e6)


@dataclass(frozen=True, kw_only=True)
class SvmSettings(LinearSvmSettings):
    classifier: Literal["svm", "knn", "logistic", "forest"]
    kernels: tuple[Literal["linear", "rbf", "poly"], ...] = setting(min_length=1)
    gamma: tuple[float, ...] = setting(min_length=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_each("gamma", self.gamma, 1e-6, 1e3)
